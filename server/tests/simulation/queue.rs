use std::collections::{HashMap, HashSet};

use jobdeck_model::{run::Run, status::Status};

use crate::world::{SLOTS, World};

#[test]
fn limits_order_and_reasons_hold_through_crashes() {
    for seed in 0..20 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        let mut before: HashMap<u64, Status> = HashMap::new();
        for _ in 0..120 {
            if world.rng.u32(..10) == 0 {
                world.forget();
            }
            let commands = world.rng.usize(..6);
            world.step(commands);
            let runs = world.stored_runs();
            check(&world, &runs, &before);
            before = runs.iter().map(|run| (run.id, run.status())).collect();
        }
    }
}

fn check(world: &World, runs: &[Run], before: &HashMap<u64, Status>) {
    let jobs = world.store.read().unwrap().jobs().unwrap();
    let limit = |run: &Run| jobs.iter().find(|job| job.id == run.job.id).unwrap().spec.concurrency as usize;
    let working: Vec<&Run> = runs.iter().filter(|run| run.status().is_working()).collect();
    let working_beside = |run: &Run| working.iter().filter(|other| other.job.id == run.job.id).count();
    let started: Vec<&Run> =
        working.iter().copied().filter(|run| !before.get(&run.id).is_some_and(|was| was.is_working())).collect();

    assert!(runs.iter().map(|run| run.id).eq(1..=runs.len() as u64), "no accepted run is lost");
    let attempts = |run: &&Run| run.latest_attempt(&run.deliveries[0]).unwrap();
    assert_eq!(working.iter().map(attempts).collect::<HashSet<_>>(), world.at_work.iter().copied().collect());
    assert!(working.len() <= SLOTS as usize);
    assert!(started.iter().all(|run| working_beside(run) <= limit(run)));
    for run in runs {
        assert!(run.deliveries[0].attempts.len() <= 1, "run {} started twice", run.id);
        assert!(before.get(&run.id).is_none_or(|&was| !was.has_ended() || was == run.status()));
        let is_early = run.planned_at.is_some_and(|due| due > world.now);
        assert!(run.status() == Status::Canceled || is_early == (run.status() == Status::Scheduled));
    }

    let mut queued: Vec<&Run> = runs.iter().filter(|run| run.status() == Status::Queued).collect();
    queued.sort_by_key(|run| run.place(&run.deliveries[0]));
    for (position, run) in queued.iter().enumerate() {
        let ahead = queued[..position].iter().filter(|other| other.job.id == run.job.id).count();
        let has_room = working_beside(run) + ahead < limit(run);
        let reason = run.deliveries[0].reason.as_deref().unwrap();
        assert!(reason.contains(if has_room { "free slot" } else { "concurrency" }), "run {}: {reason}", run.id);
        assert!(!has_room || working.len() == SLOTS as usize, "run {} waits beside a free slot", run.id);
        let rivals = started.iter().filter(|other| has_room || other.job.id == run.job.id);
        assert!(
            rivals.into_iter().all(|other| other.place(&other.deliveries[0]) < run.place(&run.deliveries[0])),
            "run {} was overtaken",
            run.id
        );
    }
}
