//! Users and their credentials. They decide nothing about work, so they stay outside the change log.

use jobdeck_model::time::Timestamp;
use strum::{EnumString, IntoStaticStr};

use crate::{
    Result, Store,
    database::{Columns, Transaction, params},
};

#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub name: String,
    pub password_hash: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum CredentialKind {
    Token,
    Session,
    Link,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Credential {
    /// Of the secret, which is never stored.
    pub digest: String,
    pub id: String,
    pub kind: CredentialKind,
    pub user: String,
    pub label: String,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

impl Store {
    pub fn has_users(&self) -> Result<bool> {
        Ok(self.read()?.transaction.value::<String>("SELECT name FROM users LIMIT 1", &[])?.is_some())
    }

    pub fn user(&self, name: &str) -> Result<Option<User>> {
        let hash = self.read()?.transaction.value("SELECT password_hash FROM users WHERE name = ?1", params![name])?;
        Ok(hash.map(|password_hash| User { name: name.into(), password_hash }))
    }

    /// Creates the credential's user along with it.
    pub fn add_user(&self, first: &Credential) -> Result<()> {
        self.write(|transaction| {
            transaction.execute("INSERT INTO users VALUES (?1, NULL, ?2)", params![first.user, first.created_at])?;
            insert(transaction, first)
        })
    }

    /// Also ends the user's sessions and links, except the credential `asked_with`.
    pub fn set_password_hash(&self, asked_with: &Credential, hash: &str) -> Result<()> {
        self.write(|transaction| {
            transaction
                .execute("UPDATE users SET password_hash = ?2 WHERE name = ?1", params![asked_with.user, hash])?;
            let sql = "DELETE FROM credentials WHERE user_name = ?1 AND kind <> 'token' AND id <> ?2";
            transaction.execute(sql, params![asked_with.user, asked_with.id]).map(drop)
        })
    }

    /// Also drops the credentials that have expired.
    pub fn add_credential(&self, credential: &Credential) -> Result<()> {
        self.write(|transaction| {
            transaction.execute("DELETE FROM credentials WHERE expires_at <= ?1", params![credential.created_at])?;
            insert(transaction, credential)
        })
    }

    pub fn credential(&self, digest: &str) -> Result<Option<Credential>> {
        let sql = "SELECT * FROM credentials WHERE digest = ?1";
        Ok(self.read()?.transaction.all(sql, params![digest], credential)?.pop())
    }

    pub fn credentials(&self, user: &str, kind: CredentialKind) -> Result<Vec<Credential>> {
        let sql = "SELECT * FROM credentials WHERE user_name = ?1 AND kind = ?2 ORDER BY created_at, id";
        self.read()?.transaction.all(sql, params![user, kind], credential)
    }

    /// True for exactly one caller, which is what makes a link single-use.
    pub fn remove_credential(&self, user: &str, kind: CredentialKind, id: &str) -> Result<bool> {
        let sql = "DELETE FROM credentials WHERE user_name = ?1 AND kind = ?2 AND id = ?3";
        self.write(|transaction| Ok(transaction.execute(sql, params![user, kind, id])? == 1))
    }

    pub(crate) fn write<T>(&self, statements: impl FnOnce(&mut Transaction<'_>) -> Result<T>) -> Result<T> {
        let mut transaction = Transaction::begin(&self.writer)?;
        let outcome = statements(&mut transaction)?;
        transaction.commit().map(|()| outcome)
    }
}

fn insert(transaction: &mut Transaction<'_>, new: &Credential) -> Result<()> {
    let values = params![new.digest, new.id, new.kind, new.user, new.label, new.created_at, new.expires_at];
    transaction.execute("INSERT INTO credentials VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", values).map(drop)
}

fn credential(columns: &mut Columns<'_>) -> Result<Credential> {
    Ok(Credential {
        digest: columns.next()?,
        id: columns.next()?,
        kind: columns.next()?,
        user: columns.next()?,
        label: columns.next()?,
        created_at: columns.next()?,
        expires_at: columns.next()?,
    })
}
