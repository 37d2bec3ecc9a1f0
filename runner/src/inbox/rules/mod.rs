//! What becomes of a file in an inbox. Nothing here reads a clock or calls a server.

use std::{collections::BTreeSet, time::Duration};

use tranche_crds::{Inbox, Phase, SameContent};
use tranche_model::{Fault, Reason};
use tranche_repository::{Arrival, ArrivalOutcome, FileHistory, LastInstance, ReadyFile};

use super::content::Version;

/// The longest file name that file systems take, in bytes.
const LONGEST_NAME: usize = 255;

/// What is known of how long a file has been at rest.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rest {
    /// For how long it is certain not to have changed.
    pub proven: Duration,
    /// How long ago its own time is. A writer may have set that, and a server's clock may be wrong.
    pub claimed: Duration,
    /// See [`FileState::tick`](crate::storage::FileState::tick).
    pub tick: Duration,
    pub marker: Marker,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Marker {
    #[default]
    Missing,
    /// It is older than its file, so it may be left from an earlier file of that name.
    Stale,
    Fresh,
}

/// How much longer a file must stay as it is to be ready, or `None` if it lacks its marker.
pub(super) fn time_until_ready(inbox: &Inbox, rest: Rest) -> Option<Duration> {
    let default = match (&inbox.ready_suffix, rest.marker) {
        (Some(_), Marker::Missing) => return None,
        (Some(_), Marker::Fresh) => Duration::ZERO,
        _ => Inbox::DEFAULT_WAIT,
    };
    let wanted = inbox.unchanged_for.map_or(default, |wanted| wanted.0).max(rest.tick);
    // A file's own time counts only for what a long wait has beyond the default.
    let to_prove = wanted.saturating_sub(rest.claimed.saturating_sub(rest.proven)).max(wanted.min(Inbox::DEFAULT_WAIT));
    Some(to_prove.saturating_sub(rest.proven))
}

/// What to record of a file that is ready, and whose version is not on record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Decision {
    /// Nothing yet: an instance that it depends on has not ended.
    Wait,
    /// It is the path's last arrival, as it was.
    Refresh,
    /// It takes the place of what the path's open arrival held, and restarts that instance if it has failed.
    Correct,
    /// It runs nothing.
    Repeat,
    /// It gets the instance with this `run`.
    Load(u32),
}

/// `first_run` is the job's own `run`.
pub(super) fn decide(file: &ReadyFile, history: &FileHistory, same_content: SameContent, first_run: u32) -> Decision {
    if let Some(last) = &history.last {
        let is_same = last.version.is_some() && last.digest == file.digest;
        let edit = |version: &str| Version::parse(version).edit;
        let is_untouched = is_same && last.version.as_deref().map(edit) == Some(edit(&file.version));
        match last.outcome {
            _ if is_untouched => return Decision::Refresh,
            None if is_running(last) => return Decision::Wait,
            None => return Decision::Correct,
            Some(ArrivalOutcome::Loaded | ArrivalOutcome::Repeated) if is_same => return Decision::Refresh,
            Some(_) => {}
        }
    }
    let loaded = || history.same_content.iter().filter(|twin| twin.outcome == Some(ArrivalOutcome::Loaded));
    let is_ignored = |twin: &Arrival| twin.has_records && same_content == SameContent::Ignore;
    let has_gone_back = may_go_back(&file.digest, history, same_content);
    if loaded().any(|twin| twin.path == file.path && !has_gone_back || is_ignored(twin)) {
        return Decision::Repeat;
    }
    // Whether it is a duplicate is not known until its twin has run. Only an ignored one need wait for a failed twin.
    let is_awaited = |twin: &Arrival| match same_content {
        SameContent::Fail => {
            twin.outcome.is_none() && twin.latest.is_none_or(|it| it.lost || it.phase != Phase::Failed)
        }
        SameContent::Ignore => twin.outcome.is_none(),
        SameContent::Load => false,
    };
    if loaded().next().is_none() && history.same_content.iter().any(is_awaited) {
        return Decision::Wait;
    }
    match history.last_instance {
        None => Decision::Load(first_run),
        Some(LastInstance { phase, .. }) if phase.is_active() => Decision::Wait,
        // One that was started by hand goes on from its last commit.
        Some(LastInstance { run, phase: Phase::Failed | Phase::Stopped, .. }) => Decision::Load(run),
        Some(LastInstance { run, .. }) => Decision::Load(first_run.max(run + 1)),
    }
}

/// With `Load`, a snapshot may go back to what it was before the last one of its name.
fn may_go_back(digest: &str, history: &FileHistory, same_content: SameContent) -> bool {
    same_content == SameContent::Load
        && history.last.as_ref().is_some_and(|last| last.has_records && last.digest != digest)
}

fn is_running(arrival: &Arrival) -> bool {
    arrival.latest.is_some_and(|latest| matches!(latest.phase, Phase::Running | Phase::Stopping))
}

/// Why an arrival must not be loaded until a person says so. `readers` are the steps that read the file.
///
/// Each execution asks this after it has been claimed, so of two twins that start at once at least one sees the other.
pub(crate) fn duplicate(
    arrival: &Arrival,
    history: &FileHistory,
    same_content: SameContent,
    readers: &BTreeSet<String>,
) -> Option<Fault> {
    let held = |cause: String| Fault::new(Reason::DuplicateFile, format!("{} has {cause}", arrival.path));
    if arrival.was_held {
        return None;
    }
    if let Some(run) = history.later_run {
        return Some(held(format!("also been given to run {run}, without the inbox")));
    }
    let has_begun = |arrival: &Arrival| arrival.bound_steps.iter().any(|step| readers.contains(step));
    let of_twin = |twin: &Arrival| match twin.outcome {
        _ if twin.path != arrival.path && same_content == SameContent::Load => None,
        Some(ArrivalOutcome::Loaded) if may_go_back(&arrival.digest, history, same_content) => None,
        Some(ArrivalOutcome::Loaded) if twin.has_records => {
            Some(format!("the content of {}, which is loaded", twin.path))
        }
        Some(_) if twin.has_records => {
            Some(format!("the content of {}, which was abandoned with rows committed", twin.path))
        }
        None if !has_begun(arrival) && (has_begun(twin) || is_running(twin)) => {
            let is_recordless = |other: &Arrival| other.outcome == Some(ArrivalOutcome::Loaded) && !other.has_records;
            let cause = format!("the content of {}, which is being loaded", twin.path);
            (!history.same_content.iter().any(is_recordless)).then_some(cause)
        }
        _ => None,
    };
    let of_name = || match (&history.last, history.last_instance) {
        (_, Some(LastInstance { run, phase: Phase::Completed, has_arrival: false })) => {
            Some(format!("the name of a file that run {run} has loaded without the inbox"))
        }
        (Some(Arrival { run, outcome: Some(ArrivalOutcome::Abandoned), has_records: true, .. }), _) => {
            Some(format!("the name of a file whose run {run} was abandoned with rows committed"))
        }
        _ => None,
    };
    let corrected =
        history.corrected.as_ref().filter(|path| **path == arrival.path || same_content != SameContent::Load);
    let of_corrected =
        || Some(format!("the content that {} had before it was corrected, which is loaded in part", corrected?));
    let cause = history.same_content.iter().find_map(of_twin).or_else(of_corrected).or_else(of_name)?;
    Some(held(cause))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Folder {
    Done,
    Rejected,
}

/// Where a file belongs. One that is loaded in part belongs in neither folder.
pub(super) fn folder_for(arrival: &Arrival) -> Option<Folder> {
    match arrival.outcome? {
        ArrivalOutcome::Loaded | ArrivalOutcome::Repeated => Some(Folder::Done),
        ArrivalOutcome::Abandoned => (!arrival.has_records).then_some(Folder::Rejected),
    }
}

/// The names that a file may take, best first: its own, and then others with its arrival's `number` before the first dot.
/// Each leaves room for `spare` more bytes.
pub(super) fn names_for(path: &str, number: i64, spare: usize) -> impl Iterator<Item = String> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let dot = name.char_indices().skip(1).find(|&(at, c)| c == '.' && name.len() - at <= 64);
    let (stem, ending) = name.split_at(dot.map_or(name.len(), |(at, _)| at));
    let marks =
        [String::new(), format!("-{number}")].into_iter().chain((2..).map(move |more| format!("-{number}-{more}")));
    marks.map(move |mark| {
        let room = LONGEST_NAME.saturating_sub(spare + mark.len() + ending.len());
        format!("{}{mark}{ending}", &stem[..stem.floor_char_boundary(room)])
    })
}

#[cfg(test)]
mod tests;
