//! What the answer to a webhook before a run asks of that run.

use std::collections::BTreeMap;

use jobdeck_model::work::EventOutput;
use serde_json::{Value, value::RawValue};

/// Values stay as they were written, so that a number keeps every digit.
type Object<'a> = BTreeMap<String, &'a RawValue>;

/// An answer of another form asks nothing.
pub fn read(bytes: &[u8]) -> Result<EventOutput, String> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if bytes.len() > EventOutput::MAX_BYTES && text.starts_with('{') {
        return Err(format!(
            "Its JSON is too long to read. Answer with at most {} KiB.",
            EventOutput::MAX_BYTES / 1024
        ));
    }
    let answer = object(text);
    let cancel = match answer.get("cancel").and_then(|raw| serde_json::from_str(raw.get()).ok()) {
        Some(Value::String(reason)) if !reason.is_empty() => Some(reason),
        Some(Value::Bool(true)) => Some(String::new()),
        _ => None,
    };
    let mut output = EventOutput { cancel, ..EventOutput::default() };
    for (name, raw) in answer.get("params").map(|raw| object(raw.get())).unwrap_or_default() {
        let value = match serde_json::from_str(raw.get()) {
            Ok(Value::Null) => continue,
            Ok(Value::String(text)) => text,
            Ok(Value::Number(_) | Value::Bool(_)) => raw.get().into(),
            _ => return Err(format!("Give the parameter {name:.100} as text, a number, true or false.")),
        };
        output.params.insert(name, value);
    }
    Ok(output)
}

fn object(text: &str) -> Object<'_> {
    serde_json::from_str(text).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_params_and_cancel_are_taken() {
        let nothing = [r#"{"ok": true, "cancel": false}"#, r#"{"cancel": "", "params": []}"#, "ok", "", "[1]", "{"];
        for text in nothing {
            assert_eq!(read(text.as_bytes()), Ok(EventOutput::default()), "{text}");
        }
        let text = r#"{"params": {"a": "é\n", "b": 0.12345678901234567890, "c": true, "d": null}, "cancel": true}"#;
        let output = read(format!("\u{feff}{text}").as_bytes()).unwrap();
        assert_eq!(Vec::from_iter(output.params.into_values()), ["é\n", "0.12345678901234567890", "true"]);
        assert_eq!(output.cancel.as_deref(), Some(""));
        assert!(read(br#"{"params": {"a": [1]}}"#).unwrap_err().contains("parameter a"));
    }
}
