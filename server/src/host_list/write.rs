//! The exported list. Importing it changes nothing.

use std::collections::BTreeSet;

use jobdeck_model::{
    host::{HostSpec, NAME_LABEL},
    validation::HOST_COLUMNS,
};

use super::{
    TEXT_MARK,
    layout::{NAME_TITLES, title},
    needs_mark,
};

pub fn names(hosts: &[HostSpec]) -> String {
    // Or a host with such a name would be taken for the header.
    let header = hosts.iter().any(|host| NAME_TITLES.contains(&title(&host.name).as_str())).then_some(NAME_LABEL);
    header.into_iter().chain(hosts.iter().map(|host| host.name.as_str())).flat_map(|line| [line, "\n"]).collect()
}

pub fn csv(hosts: &[HostSpec]) -> String {
    let labels: BTreeSet<_> = hosts.iter().flat_map(|host| host.labels.keys()).map(String::as_str).collect();
    let columns: Vec<_> = HOST_COLUMNS.into_iter().chain(labels).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    let rows = hosts.iter().map(|host| columns.iter().map(|column| cell(host, column)).collect());
    for row in [columns.iter().map(ToString::to_string).collect::<Vec<_>>()].into_iter().chain(rows) {
        writer.write_record(row).expect("rows of one length go to memory");
    }
    let text = String::from_utf8(writer.into_inner().expect("memory takes them")).expect("the cells are text");
    // Without the mark, Excel reads the file in a legacy encoding.
    if text.is_ascii() { text } else { format!("\u{feff}{text}") }
}

fn cell(host: &HostSpec, column: &str) -> String {
    let value = match column {
        "route" => Some(host.route.to_string()),
        "storage" => host.storage.clone(),
        "pull_every" => host.pull_every.map(String::from),
        "slots" => host.slots.map(|slots| slots.to_string()),
        label => host.label(label).map(String::from),
    };
    value.map(|value| if needs_mark(&value) { format!("{TEXT_MARK}{value}") } else { value }).unwrap_or_default()
}
