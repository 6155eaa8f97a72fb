pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a store's URL starts with sqlite: or postgres://")]
    UnknownLocation,
    #[error("another Jobdeck server is using this store; stop it first")]
    InUse,
    #[error("the store has format {found}, and this Jobdeck knows formats up to {known}; upgrade Jobdeck")]
    Newer { found: u64, known: u64 },
    #[error("the key does not open the secrets of {0}")]
    WrongKey(String),
    #[error("run {0} is not in the state that the change was decided on")]
    Conflict(u64),
    #[error("the store holds a value that cannot be read: {0}")]
    Damaged(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Postgres(#[from] postgres::Error),
}

impl Error {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}
