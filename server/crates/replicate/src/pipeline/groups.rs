//! Tables that the destination's foreign keys tie together must change in one transaction, parents first.

use super::Planned;
use crate::connectors::Connection;

/// In the order of each group's first table.
pub fn by_foreign_keys<'a>(tables: &'a [Planned], destination: &mut dyn Connection) -> Vec<Vec<&'a Planned>> {
    let naming = destination.naming();
    let names: Vec<String> = tables.iter().map(|table| naming.folded(&table.destination.to_string())).collect();
    let mut parents: Vec<Vec<usize>> = Vec::new();
    for table in tables {
        // A fault shows again when it is that table's turn.
        let existing = (tables.len() > 1).then(|| destination.inspect(&table.destination).ok()).flatten().flatten();
        let named = existing.unwrap_or_default().parents.into_iter().map(|parent| naming.folded(&parent.to_string()));
        parents.push(named.filter_map(|parent| names.iter().position(|name| *name == parent)).collect());
    }

    // Each table takes the least position in its group as the group's number.
    let mut group: Vec<usize> = (0..tables.len()).collect();
    for (child, parent) in
        parents.iter().enumerate().flat_map(|(child, its)| its.iter().map(move |&parent| (child, parent)))
    {
        let (kept, merged) = (group[child].min(group[parent]), group[child].max(group[parent]));
        group.iter_mut().filter(|number| **number == merged).for_each(|number| *number = kept);
    }
    let (mut groups, mut seen) = (vec![Vec::new(); tables.len()], vec![false; tables.len()]);
    for position in 0..tables.len() {
        parents_first(position, &parents, &mut seen, &mut |each| groups[group[each]].push(&tables[each]));
    }
    groups.retain(|members| !members.is_empty());
    groups
}

fn parents_first(table: usize, parents: &[Vec<usize>], seen: &mut [bool], visit: &mut dyn FnMut(usize)) {
    if !std::mem::replace(&mut seen[table], true) {
        parents[table].iter().for_each(|&parent| parents_first(parent, parents, seen, visit));
        visit(table);
    }
}
