//! What 0.1.0 left behind: making it with that version's binary, storing it, and restoring it.
//!
//! The stored records and checkpoints are as 0.1.0 wrote them, apart from the names of the scratch folder and of the
//! machine. Placeholders stand for those, and are filled in again on the way back.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use serde_json::{Value, json};
use tranche_tests::{Fixture, Process, checkout, files_in, unprivileged};

use super::jobs::{self, End};

const VIEWS: [&str; 4] = ["instance_history", "execution_history", "step_history", "skip_history"];
/// Git keeps no times, and a `move` step remembers them, so every input has this one.
const MODIFIED: Duration = Duration::from_secs(1_700_000_000);

fn stored(name: &str) -> PathBuf {
    checkout().join("tests/fixtures/0.1.0/local").join(name)
}

/// Runs each job with the released binary as far as it is meant to get.
pub fn make(released: &Path) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql(&(jobs::tables() + &jobs::source_rows()));
    let start = |arguments: &[&str], failpoints: &str| {
        Process::start(fixture.command_of(released, arguments).env("FAILPOINTS", failpoints))
    };
    for job in jobs::all() {
        fixture.write(&job.path("job.yaml"), job.manifest());
        job.inputs.iter().for_each(|(name, content)| put(&fixture, &job.path(name), content));
        let (failpoints, code) = match job.end {
            End::Killed(point, passing) => (format!("{point}={passing}*off->return(kill)"), None),
            End::Stopped => ("after-commit=1*off->1*return(terminate)".to_owned(), Some(3)),
            End::Paused => (String::new(), Some(3)),
            End::Failed => (String::new(), Some(1)),
            End::Completed | End::Pruned => (String::new(), Some(0)),
        };
        let outcome = start(&["run", &job.path("job.yaml")], &failpoints).wait();
        assert_eq!(outcome.code, code, "{}: {outcome:#?}", job.name);
        if job.end == End::Pruned {
            start(&["prune", "--before", "2999-01-01", job.name], "").wait().exits(0);
        }
    }
    fixture
}

/// What a binary and the views show of the repository.
pub fn shown_by(binary: &Path, fixture: &Fixture) -> Value {
    let printed = |command: &str, job: &str| {
        let outcome = Process::start(&mut fixture.command_of(binary, &[command, job, "-o", "json"])).wait();
        (format!("{command} {job}"), outcome.exits(0).json())
    };
    let jobs = jobs::all().into_iter().filter(|job| job.end != End::Pruned);
    let mut shown: Vec<_> = jobs.flat_map(|job| [printed("history", job.name), printed("skips", job.name)]).collect();
    for (view, order) in VIEWS.into_iter().zip(["", ", attempt", ", attempt, step", ", committed, file, line"]) {
        let rows = fixture.sql(&format!(
            "set timezone = 'UTC'; select to_jsonb(v) from tranche_repository.{view} v order by job collate \"C\"{order}"
        ));
        shown.push((view.to_owned(), rows.iter().map(|row| row.parse::<Value>().unwrap()).collect()));
    }
    json!(shown.into_iter().collect::<serde_json::Map<_, _>>())
}

/// Replaces the stored fixture.
pub fn store(fixture: &Fixture, shown: &Value) {
    let _ = fs::remove_dir_all(stored(""));
    for name in files_in(&fixture.path("")) {
        let copy = stored("files").join(&name);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(fixture.path(&name), copy).unwrap();
    }
    let dump = |options: &[&str]| {
        let mut command = unprivileged("pg_dump");
        command.args(["--inserts", "--no-owner"]).args(options).arg(fixture.postgres.url());
        let text = Process::start(&mut command).wait().exits(0).stdout;
        // These lines are commands of psql's, or comments that name the server's build.
        let is_sql = |line: &&str| !line.is_empty() && !line.starts_with('\\') && !line.starts_with("--");
        text.lines().filter(is_sql).flat_map(|line| [line, "\n"]).collect::<String>()
    };
    let lines = shown.as_object().unwrap().iter().map(|(name, value)| format!("{}: {value}", json!(name)));
    for (name, text) in [
        ("tables.sql", jobs::tables()),
        ("oids.txt", oids(fixture)),
        ("rows.sql", dump(&["--data-only", "--schema=books"])),
        ("repository.sql", dump(&["--exclude-schema=books"])),
        ("shown.json", format!("{{\n{}\n}}\n", lines.collect::<Vec<_>>().join(",\n"))),
    ] {
        fs::write(
            stored(name),
            local_names(fixture).iter().fold(text, |text, (placeholder, name)| replace(&text, name, placeholder)),
        )
        .unwrap();
    }
}

/// Restores the fixture, and returns what 0.1.0 showed of it.
pub fn restore(fixture: &Fixture) -> Value {
    let text = |file: &str| {
        let text = fs::read_to_string(stored(file)).unwrap();
        local_names(fixture).iter().fold(text, |text, (placeholder, name)| replace(&text, placeholder, name))
    };
    for script in ["tables.sql", "rows.sql", "repository.sql"] {
        fixture.sql(&text(script));
    }
    for name in files_in(&stored("files")) {
        put(fixture, &name, &fs::read(stored("files").join(&name)).unwrap());
    }
    text("shown.json").parse().unwrap()
}

/// Whether the tables have the oids that the checkpoints know, as they do if they were a new server's first.
pub fn has_original_oids(fixture: &Fixture) -> bool {
    oids(fixture) == fs::read_to_string(stored("oids.txt")).unwrap()
}

fn oids(fixture: &Fixture) -> String {
    let query =
        "select oid, relname from pg_class where relnamespace = 'books'::regnamespace and relkind = 'r' order by 1";
    fixture.sql(query).join("\n") + "\n"
}

fn put(fixture: &Fixture, name: &str, content: &[u8]) {
    fixture.write(name, content);
    File::open(fixture.path(name)).unwrap().set_modified(UNIX_EPOCH + MODIFIED).unwrap();
}

/// Each placeholder, with what it stands for here. A runner's name starts with the machine's.
fn local_names(fixture: &Fixture) -> [(&'static str, String); 2] {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap();
    let machine = format!("{}/{}/{}", boot.trim(), namespace.display(), rustix::process::geteuid().as_raw());
    [("/FOLDER", fixture.path("").canonicalize().unwrap().display().to_string()), ("MACHINE", machine)]
}

/// A dump has checkpoints in hexadecimal.
fn replace(text: &str, from: &str, to: &str) -> String {
    let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>();
    text.replace(from, to).replace(&hex(from), &hex(to))
}
