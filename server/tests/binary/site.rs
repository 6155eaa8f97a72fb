//! The server's public address: hosts, origins, cookies, redirects and sub-paths.

use jobdeck_model::status::Status::Succeeded;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Ask, Process, Server, assert_contains};

const PUBLIC_URL: &str = "https://ops.example/ops/jobs/";

#[test]
fn only_the_servers_own_host_names_are_answered() {
    let server = Server::start_with(&["--public-url", PUBLIC_URL]);
    let under =
        |host: &str, path| server.request(Method::GET, path).bearer_auth(server.token()).header("host", host).ask();

    for host in ["ops.example", "OPS.example:443", "localhost:8000", "[::1]:8000"] {
        under(host, "/api/v1/runs").has_status(200);
    }
    for host in ["other.example", "ops.example.other.example", "localhost.other.example", ""] {
        assert_contains(&under(host, "/api/v1/runs").problem(403).detail, "--public-url");
        under(host, "/sign-in").problem(403);
    }
    under("other.example", "/healthz").has_status(200);
}

#[test]
fn another_site_cannot_use_the_cookie() {
    let server = Server::start();
    server.add_script("job", "true");
    let (cookie, own) = (server.sign_in(), server.port.url());
    let post = |path| server.request(Method::POST, path).header("cookie", &cookie);

    for origin in ["http://other.example", "null", "http://127.0.0.1", &format!("{own}.other.example")] {
        for path in ["/api/v1/jobs/job/runs", "/sign-in", "/sign-out"] {
            post(path).header("origin", origin).ask().problem(403);
        }
        assert_eq!(server.feed_with(&[("cookie", &cookie), ("origin", origin)]).err(), Some(403));
    }
    post("/api/v1/jobs/job/runs").ask().problem(403);
    assert_eq!(server.feed_with(&[("cookie", &cookie)]).err(), Some(403));
    assert!(server.runs("").is_empty());

    post("/api/v1/jobs/job/runs").header("origin", &own).ask().has_status(201);
    assert!(server.feed_with(&[("cookie", &cookie), ("origin", &own)]).is_ok());
}

#[test]
fn the_cookie_is_hidden_from_scripts_and_confined_to_the_public_url() {
    let flags = |options| {
        let server = Server::start_with(options);
        server.open_link(&server.new_link()).header("set-cookie").split_once("; ").unwrap().1.to_owned()
    };
    assert_eq!(flags(&[]), "HttpOnly; SameSite=Lax; Path=/; Max-Age=2592000");
    assert_eq!(flags(&["--public-url", PUBLIC_URL]), "HttpOnly; SameSite=Lax; Secure; Path=/ops/jobs; Max-Age=2592000");
}

#[test]
fn a_page_allows_only_its_own_scripts_and_no_frame() {
    let server = Server::start();
    let cookie = server.sign_in();
    let nonces = [("/", &*cookie), ("/jobs", &cookie), ("/sign-in", "")].map(|(path, cookie)| {
        let page = server.browse(path, cookie).has_status(200);
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && policy.ends_with("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("'unsafe-") && !policy.contains('*'), "{policy}");
        let nonce = policy.split_once("'nonce-").unwrap().1.split_once('\'').unwrap().0;
        for script in page.text().split("<script").skip(1) {
            assert_contains(script.split_once('>').unwrap().0, &format!("nonce=\"{nonce}\""));
        }
        nonce.to_owned()
    });
    assert_ne!(nonces[0], nonces[1]);
    assert_eq!(server.get("/runs").header("content-security-policy"), "default-src 'none'; frame-ancestors 'none'");
}

#[test]
fn signing_in_leads_only_to_this_server() {
    let server = Server::start();
    let cookie = server.sign_in();
    let leads_to = |next| {
        server.request(Method::GET, "/sign-in").query(&[("next", next)]).header("cookie", &cookie).ask().redirect()
    };

    assert_eq!(leads_to("/jobs?q=a%20b"), "/jobs?q=a%20b");
    for next in ["https://other.example", "//other.example", "/\\other.example", "/\t/other.example", "/\r\nx: y", "é"]
    {
        assert_eq!(leads_to(next), "/", "{next:?}");
    }
}

#[test]
fn assets_come_only_from_the_consoles_folder() {
    let server = Server::start();
    for file in ["..%2FCargo.toml", "%00", "missing.js"] {
        server.browse(&format!("/assets/debug/{file}"), "").problem(404);
    }
}

#[test]
fn a_sub_path_works_whether_the_proxy_passes_it_on_or_takes_it_off() {
    let server = Server::start_with(&["--public-url", PUBLIC_URL]);
    server.add_script("job", "true");
    let link = server.new_link();
    assert!(link.starts_with("https://ops.example/ops/jobs/sign-in/link?code="), "{link}");
    let signed_in = server.open_link(&link);
    let cookie = signed_in.cookie();
    assert_eq!(signed_in.redirect(), "/ops/jobs/");
    assert_eq!(
        server.get("/openapi.json").json::<Value>()["servers"],
        json!([{"url": "https://ops.example/ops/jobs"}])
    );

    for prefix in ["/ops/jobs", ""] {
        let browse = |path, cookie| server.browse(&format!("{prefix}{path}"), cookie);
        assert_eq!(browse("/jobs", "").redirect(), "/ops/jobs/sign-in?next=%2Fjobs");
        assert_eq!(browse("/sign-in?next=%2Fjobs", &cookie).redirect(), "/ops/jobs/jobs");
        assert_contains(&browse("/sign-in", "").text(), "action=\"/ops/jobs/sign-in\"");
        let page = browse("/jobs", &cookie).has_status(200).text();
        assert!(page.contains("data-base=\"/ops/jobs\"") && !page.contains("\"/assets/"), "{page}");

        let submit = server.request(Method::POST, &format!("{prefix}/api/v1/jobs/job/runs")).header("cookie", &cookie);
        let created =
            submit.header("host", "ops.example").header("origin", "https://ops.example").ask().has_status(201);
        server.ends_as(
            created.header("location").strip_prefix("/ops/jobs/api/v1/runs/").unwrap().parse().unwrap(),
            Succeeded,
        );

        let mut command = server.command(&["run", "job", "--wait"]);
        command.env("JOBDECK_URL", server.port.url() + prefix + "/").env("JOBDECK_TOKEN", server.token());
        Process::spawn(&mut command).exits_with(0);
    }
}
