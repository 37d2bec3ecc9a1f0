//! The other loaders.

use std::process::Command;

use crate::contest::Bench;

const DUCKDB: &str = "
import pathlib, sys, duckdb, duckdb_extension_postgres_scanner as package
database = duckdb.connect()
database.load_extension(str(next(pathlib.Path(package.__file__).parent.rglob('*.duckdb_extension'))))
database.execute(f\"attach '{sys.argv[1]}' as target (type postgres)\")
database.execute(f\"copy target.trades from '{sys.argv[2]}' (header)\")";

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

    pub fn duckdb(&self, file: &str) -> Command {
        let mut python = Command::new("duckdb-python");
        python.args(["-c", DUCKDB, &self.fixture.postgres.url(), file]);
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
