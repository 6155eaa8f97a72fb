//! One job of a group.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{JobSpec, variables};
use crate::{
    name::folded,
    replication::is_default,
    scalar::{self, Scalar},
};

/// Written as the job's name alone if it has no other setting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Member {
    pub job: String,
    /// Neighbours that both say so start together.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parallel: bool,
    /// Values for the job's parameters. It takes the others from the group's parameters of the same name.
    #[serde(default, deserialize_with = "variables", skip_serializing_if = "is_default")]
    pub params: BTreeMap<String, String>,
}

impl Member {
    pub fn named(job: impl Into<String>) -> Self {
        Self { job: job.into(), ..Self::default() }
    }
}

impl JobSpec {
    /// Each member's job, with a number from its second appearance on.
    pub fn member_names(&self) -> Vec<String> {
        let mut seen = BTreeMap::new();
        let name = |member: &Member| match seen.entry(folded(&member.job)).and_modify(|count| *count += 1).or_insert(1)
        {
            1 => member.job.clone(),
            count => format!("{} ({count})", member.job),
        };
        self.group.iter().map(name).collect()
    }

    /// Whether a member or an event starts the job of that name.
    pub fn starts(&self, job: &str) -> bool {
        self.started_jobs().any(|(_, name, _)| folded(name) == folded(job))
    }

    pub fn with_job_renamed(&self, old: &str, new: &str) -> Self {
        let mut spec = self.clone();
        let events = spec.events.iter_mut().filter_map(|event| event.job.as_mut());
        let names = spec.group.iter_mut().map(|member| &mut member.job).chain(events);
        names.filter(|name| folded(name) == folded(old)).for_each(|name| *name = new.into());
        spec
    }

    /// Each member's stage. A stage starts when all before it have ended.
    pub fn stages(&self) -> Vec<usize> {
        let stages = self.group.chunk_by(|member, next| member.parallel && next.parallel);
        stages.enumerate().flat_map(|(stage, members)| members.iter().map(move |_| stage)).collect()
    }
}

impl Serialize for Member {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if *self == Self::named(&self.job) {
            serializer.serialize_str(&self.job)
        } else {
            Self::serialize(self, serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Member {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar::or_table(deserializer)
    }
}

impl scalar::Shorthand for Member {
    fn from_scalar(Scalar(job): Scalar) -> Self {
        Self::named(job)
    }

    fn from_table<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallel_neighbours_share_a_stage_and_a_repeated_job_is_numbered() {
        let job =
            r#"{"name": "g", "group": ["a", {"job": "b", "parallel": true}, {"job": "A", "parallel": true}, "c"]}"#;
        let job: JobSpec = serde_json::from_str(job).unwrap();
        assert_eq!(job.stages(), [0, 1, 1, 2]);
        assert_eq!(job.member_names(), ["a", "b", "A (2)", "c"]);
    }
}
