//! Keeps what an agent says within what the store and the screens can take, so that one host cannot fail a commit.

use jobdeck_model::{host::Facts, work::Report};
use jobdeck_pack::mail::Record;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

const MAX_NAME_BYTES: usize = 255;
const MAX_TEXT_BYTES: usize = 16 * 1024;
const MAX_ITEMS: usize = 16 * 1024;
/// So many of them still add up to less than the store's largest number.
const MAX_NUMBER: u64 = 1 << 48;
const MAX_REFUSALS: usize = 20;

pub fn facts(facts: &Facts) -> Facts {
    bounded(facts, MAX_NAME_BYTES)
}

pub fn refusals(refusals: &[String]) -> Vec<String> {
    refusals.iter().take(MAX_REFUSALS).map(|text| bounded(text, MAX_TEXT_BYTES)).collect()
}

pub fn record(record: &Record) -> Record {
    match record {
        Record::Notice(notice) => Record::Notice(bounded(notice, MAX_TEXT_BYTES)),
        Record::Report(report) => {
            let ending = report.ending.as_ref().filter(|ending| ending.status.has_ended());
            Record::Report(Report {
                attempt: report.attempt,
                tasks: bounded(&report.tasks, MAX_TEXT_BYTES),
                ending: ending.map(|ending| bounded(ending, MAX_TEXT_BYTES)),
            })
        }
    }
}

fn bounded<T: Serialize + DeserializeOwned>(given: &T, text_bytes: usize) -> T {
    let mut value = json!(given);
    cut(&mut value, text_bytes);
    serde_json::from_value(value).expect("what is cut keeps its type")
}

fn cut(value: &mut Value, text_bytes: usize) {
    match value {
        Value::String(text) => {
            text.truncate(text.floor_char_boundary(text_bytes));
            // PostgreSQL's text cannot hold it.
            text.retain(|letter| letter != '\0');
        }
        Value::Number(number) if number.as_u64() > Some(MAX_NUMBER) => *value = MAX_NUMBER.into(),
        Value::Array(items) => {
            items.truncate(MAX_ITEMS);
            items.iter_mut().for_each(|item| cut(item, text_bytes));
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| cut(field, text_bytes)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use jobdeck_model::run::TaskResult;

    use super::*;

    #[test]
    fn texts_and_numbers_are_cut_to_what_the_store_takes() {
        let task = TaskResult { rows: Some(u64::MAX), exit_code: Some(-1), ..TaskResult::queued("a\0ééé".into()) };
        let expected = TaskResult { rows: Some(MAX_NUMBER), name: "aéé".into(), ..task.clone() };
        assert_eq!(bounded(&task, 7), expected);
    }
}
