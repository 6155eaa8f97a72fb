//! The command that lists a cron line's times.

use jobdeck_model::time::Timestamp;

use crate::harness::{Process, Server, assert_contains};

fn schedule(args: &[&str]) -> Process {
    let server = Server::prepare(&[]);
    let mut process = Process::spawn(server.command(&["schedule"]).args(args).env("TZ", "Asia/Tokyo"));
    process.wait();
    process
}

#[test]
fn times_are_listed_on_the_zones_clock_or_as_instants() {
    let args = ["30 2 * * *", "--zone", "Europe/Berlin", "--after", "2027-03-27T02:30", "--count", "2"];
    let text = "At 02:30 every day, Europe/Berlin\nSun 2027-03-28 03:00 +02:00\nMon 2027-03-29 02:30 +02:00\n";
    assert_eq!(schedule(&args).exits_with(0).stdout(), text);
    let instants: Vec<String> = schedule(&[&args[..], &["--json"]].concat()).exits_with(0).json();
    assert_eq!(instants, ["2027-03-28T01:00:00.000Z", "2027-03-29T00:30:00.000Z"]);
}

#[test]
fn the_defaults_are_five_times_from_now_in_the_machines_zone() {
    let now = Timestamp::now();
    let times: Vec<Timestamp> = schedule(&["@daily", "--json"]).exits_with(0).json();
    assert_eq!(times.len(), 5);
    assert!(times.iter().all(|time| *time > now && time.to_string().contains("T15:00:00")), "{times:?}");
}

#[test]
fn bad_input_is_bad_usage() {
    for (args, part) in [
        (&["15 4 31 11 *"][..], "never fires"),
        (&["61 * * * *"], "`61` is not a minute"),
        (&["@daily", "--zone", "Berlin"], "Did you mean `Europe/Berlin`?"),
        (&["@daily", "--after", "soon"], "--after: `soon` is not a time"),
        (&["@daily", "--count", "100001"], "--count"),
    ] {
        let refused = schedule(args).exits_with(2);
        assert_contains(&refused.stderr(), part);
        assert_eq!(refused.stdout(), "");
    }
}
