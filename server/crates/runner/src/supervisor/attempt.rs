//! Runs an attempt's tasks in order.

use std::time::{Duration, Instant};

use jobdeck_model::{
    job::{DEFAULT_LOG_CAP_MIB, JobSpec},
    run::TaskResult,
    status::Status,
    work::{Assignment, Ending, Report},
};

use super::{Supervisor, shell::Shells, station::Station, tree::Tree};
use crate::{
    claim::{Entry, Journal},
    log::LogWriter,
    os::{self, Signal, Uptime},
    outcome::{self, Interruption, Verdict},
    protocol::Answer,
};

/// Each report costs the server a durable commit, so a short attempt sends only its ending.
const FIRST_REPORT_AFTER: Duration = Duration::from_millis(50);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// A process substitution, as in `exec > >(tee file)`, finishes just after its shell. Leftovers get one such pause, and
/// further ones while they are busy.
const SETTLE_PAUSE: Duration = Duration::from_millis(100);
const SETTLE_ROUNDS: usize = 10;
/// Between TERM and KILL.
const GRACE: Duration = Duration::from_secs(10);
/// KILL is repeated, since a process can slip into a new group between looking and signalling.
const FIRST_KILL_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_KILL_PAUSE: Duration = Duration::from_secs(1);

pub struct Attempt<'a> {
    assignment: &'a Assignment,
    job: &'a JobSpec,
    shells: &'a Shells,
    station: &'a mut Station,
    tree: Tree,
    journal: Journal,
    log: LogWriter,
    tasks: Vec<TaskResult>,
    time_out_at: Option<Instant>,
    /// The first that came.
    interruption: Option<Interruption>,
    has_news: bool,
    next_report_at: Instant,
}

impl<'a> Attempt<'a> {
    pub fn new(
        assignment: &'a Assignment,
        supervisor: &'a Supervisor,
        station: &'a mut Station,
        tree: Tree,
        journal: Journal,
    ) -> Self {
        let (job, now) = (&assignment.job.spec, Instant::now());
        let cap = u64::from(job.log_cap_mib.unwrap_or(DEFAULT_LOG_CAP_MIB)) << 20;
        Self {
            assignment,
            job,
            shells: &supervisor.shells,
            station,
            tree,
            journal,
            log: LogWriter::new(supervisor.folder.log(assignment.attempt), cap),
            tasks: Vec::new(),
            time_out_at: job.timeout.and_then(|limit| now.checked_add(limit.duration())),
            interruption: None,
            has_news: false,
            next_report_at: now + FIRST_REPORT_AFTER,
        }
    }

    /// Gives the final report, and the tree, in which only `leave_running` leaves processes.
    pub fn run(mut self) -> (Report, Tree) {
        let names: Vec<_> = (0..self.job.tasks.len()).map(|position| self.job.task_name(position)).collect();
        self.journal.add(&Entry::Plan(names.clone()));
        let mut ending = self.run_tasks(&names).unwrap_or_else(|| outcome::ending(&self.tasks));
        for name in names.into_iter().skip(self.tasks.len()) {
            let skipped = outcome::skipped(name, ending.reason.as_deref().unwrap_or_default(), self.log.length());
            self.record(self.tasks.len(), skipped);
        }
        if let Some(error) = self.log.loss() {
            let loss = format!("Some output was lost, as the log could not be written: {error}.");
            ending.reason = Some(ending.reason.into_iter().chain([loss]).collect::<Vec<_>>().join(" "));
        }
        self.journal.add(&Entry::Ending(ending.clone()));
        // On a full disk this process holds the only copy of the result.
        while !self.journal.save() && !self.station.has_runner() && !self.station.is_shutting_down() {
            self.station.wait(None, None);
        }
        (Report { attempt: self.assignment.attempt, tasks: self.tasks, ending: Some(ending) }, self.tree)
    }

    /// Gives an ending if an interruption decided it.
    fn run_tasks(&mut self, names: &[String]) -> Option<Ending> {
        for (position, name) in names.iter().enumerate() {
            self.notice_interruption();
            if let Some(interruption) = self.interruption {
                self.end_processes();
                self.drain_output();
                return Some(interruption.verdict(&format!("before task `{name}`")).ending(None));
            }
            let (task, was_interrupted) = self.run_task(position, name);
            let ending = Verdict { status: task.status, reason: task.reason.clone() }.ending(task.exit_code);
            self.record(position, task);
            if was_interrupted {
                return Some(ending);
            }
            if ending.status == Status::Failed && !self.job.continue_on_error {
                break;
            }
        }
        None
    }

    /// Also says whether the task was interrupted.
    fn run_task(&mut self, position: usize, name: &str) -> (TaskResult, bool) {
        if position > 0 {
            self.journal.save();
        }
        let mut task = outcome::started(name.into(), self.log.length());
        match self.tree.start_task(|output| self.shells.spawn(self.assignment, position, output)) {
            Ok(pid) => task.pid = Some(pid),
            Err(cause) => {
                Verdict::failed(format!("Task `{name}` could not start: {cause}.")).close(&mut task);
                return (task, false);
            }
        }
        self.record(position, task.clone());
        self.journal.save();

        let (verdict, was_interrupted) = loop {
            if let Some(exit) = self.tree.exit() {
                self.end_leftovers(name);
                break (Verdict::of_exit(name, exit, &self.job.warning_exit_codes), false);
            }
            if let Some(interruption) = self.interruption {
                self.end_processes();
                break (interruption.verdict(&format!("during task `{name}`")), true);
            }
            self.wait(None);
        };
        self.drain_output();
        let usage = self.tree.take_usage();
        task.exit_code = self.tree.exit().map(os::Exit::code);
        task.cpu_ms = Some(usage.cpu.as_millis() as u64);
        task.peak_memory_bytes = Some(usage.peak_memory_bytes);
        verdict.close(&mut task);
        (task, was_interrupted)
    }

    fn end_leftovers(&mut self, task: &str) {
        if self.job.leave_running {
            return;
        }
        for _ in 0..SETTLE_ROUNDS {
            if self.empties_within(SETTLE_PAUSE) {
                return;
            }
            if !os::descendants().iter().any(|process| process.is_busy) {
                break;
            }
        }
        self.tree.reap();
        if self.tree.has_processes() {
            self.end_processes();
            self.drain_output();
            self.log.notice(&format!("Ended the processes that task `{task}` left. Set leave_running to spare them."));
        }
    }

    /// Returns only when no process is left.
    fn end_processes(&mut self) {
        if !self.tree.has_processes() {
            return;
        }
        let processes = os::descendants();
        os::signal_all(&processes, Signal::TERM);
        // A stopped process acts on TERM only once it runs again.
        os::signal_all(&processes, Signal::CONT);
        let mut pause = GRACE;
        let mut next_pause = FIRST_KILL_PAUSE;
        while !self.empties_within(pause) {
            os::signal_all(&os::descendants(), Signal::KILL);
            (pause, next_pause) = (next_pause, (next_pause * 2).min(LONGEST_KILL_PAUSE));
        }
    }

    fn empties_within(&mut self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while self.tree.has_processes() && Instant::now() < deadline {
            self.wait(Some(deadline));
        }
        !self.tree.has_processes()
    }

    /// Sleeps until something happens, and deals with it.
    fn wait(&mut self, deadline: Option<Instant>) {
        let time_out_at = self.time_out_at.filter(|_| self.interruption.is_none());
        let deadline = [deadline, time_out_at, self.report_due_at()].into_iter().flatten().min();
        let woken = self.station.wait(Some(self.tree.output()), deadline);
        if woken.by_output {
            self.log.write(self.tree.read());
        }
        if woken.by_signal {
            self.tree.reap();
        }
        self.has_news |= woken.by_new_runner;
        self.notice_interruption();
        if self.report_due_at().is_some_and(|due| due <= Instant::now()) {
            let report = Report { attempt: self.assignment.attempt, tasks: self.tasks.clone(), ending: None };
            self.station.send(&Answer::Report { report, retiring: false });
            (self.has_news, self.next_report_at) = (false, Instant::now() + REPORT_INTERVAL);
        }
    }

    /// News waits for a runner that is not reading, so that reports cannot pile up.
    fn report_due_at(&self) -> Option<Instant> {
        (self.has_news && self.station.is_heard()).then_some(self.next_report_at)
    }

    fn notice_interruption(&mut self) {
        let is_late = self.time_out_at.is_some_and(|at| at <= Instant::now());
        self.interruption = (self.interruption)
            .or(self.station.is_asked_to_stop(self.assignment.attempt).then_some(Interruption::Stop))
            .or(self.station.is_shutting_down().then_some(Interruption::Shutdown))
            .or(self.job.timeout.filter(|_| is_late).map(Interruption::TimeOut));
    }

    fn drain_output(&mut self) {
        self.tree.drain(|chunk| self.log.write(chunk));
    }

    fn record(&mut self, position: usize, result: TaskResult) {
        self.journal.add(&Entry::Task { position, result: result.clone(), at: Uptime::now() });
        self.tasks.truncate(position);
        self.tasks.push(result);
        self.has_news = true;
    }
}
