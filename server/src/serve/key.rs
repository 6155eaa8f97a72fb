//! Finds the key to the store's secrets.

use std::env;

use anyhow::{Context, Result, anyhow, bail};
use jobdeck_store::{Error, Key, Location, Store};

use crate::data_dir::{DataDir, SECRET_KEY};

const VARIABLE: &str = "JOBDECK_SECRET_KEY";

/// Opens the store under the key in the environment, else the one in the data folder, else a new one.
pub fn open_store(location: &Location, data: &DataDir) -> Result<Store> {
    let file = data.file(SECRET_KEY).display().to_string();
    let given = match env::var_os(VARIABLE).filter(|text| !text.is_empty()) {
        Some(text) => Some((VARIABLE, text.to_string_lossy().into_owned())),
        None if data.file(SECRET_KEY).try_exists()? => Some((file.as_str(), data.read_line(SECRET_KEY)?)),
        None => None,
    };
    let key = match &given {
        Some((place, text)) => text.parse().map_err(|fault| anyhow!("{place} does not hold a key: {fault}"))?,
        None => Key::generate(),
    };
    let store = match Store::open(location, key.clone()) {
        Err(Error::WrongKey(owner)) => {
            let fault = given.map_or("there is no key".into(), |(place, _)| format!("the key in {place} is another"));
            bail!(
                "the secrets of {owner} are encrypted, and {fault}; \
                 put the key that they were saved under in {VARIABLE}, or unset that and restore {file}"
            )
        }
        opened => opened.context("cannot open the store")?,
    };
    if given.is_none() {
        data.write_line(SECRET_KEY, &key.to_hex())?;
    }
    Ok(store)
}
