use std::{
    fs::{self, File},
    time::SystemTime,
};

use jobdeck_pack::{Frame, Kind, MAX_FRAME_BYTES, Pack, Result};

use crate::fixture::{STREAM, ends, header, key, name, noise};

#[test]
fn sections_are_read_in_any_order_and_a_frame_serves_many_packs() {
    let (server, _) = ends("store", 1);
    let mut drafts = [1, 2].map(|_| server.shelf.draft().unwrap());
    for (section, content) in [(2, "a"), (0, "b"), (2, ""), (2, "c")] {
        let frame = Frame::compress(content.as_bytes()).unwrap();
        drafts.iter_mut().for_each(|draft| draft.write(section, &frame).unwrap());
    }
    let finished = drafts.into_iter().zip(1..).map(|(draft, n)| draft.finish(header(name(n)), &key(0)).unwrap());
    server.shelf.add(finished).unwrap();

    assert_eq!(server.shelf.streams().unwrap(), [STREAM]);
    assert_eq!(server.shelf.list(STREAM).unwrap(), [name(1), name(2)]);
    let pack = server.shelf.open(name(2)).unwrap();
    server.shelf.remove(name(2)).unwrap();
    let read = |section| pack.frames(section).map(|it| String::from_utf8(it.unwrap()).unwrap()).collect::<Vec<_>>();
    assert_eq!([read(2), read(1), read(0)], [vec!["a", "", "c"], vec![], vec!["b"]]);
    assert_eq!((pack.header().name, pack.signer()), (name(2), key(0).public()));
    assert_eq!(pack.content::<Vec<String>>().unwrap(), ["a table"]);
    assert!(Frame::compress(&vec![0; MAX_FRAME_BYTES + 1]).is_err());
}

#[test]
fn every_changed_missing_or_added_byte_is_noticed() {
    let (server, _) = ends("store", 1);
    server.write(name(1), b"some rows");
    let (whole, path) = (fs::read(server.shelf.path(name(1))).unwrap(), server.dir.path().join("copy.pack"));
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        Pack::open(&path)?.frames(0).collect::<Result<Vec<_>>>()
    };
    assert_eq!(read(&whole).unwrap(), [b"some rows"]);
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 2;
        let expected = [(6, Kind::Foreign), (8, Kind::Newer)].into_iter().find(|(end, _)| at < *end);
        assert_eq!(read(&changed).unwrap_err().kind, expected.map_or(Kind::Damaged, |(_, kind)| kind), "at {at}");
        assert!(read(&whole[..at]).is_err());
        changed = [&whole[..at], &[0], &whole[at..]].concat();
        assert!(read(&changed).is_err());
    }
    assert!(read(b"JDPACK\x02\0").unwrap_err().message.contains("upgrade"));
}

#[test]
fn a_received_pack_resumes_and_is_admitted_only_if_it_is_the_right_one() {
    let (server, host) = ends("store", 1);
    server.write(name(1), &noise(1000));
    let bytes = fs::read(server.shelf.path(name(1))).unwrap();
    let admit = |name, bytes: &[u8], signer| {
        let mut partial = host.shelf.partial(name).unwrap();
        partial.append(&bytes[partial.length() as usize..]).unwrap();
        host.shelf.admit(partial, name, &key(signer).public()).map_err(|error| error.kind)
    };
    let mut damaged = bytes.clone();
    damaged[500] ^= 1;
    assert_eq!(admit(name(1), &bytes, 9), Err(Kind::Foreign));
    assert_eq!(admit(name(2), &bytes, 0), Err(Kind::Foreign));
    assert_eq!(admit(name(1), &damaged, 0), Err(Kind::Damaged));
    assert_eq!(host.shelf.list(STREAM).unwrap(), []);

    let mut first = host.shelf.partial(name(1)).unwrap();
    first.append(&bytes[..600]).unwrap();
    assert!(host.shelf.partial(name(1)).is_err());
    drop(first);
    assert_eq!(admit(name(1), &damaged, 0), Ok(()), "the damaged part is not needed again");
    assert_eq!(fs::read(host.shelf.path(name(1))).unwrap(), bytes);
}

#[test]
fn a_sweep_spares_what_is_in_use_and_the_state() {
    let (server, _) = ends("store", 1);
    assert_eq!(server.shelf.state::<u32>(STREAM).unwrap(), None);
    [1, 2].iter().for_each(|state| server.shelf.save_state(STREAM, state).unwrap());
    let in_use = server.shelf.draft_file().unwrap();
    let left = server.shelf.draft_file().unwrap().keep().unwrap().1;
    for path in [in_use.path(), &left] {
        File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    server.shelf.partial(name(1)).unwrap().append(b"half").unwrap();
    server.shelf.sweep().unwrap();
    assert_eq!((in_use.path().exists(), left.exists()), (true, false));
    assert_eq!(server.shelf.partial(name(1)).unwrap().length(), 4);
    assert_eq!(server.shelf.state(STREAM).unwrap(), Some(2));
}
