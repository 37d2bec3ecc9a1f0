//! An S3 server, a token service and a proxy, all on loopback.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    path::Path,
    process::{Child, Command},
    sync::{Arc, Mutex},
    thread,
};

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;
use tempfile::TempDir;
use tranche_tests::{free_port, wait_for};

pub const KEY: &str = "test-key";
pub const SECRET: &str = "test-secret-of-the-store";

/// SeaweedFS. Anyone may read the bucket `public`, and the others need the key.
pub struct Store {
    process: Child,
    pub port: u16,
    filer_port: u16,
    _folder: TempDir,
}

impl Store {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let identities = json!({"identities": [
            {"name": "reader", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Read", "List"]},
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

/// Hands each connection to `serve`, in order, and returns the port.
pub fn listen(mut serve: impl FnMut(TcpStream) + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || listener.incoming().flatten().for_each(&mut serve));
    port
}

/// A proxy that drops its first `cuts` long connections after so many bytes of answers.
pub fn dropping_proxy(target: u16, bytes: u64, cuts: usize) -> u16 {
    let cuts = Arc::new(Mutex::new(cuts));
    listen(move |mut client| {
        let (mut server, cuts) = (TcpStream::connect(("127.0.0.1", target)).unwrap(), Arc::clone(&cuts));
        let (mut requests, mut onward) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        thread::spawn(move || (io::copy(&mut requests, &mut onward), onward.shutdown(Shutdown::Both)));
        thread::spawn(move || {
            if io::copy(&mut Read::by_ref(&mut server).take(bytes), &mut client).is_ok_and(|copied| copied == bytes) {
                let had_cuts = {
                    let mut cuts = cuts.lock().unwrap();
                    cuts.checked_sub(1).map(|left| *cuts = left).is_some()
                };
                if !had_cuts {
                    let _ = io::copy(&mut server, &mut client);
                }
            }
            client.shutdown(Shutdown::Both)
        });
    })
}

/// A token service that gives the store's key for one web identity token. Its certificate is `folder/cert.pem`.
pub fn token_service(folder: &Path, token: &'static str) -> u16 {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
        -subj /CN=sts -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(Command::new("openssl").args(request.split(' ')).current_dir(folder).output().unwrap().status.success());
    let certificate = CertificateDer::from_pem_file(folder.join("cert.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
    #[allow(deprecated, reason = "the workspace has one crypto provider")]
    let config = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate], key);
    let config = Arc::new(config.unwrap());
    listen(move |client| {
        let mut client = rustls::StreamOwned::new(rustls::ServerConnection::new(Arc::clone(&config)).unwrap(), client);
        let lines = BufReader::new(&mut client).lines().map_while(Result::ok);
        let request: String = lines.take_while(|line| !line.is_empty()).collect();
        let (status, body) = match request.contains(&format!("WebIdentityToken={token}")) {
            true => ("200 OK", credentials()),
            false => ("403 Forbidden", String::new()),
        };
        let _ =
            write!(client, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    })
}

/// SeaweedFS accepts no session token but its own, so there is none.
fn credentials() -> String {
    format!(
        "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
        <AccessKeyId>{KEY}</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken></SessionToken>\
        <Expiration>2200-01-01T00:00:00Z</Expiration>\
        </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"
    )
}
