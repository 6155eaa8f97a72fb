//! Output on its way to the disk.

use jobdeck_model::status::Status::*;
use jobdeck_runner::Logs;

use crate::site::*;

/// A supervisor whose files cannot grow past `blocks` of 512 bytes, as on a full disk.
fn on_small_disk(site: &Site, blocks: &str) -> Server {
    site.serve_with(&[], &["sh", "-c", r#"ulimit -f "$0"; exec "$@""#, blocks, FIXTURE, "supervise"])
}

#[test]
fn a_flood_keeps_its_head_and_tail() {
    let site = Site::new();
    let work = job_with(&["echo first; head -c 20000000 /dev/zero", "echo last"], |job| job.log_cap_mib = Some(1));
    let ended = site.serve().run(&work);
    let read = |from| Logs::new(&site.data).read(work.attempt, from, usize::MAX).unwrap();
    let (head, tail) = (read(0), read(1 << 19));
    assert_eq!((head.bytes.len(), head.length), (1 << 19, 20_000_011));
    assert!(head.bytes.starts_with(b"first\n") && tail.bytes.ends_with(b"\0last\n") && tail.bytes.len() <= 1 << 19);
    assert_eq!(tail.start + tail.bytes.len() as u64, tail.length);
    assert_eq!(read(ended.0.tasks[1].log_offset).bytes, b"last\n");
}

#[test]
fn bytes_are_kept_as_written() {
    let site = Site::new();
    let work = job(&[r"printf '\xff\e[31m\r\xc3'; printf '\xa9' > /dev/stderr"]);
    site.serve().run(&work);
    assert_eq!(Logs::new(&site.data).read(work.attempt, 0, 100).unwrap().bytes, b"\xff\x1b[31m\r\xc3\xa9");
}

#[test]
fn a_task_goes_on_when_its_log_cannot_be_written() {
    let site = Site::new();
    let work = job(&["seq 200000", "echo more"]);
    let ended = on_small_disk(&site, "16").run(&work);
    ended.assert(Succeeded, "Some output was lost");
    assert_eq!(site.log(&work).len(), 16 * 512);
}

#[test]
fn a_result_that_cannot_be_saved_waits_for_the_next_server() {
    let site = Site::new();
    let work = job(&["echo $$; read < gate; exit 3"]);
    let server = on_small_disk(&site, "1");
    server.start(&work);
    let [task] = site.pids(&work);
    drop(server);
    site.open_gate();
    until("the task has ended", || is_reaped(task));
    assert_eq!(site.resume(&work).run(&work).result(), (Failed, Some(3)));
}
