use std::{fs, thread};

use jobdeck_model::work::AttemptId;
use tempfile::TempDir;
use uuid::Uuid;

use super::*;
use crate::folder::{Folder, list};

const ATTEMPT: AttemptId = AttemptId { run: 12_034_567, uuid: Uuid::nil(), delivery: 0, number: 1 };
const CAP: u64 = 1600;

fn log() -> (TempDir, LogWriter, Logs) {
    let dir = TempDir::new().unwrap();
    let writer = LogWriter::new(head(&dir), CAP);
    let logs = Logs::new(dir.path());
    (dir, writer, logs)
}

fn head(dir: &TempDir) -> PathBuf {
    Folder { data: dir.path().into() }.log(ATTEMPT)
}

/// Bytes that tell their own offset, near enough.
fn output(start: u64, count: usize) -> Vec<u8> {
    (start..).take(count).map(|offset| (offset % 251) as u8).collect()
}

#[test]
fn no_output_makes_no_file_and_an_empty_piece() {
    let (dir, _writer, logs) = log();
    assert_eq!(logs.read(ATTEMPT, 0, 100).unwrap(), Piece { start: 0, bytes: Vec::new(), length: 0 });
    assert!(list(dir.path()).unwrap().is_empty());
}

#[test]
fn output_up_to_the_cap_is_kept_whole_in_its_shard() {
    let (dir, mut writer, logs) = log();
    writer.write(&output(0, 1600));
    assert_eq!(logs.read(ATTEMPT, 0, usize::MAX).unwrap(), Piece { start: 0, bytes: output(0, 1600), length: CAP });
    assert_eq!(logs.read(ATTEMPT, 790, 20).unwrap().bytes, output(790, 20));
    assert_eq!(logs.read(ATTEMPT, 5000, 20).unwrap(), Piece { start: 5000, bytes: Vec::new(), length: CAP });
    assert_eq!(head(&dir).parent().unwrap(), dir.path().join("logs/12/034"));
}

#[test]
fn past_the_cap_head_and_tail_are_kept() {
    let (dir, mut writer, logs) = log();
    let mut random = fastrand::Rng::with_seed(1);
    writer.write(&output(0, 1601));
    for _ in 0..200 {
        let length = writer.length();
        assert_eq!(logs.read(ATTEMPT, 0, usize::MAX).unwrap(), Piece { start: 0, bytes: output(0, 800), length });
        let tail = logs.read(ATTEMPT, 800, usize::MAX).unwrap();
        assert!((700..=800).contains(&tail.bytes.len()));
        assert_eq!(tail.bytes, output(tail.start, (length - tail.start) as usize));
        let segments = list(&tail_dir(&head(&dir))).unwrap();
        assert!(segments.iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() <= CAP / 2);
        writer.write(&output(length, random.usize(..300)));
    }
}

#[test]
fn a_follower_gets_true_bytes_while_the_tail_rotates() {
    const TOTAL: u64 = 370_000;
    let (_dir, mut writer, logs) = log();
    let writing = thread::spawn(move || (0..TOTAL).step_by(37).for_each(|offset| writer.write(&output(offset, 37))));
    let (mut next, mut length) = (0, 0);
    while next < TOTAL {
        let piece = logs.read(ATTEMPT, next, 250).unwrap();
        assert!(piece.start >= next && piece.length >= length);
        assert_eq!(piece.bytes, output(piece.start, piece.bytes.len()));
        (next, length) = (piece.start + piece.bytes.len() as u64, piece.length);
    }
    writing.join().unwrap();
}

#[test]
fn a_loss_is_marked_once_writing_works_again() {
    let (dir, mut writer, logs) = log();
    let obstacle = dir.path().join("logs");
    fs::write(&obstacle, "").unwrap();
    writer.write(b"one");
    writer.write(b"two");
    fs::remove_file(obstacle).unwrap();
    writer.write(b"three");
    writer.notice("Done.");
    assert!(writer.loss().is_some());
    let expected = "[jobdeck] 6 bytes were lost here: the log could not be written.\nthree\n[jobdeck] Done.\n";
    assert_eq!(logs.read(ATTEMPT, 0, 200).unwrap().bytes, expected.as_bytes());
}

#[test]
fn a_copy_passes_over_what_it_has_and_keeps_gaps_and_the_cap() {
    let (_dir, _writer, logs) = log();
    let extend = |start, count| logs.extend(ATTEMPT, start, &output(start, count), CAP).unwrap();
    assert_eq!([extend(0, 500), extend(100, 100), extend(400, 600)], [500, 500, 1000]);
    assert_eq!(logs.read(ATTEMPT, 0, usize::MAX).unwrap().bytes, output(0, 1000));

    assert_eq!(extend(5000, 50), 5050);
    assert_eq!(logs.read(ATTEMPT, 1000, 999).unwrap(), Piece { start: 5000, bytes: output(5000, 50), length: 5050 });

    assert_eq!(extend(5050, 950), 6000);
    assert_eq!(logs.read(ATTEMPT, 0, usize::MAX).unwrap().bytes, output(0, 800));
    assert_eq!(logs.read(ATTEMPT, 800, 999).unwrap(), Piece { start: 5200, bytes: output(5200, 800), length: 6000 });
}
