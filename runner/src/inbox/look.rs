//! One look at an inbox: it lists the files, and records those that are ready and new, oldest first.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use tranche_model::{ErrorClass, Fault, Reason, Result};
use tranche_repository::ReadyFile;

use super::{
    Inbox,
    content::{Version, digest_at, version_at},
    of_repository,
    places::{Places, folder_of},
    rules::{self, Decision, Marker, Rest},
};
use crate::{
    background::blocking,
    failpoint::failpoint,
    storage::{FileState, Listing},
};

/// The longest value of a JobInstance's parameter.
const LONGEST_PATH: usize = 4096;

/// What a look has found.
#[derive(Default)]
pub(crate) struct Look {
    /// The files that run nothing, as their content is loaded.
    pub repeated: Vec<String>,
    /// How many files are neither on record nor ready.
    pub waiting: usize,
    /// When the first of those may be ready.
    pub next_ready: Option<Duration>,
    /// Why some files cannot be taken.
    pub problems: Vec<Fault>,
    /// The names of the files that `next_ready` is about.
    expected: HashSet<u64>,
}

impl Look {
    /// Whether the file at this path has changed, and will be ready if it stays so.
    pub(crate) fn expects(&self, path: &str) -> bool {
        self.expected.contains(&Version::name_of(path))
    }
}

/// The files that are not on record, by [`Version::edit`].
#[derive(Default)]
pub(super) struct Sightings {
    files: HashMap<u64, Sighting>,
    admission: Admission,
}

struct Sighting {
    since: Instant,
    /// Kept while it waits for an instance to end.
    digest: Option<Box<(Version, String)>>,
}

/// Which files a look may take.
#[derive(Default)]
enum Admission {
    #[default]
    All,
    /// Those that the next look finds, if they will be ready within this time.
    Within(Duration),
    /// By [`Version::edit`].
    Only(HashSet<u64>),
}

/// What the storage has.
struct Survey {
    listing: Listing,
    /// The files whose version is not on record, oldest first.
    new: Vec<Candidate>,
    /// The versions on record whose names are not there.
    gone: Vec<Version>,
    problems: Vec<Fault>,
}

struct Candidate {
    index: usize,
    version: Version,
    modified: Timestamp,
    /// As far as the storage tells.
    rest: Rest,
}

impl Inbox {
    /// From now on it takes only the files that the next look finds, as they are then, and only if they will be ready
    /// within `patience`. So a run ends, however many files keep coming.
    pub(crate) fn take_only_present_files(&mut self, patience: Duration) {
        self.sightings.admission = Admission::Within(patience);
    }

    /// An `Err` means that the place or the repository cannot be reached.
    pub(crate) async fn look(&mut self) -> Result<Look> {
        // A file that another watcher records after this call is not taken for gone.
        let known = self.arrivals.versions(&self.places.files.text).await.map_err(of_repository)?;
        let places = Arc::clone(&self.places);
        let Survey { listing, new, gone, problems } = blocking(move || Survey::new(&places, known)).await?;
        self.arrivals.forget(&gone).await.map_err(of_repository)?;
        let mut look = Look { problems, ..Look::default() };
        for Candidate { index, version, .. } in self.sightings.ready(&self.places, new, &mut look) {
            let path = listing.entry(index).exact_name();
            match self.record(&path, version).await {
                Ok(Decision::Repeat) => look.repeated.push(path),
                Ok(Decision::Wait) => look.waiting += 1,
                Ok(_) => {}
                Err(fault) if is_outage(&fault) => return Err(fault),
                Err(fault) => look.problems.push(fault.at(&path)),
            }
        }
        Ok(look)
    }

    /// Returns [`Decision::Wait`] too if the file or its records have changed meanwhile.
    async fn record(&mut self, path: &str, version: Version) -> Result<Decision> {
        if path.chars().count() > LONGEST_PATH {
            let cause = format!("its path has more than {LONGEST_PATH} characters");
            return Err(Fault::new(Reason::LimitExceeded, cause).with_remedy("Rename it"));
        }
        let Places { context, spec, files, .. } = &*self.places;
        let place = self.places.place(path)?;
        let sighting = self.sightings.files.get_mut(&version.edit).expect("a ready file has been seen");
        let digest = match sighting.digest.take().filter(|known| known.0 == version) {
            Some(known) => Some(known.1),
            None => {
                let place = place.clone();
                blocking(move || digest_at(&place)).await?
            }
        };
        let Some(digest) = digest else { return Ok(Decision::Wait) };
        let mut parameters = context.job.parameters.identifying();
        parameters.insert(spec.parameter.clone(), path.to_owned());
        let (source, path) = (files.text.clone(), path.to_owned());
        let file = ReadyFile { source, path, digest, version: version.to_string(), parameters };
        let mut history = self.arrivals.history_of(&file).await.map_err(of_repository)?;
        // Only now is it certain that the digest is of this version, and that no other watcher had moved the file.
        if blocking(move || version_at(&place)).await? != Some(version) {
            return Ok(Decision::Wait);
        }
        let decision = rules::decide(&file, &history, spec.same_content.unwrap_or_default(), context.job.spec.run());
        failpoint("before-arrival");
        let recorded = match (decision, &mut history.last) {
            (Decision::Refresh, Some(last)) => self.arrivals.refresh(last, &file).await,
            (Decision::Correct, Some(last)) => self.arrivals.correct(last, &file).await,
            (Decision::Repeat, last) => self.arrivals.add(&file, None, last.as_ref()).await,
            (Decision::Load(run), last) => self.arrivals.add(&file, Some(run), last.as_ref()).await,
            _ => Ok(false),
        };
        failpoint("after-arrival");
        if recorded.map_err(of_repository)? {
            return Ok(decision);
        }
        sighting.digest = Some(Box::new((version, file.digest)));
        Ok(Decision::Wait)
    }
}

/// Whether the next file would fare no better.
pub(super) fn is_outage(fault: &Fault) -> bool {
    fault.reason == Reason::ConnectionFailed || fault.is_within(&ErrorClass::TRANSIENT)
}

impl Sightings {
    /// Notes the candidates, and returns those that are ready. The others are counted in the look.
    fn ready(&mut self, places: &Places, mut candidates: Vec<Candidate>, look: &mut Look) -> Vec<Candidate> {
        let (mut earlier, mut admitted, now) = (std::mem::take(&mut self.files), HashSet::new(), Instant::now());
        candidates.retain(|&Candidate { version, rest, .. }| {
            let sighting = earlier.remove(&version.edit).unwrap_or(Sighting { since: now, digest: None });
            let rest = Rest { proven: rest.proven.max(now - sighting.since), ..rest };
            self.files.insert(version.edit, sighting);
            let left = rules::time_until_ready(&places.spec, rest).filter(|left| match &self.admission {
                Admission::All => true,
                Admission::Within(patience) => left <= patience && admitted.insert(version.edit),
                Admission::Only(admitted) => admitted.contains(&version.edit),
            });
            if left == Some(Duration::ZERO) {
                return true;
            }
            look.waiting += 1;
            look.expected.extend(left.map(|_| version.name));
            look.next_ready = look.next_ready.into_iter().chain(left).min();
            false
        });
        if let Admission::Within(_) = self.admission {
            self.admission = Admission::Only(admitted);
        }
        candidates
    }
}

impl Survey {
    /// It blocks, reads no file, and asks a server nothing about a single one.
    fn new(places: &Places, known: Vec<Version>) -> Result<Self> {
        let (listing, mut problems) = places.files.list_leniently()?;
        let markers = Markers::list(places)?;
        let mut known: HashMap<_, _> = known.into_iter().map(|version| (version.name, version)).collect();
        let (mut new, mut archives, now) = (Vec::new(), HashMap::new(), Timestamp::now());
        for (index, entry) in listing.entries().enumerate() {
            let path = entry.exact_name();
            let is_marker = places.spec.ready_suffix.as_ref().is_some_and(|suffix| path.ends_with(suffix));
            if !archives.contains_key(folder_of(&path)) {
                archives.insert(folder_of(&path).to_owned(), places.is_in_archive(&path)?);
            }
            if is_marker || archives[folder_of(&path)] {
                continue;
            }
            let state = entry.state().inspect_err(|fault| problems.push(fault.clone().at(&path)));
            let Ok(Some(state)) = state else { continue };
            let version = Version::of(&path, &state);
            if known.remove(&version.name) != Some(version) {
                let since = |time| Duration::try_from(now.duration_since(time)).unwrap_or_default();
                let (proven, claimed) = (state.changed.map(since).unwrap_or_default(), since(state.modified));
                let rest = Rest { proven, claimed, tick: state.tick, marker: markers.of(version, &state) };
                new.push(Candidate { index, version, modified: state.modified, rest });
            }
        }
        if archives.values().all(|&is_archive| is_archive) && problems.is_empty() {
            places.check_folder()?;
        }
        new.sort_by_key(|candidate| candidate.modified);
        let gone = known.into_values().filter(|_| problems.is_empty()).collect();
        Ok(Self { listing, new, gone, problems })
    }
}

/// When each marker was made, by the [`Version::name`] of its file.
#[derive(Default)]
struct Markers(HashMap<u64, Timestamp>);

impl Markers {
    fn list(places: &Places) -> Result<Self> {
        let mut markers = Self::default();
        let Some((location, suffix)) = places.markers().zip(places.spec.ready_suffix.as_ref()) else {
            return Ok(markers);
        };
        for entry in location.list_leniently()?.0.entries() {
            if let (Some(file), Some(state)) = (entry.exact_name().strip_suffix(suffix), entry.state()?) {
                markers.0.insert(Version::name_of(file), state.modified);
            }
        }
        Ok(markers)
    }

    fn of(&self, file: Version, state: &FileState) -> Marker {
        match self.0.get(&file.name) {
            None => Marker::Missing,
            Some(made) if *made < state.modified => Marker::Stale,
            Some(_) => Marker::Fresh,
        }
    }
}
