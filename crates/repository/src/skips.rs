//! Skipped records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tranche_model::{ErrorClass, Fault};
use uuid::Uuid;

use crate::{Repository, Result, charset::start_of, records::storable};

/// The part of a chunk step in which a record failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SkipPhase {
    /// Reading it.
    Read,
    /// A processor.
    Process,
    /// Writing it.
    Write,
}

impl SkipPhase {
    /// Its name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Process => "process",
            Self::Write => "write",
        }
    }
}

/// What must surround some of a file's records to make a file that loads under the same settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Framing {
    /// What comes before the first record.
    pub header: String,
    /// What comes between two records.
    pub separator: String,
    /// What comes after the last record.
    pub footer: String,
    /// What comes before each record, where that is not the same throughout the file. It is stored with the record.
    #[serde(skip)]
    pub opening: String,
    /// What then comes after each record.
    #[serde(skip)]
    pub closing: String,
    /// Whether records take values from earlier ones of their file.
    pub has_parents: bool,
    /// The last record so far of each type that has details, by the type's number. Skips are stored with theirs.
    #[serde(skip)]
    pub parents: Vec<Option<ParentRecord>>,
    /// The encoding that the reader was told to expect, if it is not UTF-8.
    pub encoding: Option<String>,
    /// Set if the records are rows of a workbook. Each line of the header and the footer is then a row too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<SheetFraming>,
}

/// Where in a workbook a reader expects its rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SheetFraming {
    /// The sheet's name.
    pub name: String,
    /// Counted from 0.
    pub first_row: u32,
    /// Counted from 0.
    pub first_column: u32,
}

/// A record that later ones take values from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParentRecord {
    /// Its place among the step's records.
    pub ordinal: u64,
    /// Its text.
    #[serde(with = "hex")]
    pub raw: Vec<u8>,
}

impl ParentRecord {
    /// In a file of skipped records, the line above a parent that was not skipped itself, and must not load twice.
    pub const LOADED: &str = "#tranche: the next record is loaded already";
}

/// A bad record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skip {
    /// Its place among the step's records, which makes storing it twice harmless.
    pub ordinal: u64,
    /// The execution that met it.
    pub attempt: u32,
    /// The file that it is in.
    pub file: String,
    /// The line on which it starts.
    pub line: u64,
    /// Where it failed.
    pub phase: SkipPhase,
    /// The class of its error.
    pub class: ErrorClass,
    /// The field at fault.
    pub field: Option<String>,
    /// The cause.
    pub message: String,
    /// The offending value or the server's own message.
    pub detail: Option<String>,
    /// The record as it stood in the input, in UTF-8 as far as it was valid text.
    #[serde(with = "hex")]
    pub raw: Vec<u8>,
    /// The records that it needs in order to be loaded again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<ParentRecord>,
}

impl Skip {
    /// The record at `place`, a file and a line, which failed with `fault`.
    pub fn new(ordinal: u64, attempt: u32, place: (&str, u64), phase: SkipPhase, fault: &Fault, raw: &[u8]) -> Self {
        let message = fault.remedy.iter().fold(fault.message.clone(), |message, remedy| format!("{message}. {remedy}"));
        Self {
            ordinal,
            attempt,
            file: storable(place.0),
            line: place.1,
            phase,
            class: fault.class.clone().unwrap_or(ErrorClass::DATA),
            field: fault.field.as_deref().map(storable),
            message: storable(&message),
            detail: fault.detail.as_deref().map(storable),
            raw: raw.to_vec(),
            parents: Vec::new(),
        }
    }

    /// The message, with the field that it is about.
    pub fn cause(&self) -> String {
        self.field.iter().fold(self.message.clone(), |message, field| format!("field {field}: {message}"))
    }

    /// The cause, with the offending value or the server's own message.
    pub fn explanation(&self) -> String {
        self.detail.iter().fold(self.cause(), |cause, detail| format!("{cause}: {detail}"))
    }

    /// The bytes of the user's data in it.
    pub fn size(&self) -> usize {
        let parents: usize = self.parents.iter().map(|parent| parent.raw.len()).sum();
        self.raw.len() + self.detail.as_ref().map_or(0, String::len) + parents
    }

    /// The record as text, without its line end. Bytes that are not text are shown as `\xNN`.
    pub fn text(&self) -> String {
        let shown = self.raw.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()));
        storable(shown.collect::<String>().trim_end_matches(['\r', '\n']))
    }
}

/// Skips on their way to the repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SkipBatch {
    framings: BTreeMap<String, Framing>,
    skips: Vec<Skip>,
}

impl SkipBatch {
    /// Adds a skip from a file with this framing.
    pub fn push(&mut self, mut skip: Skip, framing: &Framing) {
        if !framing.opening.is_empty() {
            skip.raw = [framing.opening.as_bytes(), &skip.raw, framing.closing.as_bytes()].concat();
        }
        if !self.framings.contains_key(&skip.file) {
            let framing = Framing { header: storable(&framing.header), ..framing.clone() };
            self.framings.insert(skip.file.clone(), framing);
        }
        self.skips.push(skip);
    }

    pub(crate) fn framings(&self) -> &BTreeMap<String, Framing> {
        &self.framings
    }

    /// The skips, in the order of the input.
    pub fn skips(&self) -> &[Skip] {
        &self.skips
    }
}

/// A bad record as the repository has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredSkip {
    /// The step that read it.
    pub step: String,
    /// False for a bad record of the chunk that failed, which a restart will read again.
    pub committed: bool,
    /// The record.
    pub skip: Skip,
    /// The framing of its file.
    pub framing: Framing,
}

/// Where a bad record stands among its step's: whether it is committed, and its ordinal.
pub type SkipPlace = (bool, u64);

impl StoredSkip {
    /// What to give [`Repository::skips`] for those after this one.
    pub fn place(&self) -> SkipPlace {
        (self.committed, self.skip.ordinal)
    }
}

/// The bad records of an instance that have a step, a class, a field and a message in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkipCause {
    /// The step that read them.
    pub step: String,
    /// The class of their errors.
    pub class: ErrorClass,
    /// The field at fault.
    pub field: Option<String>,
    /// How many were skipped.
    pub skipped: u64,
    /// How many more are in the chunk that failed, and will be read again by a restart.
    pub uncommitted: u64,
    /// The first few, with those of the chunk that failed in front.
    pub examples: Vec<SkipExample>,
}

/// One of the records of a [`SkipCause`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkipExample {
    /// See [`StoredSkip::committed`].
    pub committed: bool,
    /// Whether the record goes on past what `skip` holds of it.
    pub is_cut: bool,
    /// The record, with only the start of each long text.
    pub skip: Skip,
}

impl SkipExample {
    /// As [`Skip::text`]. A record that is cut ends in `…`, and not in the first bytes of a character.
    pub fn text(&self) -> String {
        if !self.is_cut {
            return self.skip.text();
        }
        let raw = &self.skip.raw;
        let tail = raw.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let whole = raw[..raw.len() - if is_unfinished { tail.len() } else { 0 }].to_vec();
        Skip { raw: whole, ..self.skip.clone() }.text() + "…"
    }
}

impl Repository {
    /// The 100 commonest causes of an instance's bad records, each with up to three examples. Those that are in the
    /// chunk that failed come first.
    pub async fn skip_causes(&self, instance: Uuid) -> Result<Vec<SkipCause>> {
        let (field, file) = (start_of("field", 200), start_of("file", 1000));
        let (message, detail) = (start_of("message", 1000), start_of("detail", 500));
        // The message names the rule or the constraint. A parser's numbers, such as of the fields found, are no causes.
        let sql = format!(
            "
            with ranked as (
                select step, class, field, words, committed, ordinal,
                    row_number() over (partition by words, step, class, field order by committed, ordinal) as place
                from skips, hashtextextended(
                    case when class like 'parse%' then translate(message, '0123456789', '') else message end, 0) words
                where instance_id = $1::uuid
            ), causes as (
                select step, class, field, min(ordinal) as earliest,
                    count(*) filter (where committed) as skipped, count(*) filter (where not committed) as uncommitted,
                    array_agg(committed order by place) filter (where place <= 3) as commits,
                    array_agg(ordinal order by place) filter (where place <= 3) as ordinals
                from ranked group by words, step, class, field
                order by uncommitted desc, skipped desc, step, class, field, earliest limit 100
            )
            select json_build_object('step', step, 'class', class, 'field', {field},
                'skipped', skipped, 'uncommitted', uncommitted, 'examples', array(
                    select json_build_object('committed', committed, 'is_cut', length(raw) > 500,
                        'skip', json_build_object(
                            'ordinal', ordinal, 'attempt', attempt, 'file', {file}, 'line', line,
                            'phase', phase, 'class', class, 'field', {field}, 'message', {message},
                            'detail', {detail}, 'raw', encode(substr(raw, 1, 500), 'hex')))
                    from unnest(commits, ordinals) first (committed, ordinal) join skips using (committed, ordinal)
                    where (instance_id, step) = ($1::uuid, causes.step) order by committed, ordinal))
            from causes order by uncommitted desc, skipped desc, step, class, field, earliest"
        );
        self.fetch(&sql, &[Some(&instance.to_string())]).await
    }

    /// The next few bad records of a step, committed or not, in the order of the input. Empty after the last.
    pub async fn skips(&self, instance: Uuid, step: &str, after: Option<SkipPlace>) -> Result<Vec<StoredSkip>> {
        let sql = "
            select json_build_object('step', step, 'committed', committed, 'framing', framing, 'skip', json_build_object(
                'ordinal', ordinal, 'attempt', attempt, 'file', file, 'line', line, 'phase', phase, 'class', class,
                'field', field, 'message', message, 'detail', detail, 'parents', coalesce(parents, '[]'), 'raw', encode(raw, 'hex')))
            from (
                select *, sum(size) over (order by ordinal) - size as bytes_before from (
                    select * from skips
                    where (instance_id, step, committed) = ($1::uuid, $2, $3::boolean) and ordinal > $4::bigint
                    order by ordinal limit 1000
                ) candidates join skip_sources using (instance_id, step, file), lateral (
                    select length(raw) + octet_length(concat(detail, framing, parents)) as size) sized
            ) page
            where bytes_before < 4000000 order by ordinal";
        let (instance, mut page) = (instance.to_string(), Vec::new());
        for committed in [true, false].into_iter().skip(after.map_or(0, |last| usize::from(!last.0))) {
            let last = after.filter(|last| last.0 == committed).map_or(-1, |last| last.1 as i64);
            let arguments = [Some(&*instance), Some(step), Some(&*committed.to_string()), Some(&*last.to_string())];
            page = self.fetch(sql, &arguments).await?;
            if !page.is_empty() {
                break;
            }
        }
        Ok(page)
    }
}
