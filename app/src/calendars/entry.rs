//! A calendar or a lock, in the one shape that the screen and its dialogs show.

use jobdeck_model::{job::JobFile, schedule::Calendar, setup::Lock};

use crate::api::{self, Answer};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Calendar,
    Lock,
}

#[derive(Clone, Default, PartialEq)]
pub struct Entry {
    pub name: String,
    /// A calendar's days, one on each line, or a lock's limit.
    pub value: String,
    pub description: String,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        if self == Self::Calendar { "calendar" } else { "lock" }
    }

    /// Its name in the API and in a job file.
    pub fn list(self) -> &'static str {
        if self == Self::Calendar { "calendars" } else { "locks" }
    }

    pub async fn load(self) -> Answer<Vec<Entry>> {
        let calendar = |Calendar { name, description, days }| Entry { name, value: days.join("\n"), description };
        let lock = |Lock { name, limit }| Entry { name, value: limit.to_string(), ..Entry::default() };
        Ok(match self {
            Self::Calendar => api::calendars().await?.into_iter().map(calendar).collect(),
            Self::Lock => api::locks().await?.into_iter().map(lock).collect(),
        })
    }

    pub async fn save(self, Entry { name, value, description }: Entry) -> Answer<()> {
        let mut file = JobFile::default();
        match self {
            Self::Calendar => {
                let days = value.split(['\n', ',']).map(str::trim).filter(|day| !day.is_empty());
                file.calendars.push(Calendar { name, description, days: days.map(String::from).collect() });
            }
            // The server refuses 0 by naming the numbers that it takes.
            Self::Lock => file.locks.push(Lock { name, limit: value.trim().parse().unwrap_or(0) }),
        }
        api::apply(&file).await
    }
}
