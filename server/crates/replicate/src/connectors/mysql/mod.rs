use super::Options;
use crate::{Error, Result, sql::Database};

pub fn connect(_url: &str, _options: &Options) -> Result<Box<dyn Database>> {
    Err(Error::usage("This connector has not been written."))
}
