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
/// A new runner must get past two silent hosts before it is taken for lost.
const CONNECT_TIMEOUT_AMONG_SEVERAL: Duration = Duration::from_secs(4);
/// sqlx reads the variables of the login itself.
const VARIABLES: [(&str, &str); 17] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("service", "PGSERVICE"),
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
    pub(super) fn new(settings: Settings) -> Result<Self> {
        let hosts = hosts(&settings)?;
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
        let timeout = seconds
            .map_or(if hosts.len() > 1 { CONNECT_TIMEOUT_AMONG_SEVERAL } else { CONNECT_TIMEOUT }, Duration::from_secs);
        Ok(Self { tls: tls(&settings, mode)?, settings, hosts, mode, binding, wanted, timeout })
    }
}

fn bad(key: &str) -> Error {
    Error::Url(format!("has a bad `{key}`"))
}

/// Takes what the settings leave open from the environment.
pub(super) fn with_variables(mut settings: Settings) -> Settings {
    for (key, variable) in VARIABLES {
        if let (None, Ok(value)) = (settings.get(key), env::var(variable)) {
            settings.set(key, &value);
        }
    }
    if settings.get("sslmode").is_none() && env::var("PGREQUIRESSL").is_ok_and(|it| it.starts_with('1')) {
        settings.set("sslmode", "require");
    }
    settings
}

/// To ignore a setting could weaken a check that the user has asked for.
fn refuse_unknown(settings: &Settings) -> Result<()> {
    let is_heeded_or_harmless = |&(key, value): &(&str, &str)| match key {
        "sslcrldir" | "require_auth" | "requirepeer" | "service" => false,
        "gssencmode" => value != "require",
        "application_name" | "fallback_application_name" | "load_balance_hosts" | "tcp_user_timeout" => true,
        _ if key.starts_with("keepalives") || LOGIN.contains(&key) => true,
        _ => VARIABLES.iter().any(|it| it.0 == key),
    };
    let unknown = settings.iter().find(|setting| !is_heeded_or_harmless(setting));
    let Some((key, _)) = unknown else { return Ok(()) };
    let variable = VARIABLES.iter().find(|it| it.0 == key && env::var_os(it.1).is_some());
    let source = variable.map(|(_, variable)| format!(" from {variable}")).unwrap_or_default();
    Err(Error::Url(format!("has the setting `{key}`{source}, which is not supported")))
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
    let needs_version_1_3 = match settings.get("ssl_min_protocol_version").map(str::to_ascii_lowercase).as_deref() {
        None | Some("tlsv1" | "tlsv1.1" | "tlsv1.2") => false,
        Some("tlsv1.3") => true,
        Some(_) => return Err(bad("ssl_min_protocol_version")),
    };
    Ok(Tls { trust, revocations: file("sslcrl", "root.crl"), identity, needs_version_1_3 })
}
