//! The transactions that are open on the server.

use std::{
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use uuid::Uuid;

use super::session::Session;
use crate::{Error, Result};

const NEEDS_PRIVILEGE: u16 = 1227;
/// INNODB_TRX is a copy, which the server renews only when nobody has read it for 0.1 s.
const REST: Duration = Duration::from_millis(110);
const PATIENCE: Duration = Duration::from_secs(30);

type Open = (String, u64, String, bool, Option<Vec<u8>>);

pub fn open(session: &mut Session) -> Result<Option<Vec<String>>> {
    // Tasks that asked at once would keep each other from ever seeing a new copy.
    static TURN: Mutex<()> = Mutex::new(());

    // A replica knows nothing of what is open on its primary.
    if session.query::<String>("SELECT @@read_only")?.iter().any(|flag| flag != "0" && flag != "OFF") {
        return Ok(None);
    }
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let started = Instant::now();
    for attempt in 0_u32.. {
        // The copy is new only if it shows this very statement, for which that must be in a transaction.
        let token = Uuid::new_v4();
        session.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")?;
        let found = session.query::<Open>(&format!(
            "SELECT /* {token} */ trx_id, trx_mysql_thread_id, trx_started, trx_is_read_only, trx_query \
             FROM information_schema.INNODB_TRX"
        ));
        session.run("COMMIT")?;
        let found = match found {
            Err(fault) if fault.code == NEEDS_PRIVILEGE => return Ok(None),
            found => found?,
        };
        let is_own = |(.., query): &Open| {
            query.as_ref().is_some_and(|query| String::from_utf8_lossy(query).contains(&token.to_string()))
        };
        if found.iter().any(is_own) {
            return Ok(Some(found.iter().filter(|each| !is_own(each)).flat_map(names).collect()));
        }
        if started.elapsed() > PATIENCE {
            break;
        }
        // Other processes may be asking too, so the waits grow apart.
        thread::sleep(REST + REST * attempt.min(10) * u32::from(token.as_bytes()[0]) / 256);
    }
    Err(Error::passing(
        "The open transactions cannot be listed, since another client reads information_schema.INNODB_TRX without \
         a pause of 0.1 s. Make it read less often.",
    ))
}

/// Neither name lasts alone: a transaction gets its id only when it first writes, and a prepared XA transaction leaves
/// its connection.
fn names((id, connection, started, is_read_only, _): &Open) -> Vec<String> {
    let by_connection = (*connection != 0).then(|| format!("{connection}@{started}"));
    let by_id = (id != "0").then(|| format!("{id}@{started}"));
    by_connection.into_iter().chain(by_id).filter(|_| !is_read_only).collect()
}
