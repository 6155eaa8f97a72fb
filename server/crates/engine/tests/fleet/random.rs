use std::collections::HashSet;

use fastrand::Rng;
use jobdeck_engine::HostCommand;
use jobdeck_model::{
    host::{Route::*, api::HostAction},
    lifecycle::Action,
    run::Leg,
    status::Status,
};
use serde_json::json;

use crate::world::World;

const HOSTS: [&str; 4] = ["a", "b", "c", "d"];
const JOBS: [&str; 3] = ["script", "prices", "sales"];

#[test]
fn whatever_happens_no_script_repeats_and_every_host_ends_with_the_last_pack() {
    for seed in 0..40 {
        let mut world = World::new(&[("a", Online), ("b", Online), ("c", Offline), ("d", Manual)]);
        let mut rng = Rng::with_seed(seed);
        (0..150).for_each(|_| upset(&mut world, &mut rng));

        world.failing.clear();
        for round in 0..12 {
            for host in HOSTS {
                world.link(host, true);
                world.act_on_host(host, HostAction::Release);
            }
            if round == 6 {
                JOBS.into_iter().for_each(|job| _ = world.submit(job));
            }
            world.work(&HOSTS);
            world.pass(1000);
        }
        let open: Vec<_> = world.runs.values().filter(|run| !run.status().has_ended()).collect();
        assert!(open.is_empty(), "seed {seed}: {:#?}", open[0].deliveries);
        assert_eq!(world.scripts.iter().collect::<HashSet<_>>().len(), world.scripts.len(), "seed {seed}");
        for (run, delivery) in world.runs.values().flat_map(|run| run.deliveries.iter().map(move |it| (run, it))) {
            let has_run = world.scripts.contains(&(delivery.host.clone(), run.id));
            let says_so = matches!(delivery.status, Status::Succeeded | Status::Failed);
            assert!(delivery.leg != Leg::Whole || has_run == says_so, "seed {seed}: {delivery:#?}");
        }
        assert_eq!(world.applied.len(), 2 * HOSTS.len(), "seed {seed}");
        let last = |job| world.runs.values().rfind(|run| run.job.spec.name == job && !run.options.snapshot).unwrap();
        assert!(JOBS.iter().all(|&job| last(job).status() == Status::Succeeded), "seed {seed}");
        for ((stream, host), applied) in &world.applied {
            // A snapshot for another host may have followed.
            let snapshots = world.runs.range(last("prices").id..).filter(|(_, run)| run.options.snapshot).count();
            assert!(world.written[stream].number - applied.number <= snapshots as u64, "seed {seed}: {host}");
        }
    }
}

fn upset(world: &mut World, rng: &mut Rng) {
    let host = rng.choice(HOSTS).unwrap();
    match rng.u32(..20) {
        0..4 => _ = world.submit(rng.choice(JOBS).unwrap()),
        4..7 => _ = world.answer(host),
        7..9 => _ = world.answer("local"),
        9 => world.work_unheard(host),
        10..12 => world.link(host, rng.bool()),
        12 => world.restart(),
        13 => world.pass(rng.i64(0..200)),
        14 => world.failing = Vec::from_iter(rng.bool().then(|| host.into())),
        15..17 => {
            let action =
                rng.choice([Action::Hold, Action::Release, Action::Cancel, Action::Kill, Action::Retry]).unwrap();
            let run = rng.u64(..=world.runs.len() as u64);
            _ = world.act(run, action, json!({"host": host, "all_of_job": rng.bool()}));
        }
        17 => world
            .act_on_host(host, rng.choice([HostAction::Hold, HostAction::Release, HostAction::LoadOnline]).unwrap()),
        18 => world.tell_host(HostCommand::ForceSnapshot { name: host.into(), job: None }),
        _ => {
            world.applied.retain(|_, _| rng.bool());
            world.packs.retain(|_| rng.u32(..4) > 0);
        }
    }
}
