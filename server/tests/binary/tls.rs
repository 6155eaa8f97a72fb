//! Serving TLS, and reaching a server that does.

use std::{fs, io::Write, net::TcpStream};

use jobdeck_testbed::Leash;
use reqwest::{Certificate, blocking::Client, redirect::Policy};

use crate::harness::{Ask, Process, Server, assert_contains};

const SIGNED: &str = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";

/// Two authorities, a server's certificate from each, and a self-signed one.
fn certificates() -> Leash {
    let leash = Leash::default();
    ["ca", "other-ca", "self"].iter().for_each(|name| leash.certify(name, ""));
    leash.certify("first", &format!("-CA ca.crt -CAkey ca.key {SIGNED}"));
    leash.certify("second", &format!("-CA other-ca.crt -CAkey other-ca.key {SIGNED}"));
    leash
}

fn path(leash: &Leash, file: &str) -> String {
    leash.folder().join(file).display().to_string()
}

/// Puts these files, one after the other, where the server looks.
fn install(server: &Server, leash: &Leash, name: &str, files: &[&str]) {
    let text: String = files.iter().map(|file| fs::read_to_string(path(leash, file)).unwrap()).collect();
    fs::write(server.file(name), text).unwrap();
}

fn serve(leash: &Leash, chain: &[&str], key: &str) -> Server {
    let server = Server::prepare(&["--tls-cert", "chain.pem", "--tls-key", "key.pem"]);
    install(&server, leash, "chain.pem", chain);
    install(&server, leash, "key.pem", &[key]);
    server.start_again();
    server
}

fn url(server: &Server) -> String {
    server.port.url().replace("http://127.0.0.1", "https://localhost")
}

/// As from another machine.
fn list_runs(server: &Server, url: &str, authority: &str) -> Process {
    let variables = [("JOBDECK_URL", url), ("JOBDECK_TOKEN", &server.token()), ("JOBDECK_CA", authority)];
    Process::spawn(server.command(&["runs"]).envs(variables))
}

#[test]
fn commands_and_browsers_reach_the_server_while_other_handshakes_hang() {
    let leash = certificates();
    let server = serve(&leash, &["first.crt", "ca.crt"], "first.key");
    let mut hanging: Vec<_> = (0..20).map(|_| TcpStream::connect(server.port.address()).unwrap()).collect();
    hanging[0].write_all(&[0x16, 3, 1]).unwrap();

    fs::write(server.file("jobs.toml"), r#"jobs = [{ name = "job", tasks = [{ run = "true" }] }]"#).unwrap();
    server.cli(&["apply", "jobs.toml"]).exits_with(0);
    server.cli(&["run", "job", "--wait"]).exits_with(0);

    let link = server.cli(&["link"]).exits_with(0).stdout();
    assert!(link.starts_with(&format!("{}/sign-in/link?", url(&server))), "{link}");
    let authority = Certificate::from_pem(&fs::read(path(&leash, "ca.crt")).unwrap()).unwrap();
    let browser = Client::builder().no_proxy().tls_certs_only([authority]).redirect(Policy::none()).build().unwrap();
    let signed_in = browser.get(link.trim()).ask();
    assert_contains(signed_in.header("set-cookie"), "; Secure");
    let submit = browser.post(url(&server) + "/api/v1/jobs/job/runs").header("cookie", signed_in.cookie());
    submit.header("origin", url(&server)).ask().has_status(201);

    // The server has yet to give up on them, so nothing has waited for that.
    hanging[0].set_nonblocking(true).unwrap();
    assert_eq!(hanging[0].peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    assert_contains(&server.get("/runs").problem(400).detail, "https://");
}

#[test]
fn a_client_elsewhere_trusts_only_what_it_is_told_to() {
    let leash = certificates();
    let server = serve(&leash, &["first.crt", "ca.crt"], "first.key");
    let ask = |url: &str, file: &str| list_runs(&server, url, &path(&leash, file));
    ask(&url(&server), "ca.crt").exits_with(0);
    assert_contains(&list_runs(&server, &url(&server), "").exits_with(1).stderr(), "set JOBDECK_CA");
    assert_contains(&ask(&url(&server), "other-ca.crt").exits_with(1).stderr(), "not trusted");
    assert_contains(&ask(&url(&server), "ca.key").exits_with(2).stderr(), "no certificate");
    let by_address = url(&server).replace("localhost", "127.0.0.1");
    assert_contains(&ask(&by_address, "ca.crt").exits_with(1).stderr(), "not valid for name");

    let server = serve(&leash, &["self.crt"], "self.key");
    list_runs(&server, &url(&server), &path(&leash, "self.crt")).exits_with(0);
    list_runs(&server, &url(&server), &path(&leash, "ca.crt")).exits_with(1);
}

#[test]
fn renewed_files_count_at_once_and_half_a_renewal_does_no_harm() {
    let leash = certificates();
    let server = serve(&leash, &["first.crt"], "first.key");
    assert_contains(&server.errors(), "lacks its issuer's certificate");
    let trusting = |file| list_runs(&server, &url(&server), &path(&leash, file));

    install(&server, &leash, "chain.pem", &["second.key", "second.crt"]);
    trusting("ca.crt").exits_with(0);
    assert_contains(&server.errors(), "the last certificate stays in use");

    install(&server, &leash, "key.pem", &["second.key"]);
    server.cli(&["runs"]).exits_with(0);
    trusting("other-ca.crt").exits_with(0);
    trusting("ca.crt").exits_with(1);
    assert!(!fs::read_to_string(server.data_file("server.pin")).unwrap().contains("KEY"));
}

#[test]
fn wrong_files_are_named_and_nothing_starts() {
    let (leash, server) = (certificates(), Server::prepare(&[]));
    leash.run("openssl", &["pkey", "-in", "first.key", "-aes256", "-passout", "pass:word", "-out", "locked.key"]);
    fs::write(path(&leash, "cut.crt"), &fs::read(path(&leash, "first.crt")).unwrap()[..200]).unwrap();
    for (options, expected) in [
        ("--tls-cert first.crt", "both --tls-cert and --tls-key"),
        ("--tls-cert none.crt --tls-key first.key", "--tls-cert: cannot read none.crt"),
        ("--tls-cert first.key --tls-key first.crt", "first.key has no certificate"),
        ("--tls-cert cut.crt --tls-key first.key", "damaged or cut short"),
        ("--tls-cert first.crt --tls-key first.crt", "first.crt has no private key"),
        ("--tls-cert first.crt --tls-key second.key", "second.key is not the key of the first certificate"),
        ("--tls-cert first.crt --tls-key locked.key", "passphrase"),
        ("--tls-cert first.crt --tls-key first.key --public-url http://localhost", "https://"),
    ] {
        let mut command = server.serve_command();
        command.args(options.split(' ')).current_dir(leash.folder());
        assert_contains(&Process::spawn(&mut command).exits_with(2).stderr(), expected);
    }
    assert!(!server.data_file("").exists());
}

#[test]
fn the_settings_file_and_variables_name_the_files_too() {
    let (leash, server) = (certificates(), Server::prepare(&[]));
    fs::create_dir_all(server.data_file("")).unwrap();
    fs::copy(path(&leash, "self.crt"), server.data_file("own.crt")).unwrap();
    fs::write(server.data_file("jobdeck.toml"), "tls_cert = 'own.crt'\ntls_key = 'none.key'").unwrap();
    server.launch(server.serve_command().env("JOBDECK_TLS_KEY", path(&leash, "self.key")));
    assert!(server.cli(&["link"]).exits_with(0).stdout().starts_with("https://127.0.0.1:"));
}

#[test]
fn a_join_token_makes_its_agent_trust_a_private_authority_or_a_self_signed_certificate() {
    let leash = certificates();
    leash.certify("renewed", &format!("-CA ca.crt -CAkey ca.key {SIGNED}"));
    for (chain, key) in [(&["first.crt", "ca.crt"][..], "first.key"), (&["self.crt"], "self.key")] {
        let server = serve(&leash, chain, key);
        server.cli(&["hosts", "add", "a", "--token-dir", "."]).exits_with(0);
        if key == "first.key" {
            install(&server, &leash, "chain.pem", &["renewed.crt", "ca.crt"]);
            install(&server, &leash, "key.pem", &["renewed.key"]);
        }
        let agent = server.prepare_agent("a");
        agent.start_with(&["--join", "a.token"]);
        fs::write(server.file("jobs.toml"), r#"jobs = [{ name = "job", hosts = ["a"], tasks = [{ run = "true" }] }]"#)
            .unwrap();
        server.cli(&["apply", "jobs.toml"]).exits_with(0);
        server.cli(&["run", "job", "--wait"]).exits_with(0);
    }
}
