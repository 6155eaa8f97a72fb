//! The routes that look into connections.

use axum::{Json, extract::State, http::StatusCode};
use jobdeck_engine::Refusal;
use jobdeck_model::{
    connection::{Connection, TestConnection, Tested, Url},
    format,
    job::{JobSpec, JobType},
    name,
    replication::{CaptureCheck, SampleRequest, TableInfo, TablePreview, TableSample},
    run::LOCAL_HOST,
};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::sync::Semaphore;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    App, Error, Result, Server, blocking,
    connections::named,
    extract::{Body, Path, Query},
};
use crate::replication::{
    self,
    probe::{Fault, Question},
};

/// Each takes a process. Further requests wait.
static PROBES: Semaphore = Semaphore::const_new(16);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(test_connection))
        .routes(routes!(list_tables))
        .routes(routes!(sample_table))
        .routes(routes!(preview))
        .routes(routes!(check_capture))
}

/// Test a connection, saved or not
#[utoipa::path(post, path = "/connection-test", request_body = TestConnection, responses((status = OK, body = Tested)))]
async fn test_connection(State(app): State<App>, Body(test): Body<TestConnection>) -> Result<Json<Tested>> {
    let refusal = |fault| Error::invalid("url", fault);
    ask(&app, refusal, move |app| {
        let connections = app.store.read()?.connections()?;
        let saved = test.name.map(|name| named(&connections, &name)).transpose()?.map(|saved| &saved.url);
        let url = match test.url {
            Some(text) => Url::for_connection(&text, saved),
            None => saved.cloned().ok_or_else(|| "Give a URL, or the name of a saved connection.".into()),
        };
        url.and_then(|url| replication::resolve(&url, LOCAL_HOST)).map(Question::Test).map_err(refusal)
    })
    .await
}

/// List a connection's tables and views
#[utoipa::path(get, path = "/connections/{name}/tables", params(("name" = String, Path)),
    responses((status = OK, body = Vec<TableInfo>)))]
async fn list_tables(State(app): State<App>, Path(name): Path<String>) -> Result<Json<Vec<TableInfo>>> {
    ask(&app, refused, move |app| Ok(Question::Tables(url_of(&app.store.read()?.connections()?, &name)?))).await
}

/// Give the columns and first rows of a task's table or query
#[utoipa::path(post, path = "/connections/{name}/sample", params(("name" = String, Path)), request_body = SampleRequest,
    responses((status = OK, body = TableSample)))]
async fn sample_table(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(request): Body<Box<SampleRequest>>,
) -> Result<Json<TableSample>> {
    if request.task.table.is_some() == request.task.query.is_some() {
        return Err(Error::invalid("table", "Give either a table or a query."));
    }
    ask(&app, refused, move |app| Ok(Question::Sample(url_of(&app.store.read()?.connections()?, &name)?, request)))
        .await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct PreviewOptions {
    /// The saved job that the body would replace. Default: the one with the body's name, if there is one.
    job: Option<String>,
}

/// Tell what a run of a job would do to each table
///
/// The job need not be saved, and nothing is written.
#[utoipa::path(post, path = "/preview", params(PreviewOptions), request_body = JobSpec,
    responses((status = OK, body = Vec<TablePreview>)))]
async fn preview(
    State(app): State<App>,
    Query(PreviewOptions { job: edited }): Query<PreviewOptions>,
    Body(job): Body<Box<JobSpec>>,
) -> Result<Json<Vec<TablePreview>>> {
    ask(&app, refused, move |app| {
        let (owner, ends) = owner_and_ends(app, &job, edited)?;
        Ok(Question::Preview { job, owner, ends })
    })
    .await
}

/// Tell what a capture job's source lacks, and what a run would create there
///
/// The job need not be saved, and nothing is written.
#[utoipa::path(post, path = "/capture-check", params(PreviewOptions), request_body = JobSpec,
    responses((status = OK, body = CaptureCheck)))]
async fn check_capture(
    State(app): State<App>,
    Query(PreviewOptions { job: edited }): Query<PreviewOptions>,
    Body(job): Body<Box<JobSpec>>,
) -> Result<Json<CaptureCheck>> {
    if job.r#type() != JobType::Cdc {
        return Err(Error::invalid("replicate.mode", "Only the mode cdc needs anything of its source."));
    }
    ask(&app, refused, move |app| {
        let (owner, ends) = owner_and_ends(app, &job, edited)?;
        Ok(Question::CaptureCheck { job, owner, ends })
    })
    .await
}

/// Of a draft, which would replace the job `edited`.
fn owner_and_ends(app: &Server, job: &JobSpec, edited: Option<String>) -> Result<(Uuid, Box<[Url; 2]>)> {
    let mut reading = app.store.read()?;
    let connections = reading.connections()?;
    let mut faults = jobdeck_engine::check_job(job, connections.iter().map(|known| known.name.as_str()));
    // A preview is of use before the job has a name.
    faults.retain(|fault| fault.field != "name");
    if !faults.is_empty() {
        return Err(Refusal::Invalid(faults).into());
    }
    let settings =
        job.replicate.as_ref().ok_or_else(|| Error::invalid("replicate", "A script job has no tables to preview."))?;
    let ends = Box::new([url_of(&connections, &settings.from)?, url_of(&connections, &settings.to)?]);
    let saved_as = Some(edited.as_ref().unwrap_or(&job.name)).filter(|name| name::check(name).is_ok());
    let owner = match (saved_as.map(|name| reading.job(name)).transpose()?.flatten(), &edited) {
        (Some(saved), _) => saved.uuid,
        (None, Some(name)) => return Err(Refusal::no_job(name, []).into()),
        (None, None) => Uuid::new_v4(),
    };
    Ok((owner, ends))
}

fn url_of(connections: &[Connection], name: &str) -> Result<Url> {
    replication::resolve(&named(connections, name)?.url, LOCAL_HOST).map_err(refused)
}

fn refused(detail: String) -> Error {
    Error::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
}

async fn ask<T: DeserializeOwned + Send + 'static>(
    app: &App,
    refusal: fn(String) -> Error,
    question: impl FnOnce(&Server) -> Result<Question> + Send + 'static,
) -> Result<Json<T>> {
    let turn = PROBES.acquire().await.map_err(Error::internal)?;
    blocking(app, move |app| {
        // Held here, since the probe goes on if the client hangs up.
        let _turn = turn;
        let question = question(app)?;
        question.ask().map(Json).map_err(|fault| match fault {
            Fault::Refused(detail) => refusal(detail),
            Fault::TimedOut(limit) => refusal(format!(
                "There was no answer within {}. Check the address, and that no query or lock holds the database up.",
                format::duration(limit.as_millis() as u64)
            )),
            Fault::Broken(error) => Error::internal(error),
        })
    })
    .await
}
