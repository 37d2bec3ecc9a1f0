//! Restoring the repository and a target, with PostgreSQL's own programs, to different times.

use tranche_tests::{Fixture, Outcome, Postgres, Process, unprivileged};

use crate::items::{csv, load};

/// A repository, and a target on a server of its own.
struct Site {
    fixture: Fixture,
    target: Postgres,
}

impl Site {
    fn new() -> Self {
        let (fixture, target) = (Fixture::new(), Postgres::start());
        target.sql("create table items (n int)");
        let connections = "connections: [{name: db, secretKeyRef: {name: a, key: b}}]";
        fixture.job(&format!("{connections}\n{}", load("chunkSize: 2")));
        fixture.tranche(&["sql", "select"]).exits(0);
        Self { fixture, target }
    }

    fn run(&self, records: &str) -> Outcome {
        self.fixture.write("in.csv", csv(records));
        self.fixture.run_with(&["--connection", &format!("db={}", self.target.url())])
    }

    fn rows(&self) -> String {
        self.target.sql("select n from items order by n").join(" ")
    }
}

fn back_up(server: &Postgres) -> String {
    Process::start(unprivileged("pg_dump").arg(server.url())).wait().exits(0).stdout
}

fn restore(server: &Postgres, dump: &str) {
    server.sql("drop schema if exists tranche_repository cascade; drop table if exists items, tranche_checkpoint");
    let file = server.data_folder().with_file_name("dump.sql");
    std::fs::write(&file, dump).unwrap();
    let mut psql = std::process::Command::new("psql");
    Process::start(psql.args(["-X", "-v", "ON_ERROR_STOP=1", &server.url(), "-f"]).arg(file)).wait().exits(0);
}

#[test]
fn a_repository_from_before_an_instance_existed_finds_its_checkpoint_and_doubles_nothing() {
    let site = Site::new();
    let dump = back_up(&site.fixture.postgres);
    site.run("1 2 x 4").failed("BadRecord");
    restore(&site.fixture.postgres, &dump);
    site.run("1 2 3 4").completed("4/4/0/0");
    restore(&site.fixture.postgres, &dump);
    site.run("1 2 3 4").completed("4/4/0/0");
    assert_eq!(site.rows(), "1 2 3 4");
}

#[test]
fn a_repository_that_has_forgotten_attempts_is_fenced_out_until_it_has_caught_up() {
    let site = Site::new();
    site.run("1 2 x 4 5").failed("BadRecord");
    let dump = back_up(&site.fixture.postgres);
    site.run("1 2 3 4 x").failed("BadRecord");
    site.run("1 2 3 4 5").completed("5/5/0/0");
    restore(&site.fixture.postgres, &dump);
    site.run("1 2 3 4 5").exits(1).says("Superseded");
    site.run("1 2 3 4 5").completed("5/5/0/0");
    assert_eq!(site.rows(), "1 2 3 4 5");
}

#[test]
fn a_target_from_before_some_commits_is_refused_by_an_unfinished_instance() {
    let site = Site::new();
    site.run("1 2 x 4 5").failed("BadRecord");
    let dump = back_up(&site.target);
    site.run("1 2 3 4 x").failed("BadRecord");
    restore(&site.target, &dump);
    site.run("1 2 3 4 5").failed("TargetChanged").says("has gone back");
    assert_eq!(site.rows(), "1 2");
}

#[test]
fn a_dump_of_a_half_loaded_table_is_another_table_to_its_load() {
    let site = Site::new();
    site.run("1 2 x").failed("BadRecord");
    restore(&site.target, &back_up(&site.target));
    site.run("1 2 3").failed("TargetChanged").says("re-created");
}

#[test]
fn a_completed_instance_does_not_notice_that_its_target_has_gone_back() {
    let site = Site::new();
    let dump = back_up(&site.target);
    site.run("1 2").completed("2/2/0/0");
    restore(&site.target, &dump);
    site.run("1 2").completed("2/2/0/0");
    assert_eq!(site.rows(), "");
    assert_eq!(
        site.fixture.sql(&crate::manual::blocks("docs/operating.md#backup-and-restore", "sql")[0]),
        ["default|job|{}|1"]
    );
}

#[test]
fn a_completed_step_stands_in_a_target_that_is_restored_from_a_dump() {
    let site = Site::new();
    let later = "{name: gate, command: [test, -e, open]}]";
    site.fixture.write("job.yaml", site.fixture.read("job.yaml").replace("2}]", &format!("2}}, {later}")));
    site.run("1 2 3").failed("ProgramFailed");
    restore(&site.target, &back_up(&site.target));
    site.fixture.write("open", "");
    site.run("1 2 3").completed("3/3/0/0");
}
