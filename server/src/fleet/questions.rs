//! Has a probe process answer a question on a host, as the server's own does on its machine.

use std::time::Duration;

use jobdeck_engine::Refusal;
use jobdeck_pack::mail::Question;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use tokio::{sync::oneshot, time::timeout};

use super::{Fleet, access::no_host, member::Member};
use crate::{
    http::{Error, Result},
    replication::probe::{self, Fault},
};

/// For the question and its answer to travel.
const LEEWAY: Duration = Duration::from_secs(5);

pub struct Asked {
    pub question: Question,
    reply: oneshot::Sender<Box<RawValue>>,
}

impl Fleet {
    /// Refused unless the host is connected.
    pub async fn probe<T: DeserializeOwned>(
        &self,
        name: &str,
        question: &probe::Question,
    ) -> Result<std::result::Result<T, Fault>> {
        let away = || Error::from(Refusal::Conflict(format!("{name} is not connected, so it cannot be asked now.")));
        let (reply, answer) = oneshot::channel();
        {
            let mut roster = self.roster.lock();
            let member = roster.named(name).ok_or_else(|| no_host(name))?;
            member.link.as_ref().ok_or_else(away)?;
            let id = getrandom::u64().map_err(Error::internal)?;
            let question = Question { id, body: to_raw_value(question).map_err(Error::internal)? };
            member.questions.push(Asked { question, reply });
            member.renew();
        }
        let Ok(answer) = timeout(question.limit() + LEEWAY, answer).await else {
            self.roster.lock().named(name).into_iter().for_each(|member| member.take_answers(Vec::new()));
            return Ok(Err(Fault::TimedOut(question.limit())));
        };
        let unreadable =
            || Err(format!("The answer of {name} cannot be read. Upgrade Jobdeck there and on the server."));
        let answer = serde_json::from_str(answer.map_err(|_| away())?.get()).unwrap_or_else(|_| unreadable());
        Ok(answer.map_err(Fault::Refused))
    }
}

impl Member {
    /// Also withdraws the questions for which nobody waits any more.
    pub fn take_answers(&mut self, mut answers: Vec<Question>) {
        let count = self.questions.len();
        for asked in std::mem::take(&mut self.questions) {
            match answers.iter().position(|answer| answer.id == asked.question.id) {
                Some(at) => _ = asked.reply.send(answers.swap_remove(at).body),
                None if asked.reply.is_closed() => {}
                None => self.questions.push(asked),
            }
        }
        if self.questions.len() < count {
            self.renew();
        }
    }
}
