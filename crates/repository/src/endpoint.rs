//! Connecting to PostgreSQL with a URL, by libpq's rules.

use std::{env, fmt, io, path::PathBuf, str::FromStr, time::Duration};

use sqlx::{
    ConnectOptions, PgConnection,
    postgres::{PgConnectOptions, PgSslMode},
};
use url::Url;

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const FORWARDED_SETTINGS: [&str; 10] =
    ["sslmode", "sslcert", "sslkey", "host", "hostaddr", "port", "dbname", "user", "password", "options"];

/// A PostgreSQL server, database and login. Its `Debug` form shows no password.
#[derive(Clone)]
pub struct Endpoint {
    url: Url,
    options: PgConnectOptions,
    timeout: Duration,
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // libpq allows a user without a host, which is not a valid URL.
        let url = Url::parse(&text.trim().replacen("@/", "@localhost/", 1));
        match url {
            Ok(url) if matches!(url.scheme(), "postgres" | "postgresql") => Self::new(url),
            _ => Err(Error::Url("must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE".to_owned())),
        }
    }
}

impl Endpoint {
    fn new(url: Url) -> Result<Self, Error> {
        let mut plain = url.clone();
        plain.set_query(None);
        let (mut timeout, mut application) = (CONNECT_TIMEOUT, "tranche".to_owned());
        let mut root = env::var_os("PGSSLROOTCERT").map(PathBuf::from).or_else(|| in_libpq_folder("root.crt"));
        for (key, value) in url.query_pairs() {
            match &*key {
                key if FORWARDED_SETTINGS.contains(&key) => drop(plain.query_pairs_mut().append_pair(key, &value)),
                "sslrootcert" => root = Some(PathBuf::from(&*value)),
                "application_name" => application = value.into_owned(),
                "connect_timeout" => {
                    timeout = value.parse().ok().filter(|&s| s > 0).map_or(timeout, Duration::from_secs)
                }
                "channel_binding" | "gssencmode" if value != "require" => {}
                key if key.starts_with("keepalives") || key == "tcp_user_timeout" => {}
                // To ignore one could weaken a check that the user asked for.
                key => return Err(Error::Url(format!("has the setting `{key}`, which is not supported"))),
            }
        }
        let mut options = PgConnectOptions::from_url(&plain).map_err(|_| Error::Url("has a bad setting".to_owned()))?;
        let names_identity = url.query_pairs().any(|(key, _)| key == "sslcert") || env::var_os("PGSSLCERT").is_some();
        if let (false, Some(certificate), Some(key)) =
            (names_identity, in_libpq_folder("postgresql.crt"), in_libpq_folder("postgresql.key"))
        {
            options = options.ssl_client_cert(certificate).ssl_client_key(key);
        }
        let options = with_root(options, root)?
            .application_name(&application)
            // PgBouncer refuses this start-up setting, and has no named statements in transaction mode.
            .extra_float_digits(None)
            .statement_cache_capacity(0)
            .disable_statement_logging();
        Ok(Self { url, options, timeout })
    }

    /// Opens a connection.
    pub async fn connect(&self) -> Result<PgConnection, sqlx::Error> {
        let (first, second) = match self.options.get_ssl_mode() {
            _ if self.options.get_socket().is_some() => (PgSslMode::Disable, None),
            PgSslMode::Allow => (PgSslMode::Disable, Some(PgSslMode::Require)),
            PgSslMode::Prefer => (PgSslMode::Prefer, Some(PgSslMode::Disable)),
            mode => (mode, None),
        };
        match (self.connect_with(first).await, second) {
            // pg_hba.conf may admit only the other kind of connection.
            (Err(error), Some(second)) if !crate::is_connection_loss(&error) => {
                self.connect_with(second).await.map_err(|_| error)
            }
            (result, _) => result,
        }
    }

    async fn connect_with(&self, mode: PgSslMode) -> Result<PgConnection, sqlx::Error> {
        Self::within(self.timeout, self.options.clone().ssl_mode(mode).connect()).await
    }

    /// Puts a deadline on a call to PostgreSQL, since sqlx sets none. After a timeout the connection is of no use.
    pub async fn within<T>(
        limit: Duration,
        call: impl Future<Output = Result<T, sqlx::Error>>,
    ) -> Result<T, sqlx::Error> {
        let timed_out = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", limit.as_secs()));
        tokio::time::timeout(limit, call).await.map_err(timed_out)?
    }

    /// The same database under another login.
    pub(crate) fn with_login(&self, role: &str, password: &str) -> Result<Self, Error> {
        let mut url = self.url.clone();
        let is_login = |key: &str| matches!(key, "user" | "password" | "sslcert" | "sslkey");
        url.query_pairs_mut().clear().extend_pairs(self.url.query_pairs().filter(|(key, _)| !is_login(key)));
        if url.set_username(role).and_then(|()| url.set_password(Some(password))).is_err() {
            url.query_pairs_mut().append_pair("user", role).append_pair("password", password);
        }
        if self.options.get_database().is_none() {
            url.set_path(self.options.get_username());
        }
        if url.query() == Some("") {
            url.set_query(None);
        }
        Self::new(url)
    }

    /// The URL, with its password.
    pub fn expose_url(&self) -> &str {
        self.url.as_str()
    }

    pub(crate) fn options(&self) -> &PgConnectOptions {
        &self.options
    }
}

/// With a root certificate, libpq verifies the server under `require` too.
fn with_root(options: PgConnectOptions, root: Option<PathBuf>) -> Result<PgConnectOptions, Error> {
    let Some(root) = root else { return Ok(options) };
    Ok(match options.get_ssl_mode() {
        PgSslMode::Prefer | PgSslMode::VerifyFull if root.as_os_str() == "system" => {
            // An empty list of its own leaves sqlx with the system's roots.
            options.ssl_mode(PgSslMode::VerifyFull).ssl_root_cert_from_pem(Vec::new())
        }
        _ if root.as_os_str() == "system" => return Err(Error::Url("needs sslmode=verify-full".to_owned())),
        PgSslMode::Disable | PgSslMode::Allow | PgSslMode::Prefer => options,
        _ if !root.is_file() => return Err(Error::Url(format!("names {}, which is not a file", root.display()))),
        PgSslMode::Require => options.ssl_mode(PgSslMode::VerifyCa).ssl_root_cert(root),
        _ => options.ssl_root_cert(root),
    })
}

fn in_libpq_folder(file: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(".postgresql").join(file)).filter(|path| path.is_file())
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.options.get_host(), self.options.get_port())
    }
}
