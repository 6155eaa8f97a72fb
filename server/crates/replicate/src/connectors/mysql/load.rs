//! Rows by INSERTs of a batch each. LOAD DATA is off by default, and turns errors into warnings where it is on.

use mysql::prelude::Queryable;

use super::{
    literals, quoting,
    session::{Fault, Session},
    types::SqlType,
};
use crate::{
    Error, Result,
    data::{Batch, Row, Schema, Value},
    sql::{self, Loadable},
};

/// Room for what the protocol adds to a statement or to a parameter.
const PACKET_SLACK: usize = 1024;
const DUPLICATE: u16 = 1062;
/// Faults of a row whose SQLSTATE does not say so: too large, a label, a character, an error in a check.
const ROW_FAULTS: [u16; 5] = [1118, 1265, 1366, 3819, 3854];

pub fn load(
    session: &mut Session,
    table: &Loadable<'_>,
    batches: &mut dyn Iterator<Item = Result<Batch>>,
) -> Result<()> {
    let Loadable { name, schema, .. } = table;
    let names: Vec<String> = schema.columns.iter().map(|column| quoting::name(&column.name)).collect();
    let mut loader = Loader {
        session,
        schema,
        types: schema.columns.iter().map(|column| SqlType::of(column).unwrap_or(SqlType::LONGTEXT)).collect(),
        head: format!("INSERT INTO {name} ({}) VALUES ", names.join(", ")),
        sql: Vec::new(),
    };
    for batch in batches {
        let batch = batch?;
        if !batch.is_empty() {
            loader.insert(&batch.rows().collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

struct Loader<'a> {
    session: &'a mut Session,
    schema: &'a Schema,
    types: Vec<SqlType>,
    head: String,
    sql: Vec<u8>,
}

impl Loader<'_> {
    fn insert(&mut self, rows: &[Row<'_>]) -> Result<()> {
        let most = self.session.server.max_packet.saturating_sub(PACKET_SLACK);
        let mut parameters = Vec::new();
        self.write(rows, None)?;
        if self.sql.len() > most {
            let [row] = rows else { return self.insert_halves(rows) };
            // As parameters, values need no escapes or hexadecimal digits, which can double their size.
            self.write(rows, Some(&mut parameters))?;
            if row.0.len().max(self.sql.len()) > most {
                return Err(self.too_large(*row));
            }
        }
        let sql = str::from_utf8(&self.sql).map_err(|fault| Error::caused("A text is not UTF-8", &fault))?;
        let inserted = self.session.with(&format!("{}… ({} rows)", self.head, rows.len()), |connection| {
            if parameters.is_empty() { connection.query_drop(sql) } else { connection.exec_drop(sql, parameters) }
        });
        match inserted {
            Ok(()) => {
                self.session.warnings()?.into_iter().next().map_or(Ok(()), |warning| Err(self.named(warning, rows)))
            }
            Err(fault) if !is_of_a_row(&fault) => Err(fault.into()),
            // Only the statement has been undone, so smaller ones can find the row, which the server seldom names.
            Err(fault) if rows.len() > 1 => self.insert_halves(rows).and(Err(fault.into())),
            Err(fault) => Err(self.named(fault, rows)),
        }
    }

    fn insert_halves(&mut self, rows: &[Row<'_>]) -> Result<()> {
        rows.chunks(rows.len().div_ceil(2)).try_for_each(|half| self.insert(half))
    }

    fn write(&mut self, rows: &[Row<'_>], mut parameters: Option<&mut Vec<mysql::Value>>) -> Result<()> {
        self.sql.clear();
        self.sql.extend_from_slice(self.head.as_bytes());
        for row in rows {
            let mut separator = b'(';
            for ((value, column), kind) in row.values(self.schema).zip(&self.schema.columns).zip(&self.types) {
                self.sql.push(std::mem::replace(&mut separator, b','));
                // An AUTO_INCREMENT or TIMESTAMP column would make up a value.
                if value == Value::Null && !column.nullable {
                    return Err(sql::null_refused().in_column(&column.name).at_row(row.describe(self.schema)));
                }
                let written = literals::check(value, kind).and_then(|()| match (value, &mut parameters) {
                    (Value::Text(bytes) | Value::Bytes(bytes), Some(parameters)) if *kind != SqlType::Json => {
                        parameters.push(bytes.into());
                        self.sql.push(b'?');
                        Ok(())
                    }
                    _ => literals::write(value, kind, &mut self.sql),
                });
                written.map_err(|reason| {
                    let cure = "Correct it at the source, change the destination's column, or leave the column out.";
                    let message = format!("The value {} does not fit {kind}: {reason}. {cure}", value.quoted());
                    Error::new(message).in_column(&column.name).at_row(row.describe(self.schema))
                })?;
            }
            self.sql.extend_from_slice(b"),");
        }
        self.sql.pop();
        Ok(())
    }

    /// Adds the row and the column that the server's message points to.
    fn named(&self, fault: Fault, rows: &[Row<'_>]) -> Error {
        let (message, number) = fault.message.rsplit_once(" at row ").unwrap_or((&fault.message, ""));
        let row = if rows.len() == 1 {
            rows.first()
        } else {
            number.parse().ok().and_then(|n: usize| rows.get(n.checked_sub(1)?))
        };
        let is_named =
            |name: &str| [format!("olumn '{name}'"), format!(".`{name}`")].iter().any(|it| message.ends_with(it));
        let column = self.schema.columns.iter().find(|column| is_named(&column.name));
        let error = if fault.code == DUPLICATE && message.ends_with("PRIMARY'") {
            sql::duplicate_key()
        } else {
            let (said, cure) =
                (message.trim_end_matches('.'), "Correct the value at the source, or change the destination's table.");
            Error::new(format!("{said} (MySQL error {}). {cure}", fault.code))
        };
        let error = column.iter().fold(error, |error, column| error.in_column(&column.name));
        row.iter().fold(error, |error, row| error.at_row(row.describe(self.schema)))
    }

    fn too_large(&self, row: Row<'_>) -> Error {
        let sizes = row.cells().map(|cell| cell.map_or(0, <[u8]>::len)).zip(&self.schema.columns);
        let largest = sizes.max_by_key(|(size, _)| *size).map_or("", |(_, column)| &column.name);
        let (size, most) = (row.0.len(), self.session.server.max_packet);
        let message =
            format!("A row of {size} bytes is too large to send. Raise the server's max_allowed_packet from {most}.");
        Error::new(message).in_column(largest).at_row(row.describe(self.schema))
    }
}

/// Unlike a deadlock, say, after which the transaction is gone and a further INSERT would commit itself.
fn is_of_a_row(fault: &Fault) -> bool {
    ROW_FAULTS.contains(&fault.code) || ["22", "23", "45"].iter().any(|class| fault.state.starts_with(class))
}
