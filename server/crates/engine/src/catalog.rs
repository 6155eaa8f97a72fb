//! The current version of every job, and the connections that jobs use.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jobdeck_model::{
    actor::Actor,
    api::Applied,
    change::JobChange,
    connection::Connection,
    job::{CloneJob, Job, JobFile, JobId, JobSpec},
    name::folded,
    time::Timestamp,
    validation::FieldError,
};
use uuid::Uuid;

use crate::{
    Refusal,
    connections::{Connections, check_job},
};

pub struct Catalog {
    pub connections: Connections,
    jobs: HashMap<JobId, Arc<Job>>,
    /// By folded name.
    ids: HashMap<String, JobId>,
    /// Each folder's spelling, by its folded name.
    folders: HashMap<String, String>,
    last_id: JobId,
    changes: Vec<JobChange>,
    new_uuid: fn() -> Uuid,
}

impl Catalog {
    pub fn new(saved: Vec<Arc<Job>>, last_id: JobId, connections: Connections, new_uuid: fn() -> Uuid) -> Self {
        let (jobs, ids, folders, changes) = Default::default();
        let mut catalog = Self { connections, jobs, ids, folders, last_id, changes, new_uuid };
        saved.into_iter().for_each(|job| catalog.insert(job));
        catalog
    }

    pub fn get(&self, id: JobId) -> Option<&Arc<Job>> {
        self.jobs.get(&id)
    }

    pub fn named(&self, name: &str) -> Result<&Arc<Job>, Refusal> {
        self.find(name).ok_or_else(|| Refusal::no_job(name, self.jobs.values().map(|job| job.spec.name.as_str())))
    }

    pub fn specs(&self) -> impl Iterator<Item = &JobSpec> {
        self.jobs.values().map(|job| &job.spec)
    }

    pub fn add_clone(
        &mut self,
        name: &str,
        clone: &CloneJob,
        actor: &Actor,
        now: Timestamp,
    ) -> Result<Arc<Job>, Refusal> {
        let spec = self.named(name)?.spec.cloned_as(clone);
        if spec.replicate.is_none() && (clone.from.is_some() || clone.to.is_some()) {
            let field = if clone.from.is_some() { "from" } else { "to" };
            return Err(Refusal::invalid(field, "A script job has no source or destination.".into()));
        }
        self.add(spec, actor, now)
    }

    pub fn add(&mut self, spec: JobSpec, actor: &Actor, now: Timestamp) -> Result<Arc<Job>, Refusal> {
        self.check(&spec, None)?;
        Ok(self.save(None, spec, actor, now))
    }

    pub fn edit(
        &mut self,
        name: &str,
        version: Option<u32>,
        spec: JobSpec,
        actor: &Actor,
        now: Timestamp,
    ) -> Result<Arc<Job>, Refusal> {
        let current = self.named(name)?.clone();
        if version.is_some_and(|version| version != current.version) {
            let Job { saved_by: Actor { user, .. }, version, .. } = &*current;
            let cure = "Load it again, and repeat your change.";
            return Err(Refusal::Conflict(format!("{user} has saved version {version} of this job meanwhile. {cure}")));
        }
        self.check(&spec, Some(current.id))?;
        Ok(self.save(Some(current), spec, actor, now))
    }

    /// All or nothing.
    pub fn apply(&mut self, file: JobFile, dry_run: bool, actor: &Actor, now: Timestamp) -> Result<Applied, Refusal> {
        let mut applied = Applied::default();
        for connection in self.check_file(&file, actor, now)? {
            applied
                .connections
                .add(&connection.name, self.connections.find(&connection.name).map(|it| *it == connection));
            if !dry_run {
                self.connections.save(connection);
            }
        }
        for spec in file.jobs {
            let spec = self.in_known_folder(spec);
            let current = self.find(&spec.name).cloned();
            applied.jobs.add(&spec.name, current.as_ref().map(|job| job.spec == spec));
            if !dry_run {
                self.save(current, spec, actor, now);
            }
        }
        Ok(applied)
    }

    pub fn remove(&mut self, job: &Job) {
        self.jobs.remove(&job.id);
        self.ids.remove(&folded(&job.spec.name));
        self.changes.push(JobChange::Removed(job.id));
    }

    /// The jobs saved or removed in this batch.
    pub fn changed(&self) -> impl Iterator<Item = JobId> {
        self.changes.iter().map(JobChange::id)
    }

    pub fn take_changes(&mut self) -> Vec<JobChange> {
        std::mem::take(&mut self.changes)
    }

    fn find(&self, name: &str) -> Option<&Arc<Job>> {
        self.ids.get(&folded(name)).and_then(|&id| self.get(id))
    }

    fn check(&self, spec: &JobSpec, own_id: Option<JobId>) -> Result<(), Refusal> {
        let errors = check_job(spec, self.connections.names());
        if !errors.is_empty() {
            return Err(Refusal::Invalid(errors));
        }
        match self.find(&spec.name).filter(|other| Some(other.id) != own_id) {
            Some(other) => Err(Refusal::NameTaken(format!("A job named {} already exists.", other.spec.name))),
            None => Ok(()),
        }
    }

    /// Gives the file's connections as they would be saved.
    fn check_file(&self, file: &JobFile, actor: &Actor, now: Timestamp) -> Result<Vec<Connection>, Refusal> {
        let (mut errors, mut drafts, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        for (position, spec) in file.connections.iter().enumerate() {
            let faults = self.connections.draft(spec, actor, now).map(|draft| drafts.push(draft)).err();
            let faults = faults.into_iter().flatten().chain(repeated(&spec.name, &mut names, "connection"));
            errors.extend(within("connections", position, faults));
        }
        names.clear();
        let connections = self.connections.names().chain(file.connections.iter().map(|spec| spec.name.as_str()));
        for (position, spec) in file.jobs.iter().enumerate() {
            let faults =
                check_job(spec, connections.clone()).into_iter().chain(repeated(&spec.name, &mut names, "job"));
            errors.extend(within("jobs", position, faults));
        }
        if errors.is_empty() { Ok(drafts) } else { Err(Refusal::Invalid(errors)) }
    }

    /// `Main` is the folder `main`, not a second one with other rights.
    fn in_known_folder(&self, spec: JobSpec) -> JobSpec {
        JobSpec { folder: self.folders.get(&folded(&spec.folder)).unwrap_or(&spec.folder).clone(), ..spec }
    }

    /// Makes a new version only if something differs.
    fn save(&mut self, current: Option<Arc<Job>>, spec: JobSpec, actor: &Actor, now: Timestamp) -> Arc<Job> {
        let spec = self.in_known_folder(spec);
        let (id, uuid, version) = match current {
            Some(job) if job.spec == spec => return job,
            Some(job) => {
                self.ids.remove(&folded(&job.spec.name));
                (job.id, job.uuid, job.version + 1)
            }
            None => {
                self.last_id += 1;
                (self.last_id, (self.new_uuid)(), 1)
            }
        };
        let job = Arc::new(Job { id, uuid, version, saved_by: actor.clone(), saved_at: now, spec });
        self.insert(job.clone());
        self.changes.push(JobChange::Saved(job.clone()));
        job
    }

    fn insert(&mut self, job: Arc<Job>) {
        self.ids.insert(folded(&job.spec.name), job.id);
        self.folders.insert(folded(&job.spec.folder), job.spec.folder.clone());
        self.jobs.insert(job.id, job);
    }
}

/// `seen` has the names of the file's earlier entries in the same list.
fn repeated(name: &str, seen: &mut HashSet<String>, kind: &str) -> Option<FieldError> {
    let message = format!("An earlier {kind} in the file has this name.");
    (!seen.insert(folded(name))).then(|| FieldError { field: "name".into(), message })
}

fn within(list: &str, position: usize, faults: impl Iterator<Item = FieldError>) -> impl Iterator<Item = FieldError> {
    faults.map(move |fault| FieldError { field: format!("{list}.{position}.{}", fault.field), ..fault })
}
