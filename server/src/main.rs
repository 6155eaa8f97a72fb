use std::{env, process::ExitCode};

fn main() -> ExitCode {
    // Supervisors are many and short-lived, so they start before the command line's parser does.
    if env::args_os().nth(1).is_some_and(|command| command == jobdeck::SUPERVISE) {
        return jobdeck_runner::supervise(env::args_os().skip(2));
    }
    jobdeck::cli::main()
}
