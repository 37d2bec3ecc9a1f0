//! A token service and a proxy, on loopback.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    path::Path,
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tranche_tests::Store;

pub const KEY: &str = Store::KEY;
pub const SECRET: &str = Store::SECRET;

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

/// A store that lists one object with this size and sends these bytes, in chunks and with no length, as Google's does
/// for an object that it decompresses. It ignores ranges, as that does.
pub fn decompressing_store(listed_size: usize, content: Vec<u8>) -> u16 {
    listen(move |mut client| {
        let lines = BufReader::new(&client).lines().map_while(Result::ok);
        let is_head = lines.take_while(|line| !line.is_empty()).collect::<String>().starts_with("HEAD");
        let mut answer = format!(
            "HTTP/1.1 200 OK\r\nConnection: close\r\nETag: \"{listed_size}\"\r\nLast-Modified: Mon, 04 Jan 2027 00:00:00 GMT\r\n\
            x-goog-stored-content-length: {listed_size}\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        .into_bytes();
        for part in content.chunks(1_000).chain([&[][..]]).filter(|_| !is_head) {
            answer.extend([format!("{:x}\r\n", part.len()).as_bytes(), part, b"\r\n"].concat());
        }
        let _ = client.write_all(&answer);
    })
}

/// A store that lists these keys, as Amazon's does. Each has one row, unless it ends in a slash and stands for a folder.
pub fn listing_store(keys: &'static [&'static str]) -> u16 {
    const CONTENT: &str = "id\n1\n";
    listen(move |mut client| {
        let lines = BufReader::new(&client).lines().map_while(Result::ok);
        let request: String = lines.take_while(|line| !line.is_empty()).collect();
        let target = request.split(' ').nth(1).unwrap().replace("%2F", "/");
        let entry = |key: &&str| {
            let size = if key.ends_with('/') { 0 } else { CONTENT.len() };
            format!(
                "<Contents><Key>{key}</Key><Size>{size}</Size><LastModified>2027-01-04T00:00:00Z</LastModified></Contents>"
            )
        };
        let (status, body) = match target.split(['?', '&']).find_map(|pair| pair.strip_prefix("prefix=")) {
            Some(prefix) => {
                let entries: String = keys.iter().filter(|key| key.starts_with(prefix)).map(entry).collect();
                ("200 OK", format!("<ListBucketResult>{entries}</ListBucketResult>"))
            }
            None if keys.iter().any(|key| target.ends_with(key)) => ("200 OK", CONTENT.to_owned()),
            None => ("404 Not Found", String::new()),
        };
        let head = "Connection: close\r\nLast-Modified: Mon, 04 Jan 2027 00:00:00 GMT";
        let _ = write!(client, "HTTP/1.1 {status}\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    })
}
