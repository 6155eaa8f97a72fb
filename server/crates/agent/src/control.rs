//! The socket through which commands on the host reach its agent: a word goes in, and JSON comes out.

use std::sync::Arc;

use anyhow::{Context, Result};
use jobdeck_model::{host::Route, time::Timestamp};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixListener, UnixStream},
};

use crate::{Agent, Finished, Home, Identity, Link, OpenAttempt, REST_WHILE_HINDERED, Status, routes::Bells};

const STATUS: &str = "status";
const PULL: &str = "pull";

#[derive(Serialize, Deserialize)]
pub struct Pulled {
    /// The server's work was fetched, and the answer has gone as far as the route goes.
    pub is_done: bool,
    /// What came of each way that was tried.
    pub messages: Vec<String>,
    /// Those that ended meanwhile, up to the last 20.
    pub results: Vec<Finished>,
    pub attempts: Vec<OpenAttempt>,
}

pub async fn status(home: &Home) -> Result<Status> {
    ask(home, STATUS).await?.map_or_else(|| Status::of_folder(home), Ok)
}

/// Returns when the work that it has brought is done.
pub async fn pull(home: &Home) -> Result<Pulled> {
    Identity::required(home)?;
    let not_running =
        || format!("no agent is running in {}; start `jobdeck agent`, which pulls at once", home.path().display());
    ask(home, PULL).await?.with_context(not_running)
}

async fn ask<T: DeserializeOwned>(home: &Home, word: &str) -> Result<Option<T>> {
    let Some(mut socket) = home.connect()? else { return Ok(None) };
    let exchange = async {
        let mut answer = Vec::new();
        socket.write_all(word.as_bytes()).await?;
        socket.shutdown().await?;
        socket.read_to_end(&mut answer).await?;
        anyhow::Ok(serde_json::from_slice(&answer)?)
    };
    exchange.await.ok().map(Some).context("the agent has stopped, or is of another version; start it again")
}

pub(crate) async fn serve(agent: &Arc<Agent>, listener: UnixListener, bells: Bells) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => drop(tokio::spawn(answer(agent.clone(), bells.clone(), socket))),
            Err(_) => tokio::time::sleep(REST_WHILE_HINDERED).await,
        }
    }
}

async fn answer(agent: Arc<Agent>, bells: Bells, mut socket: UnixStream) -> Result<()> {
    let mut word = String::new();
    socket.read_to_string(&mut word).await?;
    let json = match word.as_str() {
        STATUS => serde_json::to_vec(&Status::of_desk(&agent.desk()))?,
        PULL => serde_json::to_vec(&pull_now(&agent, &bells).await)?,
        _ => Vec::new(),
    };
    Ok(socket.write_all(&json).await?)
}

async fn pull_now(agent: &Agent, bells: &Bells) -> Pulled {
    let began = Timestamp::now();
    let (inbox, cloud, mut link) = tokio::join!(bells.inbox.ring(), bells.from_cloud.ring(), bells.link.ring());
    let link_at_rest = agent
        .until(|desk| {
            let is_busy = match desk.link {
                Link::Connected { is_moving_packs } => is_moving_packs || desk.has_business(false),
                _ => desk.journal.memory.at_work().any(|(_, subject)| !subject.is_continuous),
            };
            (!is_busy).then(|| desk.link.clone())
        })
        .await;
    if let Link::Down { reason } | Link::Refused { reason } = link_at_rest {
        link = Some(Err(reason));
    }
    let (outbox, to_cloud) = tokio::join!(bells.outbox.ring(), bells.to_cloud.ring());

    let Status { route, mut results, attempts, .. } = Status::of_desk(&agent.desk());
    results.retain(|result| result.at >= began);
    results.reverse();
    let has_worked = |way: &Option<Result<String, String>>| matches!(way, Some(Ok(_)));
    let is_done = has_worked(&link)
        || has_worked(&cloud) && has_worked(&to_cloud)
        || route == Route::Manual && !matches!(inbox, Some(Err(_))) && has_worked(&outbox);
    let messages = [inbox, cloud, link, outbox, to_cloud].into_iter().flatten();
    Pulled { is_done, messages: messages.map(|said| said.unwrap_or_else(|fault| fault)).collect(), results, attempts }
}
