//! The least server that can hold a runner: orders come as lines of JSON, and reports leave the same way.

use std::{env, io, process::ExitCode};

use jobdeck_runner::{Config, Runner, supervise};

fn main() -> ExitCode {
    let mut args = env::args_os().skip(1);
    let mut next = || args.next().unwrap().into_string().unwrap();
    match next().as_str() {
        "supervise" => supervise(args),
        // As on a machine that has no cgroup to offer.
        "supervise-without-cgroup" => supervise(args.take(2)),
        "serve" => {
            let (dir, unfinished): (_, Vec<_>) = (next().into(), serde_json::from_str(&next()).unwrap());
            let print = |report| println!("{}", serde_json::to_string(&report).unwrap());
            let runner = Runner::open(Config { dir, supervisor: args.collect() }, &unfinished, print).unwrap();
            io::stdin().lines().for_each(|line| runner.send(serde_json::from_str(&line.unwrap()).unwrap()));
            ExitCode::SUCCESS
        }
        other => panic!("unknown mode {other}"),
    }
}
