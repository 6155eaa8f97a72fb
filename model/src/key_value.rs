//! Reads `KEY=VALUE` lines, as people and shells write them into request files and an event's output.

use std::fmt;

/// Key and value are without the spaces around them. Quotes are part of the value.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// From 1.
    pub number: usize,
    pub key: String,
    pub value: String,
}

/// It does not quote the line, which may hold a token.
#[derive(Clone, Debug, PartialEq)]
pub struct LineFault {
    pub line: usize,
    pub message: String,
}

/// Leaves out blank lines and those that start with `#`. The text is UTF-8, or what its byte order mark says.
pub fn read(bytes: &[u8]) -> Result<Vec<Line>, LineFault> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim));
    let read_line = |(number, line): (usize, &str)| {
        let fault = |message: &str| Err(LineFault { line: number, message: message.into() });
        match line.split_once('=') {
            _ if is_damaged && line.contains(char::REPLACEMENT_CHARACTER) || line.contains('\0') => {
                fault("This is not UTF-8 text. Save the file as UTF-8.")
            }
            None | Some(("", _)) => fault("Write it as KEY=VALUE."),
            Some((key, value)) => Ok(Line { number, key: key.trim().into(), value: value.trim().into() }),
        }
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(read_line).collect()
}

impl Line {
    /// Keys match in any letter case.
    pub fn is(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    /// The name in a key of the form `PARAM.name`.
    pub fn param(&self) -> Option<&str> {
        let (kind, name) = self.key.split_once('.')?;
        (kind.eq_ignore_ascii_case("PARAM") && !name.is_empty()).then_some(name)
    }

    pub fn fault(&self, message: impl Into<String>) -> LineFault {
        LineFault { line: self.number, message: message.into() }
    }
}

impl fmt::Display for LineFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Line {}: {}", self.line, self.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "JOB=Übertrag\nPARAM.note='a=b' # c";

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let utf16: Vec<u8> = format!("\u{feff}{CLEAN}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let typed = "\u{feff}# nightly\r\n\r\n job = Übertrag \r\nParam.note=\t'a=b' # c\r\n \r\n";
        for bytes in [CLEAN.as_bytes(), CLEAN.replace('\n', "\r").as_bytes(), typed.as_bytes(), &utf16] {
            let [job, note] = &read(bytes).unwrap()[..] else { panic!("{bytes:?}") };
            assert!(job.is("JOB") && job.param().is_none());
            assert_eq!((&*job.value, note.param(), &*note.value), ("Übertrag", Some("note"), "'a=b' # c"));
        }
    }

    #[test]
    fn a_fault_gives_its_line() {
        for bytes in [&b"A=1\r\n\r\nsecret"[..], b"\n\n=1", b"A=1\nB=2\nC=\xdcbertrag", b"\n#\nA\0=\0B\0"] {
            assert_eq!(read(bytes).unwrap_err().line, 3, "{bytes:?}");
        }
    }
}
