//! Notices a connection that has died without a word. The user's statements have no deadline and sqlx sets no TCP
//! keepalive, so a lost network would otherwise hang the step for ever.

use std::time::Duration;

use sqlx::{AssertSqlSafe, Executor, Row, postgres::PgRow};
use tranche_model::{ErrorClass, Fault, Reason, Result};
use tranche_repository::Endpoint;

const INTERVAL: Duration = Duration::from_secs(5);
/// How many probes in a row must find the server out of reach, or waiting for us while we wait for it.
const STRIKES: u32 = 6;
/// The same for probes that reach another replica behind the same address, which says little about ours.
const STRIKES_ELSEWHERE: u32 = 120;

pub(crate) struct Watchdog {
    pub(super) endpoint: Endpoint,
    pub(super) backend: Option<Backend>,
}

/// A server process, and its server.
#[derive(Clone, Copy, Debug)]
pub(super) struct Backend {
    pid: i32,
    server_start: i64,
    is_replica: bool,
}

impl Backend {
    /// The first columns of the row that [`Self::from_row`] reads.
    pub(super) const SQL: &str =
        "pg_backend_pid(), (extract(epoch from pg_postmaster_start_time()) * 1e6)::int8, pg_is_in_recovery()";

    pub(super) fn from_row(row: &PgRow) -> Result<Self, sqlx::Error> {
        Ok(Self { pid: row.try_get(0)?, server_start: row.try_get(1)?, is_replica: row.try_get(2)? })
    }
}

#[derive(Debug, PartialEq)]
enum Sighting {
    Working,
    /// It waits for the client, in the statement that started at this time.
    Waiting(String),
    Missing,
    Elsewhere,
}

impl Sighting {
    /// What it means for our process that a probe has reached another server. Only a primary can have replaced a primary.
    fn on_another_server(ours: Backend, probe: Backend) -> Option<Self> {
        let sighting = if ours.is_replica || probe.is_replica { Self::Elsewhere } else { Self::Missing };
        (ours.server_start != probe.server_start).then_some(sighting)
    }
}

impl Watchdog {
    /// Awaits `work`, and fails if a second connection shows that its answer will never come.
    pub(crate) async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            result = work => result,
            fault = self.dead_connection() => Err(fault),
        }
    }

    /// Returns only if the connection has died.
    pub(crate) async fn dead_connection(&self) -> Fault {
        let (mut last, mut strikes) = (Sighting::Working, 0);
        while strikes < if last == Sighting::Elsewhere { STRIKES_ELSEWHERE } else { STRIKES } {
            tokio::time::sleep(INTERVAL).await;
            let sighting = match Endpoint::within(INTERVAL, Box::pin(self.probe())).await {
                Ok(sighting) => sighting,
                // A server that refuses the probe, being full perhaps, is alive.
                Err(sqlx::Error::Database(_)) => Sighting::Working,
                Err(_) => Sighting::Missing,
            };
            strikes = if sighting == last && sighting != Sighting::Working { strikes + 1 } else { 0 };
            last = sighting;
        }
        Fault::new(Reason::ConnectionFailed, "the server stopped answering").with_class(ErrorClass::CONNECTION)
    }

    async fn probe(&self) -> Result<Sighting, sqlx::Error> {
        let mut connection = self.endpoint.connect().await?;
        let Some(backend) = self.backend else { return Ok(Sighting::Working) };
        let probe = Backend::from_row(&connection.fetch_one(AssertSqlSafe(format!("select {}", Backend::SQL))).await?)?;
        if let Some(sighting) = Sighting::on_another_server(backend, probe) {
            return Ok(sighting);
        }
        let sql = format!(
            "select case when wait_event_type = 'Client' then query_start::text end
            from pg_stat_activity where pid = {}",
            backend.pid
        );
        Ok(match connection.fetch_optional(AssertSqlSafe(sql)).await? {
            Some(row) => row.try_get::<Option<String>, _>(0)?.map_or(Sighting::Working, Sighting::Waiting),
            None => Sighting::Missing,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_primary_shows_that_our_server_is_gone() {
        let server = |server_start, is_replica| Backend { pid: 7, server_start, is_replica };
        let cases = [
            (server(1, false), server(1, false), None),
            (server(1, true), server(1, true), None),
            (server(1, false), server(2, false), Some(Sighting::Missing)),
            (server(1, true), server(2, true), Some(Sighting::Elsewhere)),
            (server(1, true), server(2, false), Some(Sighting::Elsewhere)),
            (server(1, false), server(2, true), Some(Sighting::Elsewhere)),
        ];
        for (ours, probe, expected) in cases {
            assert_eq!(Sighting::on_another_server(ours, probe), expected, "{ours:?} {probe:?}");
        }
    }
}
