//! Looks into a pack's file.

use std::{
    fs::File,
    io::{self, BufWriter},
    path::{Path, PathBuf},
};

use jobdeck_model::{
    format,
    host::api::{PackFile, PackTable},
    name::{did_you_mean, find_name},
    pack::Mark,
};
use jobdeck_pack::{Content, Kind, Pack, SealKey, Sealed};
use jobdeck_replicate::packs::{
    content::{Decoder, Extent},
    view::{self, Format},
};
use serde::Serialize;

use super::{
    Failure, Output,
    failure::printable,
    output::{aligned, local},
};
use crate::{data_dir::DataDir, fleet, serve};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a pack, and print its tables with their queries
    Show {
        /// From a folder `packs`, or a sealed one with --data of the agent or server that it travels between
        file: PathBuf,
    },
    /// Print a pack's rows
    Convert {
        /// As for show
        file: PathBuf,
        /// csv, json or xml
        #[arg(long, value_parser = |text: &str| text.parse::<Format>().map_err(|_| "use csv, json or xml"))]
        format: Format,
        /// Only this table. CSV needs it if there are several
        #[arg(long)]
        table: Option<String>,
    },
}

#[derive(Serialize)]
struct Shown {
    pack: PackFile,
    mark: Mark,
    follows: Option<Mark>,
    tables: Vec<ShownTable>,
}

#[derive(Serialize)]
struct ShownTable {
    #[serde(flatten)]
    table: PackTable,
    extent: Extent,
    key: Vec<String>,
}

pub fn pack(command: Command, data: Option<PathBuf>, output: Output) -> Result<(), Failure> {
    match command {
        Command::Show { file } => output.print(&shown(&open(&file, data)?), story),
        Command::Convert { file, format, table } => {
            let pack = open(&file, data)?;
            let tables = chosen(&pack, table.as_deref(), format).map_err(Failure::Usage)?;
            view::convert(&pack, &tables, format, &mut BufWriter::new(io::stdout().lock()))?.map_err(bad_file)
        }
    }
}

/// Every byte is checked first, so that nothing is printed of a damaged pack.
fn open(path: &Path, data: Option<PathBuf>) -> Result<Decoder, Failure> {
    let unreadable = |fault| Failure::Usage(format!("cannot read {}: {fault}", path.display()));
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    let pack = match Sealed::read(file, size) {
        Err(fault) if fault.kind == Kind::Foreign || size == 0 => Pack::open(path),
        Err(fault) => return Err(Failure::Usage(format!("{}: {fault}", path.display()))),
        Ok(sealed) => {
            let key = key_for(&sealed, path, data)?;
            sealed.into_pack(&key, path)
        }
    };
    let pack = pack.map_err(bad_file)?;
    pack.verify().map_err(bad_file)?;
    Decoder::new(pack).map_err(bad_file)
}

fn key_for(Sealed { label, .. }: &Sealed, path: &Path, data: Option<PathBuf>) -> Result<SealKey, Failure> {
    let (file, host) = (path.display(), &label.host);
    if !matches!(label.content, Content::Pack(_)) {
        return Err(Failure::Usage(format!("{file} is no pack, but other mail of the host {host}")));
    }
    let data = DataDir::chosen_or_default(data)?;
    let keys = match jobdeck_agent::Identity::load(&jobdeck_agent::Home::new(data.path()))? {
        Some(agent) => agent.seal_keys().into(),
        None => serve::peek_agents(&data)?.into_iter().flat_map(fleet::Keys::seal_keys).collect::<Vec<_>>(),
    };
    keys.into_iter().find(|key| key.id() == label.key).ok_or_else(|| {
        Failure::Failed(format!(
            "{file} is sealed, and {} does not have its key; name the data folder of the host {host}, or of its \
             server, with --data",
            data.path().display()
        ))
    })
}

fn chosen(pack: &Decoder, typed: Option<&str>, format: Format) -> Result<Vec<usize>, String> {
    let names = Vec::from_iter(pack.contents.tables.iter().map(|table| table.task.as_str()));
    match typed {
        Some(typed) => find_name(typed, names.iter().copied())
            .map(|position| vec![position])
            .ok_or_else(|| format!("The pack has no table `{typed}`.{}", did_you_mean(typed, names))),
        None if format == Format::Csv && names.len() > 1 => {
            Err(format!("CSV holds one table, so choose one with --table: {}", names.join(", ")))
        }
        None => Ok((0..names.len()).collect()),
    }
}

fn shown(pack: &Decoder) -> Shown {
    let header = pack.pack.header();
    let tables = view::tables(pack).into_iter().zip(&pack.contents.tables);
    Shown {
        pack: PackFile { name: header.name, job: header.job.clone(), bytes: pack.pack.bytes() },
        mark: header.name.mark,
        follows: header.follows,
        tables: tables.map(|(table, it)| ShownTable { table, extent: it.extent, key: it.schema.key_names() }).collect(),
    }
}

fn story(Shown { pack, mark, follows, tables }: &Shown) -> String {
    let kind = if pack.name.is_snapshot { "Snapshot" } else { "Pack" };
    let mut facts = vec![
        ["Name".into(), pack.name.to_string()],
        ["Read".into(), local(mark.at)],
        ["Size".into(), format::bytes(pack.bytes)],
    ];
    facts.extend(follows.map(|before| ["Follows".into(), format!("pack {}", before.number)]));
    let mut parts = vec![printable(&format!("{kind} {} of {}", mark.number, pack.job)), aligned(facts)];
    for ShownTable { table, extent, key } in tables {
        let what = match extent {
            Extent::Whole => "All rows",
            Extent::Changes => "New and changed rows",
            Extent::Edits => "Captured changes",
        };
        let columns = Vec::from_iter(table.columns.iter().map(|column| format!("{} {}", column.name, column.r#type)));
        parts.push(aligned(vec![
            ["Table".into(), table.name.clone()],
            [what.into(), format::count(table.rows)],
            ["Columns".into(), columns.join(", ")],
            ["Key".into(), if key.is_empty() { "none".into() } else { key.join(", ") }],
            ["Query".into(), table.query.clone()],
        ]));
    }
    parts.extend(tables.is_empty().then(|| "It has no rows: nothing had changed.".into()));
    parts.join("\n\n")
}

fn bad_file(fault: impl ToString) -> Failure {
    Failure::Usage(fault.to_string())
}
