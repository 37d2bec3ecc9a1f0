//! A step that replaces rows: its staging tables before and after the load, and the publication in its last transaction.
//!
//! Until then nothing of such a step is in sight. So where it has no other writer that commits as it goes, it may throw
//! its rows away and start over: to read a corrected input, or to reject as bad records those that a live table refuses.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use tranche_crds::Phase;
use tranche_model::{ErrorClass, Fault, FaultScope, Reason, Result};
use tranche_repository::{Repository, SkipBatch};
use uuid::Uuid;

use super::{data_flow::connection, lease::Lease, step::ActiveStep};
use crate::{
    contract::{SkipPolicy, StepContext},
    engine::{Checkpoint, CheckpointStore, JobRepository, Outcome, Partitions, Publisher, Target, superseded},
    failpoint::failpoint,
    postgres::{
        target::ReplacedScopes,
        writer::replace::{Load, Publication, Published, RefusedRow, Remedies, Replacement, Staging},
    },
    registry,
};

/// How long clearing up may hold up the end of a step or of an execution that cannot reach its target.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);
/// How often an execution starts over for the same cause. A server that crashes may lose the list of refused rows,
/// while a row that differs each time it is read would never be known again.
const MOST_PASSES: u32 = 3;

pub(super) struct StepPublisher {
    writers: Vec<ReplacingWriter>,
    skip: Arc<dyn SkipPolicy>,
    lease: Lease,
    instance: Uuid,
    may_start_over: Cell<bool>,
    /// Whether the last publication has failed for the rows that it was given.
    has_refused: Cell<bool>,
    /// Those of them that are known to be at fault.
    refused_rows: RefCell<Vec<RefusedRow>>,
}

struct ReplacingWriter {
    /// What its state is stored under in the checkpoint.
    key: String,
    replacement: Replacement,
    has_for_each: bool,
}

impl StepPublisher {
    /// `None` unless the context's step replaces rows.
    pub(super) fn of(context: &StepContext, lease: &Lease) -> Result<Option<Self>> {
        let step = context.spec();
        if !step.replaces() {
            return Ok(None);
        }
        let writers = registry::keyed_writers(step).filter_map(|(key, writer)| {
            let replacement = Replacement::of(writer.postgres.as_ref()?, context)?;
            Some(ReplacingWriter { key, replacement, has_for_each: writer.for_each.is_some() })
        });
        Ok(Some(Self {
            writers: writers.collect(),
            skip: registry::skip_policy(step.skip.as_ref())?,
            lease: lease.clone(),
            instance: context.instance,
            may_start_over: Cell::new(step.only_replaces()),
            has_refused: Cell::default(),
            refused_rows: RefCell::default(),
        }))
    }

    async fn replaced_scopes(&self, target: &dyn Target) -> Result<ReplacedScopes> {
        let instance = self.lease.call(|| self.lease.claim().repository().instance_order(self.instance)).await?;
        Ok(ReplacedScopes { location: target.location().to_owned(), instance: instance.ok_or_else(superseded)? })
    }

    /// Makes the staging tables ready. Returns whether the step has committed records that are not yet published.
    async fn prepare(&self, store: &mut CheckpointStore<'_>) -> Result<bool> {
        if store.checkpoint.done {
            return Ok(false);
        }
        let (is_new, replaced) = (has_no_record(store).await?, self.replaced_scopes(&*store.target).await?);
        // A step that was not atomic before has committed the rows of its other writers.
        let step = store.run.context.spec();
        self.may_start_over.set(step.only_replaces() || step.is_atomic() && is_new);
        store.begin().await?;
        let session = store.target.transaction().session();
        for ReplacingWriter { replacement, .. } in &self.writers {
            let staging = Staging::of(session, replacement).await?;
            staging.prepare(session, replacement, &replaced, is_new, self.may_start_over.get()).await?;
        }
        store.commit().await?;
        failpoint("after-staging");
        Ok(!is_new)
    }

    /// Takes the step back to its beginning, from where it will reject these rows.
    async fn start_over(&self, store: &mut CheckpointStore<'_>, refused: &[Vec<RefusedRow>]) -> Result<()> {
        if store.checkpoint.done {
            return Ok(());
        }
        store.begin().await?;
        let session = store.target.transaction().session();
        for (writer, rows) in self.writers.iter().zip(refused) {
            let staging = Staging::of(session, &writer.replacement).await?;
            if !rows.is_empty() {
                staging.refuse(session, rows).await?;
            }
            staging.pardon_rivals(session, refused).await?;
        }
        if has_no_record(store).await? { store.commit().await } else { store.discard(true).await }
    }

    /// Drops the staging tables of a step that has not completed, if they are empty or the restart is to `start_over`.
    async fn clear_up(&self, store: &mut CheckpointStore<'_>, start_over: bool) -> Result<()> {
        let is_empty = has_no_record(store).await?;
        if store.checkpoint.done || !(is_empty || start_over) {
            return Ok(());
        }
        store.begin().await?;
        let session = store.target.transaction().session();
        for writer in &self.writers {
            Staging::of(session, &writer.replacement).await?.drop(session).await?;
        }
        if is_empty { store.commit().await } else { store.discard(false).await }
    }

    /// The rows that the last publication has refused, for each writer.
    fn take_refused_rows(&self) -> Vec<Vec<RefusedRow>> {
        let mut lists: Vec<_> = self.writers.iter().map(|_| Vec::new()).collect();
        self.refused_rows.take().into_iter().for_each(|row| lists[row.table].push(row));
        lists
    }
}

#[async_trait(?Send)]
impl Publisher for StepPublisher {
    async fn publish(&self, target: &mut dyn Target, whole: &mut Checkpoint, partitions: &[Checkpoint]) -> Result<()> {
        let parts = if partitions.is_empty() { std::slice::from_ref(&*whole) } else { partitions };
        let loads = self.writers.iter().map(|ReplacingWriter { key, replacement, has_for_each }| {
            let states = parts.iter().filter_map(|part| part.writers.get(key)).collect();
            Load { replacement, has_for_each: *has_for_each, states }
        });
        let replaced = self.replaced_scopes(target).await?;
        let remedies = Remedies { may_start_over: self.may_start_over.get() };
        let publication = Publication { replaced, skipped: whole.counters.skipped, skip: &*self.skip, remedies };
        failpoint("before-publish");
        let fault = match publication.run(target.transaction().session(), &loads.collect::<Vec<_>>()).await {
            Ok(Published::Done(changes, states, scopes)) => {
                whole.changes = Some(changes);
                let keys = || self.writers.iter().map(|writer| writer.key.clone());
                whole.writers.extend(keys().zip(states));
                whole.replaced = keys().zip(scopes.iter().map(|scope| serde_json::json!(scope))).collect();
                failpoint("after-publish");
                return Ok(());
            }
            Ok(Published::Refused(refusals)) => {
                let fault = refusals.rows[0].located();
                let remedy = fault.remedy.clone().unwrap_or_else(|| remedies.refused_row());
                self.refused_rows.replace(if refusals.is_certain { refusals.rows } else { Vec::new() });
                fault.with_remedy(remedy)
            }
            Err(fault) if fault.is_within(&ErrorClass::TRANSIENT) => return Err(fault.of_no_record()),
            // Such as a full disk or a missing privilege, which the same rows may get past later.
            Err(fault) if fault.reason == Reason::SqlError && fault.remedy.is_none() => return Err(fault),
            Err(fault) => fault.of_no_record(),
        };
        self.has_refused.set(true);
        Err(fault.with_scope(FaultScope::Step))
    }
}

async fn has_no_record(store: &mut CheckpointStore<'_>) -> Result<bool> {
    Ok(Partitions(store).sum().await?.whole.counters.read == 0)
}

/// Runs a step whose chunks `load` commits. That is told whether it has been called before.
pub(super) async fn run(
    run: &ActiveStep,
    publisher: &StepPublisher,
    load: impl AsyncFn(bool) -> Result<Outcome>,
) -> Result<Outcome> {
    let (mut is_repeated, mut passes, mut other_causes) = (false, BTreeMap::new(), 0);
    let result = loop {
        let is_resumed = Cell::new(false);
        let prepared =
            on_target(run, async |store| publisher.prepare(store).await.map(|has_rows| is_resumed.set(has_rows)));
        let result = match prepared.await {
            Ok(Outcome::Completed) => load(is_repeated).await,
            other => other,
        };
        let refused = publisher.take_refused_rows();
        let fault = match result {
            Err(fault) if publisher.may_start_over.get() => fault,
            result => break result,
        };
        let first_refused: Vec<_> = refused.iter().map(|rows| rows.first().map(|row| row.ordinal)).collect();
        // An input that changes while it is first read may still be on its way.
        let may_help = first_refused.iter().any(Option::is_some)
            || fault.reason == Reason::TargetChanged
            || fault.reason == Reason::InputChanged && is_resumed.get();
        // A row with a rival is tried again after each other refusal, so to find it again then is no lack of progress.
        let has_rivals = refused.iter().flatten().any(RefusedRow::has_rival);
        other_causes += u32::from(!has_rivals);
        let cause = (first_refused, has_rivals.then_some(other_causes));
        if !may_help || *passes.entry(cause).and_modify(|count| *count += 1).or_insert(1) > MOST_PASSES {
            break Err(fault);
        }
        match on_target(run, async |store| publisher.start_over(store, &refused).await).await {
            Ok(Outcome::Completed) => {}
            other => break other,
        }
        tracing::warn!("step {} has published nothing, and reads its input again: {}", run.context.step, fault.message);
        failpoint("after-start-over");
        run.lease.store_skips(&run.context.step, false, &SkipBatch::default()).await?;
        publisher.has_refused.set(false);
        is_repeated = true;
    };
    let reason = result.as_ref().err().map(|fault| fault.reason);
    let is_out_of_reach = matches!(reason, Some(Reason::Superseded | Reason::ConnectionFailed));
    if !matches!(result, Ok(Outcome::Completed)) && !is_out_of_reach {
        let is_rejected =
            publisher.has_refused.get() || matches!(reason, Some(Reason::AssertionFailed | Reason::Outdated));
        let cleared = on_target(run, async |store| {
            publisher.clear_up(store, is_rejected && publisher.may_start_over.get()).await
        });
        if let Ok(Err(fault)) = tokio::time::timeout(CLEANUP_TIMEOUT, cleared).await {
            tracing::warn!("the staging tables of step {} are left: {fault}", run.context.step);
        }
    }
    result
}

/// Does some work of the step's own on its target, again if the connection is lost.
async fn on_target(run: &ActiveStep, work: impl AsyncFn(&mut CheckpointStore<'_>) -> Result<()>) -> Result<Outcome> {
    run.resuming(async |store| work(store).await.map(|()| Outcome::Completed).map_err(Fault::of_no_record)).await
}

/// For each connection that an execution's steps have opened, whether its database had staging tables then.
#[derive(Default)]
pub(super) struct Leftovers(RefCell<BTreeMap<Option<String>, Rc<Cell<bool>>>>);

impl Leftovers {
    pub(super) fn flag(&self, connection: Option<&str>) -> Rc<Cell<bool>> {
        Rc::clone(self.0.borrow_mut().entry(connection.map(str::to_owned)).or_default())
    }

    /// As an execution ends in this phase, drops the staging tables that no instance needs any more, from those
    /// databases and the ones in which its job replaces rows. The operator cannot reach them, and leaves the tables of
    /// the instances that it abandons.
    pub(super) async fn drop(&self, context: &StepContext, repository: &Repository, phase: Phase) {
        for step in context.job.spec.all_steps().filter(|step| step.replaces()) {
            self.flag(connection(step, context)).set(true);
        }
        let names = self.0.take().into_iter().filter(|(_, has_tables)| has_tables.get() && phase != Phase::Stopped);
        for target in names.filter_map(|(name, _)| context.endpoints.get(&name)) {
            let completing = matches!(phase, Phase::Completed | Phase::Abandoned).then_some(context.instance);
            let dropped = repository.drop_staging_tables(target, completing);
            if let Ok(Err(error)) = tokio::time::timeout(CLEANUP_TIMEOUT, dropped).await {
                tracing::warn!("cannot drop the staging tables of earlier instances: {error}");
            }
        }
    }
}
