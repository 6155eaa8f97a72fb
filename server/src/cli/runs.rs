use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};
use jobdeck_client::{Client, Error};
use jobdeck_model::{
    api::{Act, ListQuery, MAX_PAGE_ROWS, Submit},
    filter,
    lifecycle::Action,
    list::RunRow,
    replication::RunOptions,
    run::{RunDetail, RunId},
    status::{Priority, Status},
    time::Timestamp,
};
use uuid::Uuid;

use super::{Failure, Output, connection::Patience, failure::complain, jobs, output};

/// Long enough for a service manager to restart the server.
const RESUBMIT_FOR: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Run {
    /// The job's name
    #[arg(value_parser = jobs::name)]
    job: String,
    /// A value for one of the job's parameters; repeat for more
    #[arg(long = "param", value_name = "K=V", value_parser = param)]
    params: Vec<(String, String)>,
    /// high, medium or low [default: the job's]
    #[arg(long, value_name = "P")]
    priority: Option<Priority>,
    /// Start no earlier than this, as in 2027-03-28T02:30Z; without an offset, in this machine's zone
    #[arg(long, value_name = "TIME", value_parser = time)]
    at: Option<Timestamp>,
    /// Run only this task; repeat for more
    #[arg(long = "task", value_name = "NAME")]
    tasks: Vec<String>,
    /// Forget the position, and replace the destination's rows
    #[arg(long, conflicts_with_all = ["verify", "repair"])]
    reload: bool,
    /// Take destination tables away from the job or command that owns them
    #[arg(long)]
    take_over: bool,
    /// Compare source and destination instead of replicating
    #[arg(long)]
    verify: bool,
    /// Verify, and make the destination equal
    #[arg(long)]
    repair: bool,
    /// Remove what capture has made in the source, instead of replicating
    #[arg(long)]
    teardown: bool,
    /// Wait for the run to end, and exit with 1 unless it succeeded or warned
    #[arg(long)]
    wait: bool,
}

#[derive(clap::Args)]
pub struct List {
    /// Free text and qualifiers, as in: prices status:failed since:2h. Put -- before a negated term
    filter: Vec<String>,
    /// The most runs to list
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: u64,
}

#[derive(clap::Args)]
pub struct Targets {
    /// The runs' numbers
    #[arg(required = true, value_name = "RUN", value_parser = number)]
    runs: Vec<RunId>,
    /// Why; it is kept with the run
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Act on this host's delivery only
    #[arg(long)]
    host: Option<String>,
}

pub async fn run(client: &Client, run: Run, output: Output) -> Result<(), Failure> {
    let Run { tasks, reload, take_over, verify, repair, teardown, .. } = run;
    let options = RunOptions { tasks, reload, take_over, verify: verify || repair, repair, teardown };
    let submit =
        Submit { params: run.params.into_iter().collect(), priority: run.priority, at: run.at, locale: None, options };
    let mut detail = accepted(client, &run.job, &submit).await?;
    if run.wait {
        detail = ended(client, detail.row.id).await?;
    }
    output.print(&detail, |detail| output::sentence(&detail.row))?;
    if run.wait && !matches!(detail.row.status, Status::Succeeded | Status::Warning) {
        Err(Failure::Shown)
    } else {
        Ok(())
    }
}

/// A request whose answer was lost may have made a run. Repeating it with the same key finds out, and makes no second.
async fn accepted(client: &Client, job: &str, submit: &Submit) -> Result<RunDetail, Failure> {
    let key = Uuid::new_v4().to_string();
    let mut outcome = client.submit_once(job, submit, &key).await;
    if let Err(error @ Error::Unreachable { may_have_arrived: false, .. }) = outcome {
        return Err(error.into());
    }
    let (mut patience, lost_at) = (Patience::connected(), Instant::now());
    loop {
        if let Some(detail) = patience.bear(outcome).await? {
            return Ok(detail);
        }
        if lost_at.elapsed() >= RESUBMIT_FOR {
            return Err(Failure::Failed("gave up; the run may have been accepted, so look at `jobdeck runs`".into()));
        }
        outcome = client.submit_once(job, submit, &key).await;
    }
}

async fn ended(client: &Client, id: RunId) -> Result<RunDetail, Failure> {
    // It is drawn only on a terminal.
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let wait = async || {
        let mut watch = client.watch(&format!("id:{id}"), "", 1).await?;
        // A run that the list lacks is asked for too, which says what became of it.
        while let Some(row) = watch.next().await?.rows.iter().find(|row| !row.status.has_ended()) {
            spinner.set_message(output::sentence(row));
        }
        client.run(id).await
    };
    let mut patience = Patience::connected();
    loop {
        if let Some(detail) = patience.bear(wait().await).await?.filter(|detail| detail.row.status.has_ended()) {
            return Ok(detail);
        }
    }
}

pub async fn list(client: &Client, list: List, output: Output) -> Result<(), Failure> {
    let mut query = ListQuery { q: list.filter.join(" "), ..ListQuery::default() };
    let mut rows: Vec<RunRow> = Vec::new();
    let total = loop {
        query.limit = Some((list.limit - rows.len() as u64).min(MAX_PAGE_ROWS));
        let page = client.runs(&query).await?;
        query.offset += page.items.len() as u64;
        // Runs that arrive meanwhile push rows of the last page onto this one.
        let oldest = rows.last().map_or(RunId::MAX, |row| row.id);
        rows.extend(page.items.into_iter().filter(|row| row.id < oldest));
        if rows.len() as u64 == list.limit || query.offset >= page.total {
            break page.total;
        }
    };
    output.print(&rows, |rows| output::table(rows, total))
}

/// Goes on after a refusal, and then exits with 1.
pub async fn act(client: &Client, action: Action, targets: Targets, output: Output) -> Result<(), Failure> {
    let (act, mut outcome) = (Act { reason: targets.reason, host: targets.host, ..Act::default() }, Ok(()));
    for id in targets.runs {
        match client.act(id, action, &act).await {
            Ok(detail) => output.print(&detail, |detail| output::sentence(&detail.row))?,
            Err(Error::Refused(problem)) if matches!(problem.status, 404 | 409) => {
                complain(&problem.detail);
                outcome = Err(Failure::Shown);
            }
            Err(error) => return Err(error.into()),
        }
    }
    outcome
}

pub fn number(text: &str) -> Result<RunId, String> {
    filter::run_number(text).ok_or_else(|| "a run is named by its number".into())
}

fn param(text: &str) -> Result<(String, String), String> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or_else(|| "write it as NAME=VALUE".into())
}

fn time(text: &str) -> Result<Timestamp, String> {
    time_in(text, &jiff::tz::TimeZone::system())
}

/// The zone is for a time without an offset.
pub fn time_in(text: &str, zone: &jiff::tz::TimeZone) -> Result<Timestamp, String> {
    text.parse().or_else(|fault: String| {
        let local = text.parse::<jiff::civil::DateTime>().map_err(|_| fault)?;
        let instant = zone.to_ambiguous_timestamp(local).unambiguous();
        instant.map_err(|_| "the clocks change at that time; write it with its offset".to_owned())?.to_string().parse()
    })
}
