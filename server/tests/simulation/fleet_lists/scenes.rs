//! What the lists say of a few known situations.

use jobdeck_engine::{Command, HostCommand};
use jobdeck_model::{
    actor::Rights,
    api::Page,
    feed::{Mirror, Window},
    host::{HostSpec, Route, api::HostAction},
    lifecycle::Action,
    list::{DeliveryRow, HostRow, JobRow, Row, RunRow},
    run::RunId,
    status::Status,
    time::Period,
};
use jobdeck_views::{Query, Rule, View};

use super::play::{self, connect, end, submit};
use crate::{retention::actor, world::World};

/// Hosts `store-001` and so on, which are connected but for the last, whose work is carried.
fn stores(count: usize) -> World {
    let mut world = play::fleet(1);
    let remove = |host: HostRow| {
        Command::Host(HostCommand::Act { actor: actor(), name: host.name, action: HostAction::Remove, reason: None })
    };
    let mut commands: Vec<_> = page(&world, "").items.into_iter().map(remove).collect();
    let mut hosts: Vec<_> = (1..=count).map(|number| HostSpec::named(format!("store-{number:03}"))).collect();
    hosts[count - 1].route = Route::Manual;
    commands.push(play::save(hosts.clone()));
    commands.extend(hosts[..count - 1].iter().map(|host| connect(&host.name)));
    world.turn(commands);
    world
}

fn page<R: Row>(world: &World, filter: &str) -> Page<R> {
    world.lists.page(filter, "id", Window { offset: 0, limit: 1000 }, Rights::Everything, world.now).unwrap()
}

fn start(world: &mut World, job: &str) -> RunId {
    world.turn(vec![submit(job)]).answers.remove(0).unwrap().run.unwrap().id
}

/// Ends the run's running deliveries.
fn finish(world: &mut World, run: RunId, failing: &str) {
    world.now = world.now.plus(Period::seconds(1));
    let run = world.store.read().unwrap().runs(&[run]).unwrap().remove(0);
    let status = |host| if host == failing { Status::Failed } else { Status::Succeeded };
    let running = run.deliveries.iter().filter(|delivery| delivery.status == Status::Running);
    world.turn(running.map(|delivery| end(world, &run, delivery, status(delivery.subject()))).collect());
}

#[test]
fn a_run_to_500_hosts_is_counted_by_host_and_found_by_each() {
    let mut world = stores(500);
    let id = start(&mut world, "push");
    finish(&mut world, id, "");
    finish(&mut world, id, "store-007");

    let run = world.lists.run(id).unwrap();
    assert_eq!((run.delivery_count, run.done_count, run.error_count), (500, 498, 1));
    assert_eq!((run.host.as_str(), run.source.as_deref(), run.rows), ("500 hosts", Some("local"), Some(10)));
    assert!(run.reason.as_ref().unwrap().starts_with("store-007: "), "{:?}", run.reason);
    assert!(run.allows(Action::Retry) && run.allows(Action::Resolve) && !run.allows(Action::Relaunch));

    let names: Vec<_> = (2..=501).map(|number| format!("=store-{number:03}")).collect();
    let filter = format!("host:{}", names.join(","));
    let runs = page::<RunRow>(&world, &filter);
    assert_eq!((runs.items, runs.counts["host"]["store-001"]), (vec![run], 1));
    let deliveries = page::<DeliveryRow>(&world, &filter).items;
    assert!(deliveries.len() == 499 && deliveries.iter().all(|delivery| delivery.pack == Some(id)));
}

#[test]
fn a_failed_read_is_an_error_but_no_host() {
    let mut world = stores(3);
    let id = start(&mut world, "push");
    finish(&mut world, id, "local");
    let run = world.lists.run(id).unwrap();
    assert_eq!((run.delivery_count, run.done_count, run.error_count), (3, 0, 1));
    assert!(run.reason.as_ref().unwrap().contains("The disk is full."), "{:?}", run.reason);
}

#[test]
fn collected_rows_add_up_and_each_host_counts_once() {
    let mut world = stores(3);
    let id = start(&mut world, "collect");
    (0..3).for_each(|_| finish(&mut world, id, ""));
    let run = world.lists.run(id).unwrap();
    assert_eq!((run.delivery_count, run.done_count, run.rows, run.source.unwrap()), (3, 2, Some(20), "3 hosts".into()));
    assert_eq!(page::<HostRow>(&world, "").items.iter().map(|host| host.backlog).collect::<Vec<_>>(), [0, 0, 1]);
}

#[test]
fn a_hosts_error_and_lag_stand_until_the_job_succeeds_there() {
    let mut world = stores(3);
    let tidy = |world: &World| {
        let table = world.lists.freshness(&Rights::Everything);
        assert_eq!(table.jobs, ["collect", "nightly", "push", "tidy"]);
        assert_eq!(table.hosts[0].jobs.iter().flatten().count(), 1);
        let cells = table.hosts.iter().map(|host| host.jobs[3].clone().unwrap());
        cells.map(|cell| (cell.succeeded.map(|success| success.run), cell.is_behind)).collect::<Vec<_>>()
    };
    let in_error = |world: &World| {
        Vec::from_iter(page::<HostRow>(world, "is:error").items.into_iter().map(|host| (host.name, host.error_run)))
    };
    let first = start(&mut world, "tidy");
    finish(&mut world, first, "store-002");
    assert_eq!(tidy(&world), [(Some(first), false), (Some(first), false), (None, true), (None, true)]);
    assert_eq!(in_error(&world), [("store-002".into(), Some(first))]);

    let second = start(&mut world, "tidy");
    finish(&mut world, second, "store-001");
    assert_eq!(tidy(&world), [(Some(second), false), (Some(first), true), (Some(second), false), (None, true)]);
    assert_eq!(in_error(&world), [("store-001".into(), Some(second))]);
    assert_eq!(world.lists.freshness(&Rights::Folders(vec!["Night".into()])).jobs, ["nightly"]);
}

#[test]
fn a_run_for_one_host_puts_no_other_behind() {
    let mut world = stores(3);
    let common = start(&mut world, "tidy");
    finish(&mut world, common, "");
    let submit = serde_json::from_value(serde_json::json!({"options": {"hosts": ["store-001"]}})).unwrap();
    world.turn(vec![Command::Submit { actor: actor(), name: "tidy".into(), submit, key: None, file: None }]);
    finish(&mut world, common + 1, "");
    let table = world.lists.freshness(&Rights::Everything);
    let cells = table.hosts[1..3].iter().map(|host| host.jobs[3].clone().unwrap());
    let cells = Vec::from_iter(cells.map(|cell| (cell.succeeded.unwrap().run, cell.is_behind)));
    assert_eq!(cells, [(common + 1, false), (common, false)]);
}

#[test]
fn an_unknown_run_is_unfinished_and_a_local_one_has_no_listed_delivery() {
    let mut world = stores(1);
    let (unknown, local) = (start(&mut world, "tidy"), start(&mut world, "report"));
    [unknown, local].into_iter().for_each(|run| finish(&mut world, run, ""));
    assert_eq!(world.lists.run(unknown).unwrap().status, Status::Unknown);
    let job = page::<JobRow>(&world, "tidy").items.remove(0);
    assert_eq!((job.waiting, job.activity, job.last_run), (1, Some(Status::Unknown), None));
    assert_eq!(page::<DeliveryRow>(&world, &format!("id:{local}")).total, 0);

    let now = world.now.plus(Period::days(400));
    assert_eq!(world.lists.ended_before(now), [local]);
    assert!(!world.lists.expired(Rule { now, before: now, runs_per_job: 0 }).contains(&unknown));
}

#[test]
fn a_delivery_that_goes_and_comes_back_between_two_frames_counts_once() {
    let mut world = stores(3);
    let labelled = |region: &str| {
        let labels = [("region".to_owned(), region.to_owned())];
        let host = |name| HostSpec { labels: labels.clone().into(), ..HostSpec::named(name) };
        vec![play::save(vec![host("store-001"), host("store-002")])]
    };
    world.turn(labelled("north"));
    let query = Query::parse::<DeliveryRow>("nightly", "id", Rights::Everything).unwrap();
    let (mut view, mut mirror) =
        (View::new(1, query, Window { offset: 0, limit: 10 }), Mirror::<DeliveryRow>::default());
    mirror.apply(view.frame(&world.lists, world.now).unwrap());
    let before = mirror.ids.clone();

    world.turn(labelled("south"));
    assert_eq!(page::<DeliveryRow>(&world, "nightly").total, 0);
    world.turn(labelled("north"));
    mirror.apply(view.frame(&world.lists, world.now).unwrap());
    assert_eq!((mirror.ids, mirror.total, mirror.counts["status"]["scheduled"]), (before, 2, 2));
}
