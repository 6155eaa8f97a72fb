use std::fs;

use jobdeck_model::replication::Mode;
use jobdeck_replicate::{browse, run_sql};
use jobdeck_testbed::Postgres;

use crate::harness::{Place, Running, sync};

const ACCESS: &str = "host all postgres 127.0.0.1/32 trust
hostssl all secure 127.0.0.1/32 trust
hostnossl all plain 127.0.0.1/32 trust
hostssl all certified 127.0.0.1/32 cert
hostssl all knows 127.0.0.1/32 scram-sha-256";

/// A server whose certificate is for localhost, and the folder of the certificates.
fn start(signing: &str) -> (Postgres, String) {
    let mut folder = String::new();
    let server = Postgres::start_with(|leash| {
        folder = leash.folder().display().to_string();
        ["authority", "stranger"].iter().for_each(|name| leash.certify(name, ""));
        leash.certify("server", &format!("{signing} -addext subjectAltName=DNS:localhost"));
        leash.certify("certified", signing);
        fs::write(leash.folder().join("data/pg_hba.conf"), ACCESS).unwrap();
        let files = ["cert_file=../server.crt", "key_file=../server.key", "ca_file=../authority.crt"];
        files
            .map(|file| format!("--ssl_{file}"))
            .into_iter()
            .chain(["--ssl=on".into()])
            .chain(Postgres::for_capture())
            .collect()
    });
    (server, folder)
}

/// Whether the connection is encrypted, or why there is none.
fn outcome((server, folder): &(Postgres, String), who: &str, settings: &str) -> String {
    let url = format!("{}?{}", server.url().replace("postgres@127.0.0.1", who), settings.replace("{}", folder));
    match browse::test(&url) {
        Ok(_) => format!("TLS {}", Place::at(url).query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")[0]),
        Err(error) => error.to_string(),
    }
}

#[test]
fn each_sslmode_means_what_it_does_in_libpq() {
    let server = start("-CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE");
    let users = "CREATE USER secure; CREATE USER plain; CREATE USER certified; CREATE USER knows PASSWORD 'p@ss'";
    run_sql(&server.0.url(), users, &Default::default(), None).unwrap();
    for (who, settings, expected) in [
        ("postgres@127.0.0.1", "", "TLS true"),
        ("postgres@127.0.0.1", "sslmode=disable", "TLS false"),
        ("postgres@127.0.0.1", "sslmode=allow", "TLS false"),
        ("secure@127.0.0.1", "sslmode=allow", "TLS true"),
        ("secure@127.0.0.1", "sslmode=disable", "pg_hba.conf"),
        ("plain@127.0.0.1", "sslmode=prefer", "TLS false"),
        ("plain@127.0.0.1", "sslmode=require", "pg_hba.conf"),
        ("postgres@127.0.0.1", "sslmode=require", "TLS true"),
        ("postgres@127.0.0.1", "sslmode=require&sslrootcert={}/stranger.crt", "UnknownIssuer"),
        ("postgres@127.0.0.1", "sslmode=verify-ca&sslrootcert={}/authority.crt", "TLS true"),
        ("postgres@127.0.0.1", "sslmode=verify-ca&sslrootcert={}/stranger.crt", "UnknownIssuer"),
        ("postgres@127.0.0.1", "sslmode=verify-ca&sslrootcert={}/missing.crt", "missing.crt"),
        ("postgres@127.0.0.1", "sslmode=verify-ca", "sslrootcert"),
        ("postgres@127.0.0.1", "sslmode=verify-full&sslrootcert={}/authority.crt", "not valid for name"),
        ("postgres@localhost", "sslmode=verify-full&sslrootcert={}/authority.crt", "TLS true"),
        ("postgres@localhost", "sslmode=verify-full", "UnknownIssuer"),
        ("postgres@localhost", "sslrootcert=system", "UnknownIssuer"),
        ("certified@127.0.0.1", "sslmode=require", "client certificate"),
        ("certified@127.0.0.1", "sslcert={}/certified.crt&sslkey={}/certified.key", "TLS true"),
        ("knows:p%40ss@127.0.0.1", "channel_binding=require", "TLS true"),
        ("knows:wrong@127.0.0.1", "", "password authentication failed"),
    ] {
        let found = outcome(&server, who, settings);
        assert!(found.contains(expected), "{who}?{settings}: {found}");
    }
}

#[test]
fn a_self_signed_certificate_can_be_its_own_authority() {
    let server = start("");
    let trusting =
        |name| outcome(&server, "postgres@localhost", &format!("sslmode=verify-full&sslrootcert={{}}/{name}.crt"));
    assert_eq!(trusting("server"), "TLS true");
    assert!(trusting("stranger").contains("invalid peer certificate"));
}

#[test]
fn a_replication_connection_signs_in_as_any_other() {
    let (server, folder) = start("-CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE");
    let admin = Place::at(server.url()).with(
        "CREATE USER plain SUPERUSER; CREATE USER certified SUPERUSER; CREATE USER knows SUPERUSER PASSWORD 'p@ss';
         CREATE TABLE t AS SELECT 1 AS n",
    );
    for (who, settings) in [
        ("plain@127.0.0.1", "sslmode=prefer"),
        (
            "certified@localhost",
            "sslmode=verify-full&sslrootcert={}/authority.crt&sslcert={}/certified.crt&sslkey={}/certified.key",
        ),
        ("knows:p%40ss@127.0.0.1", "channel_binding=require"),
    ] {
        let url = format!("{}?{}", admin.url.replace("postgres@127.0.0.1", who), settings.replace("{}", &folder));
        let destination = Place::sqlite();
        sync(&Place::at(url), &destination, []).changed(|work| work.settings.mode = Mode::Cdc).succeeds();
        assert_eq!(destination.rows("t"), ["1"]);
    }
}

#[test]
fn require_refuses_a_server_without_tls() {
    let error = browse::test(&format!("{}?sslmode=require", Postgres::database())).unwrap_err();
    assert!(error.to_string().contains("does not support TLS"), "{error}");
}
