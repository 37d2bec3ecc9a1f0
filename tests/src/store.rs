//! An S3 server on loopback.

use std::{
    fs::{self, File},
    io,
    net::TcpStream,
    process::{Child, Command},
};

use serde_json::json;
use tempfile::TempDir;

use crate::{free_port, http, page::http_bytes, wait_for};

/// SeaweedFS. Anyone may read the bucket `public`, and the others need the key. That may write to `inbox` and `outbox`.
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
            {"name": "user", "credentials": [{"accessKey": Self::KEY, "secretKey": Self::SECRET}],
                "actions": ["Read", "List", "Write:inbox", "Write:outbox"]},
            {"name": "anonymous", "actions": ["Read:public", "List:public", "List:outbox"]},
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
        wait_for("the store to take an object", || {
            self.ask_filer("PUT", name, content.as_ref()).is_ok_and(|(status, _)| status == 201)
        });
    }

    /// The content of the object `BUCKET/KEY`.
    pub fn get(&self, name: &str) -> Option<Vec<u8>> {
        let (status, body) = self.ask_filer("GET", name, b"").unwrap();
        (status == 200).then_some(body)
    }

    /// Removes the object `BUCKET/KEY`.
    pub fn remove(&self, name: &str) {
        assert_eq!(self.ask_filer("DELETE", name, b"").unwrap().0, 204);
    }

    /// The sorted names of the objects in a folder of the bucket `outbox`.
    pub fn outbox(&self, folder: &str) -> Vec<String> {
        let reply = http(self.port, "127.0.0.1", &format!("GET /outbox?list-type=2&prefix={folder}/"), "").unwrap();
        let listing = &reply.body;
        assert!(listing.contains("</ListBucketResult>"), "{reply:?}");
        let keys = listing.split("<Key>").skip(1).map(|rest| &rest[folder.len() + 1..rest.find('<').unwrap()]);
        keys.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    /// Leads a command to this store, at a port that may be a proxy's, and to no other.
    pub fn give_to(&self, command: &mut Command, port: u16) {
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.envs([("AWS_ACCESS_KEY_ID", Self::KEY), ("AWS_SECRET_ACCESS_KEY", Self::SECRET)]);
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}")).env("AWS_ALLOW_HTTP", "true");
        command.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1").env_remove("TRANCHE_CLOUD_METADATA");
    }

    fn ask_filer(&self, method: &str, name: &str, body: &[u8]) -> io::Result<(u16, Vec<u8>)> {
        let reply = http_bytes(self.filer_port, "127.0.0.1", &format!("{method} /buckets/{name}"), body)?;
        Ok((reply.status, reply.body))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
