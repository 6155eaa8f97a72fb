//! The fields of a delivery that most on the server's machine leave empty. They share one column, which is then NULL.

use std::collections::BTreeMap;

use jobdeck_model::{
    host::Route,
    replication::is_default,
    run::{Delivery, Leg, RunId},
    status::Status,
};
use serde::{Deserialize, Serialize};

use crate::{Key, Result, database::Json};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remote {
    #[serde(skip_serializing_if = "is_default")]
    leg: Leg,
    #[serde(skip_serializing_if = "is_default")]
    source: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    route: Option<Route>,
    #[serde(skip_serializing_if = "is_default")]
    is_stuck: bool,
    #[serde(skip_serializing_if = "is_default")]
    recalled_as: Option<Status>,
    #[serde(skip_serializing_if = "is_default")]
    reclaimed: u32,
    #[serde(skip_serializing_if = "is_default")]
    connections: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    sealed: Option<String>,
}

impl Remote {
    pub fn of(delivery: &Delivery, run: RunId, key: &Key) -> Option<Json<Self>> {
        let remote = Self {
            leg: delivery.leg,
            source: delivery.source.clone(),
            route: delivery.route,
            is_stuck: delivery.is_stuck,
            recalled_as: delivery.recalled_as,
            reclaimed: delivery.reclaimed,
            connections: delivery.connections.clone(),
            sealed: key.seal_urls(&delivery.urls, || owner(run)),
        };
        (!is_default(&remote)).then_some(Json(remote))
    }

    pub fn restore(self, delivery: Delivery, run: RunId, key: &Key) -> Result<Delivery> {
        let Self { leg, source, route, is_stuck, recalled_as, reclaimed, connections, sealed } = self;
        let urls = key.open_urls(sealed, || owner(run))?;
        Ok(Delivery { leg, source, route, is_stuck, recalled_as, reclaimed, connections, urls, ..delivery })
    }
}

fn owner(run: RunId) -> String {
    format!("run {run}")
}
