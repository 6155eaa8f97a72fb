//! The deliveries that a run of a job is made of.

use jobdeck_model::{
    host::{HostSpec, Targets},
    job::JobSpec,
    name::folded,
    replication::{OnHosts, RunOptions},
    run::{Delivery, LOCAL_HOST, Leg, Run},
    time::Timestamp,
};

use crate::{Engine, Refusal};

impl Engine {
    /// The names of the job's hosts, as far as `only` chooses them.
    pub(crate) fn targets(&self, job: &JobSpec, only: &[String]) -> Vec<String> {
        if !job.is_on_hosts() {
            let is_chosen = only.is_empty() || Targets::new(only).choose_local();
            return Vec::from_iter(is_chosen.then(|| LOCAL_HOST.into()));
        }
        let lists = [&job.hosts[..], only].into_iter().filter(|entries| !entries.is_empty());
        let lists: Vec<_> = lists.map(Targets::new).collect();
        let is_chosen = |host: &&HostSpec| lists.iter().all(|list| list.choose(host));
        let remote = self.roster.hosts().map(|host| &host.spec).filter(is_chosen).map(|host| host.name.clone());
        let mut names: Vec<_> =
            remote.chain(lists.iter().all(Targets::choose_local).then(|| LOCAL_HOST.into())).collect();
        // A mistyped name gets a delivery too, which fails. So it is seen, and keeps back no other host.
        let missing = lists[0].names().filter(|name| self.roster.id(name).is_none()).map(HostSpec::named);
        names.extend(missing.filter(|host| is_chosen(&host)).map(|host| host.name));
        names.sort_by_cached_key(|name| folded(name));
        names.dedup();
        names
    }

    pub(crate) fn deliveries(
        &self,
        job: &JobSpec,
        options: &RunOptions,
        at: Timestamp,
    ) -> Result<Vec<Delivery>, Refusal> {
        let hosts = self.targets(job, &options.hosts);
        let is_left_out = |name: &&str| hosts.iter().all(|host| folded(host) != *name);
        if let Some(name) = Targets::new(&options.hosts).names().find(is_left_out) {
            return Err(Refusal::invalid("options.hosts", format!("`{name}` is not a host of {}.", job.name)));
        }
        if hosts.is_empty() {
            return Err(Refusal::Conflict(no_host(job, options)));
        }
        Ok(Self::deliveries_to(job, options, &hosts, at))
    }

    /// An apply follows the read that it waits for.
    pub(crate) fn deliveries_to(job: &JobSpec, options: &RunOptions, hosts: &[String], at: Timestamp) -> Vec<Delivery> {
        let to = |host: &str, leg| Delivery { leg, ..Delivery::scheduled(host, at) };
        let apply = |host: &str, source: &str| Delivery { source: Some(source.into()), ..to(host, Leg::Apply) };
        let each = hosts.iter().map(String::as_str);
        let mut all: Vec<_> = match job.replicate.as_ref().filter(|_| job.ships()).map(|ends| ends.on_hosts) {
            Some(OnHosts::From) => each.flat_map(|host| [to(host, Leg::Read), apply(LOCAL_HOST, host)]).collect(),
            Some(_) => {
                [to(LOCAL_HOST, Leg::Read)].into_iter().chain(each.map(|host| apply(host, LOCAL_HOST))).collect()
            }
            None => each.map(|host| to(host, Leg::Whole)).collect(),
        };
        all.retain(|delivery| !options.teardown || delivery.leg != Leg::Apply);
        all.iter_mut().zip(0..).for_each(|(delivery, position)| delivery.position = position);
        all
    }

    /// A planned run whose job has no host holds its place with a delivery to the server's machine, which must not run.
    pub(crate) fn lacks_host(run: &Run, delivery: &Delivery) -> Option<String> {
        let job = &run.job.spec;
        let is_on_server = job.is_on_hosts() && delivery.leg == Leg::Whole && delivery.host == LOCAL_HOST;
        let is_stray = is_on_server && run.own_event().is_none() && !Targets::new(&job.hosts).choose_local();
        is_stray.then(|| no_host(job, &run.options))
    }
}

fn no_host(job: &JobSpec, options: &RunOptions) -> String {
    match &options.hosts[..] {
        [] => format!("No host matches {}. Add one, or change the job's `hosts`.", job.hosts.join(" or ")),
        only => format!("No host of {} matches {}.", job.name, only.join(" or ")),
    }
}
