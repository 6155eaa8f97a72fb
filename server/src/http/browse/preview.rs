//! The routes that try a job's definition against its connections.

use axum::{Json, extract::State};
use jobdeck_engine::Refusal;
use jobdeck_model::{
    job::{JobSpec, JobType},
    name,
    replication::{CaptureCheck, TablePreview},
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{Asked, ask, place::Place, refused};
use crate::{
    http::{
        App, Error, Result, Server,
        connections::named,
        extract::{Body, Query},
    },
    replication::probe::{Draft, Question},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(preview)).routes(routes!(check_capture))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct PreviewOptions {
    /// The saved job that the body would replace. Default: the one with the body's name, if there is one.
    job: Option<String>,
    /// If the source is on the hosts: the one to ask. Default: a connected one of the job's.
    host: Option<String>,
}

/// Tell what a run of a job would do to each table
///
/// The job need not be saved, and nothing is written. Where its rows travel in packs, only the source is looked at.
#[utoipa::path(post, path = "/preview", params(PreviewOptions), request_body = JobSpec,
    responses((status = OK, body = Vec<TablePreview>)))]
async fn preview(
    State(app): State<App>,
    Query(options): Query<PreviewOptions>,
    Body(job): Body<Box<JobSpec>>,
) -> Result<Json<Vec<TablePreview>>> {
    ask(&app, refused, move |app| about_draft(app, *job, options, Question::Preview)).await
}

/// Tell what a capture job's source lacks, and what a run would create there
///
/// The job need not be saved, and nothing is written.
#[utoipa::path(post, path = "/capture-check", params(PreviewOptions), request_body = JobSpec,
    responses((status = OK, body = CaptureCheck)))]
async fn check_capture(
    State(app): State<App>,
    Query(options): Query<PreviewOptions>,
    Body(job): Body<Box<JobSpec>>,
) -> Result<Json<CaptureCheck>> {
    if job.r#type() != JobType::Cdc {
        return Err(Error::invalid("replicate.mode", "Only the mode cdc needs anything of its source."));
    }
    ask(&app, refused, move |app| about_draft(app, *job, options, Question::CaptureCheck)).await
}

fn about_draft(
    app: &Server,
    job: JobSpec,
    options: PreviewOptions,
    question: fn(Box<Draft>) -> Question,
) -> Result<Asked> {
    let PreviewOptions { job: edited, host } = options;
    let mut reading = app.store.read()?;
    let connections = reading.connections()?;
    let mut faults = jobdeck_engine::check_job(&job, connections.iter().map(|known| known.name.as_str()));
    // A preview is of use before the job has a name.
    faults.retain(|fault| fault.field != "name");
    if !faults.is_empty() {
        return Err(Refusal::Invalid(faults).into());
    }
    let settings =
        job.replicate.as_ref().ok_or_else(|| Error::invalid("replicate", "A script job has no tables to preview."))?;
    let place = Place::of_source(&job, host, reading.hosts()?)?;
    let url_of = |name| place.url_of(named(&connections, name)?);
    let (from, to) = (url_of(&settings.from)?, (!job.ships()).then(|| url_of(&settings.to)).transpose()?);
    let saved_as = Some(edited.as_ref().unwrap_or(&job.name)).filter(|name| name::check(name).is_ok());
    let owner = match (saved_as.map(|name| reading.job(name)).transpose()?.flatten(), &edited) {
        (Some(saved), _) => saved.uuid,
        (None, Some(name)) => return Err(Refusal::no_job(name, []).into()),
        (None, None) => Uuid::new_v4(),
    };
    Ok((place, question(Box::new(Draft { job, owner, from, to }))))
}
