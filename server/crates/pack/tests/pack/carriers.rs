use std::{
    fs::{self, File},
    io::Write,
    thread,
    time::Duration,
};

use jobdeck_pack::{
    Direction, Kind,
    carrier::{Carrier, Folder, Intake, Storage, dispatch},
};
use jobdeck_testbed::Minio;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::fixture::{End, STREAM, ends, name, noise, orders};

/// What was taken and refused, once nothing waits to be judged.
fn take_in(host: &End, carrier: &dyn Carrier, intake: &mut Intake) -> Vec<Result<String, Kind>> {
    let mut results = Vec::new();
    loop {
        let outcomes = intake.pass(carrier, &host.shelf, &mut |sealed| host.take(sealed)).unwrap();
        results.extend(outcomes.into_iter().map(|outcome| outcome.result.map_err(|error| error.kind)));
        if !intake.is_pending() {
            return results;
        }
        thread::sleep(Duration::from_millis(100));
    }
}

fn taken(news: &[&str]) -> Vec<Result<String, Kind>> {
    news.iter().map(|it| Ok(it.to_string())).collect()
}

#[test]
fn a_carrier_comes_to_hold_exactly_what_is_sent_and_nothing_is_written_twice() {
    let (server, _) = ends("store", 1);
    let cloud = Storage::new(&Minio::bucket()).unwrap().carrier("store", Direction::ToHost, &server.shelf);
    let packs = [1, 2].map(|number| server.write(name(number), b"rows"));
    for carrier in [&Folder::new(server.dir.path().join("outgoing")) as &dyn Carrier, &cloud] {
        carrier.put("notes.txt", &mut &b"mine"[..], 4).unwrap();
        dispatch(carrier, &[packs[0].clone(), packs[1].clone(), server.line.orders(&orders(1))]).unwrap();
        let before = carrier.list().unwrap();
        let files = [packs[1].clone(), server.line.orders(&orders(2))];
        dispatch(carrier, &files).unwrap();
        let mut after = carrier.list().unwrap();
        after.sort_by_key(|file| file.path.clone());
        let after: Vec<_> = after.iter().map(|file| (file.path.clone(), before.contains(file))).collect();
        let [pack, orders] = files.map(|file| file.label.file_name());
        assert_eq!(after, [(pack, true), ("notes.txt".into(), true), (orders, false)]);
    }
}

#[test]
fn an_inbox_takes_files_as_people_bring_them() {
    let ((server, host), (other, _)) = (ends("north", 1), ends("south", 2));
    let (inbox, mut intake) = (host.dir.path().join("inbox"), Intake::default());
    let pack = |number| server.write(name(number), &noise(1000)).to_bytes().unwrap();
    fs::create_dir_all(inbox.join("stick/north")).unwrap();
    fs::write(inbox.join("stick/north/renamed (1).SEALED"), pack(1)).unwrap();
    fs::write(inbox.join("stick/._junk"), "junk").unwrap();
    let mut zip = ZipWriter::new(File::create(inbox.join("north.zip")).unwrap());
    for file in [server.line.orders(&orders(4)), server.write(name(2), b"rows")] {
        zip.start_file(format!("north/{}", file.label.file_name()), SimpleFileOptions::default()).unwrap();
        zip.write_all(&file.to_bytes().unwrap()).unwrap();
    }
    zip.finish().unwrap();
    let (half, mut damaged) = (pack(3), pack(4));
    damaged[900] ^= 1;
    fs::write(inbox.join("half.sealed"), &half[..700]).unwrap();
    fs::write(inbox.join("damaged.sealed"), damaged).unwrap();
    fs::write(inbox.join("foreign.sealed"), other.line.orders(&orders(9)).to_bytes().unwrap()).unwrap();

    let folder = Folder::new(&inbox);
    let mut results = take_in(&host, &folder, &mut intake);
    results.sort_by_key(|result| format!("{result:?}"));
    let refused = [Kind::Damaged, Kind::Foreign, Kind::Incomplete].map(Err);
    assert_eq!(results, [&refused[..], &taken(&["orders 4", "pack 1", "pack 2"])].concat());
    assert!(fs::read_to_string(inbox.join("refused/foreign.sealed.why.txt")).unwrap().contains("host south"));
    assert!(inbox.join("refused/damaged.sealed").exists());
    assert_eq!(take_in(&host, &folder, &mut intake), []);

    fs::write(inbox.join("half.sealed"), half).unwrap();
    assert_eq!(take_in(&host, &folder, &mut intake), taken(&["pack 3"]));
    assert_eq!(folder.list().unwrap(), []);
    assert_eq!(host.shelf.list(STREAM).unwrap(), [1, 2, 3].map(name));
}

#[test]
fn from_the_cloud_each_file_is_taken_once_and_a_damaged_one_is_sent_again() {
    let (server, host) = ends("store", 1);
    let storage = Storage::new(&Minio::bucket()).unwrap();
    let [sending, receiving] = [&server, &host].map(|end| storage.carrier("store", Direction::ToHost, &end.shelf));
    let files =
        [server.write(name(1), &noise(6 << 20)), server.write(name(2), b"rows"), server.line.orders(&orders(1))];
    let mut damaged = files[1].to_bytes().unwrap();
    *damaged.last_mut().unwrap() ^= 1;
    sending.put(&files[1].label.file_name(), &mut &damaged[..], damaged.len() as u64).unwrap();
    dispatch(&sending, &files).unwrap();

    let mut intake = Intake::default();
    assert_eq!(
        take_in(&host, &receiving, &mut intake),
        [Ok("pack 1".into()), Err(Kind::Damaged), Ok("orders 1".into())]
    );
    dispatch(&sending, &files).unwrap();
    assert_eq!(take_in(&host, &receiving, &mut intake), taken(&["pack 2"]));
    assert_eq!(take_in(&host, &receiving, &mut Intake::default()), taken(&["orders 1"]));
    assert_eq!(receiving.list().unwrap().len(), 3);
}
