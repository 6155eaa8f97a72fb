//! Excel workbooks, a row at a time. The library keeps only their shared strings in memory.

use std::{fs::File, io::BufReader};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::{
    DataFile,
    columns::{Pick, Survey},
    guess::{self, Guess, Sorts},
    header,
};
use crate::{
    Error, Result,
    connectors::{
        Rows,
        files::{address::Header, unreadable},
    },
    data::{
        Interval, Value,
        calendar::{self, Civil, MICROS_PER_DAY},
    },
};

const MOST_COLUMNS: u32 = 16_384;

type Workbook<'a> = Xlsx<BufReader<&'a File>>;

#[derive(Clone, Default)]
struct Cell {
    /// The value's text form, or what is wrong with it.
    text: String,
    sort: Sort,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Sort {
    #[default]
    Blank,
    Text,
    Number,
    Known(Sorts),
    Fault,
}

/// Those that are visible and not empty.
pub fn sheets(file: &File, path: &str) -> Result<Vec<String>> {
    Ok(filled_sheets(&mut open(file, path)?))
}

pub fn survey(file: &DataFile<'_>) -> Result<Survey> {
    let mut guesses: Vec<Guess> = Vec::new();
    let names = each_row(file, &mut |_, cells| {
        guesses.resize_with(guesses.len().max(cells.len()), Guess::default);
        for (cell, guess) in cells.iter().zip(&mut guesses) {
            match cell.sort {
                Sort::Blank => {}
                Sort::Text => guess.see(cell.text.as_bytes(), guess::IN_STRINGS),
                Sort::Number => guess.see_number(cell.text.as_bytes()),
                Sort::Known(sorts) => guess.see_known(sorts),
                // It stops only a run that reads its column.
                Sort::Fault => guess.see_known(0),
            }
        }
        Ok(())
    })?;
    guesses.resize_with(guesses.len().max(names.len()), Guess::default);
    Ok(header::survey(&names, &guesses))
}

pub fn read(file: &DataFile<'_>, picks: &[Pick<'_>], rows: &mut Rows<'_>) -> Result<()> {
    let mut push_row = |number: u32, cells: &[Cell]| {
        rows.batch.begin_row(picks.len());
        for pick in picks {
            match pick.found.and_then(|found| cells.get(found.position)) {
                None | Some(Cell { sort: Sort::Blank, .. }) => rows.batch.push_converted(Value::Null, pick.column.kind),
                Some(Cell { sort: Sort::Fault, text }) => {
                    Err(format!("{text} Correct it in the workbook, or leave the column out with `columns`."))
                }
                Some(cell) => pick.push_text(cell.text.as_bytes(), &mut rows.batch),
            }
            .map_err(|fault| fault_in(file, number, fault).in_column(&pick.column.name))?;
        }
        rows.end_row()
    };
    each_row(file, &mut push_row).map(drop)
}

fn open<'a>(file: &'a File, path: &str) -> Result<Workbook<'a>> {
    Xlsx::new(BufReader::new(file)).map_err(|fault| unreadable(path, &fault))
}

fn filled_sheets(workbook: &mut Workbook<'_>) -> Vec<String> {
    let all = workbook.sheets_metadata().iter();
    let shown = all.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let mut names: Vec<String> = shown.map(|sheet| sheet.name.clone()).collect();
    // A sheet that cannot be read is kept, to fail when it is asked for.
    names.retain(|name| {
        workbook.worksheet_cells_reader(name).map_or(true, |mut cells| {
            std::iter::from_fn(|| cells.next_cell().transpose())
                .any(|cell| cell.map_or(true, |cell| *cell.get_value() != DataRef::Empty))
        })
    });
    names
}

fn chosen_sheet(file: &DataFile<'_>, workbook: &mut Workbook<'_>) -> Result<Option<String>> {
    let (mut names, is_chosen) = match file.sheet.or(file.settings.sheet.as_deref()) {
        Some(name) if workbook.sheet_names().iter().any(|known| known == name) => return Ok(Some(name.into())),
        Some(_) => (workbook.sheet_names(), false),
        None => (filled_sheets(workbook), true),
    };
    if is_chosen && names.len() < 2 {
        return Ok(names.pop());
    }
    Err(file.fault(format!("Its sheets are {}. Name one of them in the URL, with `sheet`.", names.join(", "))))
}

/// Gives each row below the header that is not blank, with its number, and returns the header.
fn each_row(file: &DataFile<'_>, visit: &mut dyn FnMut(u32, &[Cell]) -> Result<()>) -> Result<Vec<String>> {
    let mut workbook = open(file.file, file.path)?;
    let Some(sheet) = chosen_sheet(file, &mut workbook)? else { return Ok(Vec::new()) };
    let mut reader = workbook.worksheet_cells_reader(&sheet).map_err(|fault| unreadable(file.path, &fault))?;
    let mut cells = std::iter::from_fn(|| reader.next_cell_with_formula_metadata().transpose())
        .map(|found| found.map(|found| (found.pos, Cell::of(found.value, found.formula.is_some()))))
        .filter(|cell| cell.as_ref().map_or(true, |(_, cell)| cell.sort != Sort::Blank))
        .peekable();
    let first_row = if let Some(Header::Line(line)) = file.settings.header { line } else { 1 };
    let mut rows = std::iter::from_fn(|| {
        let row = cells.peek()?.as_ref().map_or(0, |((row, _), _)| *row);
        let mut found = Vec::new();
        while let Some(cell) = cells.next_if(|cell| cell.as_ref().map_or(true, |((its, _), _)| *its == row)) {
            match cell {
                Ok(((_, column @ ..MOST_COLUMNS), cell)) => {
                    found.resize(found.len().max(column as usize + 1), Cell::default());
                    found[column as usize] = cell;
                }
                Ok(_) => return Some(Err(file.fault("It has a cell beyond Excel's last column."))),
                Err(fault) => return Some(Err(unreadable(file.path, &fault))),
            }
        }
        Some(Ok((row.saturating_add(1), found)))
    })
    .filter(|row| row.as_ref().map_or(true, |(number, _)| *number >= first_row));

    let mut sample: Vec<(u32, Vec<Cell>)> = Vec::new();
    for row in rows.by_ref().take(header::SAMPLE_ROWS) {
        let (number, cells) = row?;
        if sample.last().is_some_and(|(last, _)| last + 1 < number) {
            sample.push((number - 1, Vec::new()));
        }
        sample.push((number, cells));
    }
    let texts: Vec<Vec<String>> =
        sample.iter().map(|(_, cells)| cells.iter().map(|cell| cell.text.clone()).collect()).collect();
    let header = match file.settings.header {
        Some(Header::Absent) => None,
        Some(Header::Line(_)) => (!texts.is_empty()).then_some(0),
        None => header::find(&texts),
    };
    if let Some((at, doubt)) =
        header.filter(|_| file.settings.header.is_none()).and_then(|at| Some((at, header::doubt(&texts, at)?)))
    {
        return Err(fault_in(file, sample[at].0, doubt));
    }
    for row in sample.into_iter().skip(header.map_or(0, |at| at + 1)).map(Ok).chain(rows) {
        row.and_then(|(number, cells)| if cells.is_empty() { Ok(()) } else { visit(number, &cells) })?;
    }
    Ok(header.map(|at| texts[at].clone()).unwrap_or_default())
}

fn fault_in(file: &DataFile<'_>, row: u32, message: String) -> Error {
    let sheet = file.sheet.map(|sheet| format!("sheet {sheet}, ")).unwrap_or_default();
    file.fault(message).at_row(format!("{sheet}row {row}"))
}

impl Cell {
    fn of(value: DataRef<'_>, has_formula: bool) -> Self {
        let (text, sort) = match value {
            DataRef::Empty if has_formula => ("The cell's formula has no saved result.".into(), Sort::Fault),
            DataRef::Empty => (String::new(), Sort::Blank),
            DataRef::Error(error) => (format!("The cell shows the error {error}."), Sort::Fault),
            DataRef::Int(number) => (number.to_string(), Sort::Number),
            // The fewest digits that give the stored number back.
            DataRef::Float(number) => (number.to_string(), Sort::Number),
            DataRef::Bool(flag) => (flag.to_string(), Sort::Known(guess::BOOL)),
            DataRef::DateTime(time) => moment(time).unwrap_or_else(|| {
                (format!("The cell has the number {} as a date, which no calendar has.", time.as_f64()), Sort::Fault)
            }),
            DataRef::DateTimeIso(text) => (text.replace('T', " "), Sort::Text),
            DataRef::String(text) | DataRef::DurationIso(text) => (text, Sort::Text),
            DataRef::SharedString(text) => (text.into(), Sort::Text),
        };
        Self { sort: if text.is_empty() { Sort::Blank } else { sort }, text }
    }
}

/// Excel counts days, and shows milliseconds at most.
fn moment(time: ExcelDateTime) -> Option<(String, Sort)> {
    const LAST_DAY: f64 = 2_958_466.0;
    let micros = ((time.as_f64().abs() < LAST_DAY).then(|| time.as_f64() * 86_400_000.0)?).round() as i64 * 1000;
    let (value, sorts) = match (micros.div_euclid(MICROS_PER_DAY), micros.rem_euclid(MICROS_PER_DAY)) {
        _ if time.is_duration() => (Value::Interval(Interval { micros, ..Interval::default() }), guess::INTERVAL),
        (..0, _) => return None,
        (0, _) => (Value::Time(micros), guess::TIME | guess::INTERVAL),
        (day, of_day) => {
            // Rounding may have carried into the next day.
            let (year, month, of_month, hour, ..) = time.to_ymd_hms_milli();
            let carried = i32::from(day > time.as_f64() as i64 && hour > 0);
            let days = calendar::days(Civil { year: year.into(), month, day: of_month })? + carried;
            match of_day {
                0 => (Value::Date(days), guess::DATE | guess::TIMESTAMP),
                _ => (Value::Timestamp(calendar::join(days, of_day)?), guess::TIMESTAMP),
            }
        }
    };
    Some((value.text()?, Sort::Known(sorts)))
}
