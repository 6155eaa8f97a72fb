use super::{Connection, Options};
use crate::{Error, Result};

pub fn connect(_url: &str, _options: &Options) -> Result<Box<dyn Connection>> {
    Err(Error::usage("This connector has not been written."))
}
