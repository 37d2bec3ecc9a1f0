//! What a job must leave behind, worked out one record at a time.

use std::collections::BTreeMap;

/// What is wrong with a record, if anything. It is in the record's `tag`, or shows in its amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Good,
    Filtered,
    Unparsable,
    Invalid,
    TooPrecise,
    Rejected,
    /// It breaks a foreign key, for which PostgreSQL names no line.
    Unknown,
    /// A lookup does not find it.
    Missing,
}

impl Kind {
    pub(super) const BAD: [Self; 6] =
        [Self::Unparsable, Self::Invalid, Self::TooPrecise, Self::Rejected, Self::Unknown, Self::Missing];

    pub(super) fn class(self) -> Option<&'static str> {
        match self {
            Self::Good | Self::Filtered => None,
            Self::Unparsable => Some("parse.value"),
            Self::Invalid => Some("validation"),
            Self::TooPrecise => Some("data"),
            Self::Rejected => Some("constraint.check"),
            Self::Unknown => Some("constraint.foreignKey"),
            Self::Missing => Some("noRows"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    /// Unique, and easy to find in the record's text.
    pub key: String,
    pub kind: Kind,
    pub amount: String,
    /// A detail's starts with the key of its parent, which the job takes from there.
    pub note: String,
    /// The kind of its parent, if it is a detail.
    pub parent: Option<Kind>,
}

impl Record {
    /// The class that it is skipped with. A detail's own fault counts only if it shows before its parent's does.
    pub(super) fn class(&self) -> Option<&'static str> {
        let (own, inherited) = (self.kind.class(), self.parent.and_then(Kind::class));
        match (self.parent, self.kind) {
            (Some(Kind::Unparsable), _) | (_, Kind::Rejected | Kind::Unknown) => inherited.or(own),
            _ => own.or(inherited),
        }
    }

    pub(super) fn values(&self) -> [String; 4] {
        [self.key.clone(), format!("{:?}", self.kind), self.amount.clone(), self.note.clone()]
    }
}

#[derive(Clone, Debug)]
pub(super) struct Policy {
    pub skipped: Vec<&'static str>,
    pub limit: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Results {
    pub is_complete: bool,
    pub rows: Vec<String>,
    /// Each as its key and its class.
    pub skips: Vec<String>,
    /// Read, written, filtered and skipped.
    pub counters: [usize; 4],
}

/// What an upsert writer and a delete writer leave of these rows. Ten keys share a slot, and a negative amount deletes it.
pub(super) fn latest(rows: &[String]) -> Vec<String> {
    let mut slots = BTreeMap::new();
    for row in rows {
        let [key, _, amount, ..] = row.split('|').collect::<Vec<_>>()[..] else {
            unreachable!("a row has four values")
        };
        match amount.starts_with('-') {
            true => slots.remove(&key[..6]),
            false => slots.insert(&key[..6], key),
        };
    }
    slots.into_iter().map(|(slot, key)| format!("{slot}|{key}")).collect()
}

pub(super) fn run(records: &[Record], chunk_size: usize, policy: &Policy) -> Results {
    let mut committed = Results::default();
    for chunk in records.chunks(chunk_size) {
        let mut next = committed.clone();
        for record in chunk {
            match record.class() {
                None if record.kind == Kind::Filtered => {}
                None => next.rows.push(record.values().join("|")),
                Some(class) if policy.skipped.contains(&class) && next.skips.len() < policy.limit => {
                    next.skips.push(format!("{} {class}", record.key));
                }
                Some(_) => return committed,
            }
        }
        let (read, written, skipped) = (next.counters[0] + chunk.len(), next.rows.len(), next.skips.len());
        committed = Results { counters: [read, written, read - written - skipped, skipped], ..next };
    }
    Results { is_complete: true, ..committed }
}
