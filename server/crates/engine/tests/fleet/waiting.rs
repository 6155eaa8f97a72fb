use jobdeck_model::{api::Submit, host::Route::*, lifecycle::Action, status::Status};
use serde_json::json;

use crate::world::World;

#[test]
fn a_host_that_is_away_for_a_week_delays_nobody_and_runs_only_the_latest() {
    let mut world = World::new(&[("here", Online), ("away", Online), ("pulls", Offline), ("island", Manual)]);
    world.link("away", false);
    world.save("script", json!({"schedule": {"cron": "0 * * * *", "zone": "UTC"}}));
    for _ in 0..7 * 24 {
        world.pass(3600);
        world.work(&["here"]);
    }
    assert_eq!(world.scripts.len(), 7 * 24);
    let latest = world.scripts.pop().unwrap().1;
    world.scripts.clear();

    ["away", "pulls"].into_iter().for_each(|host| world.link(host, true));
    world.work(&["away", "pulls", "island"]);
    assert_eq!(world.scripts, ["away", "pulls", "island"].map(|host| (host.to_string(), latest)));
    for host in ["away", "pulls", "island"] {
        assert_eq!(world.says(latest - 1, host), format!("skipped Overlap: replaced by run {latest}"));
    }
}

#[test]
fn only_the_first_that_a_broken_link_keeps_back_is_in_error() {
    let mut world = World::new(&[("a", Online), ("b", Online), ("c", Offline)]);
    world.link("b", false);
    let runs = ["script", "prices", "script"].map(|job| world.submit(job));
    world.work(&["a"]);
    assert_eq!(runs.map(|run| world.says(run, "a")), ["succeeded"; 3]);
    let behind = "queued Waiting behind run 1: b cannot be reached";
    assert_eq!(runs.map(|run| world.says(run, "b")), ["queued! b cannot be reached", behind, behind]);
    assert_eq!(runs.map(|run| world.says(run, "c")), ["queued Waiting for c to pull"; 3]);
    world.link("b", true);
    world.work(&["b"]);
    assert_eq!(runs.map(|run| world.says(run, "b")), ["succeeded"; 3]);
}

#[test]
fn an_error_keeps_back_only_that_job_on_that_host() {
    let mut world = World::new(&[("a", Online), ("b", Online)]);
    world.failing.push("b".into());
    let runs = ["prices", "prices"].map(|job| world.submit(job));
    for _ in 0..4 {
        world.work(&["a", "b"]);
        world.pass(100);
    }
    world.failing.clear();
    let script = world.submit("script");
    world.work(&["a", "b"]);
    assert!(world.says(1, "b").starts_with("held! On hold at the retry limit"), "{}", world.says(1, "b"));
    assert_eq!(world.says(2, "b"), "queued Waiting behind run 1, which is in error on b");
    assert_eq!([world.says(2, "a"), world.says(script, "b")], ["succeeded"; 2]);
    world.act(1, Action::Retry, json!({"host": "B"})).unwrap();
    world.work(&["b"]);
    assert_eq!(runs.map(|run| world.runs[&run].status()), [Status::Succeeded; 2]);
}

#[test]
fn a_long_backlog_becomes_one_snapshot() {
    let mut world = World::new(&[("a", Online), ("b", Online)]);
    let replicate = json!({"from": "erp", "to": "till", "max_backlog": 5});
    world.save("prices", json!({"replicate": replicate, "tasks": [{"table": "items"}]}));
    for round in 0..8 {
        world.submit("prices");
        world.work(&["a", "b"]);
        world.link("b", round > 7);
    }
    let snapshots: Vec<_> = world.packs.iter().filter(|pack| pack.is_snapshot).map(|pack| pack.mark.number).collect();
    assert_eq!(snapshots, [1, 7]);
    world.packs.retain(|pack| pack.mark.number >= 7);
    world.link("b", true);
    world.work(&["b"]);
    assert!(world.runs.values().all(|run| run.status() == Status::Succeeded) && world.runs.len() == 8);
    assert_eq!((2..=8).map(|run| world.at(run, "b").attempts.len()).sum::<usize>(), 2);
}

#[test]
fn a_restored_host_gets_a_snapshot_from_a_run_without_the_jobs_commands() {
    let mut world = World::new(&[("a", Online)]);
    world.submit("prices");
    world.work(&["a"]);
    world.applied.clear();
    world.packs.clear();
    let tasks = json!([{"table": "items"}, {"run": "./reload-till.sh"}]);
    world.save("prices", json!({"replicate": {"from": "erp", "to": "till"}, "tasks": tasks}));
    world.submit("prices");
    world.answer("local");
    world.answer("a");
    assert_eq!(world.says(2, "a"), "queued! Waiting for a snapshot");
    assert!(world.runs[&3].options.snapshot);
    assert_eq!(world.runs[&3].task_names(world.at(3, "a")), ["items"]);
    world.work(&["a"]);
    assert_eq!([2, 3].map(|run| world.runs[&run].status()), [Status::Succeeded; 2]);
}

#[test]
fn a_snapshot_that_cannot_be_read_is_not_asked_for_again_at_once() {
    let mut world = World::new(&[("a", Online)]);
    world.submit("prices");
    world.answer("local");
    world.packs.clear();
    world.failing.push("local".into());
    for _ in 0..6 {
        world.work(&["a"]);
        world.pass(100);
    }
    assert_eq!(world.says(1, "a"), "held! It needs a snapshot, which run 2 did not make");
    assert_eq!(world.runs.len(), 2);
}

#[test]
fn a_host_is_told_only_its_own_end() {
    let mut world = World::new(&[("a", Online)]);
    world.submit("prices");
    world.submit("sales");
    world.answer("local");
    let names = world.assignments("a").into_iter().flat_map(|assignment| assignment.connections.into_keys());
    assert_eq!(names.collect::<Vec<_>>(), ["till", "till"]);
}

#[test]
fn a_delivery_expires_and_a_group_goes_on_at_its_deadline() {
    let mut world = World::new(&[("a", Online), ("b", Offline), ("c", Manual)]);
    world.save("script", json!({"expire": "1h"}));
    world.save("last", json!({"hosts": []}));
    world.save("night", json!({"hosts": [], "tasks": [], "group": ["script", "last"], "deadline": "10m"}));
    let group = world.submit("night");
    world.work(&["a"]);
    world.pass(599);
    assert_eq!(world.says(3, "local"), "queued Waiting for script (run 2)");
    world.pass(1);
    world.work(&[]);
    assert_eq!(world.says(group, "local"), "warning script (run 2) was past the deadline, with hosts absent: 2.");
    assert_eq!(world.runs[&2].status(), Status::Queued);
    world.pass(3000);
    world.work(&["c"]);
    assert!(
        ["b", "c"].iter().all(|host| world.says(2, host).starts_with("skipped Expired: it had not started 1h after"))
    );
    assert_eq!(world.scripts, [("a".into(), 2), ("local".into(), 3)]);
}

#[test]
fn events_come_once_for_all_hosts() {
    let mut world = World::new(&[("a", Online), ("b", Online), ("c", Manual)]);
    world.save("script", json!({"events": [{"when": "before", "run": "true"}, {"when": "after", "run": "true"}]}));
    world.submit("script");
    assert!(["a", "b", "c"].iter().all(|host| world.assignments(host).is_empty()));
    world.work(&["a", "b", "c"]);
    assert_eq!(
        world.scripts.iter().map(|(host, _)| host.as_str()).collect::<Vec<_>>(),
        ["local", "a", "b", "c", "local"]
    );
    assert_eq!(world.runs[&1].status(), Status::Succeeded);

    world.failing.push("local".into());
    let run = world.submit("script");
    world.work(&["a", "b", "c"]);
    assert_eq!(world.runs[&run].status(), Status::Failed);
    assert!(world.scripts.iter().all(|(_, ran)| *ran != run));
}

#[test]
fn a_job_that_matches_no_host_fails_and_runs_nowhere() {
    let mut world = World::new(&[]);
    let refusal = world.try_submit("script", Submit::default()).unwrap_err();
    assert_eq!(refusal.to_string(), "No host matches *. Add one, or change the job's `hosts`.");
    world.save("script", json!({"schedule": {"cron": "0 * * * *", "zone": "UTC"}}));
    world.pass(3600);
    world.work(&[]);
    assert_eq!((world.runs[&1].status(), world.scripts.len()), (Status::Failed, 0));
    world.add_host("a", Online);
    world.pass(3600);
    world.work(&["a"]);
    assert_eq!(world.scripts, [("a".into(), 2)]);
}

#[test]
fn a_mistyped_host_is_an_error_that_keeps_back_no_other() {
    let mut world = World::new(&[("store-1", Online), ("store-2", Online)]);
    world.save("script", json!({"hosts": ["store-1", "stroe-2"]}));
    world.submit("script");
    world.work(&["store-1"]);
    assert_eq!(world.says(1, "store-1"), "succeeded");
    assert!(world.says(1, "stroe-2").starts_with("failed! There is no host `stroe-2`. Did you mean"));
}

#[test]
fn a_host_that_leaves_a_collecting_capture_has_it_torn_down() {
    let mut world = World::new(&[("a", Online), ("b", Online)]);
    for hosts in ["*", "a"] {
        let replicate = json!({"mode": "cdc", "from": "till", "to": "erp", "on_hosts": "from"});
        world.save("sales", json!({"hosts": [hosts], "replicate": replicate, "tasks": [{"table": "sales"}]}));
        world.submit("sales");
        world.work(&["a"]);
    }
    let teardown = &world.runs[&2];
    assert!(teardown.options.teardown);
    assert_eq!(teardown.deliveries.iter().map(|delivery| delivery.host.as_str()).collect::<Vec<_>>(), ["b"]);
}

#[test]
fn collected_packs_are_not_replaced_however_many_wait() {
    let mut world = World::new(&[("a", Online)]);
    world.submit("sales");
    world.work(&["a"]);
    world.failing.push("local".into());
    for _ in 0..110 {
        world.submit("sales");
        world.work(&["a"]);
    }
    assert_eq!((world.packs.len(), world.packs.iter().filter(|pack| pack.is_snapshot).count()), (112, 1));
}
