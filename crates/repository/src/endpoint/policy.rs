//! What libpq's settings, variables and files ask of a connection.

use std::{env, path::PathBuf, time::Duration};

use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};
use url::Url;

use super::{
    relay::Binding,
    settings::Settings,
    tls::{Tls, Trust},
};
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ADDRESS_VARIABLES: [(&str, &str); 3] = [("host", "PGHOST"), ("hostaddr", "PGHOSTADDR"), ("port", "PGPORT")];
/// sqlx reads the variables of the login itself.
const NETWORK_VARIABLES: [(&str, &str); 12] = [
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("require_auth", "PGREQUIREAUTH"),
    ("gssencmode", "PGGSSENCMODE"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
];
const LOGIN: [&str; 4] = ["user", "password", "dbname", "options"];

pub(super) struct Policy {
    /// The settings, with those of the environment.
    pub settings: Settings,
    pub hosts: Vec<Host>,
    pub mode: PgSslMode,
    pub tls: Tls,
    pub binding: Binding,
    /// Conditions in SQL, the best first, of which a server must meet one. None if any will do.
    pub wanted: &'static [&'static str],
    /// For each host.
    pub timeout: Duration,
}

pub(super) struct Host {
    /// They connect without TLS.
    pub options: PgConnectOptions,
    /// The name or the address to connect to, unless it is a Unix socket.
    pub address: Option<String>,
}

impl Policy {
    pub(super) fn new(mut settings: Settings) -> Result<Self> {
        add_variables(&mut settings, &ADDRESS_VARIABLES);
        let hosts = hosts(&settings)?;
        if hosts.iter().any(|host| host.address.is_some()) {
            add_variables(&mut settings, &NETWORK_VARIABLES);
        }
        refuse_unknown(&settings)?;
        let is_system = settings.get("sslrootcert") == Some("system");
        let mode = settings.get("sslmode").unwrap_or(if is_system { "verify-full" } else { "prefer" });
        let mode = mode.parse().map_err(|_| bad("sslmode"))?;
        let binding = match settings.get("channel_binding") {
            Some("disable") => Binding::Disable,
            Some("prefer") | None => Binding::Prefer,
            Some("require") => Binding::Require,
            Some(_) => return Err(bad("channel_binding")),
        };
        let wanted: &[_] = match settings.get("target_session_attrs") {
            Some("any") | None => &[],
            Some("read-write") => &["current_setting('transaction_read_only') = 'off'"],
            Some("read-only") => &["current_setting('transaction_read_only') = 'on'"],
            Some("primary") => &["not pg_is_in_recovery()"],
            Some("standby") => &["pg_is_in_recovery()"],
            Some("prefer-standby") => &["pg_is_in_recovery()", "true"],
            Some(_) => return Err(bad("target_session_attrs")),
        };
        let seconds = settings.get("connect_timeout").and_then(|it| it.parse().ok()).filter(|&seconds| seconds > 0);
        let timeout = seconds.map_or(CONNECT_TIMEOUT, Duration::from_secs);
        Ok(Self { tls: tls(&settings, mode)?, settings, hosts, mode, binding, wanted, timeout })
    }
}

fn bad(key: &str) -> Error {
    Error::Url(format!("has a bad `{key}`"))
}

fn add_variables(settings: &mut Settings, variables: &[(&str, &str)]) {
    for (key, variable) in variables {
        if let (None, Ok(value)) = (settings.get(key), env::var(variable)) {
            settings.set(key, &value);
        }
    }
}

/// To ignore a setting could weaken a check that the user has asked for.
fn refuse_unknown(settings: &Settings) -> Result<()> {
    let is_heeded_or_harmless = |&(key, value): &(&str, &str)| match key {
        "sslcrldir" | "require_auth" => false,
        "gssencmode" => value != "require",
        "application_name" | "fallback_application_name" | "load_balance_hosts" | "tcp_user_timeout" => true,
        _ if key.starts_with("keepalives") || LOGIN.contains(&key) => true,
        _ => ADDRESS_VARIABLES.iter().chain(&NETWORK_VARIABLES).any(|it| it.0 == key),
    };
    let unknown = settings.iter().find(|setting| !is_heeded_or_harmless(setting));
    unknown.map_or(Ok(()), |(key, _)| Err(Error::Url(format!("has the setting `{key}`, which is not supported"))))
}

fn hosts(settings: &Settings) -> Result<Vec<Host>> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|key| settings.list(key));
    let count = names.len().max(addresses.len()).max(1);
    if ![0, count].contains(&names.len())
        || ![0, count].contains(&addresses.len())
        || ports.len() > 1 && ports.len() != count
    {
        return Err(Error::Url("has lists of hosts and ports of different lengths".to_owned()));
    }
    let host = |index: usize| {
        let [name, address, port] = [names.get(index), addresses.get(index), ports.get(index).or(ports.first())]
            .map(|it| it.copied().filter(|it| !it.is_empty()));
        let place = [("host", name.or(address)), ("hostaddr", address), ("port", port)];
        let pairs = place.into_iter().chain(LOGIN.map(|key| (key, settings.get(key))));
        // Only from a URL does sqlx look the password up in `.pgpass`.
        let url = Url::parse_with_params("postgres://", pairs.filter_map(|(key, value)| Some((key, value?))));
        let options = url.ok().and_then(|url| PgConnectOptions::from_url(&url).ok());
        let options = options
            .ok_or_else(|| Error::Url("has a bad host or port".to_owned()))?
            .ssl_mode(PgSslMode::Disable)
            .application_name(settings.get("application_name").unwrap_or("tranche"))
            // PgBouncer refuses this start-up setting, and has no named statements in transaction mode.
            .extra_float_digits(None)
            .statement_cache_capacity(0)
            .disable_statement_logging();
        let is_socket = options.get_socket().is_some() || options.get_host().starts_with('/');
        let address = (!is_socket).then(|| address.or(name).unwrap_or(options.get_host()).to_owned());
        Ok(Host { options, address })
    };
    (0..count).map(host).collect()
}

fn tls(settings: &Settings, mode: PgSslMode) -> Result<Tls> {
    let file = |key: &str, usual: &str| {
        let usual = || Some(env::home_dir()?.join(".postgresql").join(usual)).filter(|path| path.is_file());
        settings.get(key).map(PathBuf::from).or_else(usual)
    };
    let is_system = settings.get("sslrootcert") == Some("system");
    let trust = match (mode, file("sslrootcert", "root.crt")) {
        (PgSslMode::VerifyFull, _) if is_system => Trust::System,
        _ if is_system => return Err(Error::Url("needs sslmode=verify-full".to_owned())),
        (PgSslMode::Disable | PgSslMode::Allow | PgSslMode::Prefer, _) | (PgSslMode::Require, None) => Trust::Anyone,
        (_, Some(roots)) => Trust::File { roots, checks_name: matches!(mode, PgSslMode::VerifyFull) },
        // libpq would refuse. Anyone can get a public authority's certificate, so its name is checked in any case.
        (_, None) => Trust::System,
    };
    let identity = match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
        (Some(_), None) if settings.get("sslcert").is_some() => return Err(Error::Url("needs `sslkey`".to_owned())),
        (certificate, key) => certificate.zip(key),
    };
    let needs_version_1_3 =
        settings.get("ssl_min_protocol_version").is_some_and(|it| it.eq_ignore_ascii_case("TLSv1.3"));
    Ok(Tls { trust, revocations: file("sslcrl", "root.crl"), identity, needs_version_1_3 })
}
