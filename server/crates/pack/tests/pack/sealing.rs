use std::fs;

use jobdeck_pack::{Kind, Line, SealKey, mail::Orders};

use crate::fixture::{STREAM, ends, key, name, noise, orders};

#[test]
fn packs_and_orders_arrive_and_show_nothing_on_the_way() {
    let (server, host) = ends("store", 1);
    for (number, bytes) in (1..).zip([100, 65_536, 200_000]) {
        let rows = noise(bytes);
        let sealed = server.write(name(number), &rows).to_bytes().unwrap();
        assert!(!sealed.windows(16).any(|part| part == &rows[50..66]));
        assert_eq!(host.take_bytes(&sealed).unwrap(), format!("pack {number}"));
        assert_eq!(host.take_bytes(&sealed).unwrap(), format!("pack {number} again"));
        assert_eq!(
            fs::read(host.shelf.path(name(number))).unwrap(),
            fs::read(server.shelf.path(name(number))).unwrap()
        );
    }
    let sealed = server.line.orders(&orders(3)).to_bytes().unwrap();
    assert!(!String::from_utf8_lossy(&sealed).contains("secret"));
    assert_eq!(host.take_bytes(&sealed).unwrap(), "orders 3");
}

#[test]
fn every_changed_byte_is_refused_and_a_short_file_is_incomplete() {
    let (server, host) = ends("store", 1);
    let sealed = server.write(name(1), b"some rows").to_bytes().unwrap();
    for at in 0..sealed.len() {
        let mut changed = sealed.clone();
        changed[at] ^= 1;
        assert!(host.take_bytes(&changed).is_err(), "at {at}");
        assert_eq!(host.take_bytes(&sealed[..at]).unwrap_err().kind, Kind::Incomplete);
    }
    assert_eq!(host.take_bytes(&[&sealed[..], &[0]].concat()).unwrap_err().kind, Kind::Damaged);
    assert_eq!(host.shelf.list(STREAM).unwrap(), []);
}

#[test]
fn a_file_that_is_not_for_this_end_is_refused_by_name() {
    let ((server, host), (_, neighbour)) = (ends("north", 1), ends("south", 2));
    let seal = |line: &Line| line.orders(&orders(1)).to_bytes().unwrap();
    let sealed = seal(&server.line);
    assert_eq!(neighbour.take_bytes(&sealed).unwrap_err().message, "The file is for the host north, not south.");
    assert!(server.take_bytes(&sealed).unwrap_err().message.contains("Put it in that host's inbox"));
    let of_another_server = seal(&Line { seal_key: SealKey::generate(), ..server.line.clone() });
    assert!(host.take_bytes(&of_another_server).unwrap_err().message.contains("another server"));
    let unsigned = seal(&Line { own_key: key(9), ..server.line.clone() });
    assert!(host.take_bytes(&unsigned).unwrap_err().message.contains("not signed"));

    let of_the_servers_stream = host.write(name(1), b"rows").to_bytes().unwrap();
    assert_eq!(server.take_bytes(&of_the_servers_stream).unwrap_err().kind, Kind::Foreign);
}

#[test]
fn newer_orders_ask_for_an_upgrade() {
    let (server, host) = ends("store", 1);
    let sealed = server.line.orders(&Orders { version: 99, ..orders(1) }).to_bytes().unwrap();
    let refusal = host.take_bytes(&sealed).unwrap_err();
    assert!(refusal.kind == Kind::Newer && refusal.message.contains("upgrade"));
}
