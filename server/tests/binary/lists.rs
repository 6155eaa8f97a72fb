//! The lists of hosts and deliveries, and the freshness table.

use jobdeck_model::{
    api::Page,
    feed::Message,
    host::api::Freshness,
    list::{DeliveryRow, HostRow},
    status::Status,
};
use serde_json::json;

use crate::harness::Server;

#[test]
fn the_fleets_lists_are_served_and_fed_also_after_a_restart() {
    let server = Server::start();
    server.add_host(json!({"name": "store-1", "route": "manual", "labels": {"region": "north"}}));
    server.add_host(json!({"name": "store-2"}));
    let run = server.start_job(json!({"name": "tidy", "hosts": ["store-*"], "tasks": [{"run": "true"}]}));
    for _ in 0..2 {
        let hosts = server.get("/hosts?q=is:error").json::<Page<HostRow>>().items;
        assert!(matches!(&hosts[..], [host] if host.name == "store-2" && host.error_run == Some(run)), "{hosts:?}");
        let deliveries = server.get(&format!("/deliveries?q=id:{run}&sort=id")).json::<Page<DeliveryRow>>().items;
        assert_eq!(Vec::from_iter(deliveries.iter().map(|it| it.status)), [Status::Unknown, Status::Queued]);
        let freshness = server.get("/freshness").json::<Freshness>();
        assert_eq!((freshness.jobs, freshness.hosts.len()), (vec!["tidy".into()], 2));

        let mut feed = server.feed();
        let mut open = |list: &str, filter: &str| {
            let window = json!({"offset": 0, "limit": 10});
            feed.send(
                &json!({"type": "open", "view": 0, "list": list, "filter": filter, "window": window}).to_string(),
            );
            feed.receive().unwrap()
        };
        assert!(matches!(open("hosts", "-label:north"), Message::Hosts(frame) if frame.rows == hosts));
        assert!(
            matches!(open("deliveries", "route:manual"), Message::Deliveries(frame) if frame.rows == deliveries[..1])
        );
        server.kill_and_restart();
    }
}
