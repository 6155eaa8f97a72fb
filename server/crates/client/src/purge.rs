use jobdeck_model::purge::{Purge, Purged};
use reqwest::Method;

use crate::{Client, Result};

impl Client {
    /// Waits for the end, however long that takes.
    pub async fn purge(&self, purge: &Purge) -> Result<Purged> {
        let ask = || self.json::<Purged>(self.request(Method::POST, &["purge"]).json(purge));
        let mut purged = ask().await?;
        while purged.is_under_way {
            purged.is_under_way = ask().await?.is_under_way;
        }
        Ok(purged)
    }
}
