//! What a runner writes. A namespace's role may do all of it, to its own executions.

use std::{collections::BTreeMap, ops::Range};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tranche_crds::Phase;
use uuid::Uuid;

use crate::{Ending, Repository, Result, Skip, SkipBatch, StepRecord, charset::Charset};

/// A runner's claim on an execution. Each write is safe to repeat, and returns false once the execution has ended or
/// belongs to another runner.
#[derive(Clone, Debug)]
pub struct Claim {
    pub(crate) repository: Repository,
    pub(crate) execution: String,
    owner: String,
    /// Of a worker pod: the step that it helps with, and its own name.
    worker: Option<(String, String)>,
}

impl Claim {
    /// `owner` must name this one process.
    pub fn new(repository: Repository, execution: Uuid, owner: String) -> Self {
        Self { repository, execution: execution.to_string(), owner, worker: None }
    }

    /// The claim of a worker pod for one step of this runner. It lasts while that step runs, and its heartbeat covers
    /// only the worker's own partitions.
    pub fn for_worker(self, step: &str, worker: String) -> Self {
        Self { worker: Some((step.to_owned(), worker)), ..self }
    }

    /// The repository that the execution is in.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    pub(crate) fn worker(&self) -> Option<&str> {
        self.worker.as_ref().map(|(_, worker)| worker.as_str())
    }

    /// Claims the execution if no one has, shows that its runner is alive, and says what it is waiting for. Returns
    /// the execution's phase, or `None` if the runner may not go on.
    pub async fn heartbeat(&self, note: Option<&str>) -> Result<Option<Phase>> {
        match &self.worker {
            None => self.call("heartbeat($1::uuid, $2, $3)", &[note]).await,
            Some((step, worker)) => {
                self.call("worker_heartbeat($1::uuid, $2, $3, $4)", &[Some(step), Some(worker)]).await
            }
        }
    }

    /// Records a step's progress.
    pub async fn record_step(&self, record: &StepRecord) -> Result<bool> {
        self.write("record_step($1::uuid, $2, $3::json)", &[Some(&serde_json::to_string(record)?)]).await
    }

    /// Records where a step's checkpoint is, or with `None` that the step has committed nothing.
    pub async fn bind_step(&self, step: &str, binding: Option<&impl Serialize>) -> Result<bool> {
        let binding = binding.map(serde_json::to_string).transpose()?;
        self.write("bind_step($1::uuid, $2, $3, $4::json)", &[Some(step), binding.as_deref()]).await
    }

    /// The bindings of the instance's steps, by name.
    pub async fn bindings<T: DeserializeOwned>(&self) -> Result<BTreeMap<String, T>> {
        let sql = "select json_build_array(step, binding) from step_bindings
            where instance_id = (select instance_id from executions where id = $1::uuid)";
        Ok(self.repository.fetch(sql, &[Some(&self.execution)]).await?.into_iter().collect())
    }

    /// Stores committed skips, or the bad records of a chunk that failed. None of the latter clears those stored before.
    pub async fn store_skips(&self, step: &str, committed: bool, batch: &SkipBatch) -> Result<bool> {
        fn column<'a, T>(batch: &'a SkipBatch, get: impl Fn(&'a Skip) -> T) -> Vec<T> {
            batch.skips().iter().map(get).collect()
        }
        let sql = "select to_json(store_skips($1::uuid, $2, $3, $4, $5::json, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16))";
        let framings = serde_json::to_string(batch.framings())?;
        let words = batch.skips().iter().flat_map(|skip| {
            [
                Some(&*skip.file),
                Some(skip.class.as_str()),
                skip.field.as_deref(),
                Some(&skip.message),
                skip.detail.as_deref(),
            ]
        });
        let texts: Vec<_> = words.chain([Some(&*framings), Some(&*self.owner)]).collect();
        let bind = |charset: &Charset| {
            (sqlx::query(sql).bind(&self.execution).bind(charset.escape(&self.owner)).bind(step).bind(committed))
                .bind(charset.escape(&framings))
                .bind(column(batch, |skip| skip.ordinal as i64))
                .bind(column(batch, |skip| skip.attempt as i32))
                .bind(column(batch, |skip| charset.escape(&skip.file)))
                .bind(column(batch, |skip| skip.line as i64))
                .bind(column(batch, |skip| skip.phase.as_str()))
                .bind(column(batch, |skip| charset.escape(skip.class.as_str())))
                .bind(column(batch, |skip| skip.field.as_deref().map(|field| charset.escape(field))))
                .bind(column(batch, |skip| charset.escape(&skip.message)))
                .bind(column(batch, |skip| skip.detail.as_deref().map(|detail| charset.escape(detail))))
                .bind(column(batch, |skip| skip.raw.as_slice()))
                .bind(column(batch, |skip| (!skip.parents.is_empty()).then(|| json!(skip.parents).to_string())))
        };
        Ok(self.repository.fetch_bound::<bool>(&texts, bind).await? == [true])
    }

    /// Removes the committed skips with these ordinals, of the executions from `round` on.
    pub async fn rewind_skips(&self, step: &str, round: u32, ordinals: Range<u64>) -> Result<bool> {
        let (round, lowest, highest) = (round.to_string(), ordinals.start.to_string(), (ordinals.end - 1).to_string());
        let call = "rewind_skips($1::uuid, $2, $3, $4::integer, $5::bigint, $6::bigint)";
        self.write(call, &[Some(step), Some(&round), Some(&lowest), Some(&highest)]).await
    }

    /// Ends the execution.
    pub async fn end(&self, ending: &Ending) -> Result<bool> {
        self.write("end_execution($1::uuid, $2, $3::json)", &[Some(&serde_json::to_string(ending)?)]).await
    }

    pub(crate) async fn write(&self, function: &str, arguments: &[Option<&str>]) -> Result<bool> {
        Ok(self.call(function, arguments).await? == Some(true))
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        function: &str,
        arguments: &[Option<&str>],
    ) -> Result<Option<T>> {
        let arguments = [&[Some(self.execution.as_str()), Some(self.owner.as_str())], arguments].concat();
        self.repository.fetch_one(&format!("select to_json({function})"), &arguments).await
    }
}
