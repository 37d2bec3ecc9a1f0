//! Connecting to PostgreSQL by libpq's rules.

mod policy;
mod relay;
mod settings;
mod tls;

use std::{
    fmt, io,
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Executor, PgConnection, Row,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions, PgSslMode},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use self::{
    policy::{Host, Policy},
    relay::{Binding, Relay},
    settings::Settings,
    tls::{Trust, refusal},
};
use crate::{Error, is_connection_loss};

const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];
/// No line of `pg_hba.conf` admits this kind of connection.
const NOT_ADMITTED: &str = "28000";

type Result<T> = std::result::Result<T, sqlx::Error>;

/// A PostgreSQL database and login, on one of some servers. Its `Debug` form shows no password.
#[derive(Clone)]
pub struct Endpoint {
    policy: Arc<Policy>,
    /// The host that was connected to last, which is tried first. A lost one would cost each connection a timeout.
    last_fit: Arc<AtomicUsize>,
    /// The one host that is tried, whatever has become of it.
    only: Option<usize>,
}

/// Where and how a connection was made.
#[derive(Clone, Copy)]
struct Route<'a> {
    host: &'a Host,
    tries_tls: bool,
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        Self::new(policy::with_variables(Settings::parse(text.trim())?))
    }
}

impl Endpoint {
    /// A server of Tranche's own, which the user's `PG*` variables do not concern.
    pub fn without_variables(url: &str) -> crate::Result<Self> {
        Self::new(Settings::parse(url)?)
    }

    fn new(settings: Settings) -> crate::Result<Self> {
        Ok(Self { policy: Arc::new(Policy::new(settings)?), last_fit: Arc::default(), only: None })
    }

    /// Opens a connection to the first host that can be reached and is of the kind that is asked for.
    pub async fn connect(&self) -> Result<PgConnection> {
        Box::pin(self.find()).await.map(|(connection, _)| connection)
    }

    /// As [`Self::connect`]. Also returns an endpoint of only that host, through which to check on the connection.
    pub async fn connect_and_pin(&self) -> Result<(PgConnection, Self)> {
        let (connection, route) = Box::pin(self.find()).await?;
        let only = self.policy.hosts.iter().position(|host| std::ptr::eq(host, route.host));
        Ok((connection, Self { only, ..self.clone() }))
    }

    /// Opens a connection for `LISTEN`, which is of no use once it has broken.
    pub(crate) async fn listener(&self) -> Result<PgListener> {
        let (_, route) = Box::pin(self.find()).await?;
        let limit = self.policy.timeout;
        let listen = |options| async move {
            let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(limit).connect_lazy_with(options);
            PgListener::connect_with(&pool).await
        };
        Self::within(limit, Box::pin(self.open(route, listen))).await
    }

    async fn find(&self) -> Result<(PgConnection, Route<'_>)> {
        let Policy { hosts, wanted, timeout, .. } = &*self.policy;
        if let Some(index) = self.only {
            return Self::within(*timeout, self.connect_to(&hosts[index], None)).await;
        }
        let (first, mut errors) = (self.last_fit.load(Ordering::Relaxed), Vec::new());
        for rank in 0..wanted.len().max(1) {
            for index in (first..hosts.len()).chain(0..first) {
                match Self::within(*timeout, self.connect_to(&hosts[index], wanted.get(rank).copied())).await {
                    Ok(found) => {
                        self.last_fit.store(index, Ordering::Relaxed);
                        return Ok(found);
                    }
                    Err(error) if hosts.len() == 1 && rank + 1 >= wanted.len() => return Err(error),
                    Err(error) if is_connection_loss(&error) => {
                        errors.push(format!("host {}: {}", index + 1, crate::error_text(&error)));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Err(io::Error::new(io::ErrorKind::NotConnected, errors.join("; ")).into())
    }

    async fn connect_to<'a>(&self, host: &'a Host, condition: Option<&str>) -> Result<(PgConnection, Route<'a>)> {
        let (mode, connect) = (self.policy.mode, |options: PgConnectOptions| async move { options.connect().await });
        let mut route = Route { host, tries_tls: !matches!(mode, PgSslMode::Disable | PgSslMode::Allow) };
        let is_not_admitted = |error: &sqlx::Error| {
            error.as_database_error().and_then(|error| error.code()).is_some_and(|code| code == NOT_ADMITTED)
        };
        // Unlike libpq, it does not go on in plain text after a failed handshake, which libpq might have completed.
        let mut connection = match self.open(route, connect).await {
            Err(error) if matches!(mode, PgSslMode::Allow | PgSslMode::Prefer) && is_not_admitted(&error) => {
                route.tries_tls = !route.tries_tls;
                let says_more = |second: &sqlx::Error| second.as_database_error().is_some() && !is_not_admitted(second);
                self.open(route, connect).await.map_err(|second| if says_more(&second) { second } else { error })?
            }
            opened => opened?,
        };
        if let Some(condition) = condition
            && !connection.fetch_one(AssertSqlSafe(format!("select {condition}"))).await?.try_get::<bool, _>(0)?
        {
            let cause = "the server is not what `target_session_attrs` asks for";
            return Err(io::Error::new(io::ErrorKind::NotConnected, cause).into());
        }
        Ok((connection, route))
    }

    /// `connect` has sqlx connect once, with the options that it is given.
    async fn open<T, F>(
        &self,
        Route { host, tries_tls }: Route<'_>,
        connect: impl FnOnce(PgConnectOptions) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let Policy { mode, tls, binding, .. } = &*self.policy;
        if let Some(address) = host.address.as_deref().filter(|_| tries_tls) {
            let mut socket = TcpStream::connect((address, host.options.get_port())).await?;
            socket.set_nodelay(true)?;
            socket.write_all(&SSL_REQUEST).await?;
            match socket.read_u8().await? {
                b'S' => {
                    let server = tls.handshake(socket, host.options.get_host()).await?;
                    let (relay, options) = Relay::new(server, *binding, &host.options)?;
                    let start = async { Ok(relay.start().await?) };
                    // The relay's error comes first, as sqlx only sees its socket close.
                    return tokio::try_join!(biased; start, connect(options)).map(|((), opened)| opened);
                }
                b'N' if matches!(mode, PgSslMode::Allow | PgSslMode::Prefer) => {}
                b'N' => return Err(refusal("the server has no TLS, which `sslmode` asks for").into()),
                // Such as that it cannot start a process. Whoever sent this is not verified, so its words are not shown.
                b'E' => return Err(io::Error::other("the server answered the request for TLS with an error").into()),
                _ => return Err(refusal("the server does not speak PostgreSQL's protocol").into()),
            }
        }
        if *binding == Binding::Require {
            return Err(relay::unbound().into());
        }
        connect(host.options.clone()).await
    }

    /// Puts a deadline on a call to PostgreSQL, since sqlx sets none. After a timeout the connection is of no use.
    pub async fn within<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        let timed_out = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", limit.as_secs()));
        tokio::time::timeout(limit, call).await.map_err(timed_out)?
    }

    /// The same database under another login.
    pub(crate) fn with_login(&self, role: &str, password: &str) -> crate::Result<Self> {
        let options = &self.policy.hosts[0].options;
        let database = options.get_database().unwrap_or(options.get_username());
        self.with(&[("user", role), ("password", password), ("dbname", database), ("sslcert", ""), ("sslkey", "")])
    }

    /// Whether it verifies servers by files of authorities or revocations, which another machine would need too.
    pub fn needs_files(&self) -> bool {
        self.policy.tls.files().next().is_some()
    }

    /// What those files hold, and the same endpoint for a machine that has that in one file at `path`.
    pub fn with_files_at(&self, path: &str) -> crate::Result<(String, Self)> {
        let tls = &self.policy.tls;
        let text =
            tls.public_files().map_err(|error| Error::Url(format!("names a file that cannot be read: {error}")))?;
        let used = [("sslrootcert", matches!(tls.trust, Trust::File { .. })), ("sslcrl", tls.revocations.is_some())];
        let changes: Vec<_> = used.into_iter().filter_map(|(key, is_used)| is_used.then_some((key, path))).collect();
        Ok((text, self.with(&changes)?))
    }

    fn with(&self, changes: &[(&str, &str)]) -> crate::Result<Self> {
        let mut settings = self.policy.settings.clone();
        changes.iter().for_each(|(key, value)| settings.set(key, value));
        Ok(Self { policy: Arc::new(Policy::new(settings)?), ..self.clone() })
    }

    /// A URL with its password, and with what the environment has set.
    pub fn expose_url(&self) -> String {
        self.policy.settings.to_url()
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts = self.policy.hosts.iter().map(|it| format!("{}:{}", it.options.get_host(), it.options.get_port()));
        f.write_str(&hosts.collect::<Vec<_>>().join(","))
    }
}
