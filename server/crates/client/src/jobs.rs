use jobdeck_model::{
    api::Applied,
    job::{CloneJob, Job, JobFile},
};
use reqwest::Method;

use crate::{Client, Result};

impl Client {
    pub async fn apply(&self, file: &JobFile, dry_run: bool) -> Result<Applied> {
        self.json(self.request(Method::POST, &["apply"]).query(&[("dry_run", dry_run)]).json(file)).await
    }

    pub async fn export(&self) -> Result<JobFile> {
        self.json(self.request(Method::GET, &["export"])).await
    }

    pub async fn clone_job(&self, job: &str, clone: &CloneJob) -> Result<Job> {
        self.json(self.request(Method::POST, &["jobs", job, "clone"]).json(clone)).await
    }
}
