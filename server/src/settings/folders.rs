//! Tries the folders that the settings name.

use std::{io::ErrorKind, path::Path};

use jobdeck_model::{setup::Settings, validation::FieldError};

/// A folder that is saved already may be away for now, and must not keep other settings from being saved.
pub fn check_changed(saved: &Settings, wanted: &Settings, data: &Path) -> Vec<FieldError> {
    let folders = [
        ("retention.archive_folder", &saved.retention.archive_folder, &wanted.retention.archive_folder),
        ("request_folder", &saved.request_folder, &wanted.request_folder),
    ];
    let changed = folders.into_iter().filter(|(_, saved, wanted)| saved != wanted);
    changed
        .filter_map(|(field, _, wanted)| {
            let folder = Some(Path::new(wanted.as_ref()?)).filter(|folder| folder.is_absolute())?;
            Some(FieldError::new(field, check(folder, data).err()?))
        })
        .collect()
}

fn check(folder: &Path, data: &Path) -> Result<(), String> {
    let real = |path: &Path| path.ancestors().find_map(|existing| existing.canonicalize().ok());
    if real(folder).zip(real(data)).is_some_and(|(folder, data)| folder.starts_with(data)) {
        return Err(format!("This is in the server's own data folder. Choose a folder outside {}.", data.display()));
    }
    tempfile::tempfile_in(folder).map(drop).map_err(|error| match error.kind() {
        ErrorKind::NotFound if !folder.exists() => {
            "There is no such folder on the server's machine. Create it first, or choose another.".into()
        }
        ErrorKind::NotADirectory => "This is a file. Choose a folder.".into(),
        _ => format!("The server cannot write there: {error}. Let its user write to the folder, or choose another."),
    })
}
