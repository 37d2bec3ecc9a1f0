//! What the formats share whose records name their own values: JSON and XML.

use std::collections::{BTreeSet, HashMap, HashSet};

use tranche_crds::Field;
use tranche_model::{Fault, MAX_JSON_DEPTH, Reason, Result};

use super::{
    field::CaseVariants,
    window::{self, Window},
};
use crate::contract::MAX_FIELDS;

/// How deep objects, arrays and elements may be nested.
pub(crate) const MAX_DEPTH: usize = MAX_JSON_DEPTH;

/// Why a scan has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The text ends too soon.
    Short,
    /// The text is wrong at this offset. The cause quotes none of it.
    Malformed(usize, &'static str),
    TooDeep,
    /// The record has more than so many of these.
    TooMany(usize, &'static str),
}

impl Stop {
    pub(crate) const TOO_MANY_FIELDS: Self = Self::TooMany(MAX_FIELDS, "fields");

    #[cold]
    pub(crate) fn fault(self) -> Fault {
        let limit = |message| Fault::new(Reason::LimitExceeded, message);
        match self {
            Self::Short => malformed("the document is cut off"),
            Self::Malformed(_, cause) => malformed(cause),
            Self::TooDeep => limit(format!("is nested deeper than the limit of {MAX_DEPTH}")),
            Self::TooMany(most, things) => limit(format!("the record has more than the limit of {most} {things}")),
        }
    }
}

pub(crate) fn malformed(cause: impl Into<String>) -> Fault {
    Fault::malformed(cause).with_remedy("Fix the file or get all of it, and restart")
}

/// Scans the start of the window, and again with more text for as long as it is too short.
#[inline]
pub(crate) fn scan_whole<T>(window: &mut Window, mut scan: impl FnMut(&[u8]) -> Result<T, Stop>) -> Result<T> {
    loop {
        match scan(window.bytes()) {
            Ok(found) => return Ok(found),
            Err(Stop::Short) if window.more()? => {}
            Err(stop) => {
                if let Stop::Malformed(at, _) = stop {
                    window.consume(at);
                }
                return Err(stop.fault());
            }
        }
    }
}

/// Zero bytes at the top are the mark of UTF-16 without a byte order mark.
pub(crate) fn check_encoding(top: &mut Window) -> Result<()> {
    match top.fill(2)?.iter().take(2).any(|&byte| byte == 0) {
        true => Err(window::not_encoded_as(top.encoding()).of_malformed_input()),
        false => Ok(()),
    }
}

#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// Where the white space at `at` ends.
#[inline]
pub(crate) fn after_space(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| is_space(byte)) {
        at += 1;
    }
    at
}

/// What has been worked out for each list of names that records have had.
pub(crate) struct MappingCache<T> {
    mappings: Vec<T>,
    indexes: HashMap<String, usize>,
    last: Option<(String, usize)>,
    bytes: usize,
}

impl<T> MappingCache<T> {
    /// Keeps memory bounded when names are data.
    const MOST_BYTES: usize = 64 << 10;

    pub(crate) fn new() -> Self {
        Self { mappings: Vec::new(), indexes: HashMap::new(), last: None, bytes: 0 }
    }

    #[inline]
    pub(crate) fn get(&mut self, names: &str, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some((_, index)) = self.last.as_ref().filter(|(last, _)| last == names) {
            return Ok(&self.mappings[*index]);
        }
        let index = match self.indexes.get(names) {
            Some(&index) => index,
            None => {
                if self.bytes > Self::MOST_BYTES {
                    *self = Self::new();
                }
                self.mappings.push(make()?);
                self.bytes += names.len();
                *self.indexes.entry(names.to_owned()).or_insert(self.mappings.len() - 1)
            }
        };
        let last = self.last.get_or_insert_default();
        names.clone_into(&mut last.0);
        last.1 = index;
        Ok(&self.mappings[index])
    }
}

/// Tells a misspelt `column` from an optional value, by the first records of a file.
#[derive(Default)]
pub(crate) struct MissingFieldCheck {
    /// The column of each field that must be there, and its case variant, until a record has it.
    wanted: Vec<Option<(String, Option<String>)>>,
    columns: HashSet<String>,
    /// The names in those records that no field reads.
    spare: BTreeSet<String>,
    records: usize,
}

impl MissingFieldCheck {
    const RECORDS: usize = 1_000;

    pub(crate) fn new(fields: &[Field]) -> Self {
        let is_optional = |field: &Field| field.required == Some(false) || field.default.is_some();
        let variants = CaseVariants::among(fields);
        let names = |field: &Field| (field.column().to_owned(), variants.of(field).map(str::to_owned));
        let wanted = fields.iter().map(|field| (!is_optional(field)).then(|| names(field)));
        let columns = fields.iter().map(|field| field.column().to_lowercase()).collect();
        Self { wanted: wanted.collect(), columns, ..Self::default() }
    }

    #[inline]
    pub(crate) fn is_active(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// Takes note of a record: the indexes of the fields that it has, and all of its names.
    pub(crate) fn note(
        &mut self,
        found: impl Iterator<Item = usize>,
        names: impl Iterator<Item = String>,
    ) -> Result<()> {
        found.for_each(|field| self.wanted[field] = None);
        if self.wanted.iter().all(Option::is_none) {
            self.wanted.clear();
            return Ok(());
        }
        let room = Self::RECORDS.saturating_sub(self.spare.len());
        self.spare
            .extend(names.take(room).filter(|name| name.len() < 256 && !self.columns.contains(&name.to_lowercase())));
        self.records += 1;
        if self.records == Self::RECORDS { self.conclude() } else { Ok(()) }
    }

    pub(crate) fn conclude(&mut self) -> Result<()> {
        let wanted = std::mem::take(&mut self.wanted);
        let has_none = wanted.iter().all(Option::is_some) && !self.spare.is_empty();
        for (column, variant) in wanted.into_iter().flatten().filter(|_| self.records > 0) {
            let cause = format!("none of the first {} records has `{column}`", self.records);
            let hint = match variant.as_ref().or_else(|| self.spare.iter().find(|name| resembles(name, &column))) {
                Some(name) => format!("; did you mean `{name}`?"),
                None if has_none => ", or any other field".to_owned(),
                None => {
                    tracing::warn!("{cause}, so it is null in them");
                    continue;
                }
            };
            return Err(Fault::malformed(cause + &hint)
                .with_remedy("Set the field's `column`, or `required: false` if it may be missing"));
        }
        Ok(())
    }
}

/// `address1` and `address2` are two things, but `tradeDate`, `trade_dat` and `Dates/trade_date` are one.
fn resembles(name: &str, column: &str) -> bool {
    let only = |text: &str, kept: fn(char) -> bool| text.to_lowercase().replace(|c| !kept(c), "");
    let [(one, digits), (other, other_digits)] =
        [name, column].map(|text| (only(text, char::is_alphanumeric), only(text, char::is_numeric)));
    name.strip_suffix(column).is_some_and(|start| start.ends_with(['/', '@']))
        || (digits == other_digits && strsim::osa_distance(&one, &other) <= usize::from(other.len() > 3))
}
