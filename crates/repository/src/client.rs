//! Sends queries to the repository, each in a transaction of its own and under a deadline.
//!
//! A small query is one message with its `begin` and `commit`. Any other has bound arguments, and takes four round trips.

use std::{
    sync::{Arc, LazyLock, Mutex},
    time::{Duration, Instant},
};

use serde::de::DeserializeOwned;
use sqlx::{
    AssertSqlSafe, Executor, PgConnection, Postgres, Row,
    postgres::{PgArguments, PgListener, PgRow},
    query::Query,
};
use tokio::sync::Semaphore;
use tranche_crds::replace_placeholders;
use uuid::Uuid;

use crate::{DURABLE_COMMIT, Endpoint, Result, STANDARD_SETTINGS, charset::Charset, is_connection_loss, text_literal};

pub(crate) const DEADLINE: Duration = Duration::from_secs(10);
const CONNECTIONS: usize = 4;
/// The most bytes of arguments that go as constants, which are four times as long.
const LITERAL_BYTES: usize = 32 << 10;
/// The server's time in milliseconds.
const CLOCK: &str = "(extract(epoch from clock_timestamp()) * 1000)::int8";
const DIVISION_BY_ZERO: &str = "22012";
/// Nothing is kept in the session, so a pooler may hand it on. A client that freezes here soon loses its locks.
/// Compiling a query would take longer than any of these does, and the planner's guesses for them can be high enough.
static BEGIN: LazyLock<String> = LazyLock::new(|| {
    format!(
        "begin isolation level read committed; {STANDARD_SETTINGS}; set local search_path = tranche_repository; \
        set local timezone = 'UTC'; set local row_security = on; set local default_table_access_method = heap; \
        set local lock_timeout = 0; set local statement_timeout = '9s'; set local jit = off; \
        set local idle_in_transaction_session_timeout = '5s'; select getdatabaseencoding()::text, {DURABLE_COMMIT}"
    )
});

/// The execution records. Clones share a few connections, which are opened when needed.
#[derive(Clone, Debug)]
pub struct Repository(Arc<Pool>);

/// sqlx's pool cannot take its place. That connects with one fixed set of options, so it cannot choose a host and
/// speak TLS as [`Endpoint::connect`] does. It retries a refused connection until
/// its timeout and then reports only the timeout, where an outage must be reported at once with its cause. And it pings
/// each returned connection without a deadline, which is a round trip more and hangs on a server that has frozen.
#[derive(Debug)]
struct Pool {
    endpoint: Endpoint,
    idle: Mutex<Vec<Idle>>,
    permits: Semaphore,
    charset: Charset,
    /// The latest result of [`Repository::with_login`].
    last_login: Mutex<Option<Repository>>,
}

/// A connection between two transactions.
#[derive(Debug)]
struct Idle {
    connection: PgConnection,
    /// The server's [`CLOCK`] in its last answer, and when that arrived.
    clock: i64,
    heard: Instant,
}

impl Repository {
    /// The repository at this endpoint.
    pub fn new(endpoint: Endpoint) -> Self {
        let (idle, charset, last_login) = Default::default();
        Self(Arc::new(Pool { endpoint, idle, permits: Semaphore::new(CONNECTIONS), charset, last_login }))
    }

    /// The repository under another login. The last one is kept, so that a long listing does not log in for each page.
    pub(crate) fn with_login(&self, role: &str, password: &str) -> Result<Self> {
        let endpoint = self.endpoint().with_login(role, password)?;
        let mut last_login = self.0.last_login.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        last_login.take_if(|last_login| last_login.endpoint().expose_url() != endpoint.expose_url());
        Ok(last_login.get_or_insert_with(|| Self::new(endpoint)).clone())
    }

    /// Where it is.
    pub fn endpoint(&self) -> &Endpoint {
        &self.0.endpoint
    }

    /// Runs one statement whose arguments are text and whose rows are each one JSON value.
    pub(crate) async fn fetch<T: DeserializeOwned>(&self, sql: &str, arguments: &[Option<&str>]) -> Result<Vec<T>> {
        if let Some(rows) = self.fetch_at_once(sql, arguments).await? {
            return self.parse(&rows);
        }
        let bind = |charset: &Charset| {
            let arguments = arguments.iter().map(|argument| argument.map(|text| charset.escape(text)));
            arguments.fold(sqlx::query(AssertSqlSafe(sql)), |query, argument| query.bind(argument))
        };
        self.fetch_bound(arguments, bind).await
    }

    /// Runs a statement in one round trip. `None` if it cannot, or if a new connection may do better. The statement may
    /// then have committed, as after any lost connection, which is why each is safe to repeat.
    async fn fetch_at_once(&self, sql: &str, arguments: &[Option<&str>]) -> Result<Option<Vec<PgRow>>> {
        let (charset, bytes) = (&self.0.charset, arguments.iter().flatten().map(|text| text.len()).sum::<usize>());
        // The server reads a whole message before the setting in it that says what a backslash means.
        if bytes > LITERAL_BYTES || sql.contains('\\') || !charset.unknown_among(arguments).is_empty() {
            return Ok(None);
        }
        let _permit = self.0.permits.acquire().await;
        let idle = self.idle().pop();
        let Idle { mut connection, clock, heard } = match idle {
            Some(idle) => idle,
            None => self.connect().await?,
        };
        let statement = replace_placeholders(sql, |number| match arguments[number - 1] {
            Some(text) => text_literal(&charset.escape(text)),
            None => "(null::text)".to_owned(),
        });
        // A message that the network has held up must not commit after its sender has given it up and written more.
        let latest = clock + (heard.elapsed() + DEADLINE).as_millis() as i64;
        let script = format!("{}; {statement}\n; select {CLOCK} / ({CLOCK} < {latest})::int; commit", *BEGIN);
        match Endpoint::within(DEADLINE, connection.fetch_all(AssertSqlSafe(script))).await {
            Ok(mut rows) => {
                self.keep(connection, &rows.split_off(rows.len() - 1))?;
                Ok(Some(rows.split_off(1)))
            }
            // The server has restarted or its clock has jumped, which holds for the other connections too.
            Err(error) if is_connection_loss(&error) || is_late(&error) => {
                self.idle().clear();
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// As [`Self::fetch`], with arguments of any type. `bind` must escape the `texts` among them.
    pub(crate) async fn fetch_bound<T: DeserializeOwned>(
        &self,
        texts: &[Option<&str>],
        bind: impl FnOnce(&Charset) -> Query<'static, Postgres, PgArguments>,
    ) -> Result<Vec<T>> {
        let (_permit, charset) = (self.0.permits.acquire().await, &self.0.charset);
        let mut connection = self.begin().await?;
        let rows = Endpoint::within(DEADLINE, async {
            charset.learn(&mut connection, texts).await?;
            let rows = connection.fetch_all(bind(charset).persistent(false)).await?;
            connection.fetch_all(AssertSqlSafe(format!("select {CLOCK}; commit"))).await.map(|clock| (rows, clock))
        });
        let (rows, clock) = rows.await?;
        self.keep(connection, &clock)?;
        self.parse(&rows)
    }

    async fn connect(&self) -> Result<Idle> {
        let mut connection = self.0.endpoint.connect().await?;
        let sql = AssertSqlSafe(format!("select {CLOCK}, getdatabaseencoding()::text"));
        let row = Endpoint::within(DEADLINE, connection.fetch_one(sql)).await?;
        self.0.charset.set_encoding(row.try_get(1)?);
        Ok(Idle { connection, clock: row.try_get(0)?, heard: Instant::now() })
    }

    /// Puts a connection back whose server has just told its `clock`.
    fn keep(&self, connection: PgConnection, clock: &[PgRow]) -> Result<()> {
        self.idle().push(Idle { connection, clock: clock[0].try_get(0)?, heard: Instant::now() });
        Ok(())
    }

    fn parse<T: DeserializeOwned>(&self, rows: &[PgRow]) -> Result<Vec<T>> {
        let parse = |row: &PgRow| {
            let json = row.try_get_unchecked::<Option<&str>, _>(0)?.unwrap_or("null");
            Ok(serde_json::from_str(&self.0.charset.unescape(json))?)
        };
        rows.iter().map(parse).collect()
    }

    /// As [`Self::fetch`], for at most one row, which may be null.
    pub(crate) async fn fetch_one<T: DeserializeOwned>(
        &self,
        sql: &str,
        arguments: &[Option<&str>],
    ) -> Result<Option<T>> {
        Ok(self.fetch::<Option<T>>(sql, arguments).await?.pop().flatten())
    }

    /// A connection with a transaction open.
    pub(crate) async fn begin(&self) -> Result<PgConnection> {
        let idle = self.idle().pop();
        if let Some(Idle { mut connection, .. }) = idle {
            if self.begin_on(&mut connection).await.is_ok() {
                return Ok(connection);
            }
            // The server has restarted since, so the others are dead too.
            self.idle().clear();
        }
        let mut connection = self.0.endpoint.connect().await?;
        self.begin_on(&mut connection).await?;
        Ok(connection)
    }

    async fn begin_on(&self, connection: &mut PgConnection) -> Result<()> {
        let rows = Endpoint::within(DEADLINE, connection.fetch_all(BEGIN.as_str())).await?;
        self.0.charset.set_encoding(rows[0].try_get(0)?);
        Ok(())
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Idle>> {
        self.0.idle.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Starts to listen for changes to the records.
    pub async fn changes(&self) -> Result<Changes> {
        let mut listener = self.0.endpoint.listener().await?;
        let listen = async {
            listener.eager_reconnect(false);
            listener.listen("tranche").await.map(|()| Changes(listener))
        };
        Ok(Endpoint::within(DEADLINE, listen).await?)
    }
}

fn is_late(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|code| code == DIVISION_BY_ZERO)
}

/// Notifications of changed records. They do not cross a pooler in transaction mode, so poll slowly as well.
#[derive(Debug)]
pub struct Changes(PgListener);

impl Changes {
    /// The next instance whose records changed. `None` means that the connection broke and notifications may have been missed.
    pub async fn next(&mut self) -> Option<Uuid> {
        loop {
            if let Ok(instance) = self.0.try_recv().await.ok()??.payload().parse() {
                return Some(instance);
            }
        }
    }
}
