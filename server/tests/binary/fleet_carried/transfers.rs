use jobdeck_model::{
    host::{Route, api::Uploaded},
    status::Status::*,
};
use reqwest::Method;

use super::*;
use crate::harness::{Ask, assert_contains};

fn upload(server: &Server, bytes: &[u8]) -> (bool, String) {
    let reply = server.api(Method::POST, "/transfers/receipts?name=file").body(bytes.to_vec()).ask();
    let file = reply.json::<Uploaded>().files.remove(0);
    (file.is_accepted, file.message)
}

/// A host that has had the prices once, and for which two more runs wait.
fn two_behind(server: &Server) -> (Agent<'_>, [RunId; 2], Transfer) {
    let agent = start_apart(server, host(server, "north", "manual"));
    add_jobs(server);
    carry_until_done(server, &agent, server.submit("prices"));
    let runs = [1, 2].map(|count| {
        add_item(server, 10 + count, 10);
        let run = server.submit("prices");
        ready(server, "north", count, count as usize);
        run
    });
    (agent, runs, transfers(server).remove(0))
}

#[test]
fn a_download_goes_into_the_inbox_as_it_is_and_receipts_are_uploaded() {
    let server = office();
    let agent = start_apart(&server, host(&server, "north", "manual"));
    add_jobs(&server);
    let mut feed = server.feed();
    let runs = [server.submit("prices"), server.submit("sales")];
    let transfer = ready(&server, "north", 2, 1);
    assert_eq!((transfer.route, &*transfer.packs[0].job), (Route::Manual, "prices"));
    assert_eq!(Path::new(&transfer.place), server.data_file("outgoing/north"));
    assert_contains(&server.cli(&["transfers"]).exits_with(0).stdout(), "north  manual  2           1");
    feed.wait_for_transfers(1);

    let zip = server.get("/transfers/NORTH/download").has_status(200);
    assert_contains(zip.header("content-disposition"), "north.zip");
    assert_shows_nothing(&zip.body);
    let (is_accepted, message) = upload(&server, &zip.body);
    assert!(!is_accepted && message.contains("that host's inbox"), "{message}");
    bring(&inbox(&agent), &[Carried { name: "north (1).zip".into(), content: Content::Join, bytes: zip.body }]);
    agent.cli(&["pull"]).exits_with(0);

    for wrong in [&b""[..], b"a letter", b"PK half a zip"] {
        assert!(!upload(&server, wrong).0);
    }
    let answers: Vec<_> = outbox(&agent).iter().rev().map(|file| upload(&server, &file.bytes)).collect();
    assert!(answers.iter().all(|(is_accepted, _)| *is_accepted), "{answers:?}");
    assert_contains(&answers[0].1, "waits");
    all_succeed(&server, runs);
    assert_prices_equal(&server, "north");
    assert_sales_equal(&server, "north");
    feed.wait_for_transfers(0);

    server.get("/transfers/nobody/download").problem(404);
    server.get(&format!("/transfers/north/download?pack={}", transfer.packs[0].name)).problem(404);
    server.get("/transfers/north/download?pack=../secret.key").problem(400);
    server.delete("/transfers/north").problem(409);
}

#[test]
fn deleting_a_pack_cancels_nothing_and_brings_a_snapshot() {
    let server = office();
    let (agent, runs, before) = two_behind(&server);
    server.delete(&format!("/transfers/north?pack={}", before.packs[0].name)).has_status(204);
    let is_gone = |pack: &jobdeck_model::host::api::PackFile| {
        outgoing(&server, "north").iter().all(|file| file.content != Content::Pack(pack.name))
    };
    assert!(before.packs.iter().all(is_gone));

    wait_until("a snapshot", || transfers(&server).iter().flat_map(|it| &it.packs).any(|it| it.name.is_snapshot));
    runs.into_iter().for_each(|run| carry_until_done(&server, &agent, run));
    assert_prices_equal(&server, "north");
}

#[test]
fn work_that_is_loaded_back_as_online_goes_by_the_link() {
    let server = office();
    let (agent, runs, _) = two_behind(&server);
    let stick = outgoing(&server, "north");
    server.act_on_host("north", "load_online");
    wait_until("the folder to be emptied", || transfers(&server).is_empty() && outgoing(&server, "north").is_empty());

    agent.relay.mend();
    all_succeed(&server, runs);
    bring(&inbox(&agent), &stick);
    add_item(&server, 20, 10);
    server.ends_as(server.submit("prices"), Succeeded);
    assert_prices_equal(&server, "north");
}

#[test]
fn a_host_that_comes_online_takes_its_waiting_packs_by_itself() {
    let server = office();
    let (agent, runs, _) = two_behind(&server);
    agent.relay.mend();
    all_succeed(&server, runs);
    assert_prices_equal(&server, "north");
    wait_until("the folder to be emptied", || transfers(&server).is_empty() && outgoing(&server, "north").is_empty());
}

#[test]
fn a_replaced_agents_files_are_refused_and_the_new_one_gets_its_own() {
    let server = office();
    let (old, runs, _) = two_behind(&server);
    bring(&inbox(&old), &outgoing(&server, "north"));
    old.cli(&["pull"]).exits_with(0);
    old.kill();
    fs::remove_file(server.file("north.db")).unwrap();

    let tokens: Value = server.post("/host-tokens", json!({"hosts": ["north"]})).json();
    let receipt = outbox(&old).pop().unwrap();
    fs::remove_dir_all(old.dir()).unwrap();
    old.start_with(&["--join", &old.relayed(tokens[0]["join_token"].as_str().unwrap())]);
    runs.into_iter().for_each(|run| carry_until_done(&server, &old, run));
    assert_prices_equal(&server, "north");
    let (is_accepted, message) = upload(&server, &receipt.bytes);
    assert!(!is_accepted && message.contains("another agent"), "{message}");
}
