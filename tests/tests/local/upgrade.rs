//! Today's binary on what 0.1.0 left behind. `make upgrade-fixtures` makes the fixture again.

mod jobs;
mod stored;

use std::{env, fs, io::Read, path::Path, thread};

use serde_json::Value;
use tranche_tests::{Fixture, Outcome, files_in, tranche_binary};

use self::jobs::{End, Job};

/// With `TRANCHE_RELEASED`, the binary of 0.1.0, this stores a new fixture and upgrades that very server.
#[test]
fn what_the_first_release_left_opens_whole_and_finishes_exactly() {
    let (fixture, shown) = match env::var_os("TRANCHE_RELEASED") {
        Some(released) => {
            let fixture = stored::make(Path::new(&released));
            let shown = stored::shown_by(Path::new(&released), &fixture);
            stored::store(&fixture, &shown);
            (fixture, shown)
        }
        None => {
            let fixture = Fixture::new();
            let shown = stored::restore(&fixture);
            (fixture, shown)
        }
    };
    assert!(stored::has_original_oids(&fixture), "this PostgreSQL numbers its first tables otherwise");
    assert_still_shown(&shown, &stored::shown_by(&tranche_binary(), &fixture), "");
    let unreported = "select coalesce(max(read), 0) < (select max(n) from books.killed)
        from tranche_repository.step_history where job = 'killed'";
    assert_eq!(fixture.sql(unreported), ["t"], "the fixture has a commit that the repository has not heard of");
    for_each_job(|job| {
        let rows = rows(&fixture, job).len();
        assert!(rows > 0, "{} has committed nothing", job.name);
        finish(&fixture, job);
    });
}

/// A restored dump has new tables, which a half-done load cannot tell from tables that were dropped and made again.
#[test]
fn a_restored_dump_of_the_first_release_finishes_exactly_or_is_refused_untouched() {
    let fixture = Fixture::new();
    fixture.sql("create table takes_the_first_oid ()");
    stored::restore(&fixture);
    assert!(!stored::has_original_oids(&fixture));
    for_each_job(|job| {
        let (before, done) = (rows(&fixture, job), jobs::loaded_rows());
        if before == done && job.output.is_none() {
            return finish(&fixture, job);
        }
        run(&fixture, job).failed("TargetChanged");
        assert_eq!(rows(&fixture, job), before, "{}", job.name);
    });
}

#[test]
fn an_instance_that_the_first_release_completed_is_the_previous_one() {
    let fixture = Fixture::new();
    stored::restore(&fixture);
    let args = "[previous.params.day, previous.steps.load.outputs.written, previous.steps.load.outputs.amount]";
    for (job, amount) in [("completed", jobs::TOTAL), ("pruned", "NULL")] {
        let spec = format!(
            "parameters: [{{name: day, type: date, value: '2027-01-03'}}]
steps:
  - {{name: note, sql: {{query: 'create table books.saw_{job} as select $1::date, $2::int, $3::numeric', args: {args}}}}}
  - name: load
    if: 'false'
    reader: {{file: {{path: in.csv, delimited: {{}}}}}}
    writers: [{{postgres: {{table: books.{job}}}}}]
    totals: {{amount: item.amount}}"
        );
        fixture.named_job(job, &spec);
        fixture.run().exits(0);
        assert_eq!(fixture.sql(&format!("table books.saw_{job}")), [format!("2027-01-02|10|{amount}")]);
    }
}

/// Each job has a thread of its name, so a failure names every job that it affects.
fn for_each_job(check: impl Fn(&Job) + Sync) {
    let (jobs, check) = (jobs::all(), &check);
    thread::scope(|scope| {
        for job in &jobs {
            thread::Builder::new().name(job.name.to_owned()).spawn_scoped(scope, move || check(job)).unwrap();
        }
    });
}

fn run(fixture: &Fixture, job: &Job) -> Outcome {
    fixture.tranche(&["run", &job.path("job.yaml"), "-o", "json"])
}

fn rows(fixture: &Fixture, job: &Job) -> Vec<String> {
    fixture.sql(&format!("select * from books.{} order by n", job.name))
}

/// Runs a job to its end and once more, and checks all that it leaves.
fn finish(fixture: &Fixture, job: &Job) {
    if job.end == End::Failed {
        fixture.write(&job.path("in.csv"), fixture.read(&job.path("in.csv")).replace(",y,", ",11.25,"));
    }
    let attempts = if matches!(job.end, End::Completed | End::Pruned) { 1 } else { 2 };
    for _ in 0..2 {
        assert_eq!(run(fixture, job).completed("12/10/0/2").json()["attempt"], attempts);
    }
    assert_eq!(rows(fixture, job), jobs::loaded_rows());
    let totals = fixture.sql(&format!("select day, rows, amount from books.totals where job = '{}'", job.name));
    assert_eq!(totals, [format!("2027-01-02|10|{}", jobs::TOTAL)]);
    let skips = fixture.sql(&format!(
        "select substring(encode(raw, 'escape') from 'bad[0-9]+'), committed
        from tranche_repository.skip_history where job = '{}' order by 1",
        job.name
    ));
    assert_eq!(skips, if job.end == End::Pruned { &[][..] } else { &["bad5|t", "bad9|t"] });

    let place = |name: &String| if job.archives() { name.replace("inbox/", "archive/") } else { name.clone() };
    let mut files: Vec<_> = job.inputs.iter().map(|(name, _)| place(name)).chain(["job.yaml".to_owned()]).collect();
    if let Some((name, text)) = &job.output {
        assert_eq!(&decompressed(&fixture.path(&job.path(name))), text);
        files.push(name.to_string());
    }
    files.sort();
    assert_eq!(files_in(&fixture.path(job.name)), files);
}

fn decompressed(path: &Path) -> String {
    if path.extension().is_none_or(|suffix| suffix != "gz") {
        return fs::read_to_string(path).unwrap();
    }
    let mut text = String::new();
    flate2::read::MultiGzDecoder::new(fs::File::open(path).unwrap()).read_to_string(&mut text).unwrap();
    text
}

/// A later version may add fields and columns, but changes and drops none.
fn assert_still_shown(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            old.iter().for_each(|(key, old)| assert_still_shown(old, &new[key], &format!("{place}/{key}")));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_still_shown(old, new, place));
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}
