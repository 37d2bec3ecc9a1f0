//! What other people and other instances do to a job's files and tables.

use fastrand::Rng;
use rustix::process::Signal;

use super::{
    Case, Fault, Rig,
    case::{LateFile, Refusal, Replacement},
    inject::end_sessions,
};
use crate::{Process, wait_for};

pub(super) fn add_file(rig: &Rig, case: &mut Case, random: &mut Rng) {
    let file = case.late_file(random);
    case.put(rig, &file.name, &file.records);
    case.late_files.push(file);
}

/// Gives the first input other content. The load has completed.
pub(super) fn replace_file(rig: &Rig, case: &mut Case, random: &mut Rng) {
    let file = LateFile { name: case.inputs().next().unwrap().0, ..case.late_file(random) };
    let is_after_move = !rig.fixture.path(&case.path(&file.name)).exists();
    case.put(rig, &file.name, &file.records);
    case.replacement = Some(Replacement { file, is_after_move });
}

/// Truncates the table as soon as the runner's locks allow, if the load has then committed rows and has more to come.
pub(super) fn truncate_under(runner: &Process, rig: &Rig, case: &mut Case) -> bool {
    let (target, count, all) = (rig.target(), count_rows(case), case.expected(&[]).rows.len());
    let mut other = target.client();
    let mut truncate = move || {
        let lock = "set synchronous_commit = on; begin isolation level read committed; lock loaded";
        let rows: usize = other.try_sql(&format!("{lock}; {count}")).ok()?[0].parse().unwrap();
        (0 < rows && rows < all).then(|| other.sql("truncate loaded; commit"))
    };
    let has_struck = std::thread::scope(|scope| {
        let waiting = scope.spawn(move || truncate().is_some());
        wait_for("the truncate to wait or end", || {
            waiting.is_finished() || !target.sql("select from pg_locks where not granted").is_empty()
        });
        runner.signal(Signal::CONT);
        waiting.join().unwrap()
    });
    if has_struck {
        case.refusal = Refusal::Required { archived: Vec::new() };
    }
    has_struck
}

/// Brings a fault about while the instance has no runner, and returns whether it could.
pub(super) fn between_attempts(fault: Fault, rig: &Rig, case: &mut Case, random: &mut Rng) -> bool {
    let (target, truncates) = (rig.target(), fault != Fault::SecondInstance);
    end_sessions(&target);
    if truncates {
        // Once a later step has committed, it may be the job itself that has removed the rows.
        let later = format!(
            "select from marks where batch = '{0}' and step <> 'before' union all select from exported where key ^@ '{0}'",
            case.batch
        );
        if target.sql(&count_rows(case)) == ["0"] || !target.sql(&later).is_empty() {
            return false;
        }
        case.refusal = Refusal::Required { archived: case.archived(rig) };
    }
    if fault == Fault::TruncateBetweenAttempts {
        target.sql("set synchronous_commit = on; truncate loaded");
        return true;
    }
    let other = Case { truncates, ..case.another_instance(random) };
    other.put_inputs(rig);
    rig.write_manifest(&other, None);
    let summary = rig.start(&other, "").wait().exits(0).json();
    other.check(rig, &summary);
    case.others.push((other, summary));
    true
}

fn count_rows(case: &Case) -> String {
    format!("select count(*) from loaded where key ^@ '{}'", case.batch)
}
