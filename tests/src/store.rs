//! An S3 server on loopback.

use std::{
    fs::{self, File},
    io::{self, Write},
    net::TcpStream,
    process::{Child, Command},
};

use serde_json::json;
use tempfile::TempDir;

use crate::{free_port, wait_for};

/// SeaweedFS. Anyone may read the bucket `public`, and the others need the key.
pub struct Store {
    process: Child,
    /// The port of its S3 interface.
    pub port: u16,
    filer_port: u16,
    _folder: TempDir,
}

impl Store {
    /// The access key's id.
    pub const KEY: &str = "test-key";
    /// Its secret.
    pub const SECRET: &str = "test-secret-of-the-store";

    /// Starts an empty one.
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let identities = json!({"identities": [
            {"name": "reader", "credentials": [{"accessKey": Self::KEY, "secretKey": Self::SECRET}], "actions": ["Read", "List"]},
            {"name": "anonymous", "actions": ["Read:public", "List:public"]},
        ]});
        fs::write(folder.path().join("s3.json"), identities.to_string()).unwrap();
        let (port, filer_port) = (free_port(), free_port());
        let ports = [("master", free_port()), ("volume", free_port()), ("filer", filer_port), ("s3", port)];
        let log = File::create(folder.path().join("log")).unwrap();
        let process = Command::new("weed")
            .args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"])
            .args(["-master.peers=none", "-master.volumeSizeLimitMB=16", "-volume.max=100", "-volume.minFreeSpace=0"])
            .args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3", "-filer.localSocket=f"])
            .args(ports.map(|(part, port)| format!("-{part}.port={port}")))
            .args(ports.map(|(part, _)| format!("-{part}.port.grpc={}", free_port())))
            .current_dir(folder.path())
            .env("TMPDIR", folder.path())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .expect("weed is on the PATH: run `make setup-seaweedfs`");
        let store = Self { process, port, filer_port, _folder: folder };
        wait_for("the S3 server to listen", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        store
    }

    /// Stores an object under `BUCKET/KEY`.
    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        let upload = |content: &[u8]| {
            let mut filer = TcpStream::connect(("127.0.0.1", self.filer_port))?;
            write!(filer, "PUT /buckets/{name} HTTP/1.0\r\nContent-Length: {}\r\n\r\n", content.len())?;
            filer.write_all(content)?;
            io::read_to_string(filer)
        };
        wait_for("the store to take an object", || {
            upload(content.as_ref()).is_ok_and(|answer| answer.contains(" 201 "))
        });
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
