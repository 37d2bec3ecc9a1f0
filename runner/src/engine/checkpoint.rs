//! The state that commits together with a step's data. Targets store it as JSON, so its form must stay readable.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::{Counters, RowChanges};
use tranche_model::{Constant, ErrorClass, Fault, Reason, Total};
use tranche_repository::{ClassCounts, StepRecord};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Checkpoint {
    /// How many times it has been saved.
    pub sequence: u64,
    /// See [`StepRun::round`](super::StepRun::round).
    pub round: u32,
    /// Whether all of the step's work is committed.
    pub done: bool,
    /// The execution that has thrown the step's unpublished rows away. Until that ends, the checkpoint shows how far it
    /// had come. To a later one it is the beginning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discarded_in: Option<u32>,
    /// The transaction that stored it.
    pub xid: Option<u32>,
    /// Whether its row is the very one that this transaction wrote, and not a copy or an edit. If it is older than the
    /// repository knows it to be, the whole database has then gone back with it, and its rows agree with it.
    #[serde(skip)]
    pub is_original: bool,
    /// Of a partitioned step: how many partitions it has.
    pub partitions: Option<usize>,
    pub counters: Counters,
    pub skips: ClassCounts,
    /// Those of the skips whose error the step retries.
    pub exhausted: ClassCounts,
    pub progress: Option<f64>,
    /// Of a partitioned step: the finished round that this one has replaced before committing anything.
    pub previous: Option<Box<Checkpoint>>,
    /// A partition's part of the input. Ask [`CheckpointStore::share`](super::CheckpointStore::share) for it, since a
    /// long one is stored apart.
    pub share: Option<Value>,
    pub reader: Option<Value>,
    pub writers: BTreeMap<String, Value>,
    /// Of a completed step: the writers whose rows a later step has taken elsewhere, so that they may go.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub passed_on: BTreeSet<String>,
    pub totals: BTreeMap<String, Total>,
    /// For each writer that states totals of its own, those of the items that it has a row of.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub writer_totals: BTreeMap<String, BTreeMap<String, Total>>,
    /// What its [`Publisher`](super::Publisher) has done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<RowChanges>,
    /// For each writer that has published, what tells whether another instance has replaced the same rows since.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub replaced: BTreeMap<String, Value>,
    /// What the step hands on, beside its counters and totals.
    pub outputs: Constant,
    /// The record types whose last record was skipped, with its error's class, for the details still to come.
    pub skipped_parents: BTreeMap<u8, ErrorClass>,
    /// Of a step that reads an inbox's file: what that held at the last commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Content>,
}

/// What an inbox's file held. The repository reads it from the step's record, to say what has become of the arrival.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Content {
    pub digest: String,
    /// Whether a command has read it, so that no counter tells whether it has records.
    pub is_opaque: bool,
}

impl Content {
    pub(crate) fn of(record: &StepRecord) -> Option<Self> {
        Self::deserialize(record.context.get("content")?).ok()
    }
}

/// Totals as expressions and writers see them.
pub(super) fn total_values(totals: &BTreeMap<String, Total>) -> BTreeMap<String, Constant> {
    totals.iter().map(|(name, total)| (name.clone(), total.to_constant())).collect()
}

/// Names the total that a fault is of.
pub(super) fn of_total(name: &str) -> impl FnOnce(Fault) -> Fault {
    move |fault| fault.at(format!("total {name}"))
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("checkpoints serialize")
}

pub(crate) fn unreadable(error: impl ToString) -> Fault {
    Fault::new(Reason::TargetChanged, "the step's checkpoint cannot be read").with_detail(error.to_string())
}
