use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use crate::{Leash, installed};

const KEY_ID: &str = "tester";
const SECRET: &str = "minio+secret/for-tests";
const BUCKET: &str = "tests";

/// S3-compatible storage.
pub struct Minio;

impl Minio {
    /// The URL of a new, empty prefix on a server that all tests share. It ends in options, so `&format=…` may follow.
    pub fn bucket() -> String {
        static SERVER: LazyLock<(Leash, u16)> = LazyLock::new(start);
        static PREFIXES: AtomicUsize = AtomicUsize::new(0);
        let (number, port) = (PREFIXES.fetch_add(1, Ordering::Relaxed), SERVER.1);
        let access = format!("access_key_id={KEY_ID}&secret_access_key={SECRET}");
        format!("s3://{BUCKET}/test{number}?endpoint=http://127.0.0.1:{port}&{access}")
    }
}

fn start() -> (Leash, u16) {
    let mut leash = Leash::default();
    // MinIO takes each folder that it finds for a bucket.
    leash.run("mkdir", &["-p", &format!("data/{BUCKET}")]);
    let port = leash.serve("KILL", |port| {
        let line = format!(
            "env MINIO_ROOT_USER={KEY_ID} MINIO_ROOT_PASSWORD={SECRET} MINIO_UPDATE=off MINIO_BROWSER=off \
             MINIO_CALLHOME_ENABLE=off"
        );
        let program = installed("minio").to_string_lossy().into_owned();
        let arguments =
            [program, "server".into(), "--quiet".into(), format!("--address=127.0.0.1:{port}"), "data".into()];
        line.split(' ').map(String::from).chain(arguments).collect()
    });
    leash.wait_until(|| is_ready(port));
    (leash, port)
}

/// It listens before it can serve.
fn is_ready(port: u16) -> bool {
    let mut answer = String::new();
    let asked = TcpStream::connect(("127.0.0.1", port)).and_then(|mut stream| {
        stream.write_all(b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")?;
        stream.read_to_string(&mut answer)
    });
    asked.is_ok() && answer.split(' ').nth(1) == Some("200")
}
