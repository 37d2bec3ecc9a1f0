//! The page of `tranche ui` or `kubectl tranche ui`, and plain HTTP to loopback.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Command,
    time::Duration,
};

use serde_json::Value;

use crate::Process;

/// A command that is serving the page.
pub struct Page {
    /// The command.
    pub process: Process,
    /// The address that it printed.
    pub url: String,
    /// The port in that address.
    pub port: u16,
    /// The token in that address.
    pub token: String,
}

impl Page {
    /// Starts the command, and waits for its address.
    pub fn start(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        let url = process.next_line();
        let Some((port, token)) = url.strip_prefix("http://127.0.0.1:").and_then(|rest| rest.split_once('/')) else {
            panic!("`{url}` is no address: {:#?}", process.wait());
        };
        Self { process, port: port.parse().unwrap(), token: token.trim_end_matches('/').to_owned(), url }
    }

    /// What the page would get from a path under `api/`.
    #[track_caller]
    pub fn api(&self, path: &str) -> (u16, Value) {
        let reply = http(self.port, "localhost", &format!("GET /{}/api/{path}", self.token), "").unwrap();
        (reply.status, reply.body.parse().unwrap())
    }
}

/// An HTTP response.
#[derive(Debug)]
pub struct Reply<Body = String> {
    /// Its status code.
    pub status: u16,
    /// Its status line and headers, in small letters.
    pub head: String,
    /// Its body.
    pub body: Body,
}

/// Sends a request, such as `GET /`, to a port of 127.0.0.1.
pub fn http(port: u16, host: &str, request: &str, body: &str) -> io::Result<Reply> {
    let Reply { status, head, body } = http_bytes(port, host, request, body.as_bytes())?;
    Ok(Reply { status, head, body: String::from_utf8(body).map_err(io::Error::other)? })
}

/// As [`http`], for bodies that need not be text.
pub fn http_bytes(port: u16, host: &str, request: &str, body: &[u8]) -> io::Result<Reply<Vec<u8>>> {
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.set_read_timeout(Some(Duration::from_secs(180)))?;
    let head = format!("{request} HTTP/1.1\r\nHost: {host}:{port}\r\nContent-Length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), body].concat())?;
    let (mut reader, mut head, mut body) = (BufReader::new(stream), String::new(), Vec::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    head.make_ascii_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    reader.take(length.unwrap_or(0)).read_to_end(&mut body)?;
    let status = head.split(' ').nth(1).and_then(|status| status.parse().ok()).ok_or(io::ErrorKind::InvalidData)?;
    Ok(Reply { status, head, body })
}
