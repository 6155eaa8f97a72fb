//! Orders that come late, twice, damaged or from a newer server, and a folder that goes back in time.

use std::fs;

use jobdeck_pack::mail::Receipt;
use serde_json::json;

use super::{
    office::{Office, errand, orders, withdrawn},
    status, status_when,
};
use crate::harness::{Server, assert_contains, wait_until};

const GATED: &str = "flock -s gate true";

#[test]
fn errands_run_in_turn_and_once_whatever_orders_come_again() {
    let server = Server::prepare(&[]);
    let (office, gate) = (Office::open(&server), server.gate("gate"));
    let first = orders(2, &[errand(1, GATED), errand(2, "echo hello")]);
    office.put("stick/till/any name", &office.seal(&first));
    office.hears(2, "running waiting");
    office.agent.kill();
    assert_eq!(status(&office.agent)["attempts"][1]["reason"], "Waiting on the host behind run 1.");
    gate.open();
    office.send(&first);
    office.agent.start();
    assert_eq!(office.hears(2, "succeeded succeeded").entries[1].log[0].base64, "aGVsbG8K");

    office.send(&orders(3, &[]));
    office.hears(3, "");
    office.agent.kill();
    office.send(&first);
    // As from a server that was restored.
    office.send(&orders(4, &[errand(2, ""), errand(4, "")]));
    office.agent.start();
    office.hears(4, "lost succeeded");
    assert_eq!(server.lines_of("starts"), ["1", "2", "4"]);
    assert_contains(&status(&office.agent)["files"].to_string(), "has these orders already");
    assert!(super::tree(&office.agent.dir().join("logs")).iter().all(|path| path.is_dir()));
}

#[test]
fn a_week_of_orders_is_read_before_any_starts_so_only_the_latest_run_does() {
    let server = Server::prepare(&[]);
    let office = Office::open(&server);
    office.agent.kill();
    for latest in 1..=24 {
        let earlier = (1..latest).map(|run| withdrawn(errand(run, ""), true));
        office.send(&orders(latest, &Vec::from_iter(earlier.chain([errand(latest, "")]))));
    }
    office.agent.start();
    office.hears(24, &format!("{}succeeded", "returned ".repeat(23)));
    assert_eq!(server.lines_of("starts"), ["24"]);

    let mut anew = errand(3, "");
    anew["since"] = 26.into();
    office.send(&orders(26, &[anew]));
    office.hears(26, "succeeded");
}

#[test]
fn a_recall_spares_what_has_started_and_a_stop_does_not() {
    let server = Server::prepare(&[]);
    let (office, gate) = (Office::open(&server), server.gate("gate"));
    let errands = [errand(1, GATED), errand(2, "sleep 4321")];
    office.send(&orders(2, &errands));
    office.hears(2, "running waiting");
    office.send(&orders(3, &[withdrawn(errands[0].clone(), true), errands[1].clone()]));
    office.hears(3, "running waiting");
    office.agent.kill();
    office.agent.start();
    status_when(&office.agent, |status| status["pid"].is_u64());
    gate.open();
    wait_until("the second to start", || !server.pids_of("sleep 4321").is_empty());
    office.send(&orders(4, &errands.map(|errand| withdrawn(errand, false))));
    office.hears(4, "succeeded killed");
}

#[test]
fn an_attempt_of_an_earlier_boot_fails_and_is_not_started_again() {
    let server = Server::prepare(&[]);
    let (office, _gate) = (Office::open(&server), server.gate("gate"));
    office.send(&orders(2, &[errand(1, GATED), errand(2, "")]));
    wait_until("the first to start", || !server.lines_of("starts").is_empty());
    office.agent.kill();
    server.cut_power();
    // A power cut takes the runner's claims, which are not synced.
    fs::remove_dir_all(office.agent.dir().join("work")).unwrap();
    let (journal, boot) = (office.agent.dir().join("agent/journal.jsonl"), jobdeck_runner::boot_id().unwrap());
    fs::write(&journal, fs::read_to_string(&journal).unwrap().replace(&boot, "another")).unwrap();
    office.agent.start();
    assert_contains(&format!("{:?}", office.hears(2, "failed succeeded")), "The machine restarted");
    assert_eq!(server.lines_of("starts"), ["1", "2"]);
}

#[test]
fn a_host_that_is_put_back_in_time_learns_it_from_the_orders_and_repeats_no_script() {
    let server = Server::prepare(&[]);
    let office = Office::open(&server);
    office.agent.kill();
    office.copy_in_place(false);
    office.agent.start();
    office.send(&orders(1, &[errand(1, "")]));
    let Receipt { number, .. } = office.hears(1, "succeeded");
    office.agent.kill();
    office.copy_in_place(true);
    fs::remove_file(office.agent.dir().join("agent/orders.sealed")).unwrap();
    office.agent.start();
    let answering = |mut orders: serde_json::Value, receipt: u64| {
        orders["receipt"] = receipt.into();
        office.send(&orders);
    };
    answering(orders(2, &[errand(1, "")]), number);
    let lost = office.hears(2, "lost");
    assert!(lost.number > number);
    answering(orders(3, &[errand(1, ""), errand(3, "")]), lost.number);
    office.hears(3, "lost succeeded");
    assert_eq!(server.lines_of("starts"), ["1", "3"]);
}

#[test]
fn a_copied_folder_does_not_start_what_was_waiting_in_it() {
    let server = Server::prepare(&[]);
    let (office, gate) = (Office::open(&server), server.gate("gate"));
    office.send(&orders(2, &[errand(1, GATED), errand(2, "")]));
    office.hears(2, "running waiting");
    office.agent.kill();
    office.copy_in_place(false);
    office.agent.start();
    gate.open();
    office.hears(2, "succeeded succeeded");
    office.agent.kill();
    fs::remove_dir_all(office.agent.dir()).unwrap();
    office.copy_in_place(true);
    office.agent.start();
    office.hears(2, "lost lost");
    assert_eq!(server.lines_of("starts"), ["1", "2"]);
}

#[test]
fn what_needs_an_upgrade_is_parked_and_what_is_damaged_is_refused() {
    let server = Server::prepare(&[]);
    let office = Office::open(&server);
    let mut newer = errand(1, "");
    newer["assignment"]["job"]["spec"]["sandbox"] = true.into();
    office.send(&orders(1, &[newer.clone()]));
    assert_contains(&format!("{:?}", office.hears(1, "parked")), "the setting `sandbox`, so upgrade");

    let mut later = orders(2, &[errand(2, "")]);
    let mut damaged = office.seal(&later);
    *damaged.last_mut().unwrap() ^= 1;
    later["version"] = 99.into();
    office.send(&later);
    office.put("damaged.sealed", &damaged);
    let refusals = office.receipt_when(|receipt| receipt.refusals.len() == 2).refusals.join("\n");
    let text = office.agent.cli(&["status"]).exits_with(0).stdout();
    for part in ["upgrade Jobdeck on this machine", "is damaged"] {
        assert_contains(&refusals, part);
        assert_contains(&text, part);
    }
    assert!(office.agent.dir().join("inbox/orders-2.key.sealed").exists());

    let mut lacking = errand(3, "");
    let pack = format!("{}-0-0-1-000007-1-changes.pack", "0".repeat(32));
    lacking["packs"] = json!([{"name": pack, "bytes": 1}]);
    office.send(&orders(3, &[withdrawn(newer, true), lacking]));
    assert_contains(&format!("{:?}", office.hears(3, "returned waiting")), &pack);
    assert!(server.lines_of("starts").is_empty());
}
