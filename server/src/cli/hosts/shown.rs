//! Hosts as text for a terminal.

use jobdeck_model::{
    host::{
        DEFAULT_PULL_EVERY, Host, Route,
        api::{Fresh, Freshness},
    },
    list::HostRow,
};

use crate::cli::output::{aligned, listing, local, or_empty};

pub fn table(hosts: &[HostRow], total: u64) -> String {
    let rows = hosts.iter().map(|host| {
        let error = host.error.as_ref().map(|error| format!("Run {}: {error}", or_empty(host.error_run)));
        [
            host.name.clone(),
            state(&host.state, host.is_held),
            host.route.to_string(),
            host.backlog.to_string(),
            host.running.to_string(),
            or_empty(host.seen_at.map(local)),
            host.labels.clone(),
            or_empty(host.flag.clone().or(error)),
        ]
    });
    listing("hosts", ["HOST", "STATE", "ROUTE", "BACKLOG", "RUNNING", "SEEN", "LABELS", "ERROR"], rows, total)
}

pub fn facts(host: &Host) -> String {
    let (spec, agent) = (&host.spec, host.facts.as_ref());
    let pulls = matches!(spec.route, Route::Offline | Route::Cloud).then_some(DEFAULT_PULL_EVERY);
    let facts = [
        ("Host", Some(spec.name.clone())),
        ("State", Some(state(host.state(), host.is_held))),
        ("Flag", host.flag.clone()),
        ("Route", Some(spec.route.to_string())),
        ("Storage", spec.storage.clone()),
        ("Pulls every", spec.pull_every.or(pulls).map(String::from)),
        ("Slots", spec.slots.or(agent.map(|agent| agent.slots)).map(|slots| slots.to_string())),
        ("Added", Some(local(host.added_at))),
        ("Last seen", host.seen_at.map(local)),
        ("Agent", agent.map(|agent| format!("{} on {}", agent.version, agent.machine))),
        ("Scripts", agent.filter(|agent| agent.refuses_scripts).map(|_| "refused".into())),
        ("Disk", agent.filter(|agent| agent.is_disk_full).map(|_| "full".into())),
    ];
    let mut lines: Vec<_> = facts.into_iter().filter_map(|(title, value)| Some([title.into(), value?])).collect();
    for (title, pairs) in [("Label", &spec.labels), ("Connection", &spec.connections)] {
        lines.extend(pairs.iter().map(|(name, value)| [title.into(), format!("{name} = {value}")]));
    }
    aligned(lines)
}

pub fn freshness(Freshness { jobs, hosts }: &Freshness) -> String {
    if jobs.is_empty() || hosts.is_empty() {
        return "No hosts match.".into();
    }
    let cell = |fresh: &Fresh| {
        let time = fresh.succeeded.map_or_else(|| "never".into(), |success| local(success.at));
        format!("{time}{}", if fresh.is_behind { " (behind)" } else { "" })
    };
    let rows = hosts.iter().map(|host| {
        let cells = host.jobs.iter().map(|fresh| fresh.as_ref().map_or_else(|| "-".into(), cell));
        [host.host.clone()].into_iter().chain(cells).collect()
    });
    aligned([[&["HOST".into()], &jobs[..]].concat()].into_iter().chain(rows).collect())
}

fn state(state: &str, is_held: bool) -> String {
    format!("{state}{}", if is_held { ", held" } else { "" })
}
