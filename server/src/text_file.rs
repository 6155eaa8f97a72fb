//! Reads a text file that is named on the command line.

use std::{fs, io, path::Path};

pub struct TextFile {
    /// For messages.
    pub name: String,
    pub text: String,
}

impl TextFile {
    /// The path `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, String> {
        let (name, text) = match path.to_str() {
            Some("-") => ("standard input".into(), io::read_to_string(io::stdin())),
            _ => (path.display().to_string(), fs::read_to_string(path)),
        };
        let text = text.map_err(|error| format!("cannot read {name}: {error}"))?;
        // A shell would take the byte-order mark and carriage returns of a file saved on Windows as part of its commands.
        Ok(Self { name, text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") })
    }
}
