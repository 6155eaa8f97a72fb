//! Starts a step's worker, and takes in its news.

use std::{
    io::{self, PipeWriter},
    path::Path,
};

use jobdeck_model::{job::Task, run::TaskResult, work::Assignment};

use super::results::Results;
use crate::{
    environment,
    log::LogWriter,
    mask::Mask,
    os::{self, OWN_PROGRAM, Socket},
    protocol::Link,
    worker::{Errand, News, WORK},
};

pub struct Worker {
    /// None once it has hung up.
    pub link: Option<Link>,
    pub pid: u32,
}

impl Worker {
    pub fn spawn(assignment: &Assignment, step: &[Task], output: &PipeWriter) -> io::Result<Self> {
        let (ours, theirs) = Socket::pair()?;
        let (mut link, environment) = (Link::new(ours)?, environment::of_task(assignment, &step[0].name));
        let pid =
            os::spawn_task(Path::new(OWN_PROGRAM), &["jobdeck-worker", WORK], &environment, Some(&theirs), output)?;
        let Assignment { job, options, connections, .. } = assignment.clone();
        link.send(&Errand { job, tasks: step.into(), options, connections });
        Ok(Self { link: Some(link), pid })
    }

    /// Its log lines come this way too, so that each task's offset in the log is exact.
    pub fn listen(&mut self, results: &mut Results, log: &mut LogWriter, mask: &Mask) {
        let Some(Ok(Some(arrived))) = self.link.as_mut().map(Link::exchange) else {
            self.link = None;
            return;
        };
        for news in arrived {
            match news {
                News::Plan(names) => results.replan(names, log.length()),
                News::Task(position, task) => results.hear(position, self.completed(*task, mask), log.length()),
                News::Log(line) => log.write(format!("{}\n", mask.hide(&line)).as_bytes()),
            }
        }
    }

    fn completed(&self, mut task: TaskResult, mask: &Mask) -> TaskResult {
        for text in task.reason.iter_mut().chain(&mut task.summary).chain(&mut task.differences) {
            // These quote the rows, and a store in PostgreSQL takes no NUL.
            *text = mask.hide(text).replace('\0', "\\0");
        }
        TaskResult { pid: Some(self.pid), ..task }
    }
}
