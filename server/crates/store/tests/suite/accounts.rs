use jobdeck_model::time::Timestamp;
use jobdeck_store::{
    Credential,
    CredentialKind::{self, Link, Session, Token},
    Location,
};

use crate::samples::{AWKWARD, open};

fn credential(id: &str, kind: CredentialKind, created_at: i64) -> Credential {
    Credential {
        digest: format!("digest of {id}"),
        id: id.into(),
        kind,
        user: "admin".into(),
        label: AWKWARD.into(),
        created_at: Timestamp(created_at),
        expires_at: (kind != Token).then_some(Timestamp(created_at + 100)),
    }
}

pub fn credentials_are_found_listed_and_removed_once(location: &Location) {
    let store = open(location).unwrap();
    assert!(!store.has_users().unwrap());
    let (token, expired, link) = (credential("t", Token, 1), credential("old", Link, 2), credential("new", Link, 200));
    store.add_user(&token).unwrap();
    store.add_credential(&expired).unwrap();
    store.add_credential(&link).unwrap();

    assert!(store.has_users().unwrap());
    assert_eq!(store.credential(&token.digest).unwrap(), Some(token));
    assert_eq!(store.credentials("admin", Link).unwrap(), [link]);
    let removals = [("other", Link), ("admin", Token), ("admin", Link), ("admin", Link)];
    assert_eq!(
        removals.map(|(user, kind)| store.remove_credential(user, kind, "new").unwrap()),
        [false, false, true, false]
    );
}

pub fn a_new_password_ends_other_sessions(location: &Location) {
    let store = open(location).unwrap();
    let all =
        [("t", Token), ("mine", Session), ("other", Session), ("link", Link)].map(|(id, kind)| credential(id, kind, 1));
    store.add_user(&all[0]).unwrap();
    all[1..].iter().for_each(|each| store.add_credential(each).unwrap());
    assert_eq!(store.user("admin").unwrap().unwrap().password_hash, None);

    store.set_password_hash(&all[1], "hash").unwrap();
    assert_eq!(store.user("admin").unwrap().unwrap().password_hash.as_deref(), Some("hash"));
    assert_eq!(all.map(|each| store.credential(&each.digest).unwrap().is_some()), [true, true, false, false]);
}
