//! Today's binary on what 0.1.0 left behind. `make upgrade-fixtures` makes the fixture again.

mod fixture;
mod jobs;

use std::{env, fs, io::Read, path::Path, thread};

use serde_json::Value;
use tranche_tests::{Outcome, Scene, files_in, tranche_binary};

use self::jobs::{End, Job};

/// With `TRANCHE_RELEASED`, the binary of 0.1.0, this stores a new fixture and upgrades that very server.
#[test]
fn what_the_first_release_left_opens_whole_and_finishes_exactly() {
    let (scene, shown) = match env::var_os("TRANCHE_RELEASED") {
        Some(released) => {
            let scene = fixture::make(Path::new(&released));
            let shown = fixture::shown_by(Path::new(&released), &scene);
            fixture::store(&scene, &shown);
            (scene, shown)
        }
        None => {
            let scene = Scene::new();
            let shown = fixture::restore(&scene);
            (scene, shown)
        }
    };
    assert!(fixture::has_original_oids(&scene), "this PostgreSQL numbers its first tables otherwise");
    assert_still_shown(&shown, &fixture::shown_by(&tranche_binary(), &scene), "");
    let mirrored = "select coalesce(max(read), 0) < (select max(n) from books.killed)
        from tranche_repository.step_history where job = 'killed'";
    assert_eq!(scene.sql(mirrored), ["t"], "the fixture has a commit that the repository has not heard of");
    for_each_job(|job| {
        let rows = rows(&scene, job).len();
        assert!(rows > 0, "{} has committed nothing", job.name);
        finish(&scene, job);
    });
}

/// A restored dump has new tables, which a half-done load cannot tell from tables that were dropped and made again.
#[test]
fn a_restored_dump_of_the_first_release_finishes_exactly_or_is_refused_untouched() {
    let scene = Scene::new();
    scene.sql("create table takes_the_first_oid ()");
    fixture::restore(&scene);
    assert!(!fixture::has_original_oids(&scene));
    for_each_job(|job| {
        let (before, done) = (rows(&scene, job), jobs::loaded_rows());
        if before == done && job.output.is_none() {
            return finish(&scene, job);
        }
        run(&scene, job).failed("TargetChanged");
        assert_eq!(rows(&scene, job), before, "{}", job.name);
    });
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

fn run(scene: &Scene, job: &Job) -> Outcome {
    scene.tranche(&["run", &job.path("job.yaml"), "-o", "json"])
}

fn rows(scene: &Scene, job: &Job) -> Vec<String> {
    scene.sql(&format!("select * from books.{} order by n", job.name))
}

/// Runs a job to its end and once more, and checks all that it leaves.
fn finish(scene: &Scene, job: &Job) {
    if job.end == End::Failed {
        scene.write(&job.path("in.csv"), scene.read(&job.path("in.csv")).replace(",y,", ",11.25,"));
    }
    let attempts = if matches!(job.end, End::Completed | End::Pruned) { 1 } else { 2 };
    for _ in 0..2 {
        assert_eq!(run(scene, job).completed("12/10/0/2").json()["attempt"], attempts);
    }
    assert_eq!(rows(scene, job), jobs::loaded_rows());
    let totals = scene.sql(&format!("select day, rows, amount from books.totals where job = '{}'", job.name));
    assert_eq!(totals, [format!("2027-01-02|10|{}", jobs::TOTAL)]);
    let skips = scene.sql(&format!(
        "select substring(encode(raw, 'escape') from 'bad[0-9]+'), committed
        from tranche_repository.skip_history where job = '{}' order by 1",
        job.name
    ));
    assert_eq!(skips, if job.end == End::Pruned { &[][..] } else { &["bad5|t", "bad9|t"] });

    let place = |name: &String| if job.archives() { name.replace("inbox/", "archive/") } else { name.clone() };
    let mut files: Vec<_> = job.inputs.iter().map(|(name, _)| place(name)).chain(["job.yaml".to_owned()]).collect();
    if let Some((name, text)) = &job.output {
        assert_eq!(&decompressed(&scene.path(&job.path(name))), text);
        files.push(name.to_string());
    }
    files.sort();
    assert_eq!(files_in(&scene.path(job.name)), files);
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
