//! Hands a TLS connection to sqlx, which takes no stream but one that it has opened, and has no channel binding.
//!
//! sqlx connects to a socket of this process, and a task passes the bytes on. Only a SCRAM login is done here.

use std::io;

use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256};
use sqlx::postgres::PgConnectOptions;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpStream, UnixListener, UnixStream},
};
use tokio_rustls::client::TlsStream;
use uuid::Uuid;

use super::tls::{self, refusal};

/// No message of a login is longer, and a server must not make us allocate more.
const LONGEST_MESSAGE: u32 = 64 << 10;
const AUTHENTICATION: u8 = b'R';
const ERROR: u8 = b'E';
const PASSWORD: u8 = b'p';
const ASK_FOR_PASSWORD: [u8; 4] = 3_u32.to_be_bytes();
const SASL: [u8; 4] = 10_u32.to_be_bytes();
const SASL_CONTINUE: [u8; 4] = 11_u32.to_be_bytes();
const SASL_FINAL: [u8; 4] = 12_u32.to_be_bytes();

/// libpq's `channel_binding`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Binding {
    Disable,
    Prefer,
    Require,
}

pub(super) struct Relay {
    listener: UnixListener,
    server: TlsStream<TcpStream>,
    binding: Binding,
}

struct Message {
    kind: u8,
    body: Vec<u8>,
}

impl Relay {
    /// Also returns the options with which sqlx reaches it, once.
    pub(super) fn new(
        server: TlsStream<TcpStream>,
        binding: Binding,
        options: &PgConnectOptions,
    ) -> io::Result<(Self, PgConnectOptions)> {
        // An abstract name needs no folder that can be written to.
        let folder = format!("\0tranche-{}", Uuid::new_v4().simple());
        let listener = UnixListener::bind(format!("{folder}/.s.PGSQL.{}", options.get_port()))?;
        Ok((Self { listener, server, binding }, options.clone().socket(folder)))
    }

    /// Takes sqlx's connection through the login, and leaves a task that relays until either side closes.
    pub(super) async fn start(mut self) -> io::Result<()> {
        let mut client = loop {
            let (client, _) = self.listener.accept().await?;
            if client.peer_cred()?.pid() == Some(std::process::id() as i32) {
                break client;
            }
        };
        let startup = read_body(&mut client).await?;
        write(&mut self.server, &[], &startup).await?;
        let Message { kind, body } = self.log_in(&mut client).await?;
        write(&mut client, &[kind], &body).await?;
        let (mut from_server, mut to_server) = tokio::io::split(self.server);
        tokio::spawn(async move {
            let (mut from_client, mut to_client) = client.split();
            tokio::select! {
                biased;
                _ = tokio::io::copy(&mut from_server, &mut to_client) => {}
                _ = tokio::io::copy(&mut from_client, &mut to_server) => return drop(to_server.shutdown().await),
            }
            // As over TCP, one more request can be sent, so that sqlx goes on to read why the server has closed.
            drop((from_server, to_server));
            let _ = to_client.shutdown().await;
            let _ = tokio::io::copy(&mut from_client.take(LONGEST_MESSAGE.into()), &mut tokio::io::sink()).await;
        });
        Ok(())
    }

    /// Returns the first message that is sqlx's to answer.
    async fn log_in(&mut self, client: &mut UnixStream) -> io::Result<Message> {
        let first = read(&mut self.server).await?;
        let mechanisms = first.request(SASL);
        let has_plus =
            mechanisms.is_some_and(|it| it.split(|&byte| byte == 0).any(|it| it == SCRAM_SHA_256_PLUS.as_bytes()));
        let end_point = tls::channel_binding(&self.server);
        let (mechanism, binding) = match end_point {
            _ if self.binding == Binding::Disable => return Ok(first),
            Some(hash) if has_plus => (SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(hash)),
            _ if self.binding == Binding::Require && first.kind != ERROR => return Err(unbound()),
            _ if mechanisms.is_none() => return Ok(first),
            // This tells a server whose offer was removed on the way.
            Some(_) => (SCRAM_SHA_256, ChannelBinding::unrequested()),
            None => (SCRAM_SHA_256, ChannelBinding::unsupported()),
        };
        // sqlx knows the password, also from `PGPASSWORD` and `.pgpass`, and gives it only to a server that asks.
        write(client, &[AUTHENTICATION], &ASK_FOR_PASSWORD).await?;
        let password = read(client).await?.body;
        let mut scram = ScramSha256::new(password.strip_suffix(&[0]).unwrap_or(&password), binding);
        let length = (scram.message().len() as u32).to_be_bytes();
        write(&mut self.server, &[PASSWORD], &[mechanism.as_bytes(), &[0], &length, scram.message()].concat()).await?;
        let answer = read(&mut self.server).await?;
        let Some(challenge) = answer.request(SASL_CONTINUE) else { return answer.into_error() };
        // The library takes at most 100,000 iterations.
        scram.update(challenge).map_err(|error| refusal(format!("{error}: try `channel_binding=disable`")))?;
        write(&mut self.server, &[PASSWORD], scram.message()).await?;
        let answer = read(&mut self.server).await?;
        let Some(proof) = answer.request(SASL_FINAL) else { return answer.into_error() };
        scram.finish(proof).map_err(refusal)?;
        read(&mut self.server).await
    }
}

pub(super) fn unbound() -> io::Error {
    refusal("`channel_binding` is `require`, but the server offers no SCRAM login that is bound to TLS")
}

impl Message {
    /// What follows the code, if it is this request of a login.
    fn request(&self, code: [u8; 4]) -> Option<&[u8]> {
        self.body.strip_prefix(&code).filter(|_| self.kind == AUTHENTICATION)
    }

    /// A server that breaks SCRAM off must not be taken to have proved itself.
    fn into_error(self) -> io::Result<Self> {
        Some(self).filter(|message| message.kind == ERROR).ok_or_else(|| refusal("the server broke off the login"))
    }
}

async fn read(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Message> {
    Ok(Message { kind: stream.read_u8().await?, body: read_body(stream).await? })
}

async fn read_body(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = stream.read_u32().await?.checked_sub(4).filter(|&length| length <= LONGEST_MESSAGE);
    let mut body = vec![0; length.ok_or_else(|| refusal("the server does not speak PostgreSQL's protocol"))? as usize];
    stream.read_exact(&mut body).await.map(|_| body)
}

/// The startup message has no kind.
async fn write(stream: &mut (impl AsyncWrite + Unpin), kind: &[u8], body: &[u8]) -> io::Result<()> {
    stream.write_all(&[kind, &(body.len() as u32 + 4).to_be_bytes(), body].concat()).await?;
    stream.flush().await
}
