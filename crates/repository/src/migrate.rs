//! Brings the repository to today's format. Migrations only go forward, and a released one never changes.

use sqlx::{AssertSqlSafe, Executor};

use crate::{Error, Repository, Result};

const MIGRATIONS: &[&str] = &[
    concat!(
        include_str!("../migrations/0001_records.sql"),
        include_str!("../migrations/0001_totals.sql"),
        include_str!("../migrations/0001_views.sql"),
    ),
    concat!(
        include_str!("../migrations/0002_failover.sql"),
        include_str!("../migrations/0002_journals.sql"),
        include_str!("../migrations/0002_launches.sql"),
        include_str!("../migrations/0002_previous.sql"),
    ),
    concat!(
        include_str!("../migrations/0003_arrivals.sql"),
        include_str!("../migrations/0003_deliveries.sql"),
        include_str!("../migrations/0003_notifications.sql"),
        include_str!("../migrations/0003_remedies.sql"),
        include_str!("../migrations/0003_limits.sql"),
        include_str!("../migrations/0003_history.sql"),
    ),
];

/// The lock is the transaction's, not the session's, so that this works through a pooler.
const PREPARE: &str =
    "set local statement_timeout = '10min'; select pg_advisory_xact_lock(hashtext('tranche migrate'));
    do $$ begin
        if to_regnamespace('tranche_repository') is null then create schema tranche_repository; end if;
    end $$;
    create table if not exists migrations (version integer primary key, apply_time timestamptz not null default now());
    grant usage on schema tranche_repository to public; grant select on migrations to public";
const VERSION: &str = "select coalesce(max(version), 0) from migrations";

impl Repository {
    /// Applies the migrations that are missing, all or none. It needs no privilege if there are none.
    pub async fn migrate(&self) -> Result<()> {
        let exists = self.fetch_one("select to_json(to_regclass('migrations') is not null)", &[]).await?;
        if exists == Some(true) {
            let version = self.fetch_one(&format!("select to_json(({VERSION}))"), &[]).await?;
            if missing(version.unwrap_or_default())?.is_empty() {
                return Ok(());
            }
        }
        let mut connection = self.begin().await?;
        connection.execute(PREPARE).await?;
        let version: i32 = sqlx::query_scalar(VERSION).persistent(false).fetch_one(&mut connection).await?;
        for (migration, version) in missing(version as usize)?.iter().zip(version + 1..) {
            connection
                .execute(AssertSqlSafe(format!("{migration}; insert into migrations values ({version})")))
                .await?;
        }
        connection.execute("commit").await?;
        Ok(())
    }
}

fn missing(version: usize) -> Result<&'static [&'static str]> {
    MIGRATIONS.get(version..).ok_or(Error::Newer { found: version, known: MIGRATIONS.len() })
}
