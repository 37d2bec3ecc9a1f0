//! The one session that a process has with each server.

use std::{
    path::Path,
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use russh::ChannelMsg;
use russh_sftp::{
    client::{RawSftpSession, error::Error},
    extensions,
    protocol::{FileAttributes, Handle, SftpHandle, StatusCode},
};
use tokio::runtime::{Builder, Runtime};
use tranche_crds::Sftp;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::{
    login::{self, Credentials, Ssh},
    remote,
};
use crate::{background, secrets::Secrets};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a server may take over one request while its connection is alive. It may have a large file to sync or scan.
const REQUEST_TIMEOUT_SECONDS: u64 = 120;
/// How long credentials that were refused are not sent again, so that partitions and watchers do not lock the account.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(600);
/// Every server takes reads and writes of this size. One that states its limits gets larger ones.
const SMALL_REQUEST: usize = 32 << 10;
const LARGE_REQUEST: usize = 128 << 10;

/// Sessions encrypt and decrypt on a thread of their own, as the step's runtime has the heartbeat and the commits to send.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("sftp").enable_all().build();
    runtime.expect("a thread can be started")
});

/// Blocks on requests to a server, until they are answered or this thread's work is cancelled.
pub(super) fn wait_for<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    background::block_on(RUNTIME.handle(), work)
}

/// A connection of the manifest. It makes a session when one is needed.
pub(super) struct Link {
    name: String,
    pub spec: Sftp,
    secrets: Secrets,
    state: tokio::sync::Mutex<State>,
}

enum State {
    Closed,
    Open(Arc<Session>),
    Refused(Credentials, Instant),
}

impl Link {
    pub(super) fn shared(name: &str, spec: &Sftp, secrets: &Secrets) -> Arc<Self> {
        static LINKS: Mutex<Vec<Arc<Link>>> = Mutex::new(Vec::new());
        let mut links = LINKS.lock().expect("no holder panics");
        if let Some(link) = links.iter().find(|it| it.name == name && it.spec == *spec && it.secrets.0 == secrets.0) {
            return Arc::clone(link);
        }
        let (name, spec, secrets) = (name.to_owned(), spec.clone(), secrets.clone());
        let link = Arc::new(Self { name, spec, secrets, state: State::Closed.into() });
        links.push(Arc::clone(&link));
        link
    }

    pub(super) async fn session(&self) -> Result<Arc<Session>> {
        let mut state = self.state.lock().await;
        if let State::Open(session) = &*state
            && session.is_alive()
        {
            return Ok(Arc::clone(session));
        }
        let label = format!("connection {}", self.name);
        let opened = tokio::time::timeout(LOGIN_TIMEOUT, self.open(&mut state, &label)).await;
        opened.unwrap_or_else(|_| Err(lost("the server does not answer"))).map_err(|fault| fault.at(&label))
    }

    async fn open(&self, state: &mut State, label: &str) -> Result<Arc<Session>> {
        let credentials = Credentials::read(&self.spec, &self.secrets)?;
        if matches!(state, State::Refused(sent, at) if *sent == credentials && at.elapsed() < PAUSE_AFTER_REFUSAL) {
            return Err(self.refusal());
        }
        let Some(ssh) = login::log_in(&self.spec, &credentials).await? else {
            *state = State::Refused(credentials, Instant::now());
            return Err(self.refusal());
        };
        let session = Arc::new(Session::start(ssh, label).await?);
        *state = State::Open(Arc::clone(&session));
        Ok(session)
    }

    fn refusal(&self) -> Fault {
        let sent = match (&self.spec.private_key, &self.spec.password) {
            (Some(_), Some(_)) => "`privateKey` and `password`",
            (Some(_), None) => "`privateKey`",
            (None, _) => "`password`",
        };
        Fault::new(Reason::ConnectionFailed, format!("the server refuses the login of {} with {sent}", self.spec.user))
            .with_remedy(
                "Check `user` and the Secret, and whether the server wants a key, a password or both; then restart",
            )
    }
}

pub(super) struct Session {
    pub sftp: RawSftpSession,
    pub read_size: usize,
    pub write_size: usize,
    pub can_sync: bool,
    pub can_replace: bool,
    ssh: Ssh,
    label: String,
    is_broken: AtomicBool,
}

impl Session {
    async fn start(ssh: Ssh, label: &str) -> Result<Self> {
        let failed = |error: russh::Error| login::fault(error.into());
        let mut channel = ssh.channel_open_session().await.map_err(failed)?;
        channel.request_subsystem(true, "sftp").await.map_err(failed)?;
        loop {
            match channel.wait().await.ok_or_else(|| lost(WAS_LOST))? {
                ChannelMsg::Success => break,
                ChannelMsg::Failure => {
                    return Err(Fault::new(Reason::ConnectionFailed, "the server offers this account no SFTP")
                        .with_remedy("Ask its owner to allow it, and restart"));
                }
                _ => {}
            }
        }
        let sftp = RawSftpSession::new(channel.into_stream());
        sftp.set_timeout(REQUEST_TIMEOUT_SECONDS);
        let offered = sftp.init().await.map_err(|_| lost("the server ends the session before SFTP has begun"))?;
        let offers = |extension| offered.extensions.contains_key(extension);
        let limits = if offers(extensions::LIMITS) { sftp.limits().await.ok() } else { None };
        let size = |limit: Option<u64>| match limit {
            None | Some(0) => SMALL_REQUEST,
            Some(limit) => LARGE_REQUEST.min(limit as usize),
        };
        Ok(Self {
            read_size: size(limits.as_ref().map(|limits| limits.max_read_len)),
            write_size: size(limits.as_ref().map(|limits| limits.max_write_len)),
            can_sync: offers(extensions::FSYNC),
            can_replace: offers(extensions::POSIX_RENAME),
            label: label.to_owned(),
            is_broken: AtomicBool::new(false),
            sftp,
            ssh,
        })
    }

    fn is_alive(&self) -> bool {
        !self.ssh.is_closed() && !self.is_broken.load(Ordering::Relaxed)
    }

    pub(super) fn own(self: &Arc<Self>, opened: Handle) -> Opened {
        Opened { session: Arc::clone(self), handle: Some(opened.handle) }
    }

    /// Those of what a path leads to, or `None` if there is nothing.
    pub(super) async fn attributes(&self, path: &Path) -> Result<Option<FileAttributes>> {
        match self.sftp.stat(remote(path)).await {
            Ok(found) => Ok(Some(found.attrs)),
            Err(error) if is_status(&error, StatusCode::NoSuchFile) => Ok(None),
            Err(error) => Err(self.unreadable("look at the file", error)),
        }
    }

    pub(super) fn unreadable(&self, doing: &str, error: Error) -> Fault {
        self.fault(Reason::InputUnreadable, doing, error, "Check the path and what the account may read, and restart")
    }

    /// Any error but a refusal ends the session, so that the next try gets a new one.
    pub(super) fn fault(&self, reason: Reason, doing: &str, error: Error, remedy: &str) -> Fault {
        match error {
            Error::Status(status) if is_refusal(status.status_code) => {
                Fault::new(reason, format!("the server refuses to {doing}: {}", status.status_code))
                    .with_detail(status.error_message)
                    .with_remedy(remedy)
            }
            error => {
                self.is_broken.store(true, Ordering::Relaxed);
                let cause = if matches!(error, Error::Timeout) { "the server has stopped answering" } else { WAS_LOST };
                lost(cause).at(&self.label)
            }
        }
    }
}

const WAS_LOST: &str = "the connection to the server was lost";

fn lost(cause: &str) -> Fault {
    Fault::new(Reason::ConnectionFailed, cause).with_class(ErrorClass::CONNECTION)
}

fn is_refusal(code: StatusCode) -> bool {
    !matches!(code, StatusCode::NoConnection | StatusCode::ConnectionLost)
}

/// Whether the server has answered, and has not done what was asked.
pub(super) fn is_refused(error: &Error) -> bool {
    matches!(error, Error::Status(status) if is_refusal(status.status_code))
}

pub(super) fn is_status(error: &Error, code: StatusCode) -> bool {
    matches!(error, Error::Status(status) if status.status_code == code)
}

/// A file or a folder that the server has open. Dropping this closes it.
pub(super) struct Opened {
    pub session: Arc<Session>,
    handle: Option<SftpHandle>,
}

impl Opened {
    pub(super) fn id(&self) -> SftpHandle {
        self.handle.clone().expect("it is open")
    }

    pub(super) async fn close(&mut self) -> Result<(), Error> {
        self.session.sftp.close(self.handle.take().expect("it is open")).await.map(drop)
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        if let Some(handle) = self.handle.take() {
            let session = Arc::clone(&self.session);
            let mut closing = Box::pin(async move { session.sftp.close(handle).await });
            // The first poll sends the request. It must go before any later one, as some servers move no open file.
            let _context = RUNTIME.enter();
            if futures::FutureExt::now_or_never(&mut closing).is_none() {
                RUNTIME.spawn(closing);
            }
        }
    }
}
