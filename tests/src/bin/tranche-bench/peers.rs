//! The other loaders.

use std::process::Command;

use tranche_tests::checkout;

use crate::contest::Bench;

/// What a peer is to do with a file of trades.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Load,
    Upsert,
    Replace,
    /// The other way round: it writes the table `trades` to the file.
    Export,
}

pub const UPDATE_ON_CONFLICT: &str =
    "on conflict (id) do update set isin = excluded.isin, quantity = excluded.quantity,
    price = excluded.price, trade_date = excluded.trade_date, customer = excluded.customer";

impl Bench {
    /// psql, with each of these as a `-c`, in one transaction.
    pub fn psql(&self, commands: &[&str]) -> Command {
        self.psql_at(&self.fixture.postgres.url(), commands)
    }

    pub fn psql_at(&self, url: &str, commands: &[&str]) -> Command {
        let mut psql = Command::new("psql");
        psql.args(["-X", "-1", "-v", "ON_ERROR_STOP=1", url]).args(commands.iter().flat_map(|command| ["-c", command]));
        psql
    }

    /// psql, doing that work in the usual way.
    pub fn psql_doing(&self, work: Work, url: &str, file: &str) -> Command {
        let upsert = format!("insert into trades select * from staging {UPDATE_ON_CONFLICT}");
        match work {
            Work::Load => self.psql_at(url, &[&copy_from("trades", file)]),
            Work::Upsert => self
                .psql_at(url, &["create temporary table staging (like trades)", &copy_from("staging", file), &upsert]),
            Work::Replace => self.psql_at(url, &["truncate trades", &copy_from("trades", file)]),
            Work::Export => self.psql_at(url, &[&format!("\\copy trades to '{file}' csv header")]),
        }
    }

    /// `peer` is `duckdb`, `dlt` or `openpyxl`.
    pub fn python_peer(&self, peer: &str, work: Work, url: &str, file: &str) -> Command {
        let mut python = Command::new(format!("{peer}-python"));
        python.arg(checkout().join(format!("tests/peers/with_{peer}.py")));
        python.args([&format!("{work:?}"), url, file, UPDATE_ON_CONFLICT]);
        python.env("RUNTIME__DLTHUB_TELEMETRY", "false").env("DLT_DATA_DIR", self.fixture.path("dlt"));
        python
    }

    pub fn pgloader(&self, file: &str) -> Command {
        let mut pgloader = Command::new("pgloader");
        pgloader.args(["--type", "csv", "--with", "skip header = 1", "--with", "fields terminated by ','"]);
        pgloader.arg("--root-dir").arg(self.fixture.path("pgloader")).arg(self.fixture.path(file));
        pgloader.arg(format!("{}?tablename=trades", self.fixture.postgres.url()));
        pgloader
    }
}

/// Whether a peer's program is installed. If not, it says so, since the table will lack a row.
pub fn is_installed(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success());
    if !found {
        println!("{program} is not installed");
    }
    found
}

pub fn copy_from(table: &str, file: &str) -> String {
    format!("\\copy {table} from '{file}' csv header")
}
