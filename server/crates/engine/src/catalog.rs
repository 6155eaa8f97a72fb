//! The current version of every job.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jobdeck_model::{
    actor::Actor,
    api::Applied,
    change::JobChange,
    job::{Job, JobFile, JobId, JobSpec},
    name::folded,
    time::Timestamp,
    validation::{self, FieldError},
};

use crate::Refusal;

#[derive(Default)]
pub struct Catalog {
    jobs: HashMap<JobId, Arc<Job>>,
    /// By folded name.
    ids: HashMap<String, JobId>,
    /// Each folder's spelling, by its folded name.
    folders: HashMap<String, String>,
    last_id: JobId,
    changes: Vec<JobChange>,
}

impl Catalog {
    pub fn new(jobs: Vec<Arc<Job>>, last_id: JobId) -> Self {
        let mut catalog = Self { last_id, ..Self::default() };
        jobs.into_iter().for_each(|job| catalog.insert(job));
        catalog
    }

    pub fn get(&self, id: JobId) -> Option<&Arc<Job>> {
        self.jobs.get(&id)
    }

    pub fn named(&self, name: &str) -> Result<&Arc<Job>, Refusal> {
        self.find(name).ok_or_else(|| Refusal::no_job(name, self.jobs.values().map(|job| job.spec.name.as_str())))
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
        check_file(&file)?;
        let mut applied = Applied::default();
        for spec in file.jobs {
            let spec = self.in_known_folder(spec);
            let current = self.find(&spec.name).cloned();
            let names = match &current {
                None => &mut applied.created,
                Some(job) if job.spec == spec => &mut applied.unchanged,
                Some(_) => &mut applied.updated,
            };
            names.push(spec.name.clone());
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
        let errors = validation::check_job(spec);
        if !errors.is_empty() {
            return Err(Refusal::Invalid(errors));
        }
        match self.find(&spec.name).filter(|other| Some(other.id) != own_id) {
            Some(other) => Err(Refusal::NameTaken(format!("A job named {} already exists.", other.spec.name))),
            None => Ok(()),
        }
    }

    /// `Main` is the folder `main`, not a second one with other rights.
    fn in_known_folder(&self, spec: JobSpec) -> JobSpec {
        JobSpec { folder: self.folders.get(&folded(&spec.folder)).unwrap_or(&spec.folder).clone(), ..spec }
    }

    /// Makes a new version only if something differs.
    fn save(&mut self, current: Option<Arc<Job>>, spec: JobSpec, actor: &Actor, now: Timestamp) -> Arc<Job> {
        let spec = self.in_known_folder(spec);
        let (id, version) = match current {
            Some(job) if job.spec == spec => return job,
            Some(job) => {
                self.ids.remove(&folded(&job.spec.name));
                (job.id, job.version + 1)
            }
            None => {
                self.last_id += 1;
                (self.last_id, 1)
            }
        };
        let job = Arc::new(Job { id, version, saved_by: actor.clone(), saved_at: now, spec });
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

fn check_file(file: &JobFile) -> Result<(), Refusal> {
    let (mut errors, mut names) = (Vec::new(), HashSet::new());
    for (position, spec) in file.jobs.iter().enumerate() {
        let mut faults = validation::check_job(spec);
        if !names.insert(folded(&spec.name)) {
            faults
                .push(FieldError { field: "name".into(), message: "An earlier job in the file has this name.".into() });
        }
        errors.extend(
            faults.into_iter().map(|fault| FieldError { field: format!("jobs.{position}.{}", fault.field), ..fault }),
        );
    }
    if errors.is_empty() { Ok(()) } else { Err(Refusal::Invalid(errors)) }
}
