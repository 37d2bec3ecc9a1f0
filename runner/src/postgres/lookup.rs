//! The `lookup` processor. One statement answers all that a batch asks and the cache does not know.

use std::{collections::HashMap, convert::Infallible, sync::Arc};

use async_trait::async_trait;
use futures::TryStreamExt;
use sqlx::Row as _;
use tranche_crds::Lookup;
use tranche_model::{ErrorClass, Fault, PerSchema, Result, Schema};

use crate::{
    background,
    contract::{Batch, ItemProcessor, QueryColumns, SkipPhase, State, StepContext, Transaction},
    memory::{self, Allowance},
    postgres::{Arguments, Database, Query, Session, classify, put_row, tuple, unnamed},
};

/// What an entry costs beside its bytes.
const ENTRY_BYTES: usize = 128;

/// What the query gave for one set of arguments.
enum Answer {
    NoRow,
    Row(Vec<u8>),
    Failed(Fault),
}

/// How much the answers to one batch take. Past the `most`, they are only measured.
struct AnswerSize {
    bytes: usize,
    most: usize,
}

pub(crate) struct LookupProcessor {
    spec: Lookup,
    arguments: Arguments,
    runtime: tokio::runtime::Handle,
    database: Database,
    query_columns: Arc<QueryColumns>,
    /// A connection of its own, between transactions, and the query as that has described it.
    open: Option<(Session, Arc<Query>)>,
    /// By the tuple of the arguments.
    cache: HashMap<Vec<u8>, Answer>,
    cached_bytes: usize,
    cache_memory: Allowance,
    /// What an answer has taken lately, on average.
    answer_bytes: usize,
    /// For each schema of items, that of the result and the slot in it of each of the query's columns.
    result_schemas: PerSchema<(Arc<Schema>, Vec<usize>)>,
}

#[async_trait]
impl ItemProcessor for LookupProcessor {
    fn process(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()> {
        let mut count = selected.len();
        loop {
            let fitting = (batch.growth_limit() / self.answer_bytes).max(1);
            if fitting < count && batch.defer(selected[fitting]) {
                count = fitting;
            }
            let most = if batch.may_defer() && count > 1 { batch.growth_limit() * 2 } else { usize::MAX };
            if background::block_on(&self.runtime.clone(), self.look_up(batch, &selected[..count], None, most))? {
                return Ok(());
            }
        }
    }

    async fn process_again(
        &mut self,
        batch: &mut Batch,
        selected: &[usize],
        transaction: &mut dyn Transaction,
    ) -> Result<()> {
        let session = transaction.session();
        let (cache, bytes) = (std::mem::take(&mut self.cache), self.cached_bytes);
        let shared = (session.database().label() == self.database.label()).then_some(session);
        self.look_up(batch, selected, shared, usize::MAX).await?;
        // What the cache had is likely out of date, and what was seen now may yet be rolled back.
        for key in std::mem::replace(&mut self.cache, cache).keys() {
            self.cache.remove(key);
        }
        self.cached_bytes = bytes;
        Ok(())
    }

    fn schema_after(&mut self, before: &Arc<Schema>) -> Result<Option<Arc<Schema>>> {
        if self.open.is_none() {
            self.open =
                Some(background::block_on(&self.runtime.clone(), self.connect()).map_err(|fault| fault.at("lookup"))?);
        }
        Ok(self.open.as_ref().map(|(_, query)| result_schema(before, &query.schema).0))
    }
}

impl LookupProcessor {
    pub(crate) fn new(spec: &Lookup, context: &StepContext) -> Result<Self> {
        Ok(Self {
            spec: spec.clone(),
            arguments: Arguments::compile(&spec.args, &context.scope.with_item())?,
            runtime: context.runtime.clone(),
            database: context.database(spec.connection.as_deref())?,
            query_columns: Arc::clone(&context.query_columns),
            open: None,
            cache: HashMap::new(),
            cached_bytes: 0,
            cache_memory: memory::CACHES.join(),
            answer_bytes: 1,
            result_schemas: PerSchema::default(),
        })
    }

    /// Asks in the `shared` session's transaction, or else in one of its own. It returns false, and has used no answer,
    /// if they take more than `most` bytes.
    async fn look_up(
        &mut self,
        batch: &mut Batch,
        selected: &[usize],
        shared: Option<&mut Session>,
        most: usize,
    ) -> Result<bool> {
        let (mut own, query) = match self.open.take() {
            Some(open) => open,
            None => self.connect().await.map_err(|fault| fault.at("lookup"))?,
        };
        if self.cached_bytes > self.cache_memory.bytes() {
            self.cache.clear();
            self.cached_bytes = 0;
        }
        let (mut keys, mut asking) = (Vec::new(), Vec::with_capacity(selected.len()));
        for &index in selected {
            let (start, (heap, bindings)) = (keys.len(), batch.bind(index));
            match self.arguments.encode(&query.statement, heap, &bindings, &mut keys) {
                Ok(()) => asking.push((index, start..keys.len())),
                Err(fault) => fail(batch, index, fault),
            }
        }
        let mut unknown: Vec<_> =
            asking.iter().map(|(_, key)| &keys[key.clone()]).filter(|&key| !self.cache.contains_key(key)).collect();
        unknown.sort_unstable();
        unknown.dedup();
        let mut size = AnswerSize { bytes: 0, most };
        let answers = match shared {
            _ if unknown.is_empty() => Ok(Vec::new()),
            Some(session) => answer(session, &query, &unknown, &mut size).await,
            None => answer_apart(&mut own, &query, &unknown, &mut size).await,
        };
        let answers = answers.map_err(|fault| fault.at("lookup"))?;
        if !unknown.is_empty() {
            self.answer_bytes = (size.bytes / unknown.len()).max(1);
        }
        if size.bytes > most {
            self.open = Some((own, query));
            return Ok(false);
        }
        for (key, answer) in unknown.iter().zip(answers) {
            self.cached_bytes += ENTRY_BYTES + key.len() + if let Answer::Row(row) = &answer { row.len() } else { 0 };
            self.cache.insert(key.to_vec(), answer);
        }
        for (index, key) in asking {
            if batch.defers(index) {
                break;
            }
            if let Err(fault) = self.apply(&query, &keys[key], batch, index) {
                fail(batch, index, fault);
            }
        }
        // An error may be retried, and must then be asked about again.
        for key in unknown {
            if matches!(self.cache.get(key), Some(Answer::Failed(_))) {
                self.cache.remove(key);
            }
        }
        self.open = Some((own, query));
        Ok(true)
    }

    async fn connect(&mut self) -> Result<(Session, Arc<Query>)> {
        let mut session = self.database.connect().await?;
        session.begin().await?;
        let query = Query::describe(&mut session, &self.spec.query).await?;
        session.rollback().await?;
        self.query_columns.set(self.spec.connection.as_deref(), &self.spec.query, query.columns());
        Ok((session, Arc::new(query)))
    }

    /// Gives a record an item that has the columns of its answer.
    fn apply(&mut self, query: &Query, key: &[u8], batch: &mut Batch, index: usize) -> Result<()> {
        let found = match &self.cache[key] {
            Answer::Row(row) => Some(row),
            Answer::NoRow if self.spec.allow_no_rows == Some(true) => None,
            Answer::NoRow => {
                return Err(Fault::record(ErrorClass::NO_ROWS, "no row matches, and `allowNoRows` is not set"));
            }
            Answer::Failed(fault) => return Err(fault.clone()),
        };
        let (old, heap) = (batch.records()[index].item.expect("a live record has an item"), &mut batch.heap);
        let Ok((schema, slots)) =
            self.result_schemas.get(heap.schema(old), |old| Ok::<_, Infallible>(result_schema(old, &query.schema)));
        let item = heap.new_row(schema);
        for slot in (0..heap.values(old).len()).filter(|slot| !slots.contains(slot)) {
            heap.set(item, slot, heap.values(old)[slot]);
        }
        found.map(|row| query.decode(row, heap, item, slots.iter().copied())).transpose()?;
        batch.record_mut(index).item = Some(item);
        Ok(())
    }
}

fn fail(batch: &mut Batch, index: usize, fault: Fault) {
    batch.record_mut(index).state = State::Failed(SkipPhase::Process, fault.at("lookup"));
}

/// A column takes the place of a field of its name, or else comes after the fields.
fn result_schema(item: &Schema, columns: &Schema) -> (Arc<Schema>, Vec<usize>) {
    let mut fields = item.fields().to_vec();
    let slot = |name: &String| {
        item.slot(name).unwrap_or_else(|| {
            fields.push(name.clone());
            fields.len() - 1
        })
    };
    let slots: Vec<_> = columns.fields().iter().map(slot).collect();
    (item.with_fields(fields).with_absent(|slot, name| !slots.contains(&slot) && item.is_absent(name)), slots)
}

async fn answer_apart(
    session: &mut Session,
    query: &Query,
    keys: &[&[u8]],
    size: &mut AnswerSize,
) -> Result<Vec<Answer>> {
    // To compile a plan that runs for a millisecond would take a hundred.
    session.begin_and("set transaction read only; set local jit = off").await?;
    let answers = answer(session, query, keys, size).await?;
    session.rollback().await?;
    Ok(answers)
}

/// One answer for each key. Where the query fails for some, it is asked about halves until they stand alone.
async fn answer(session: &mut Session, query: &Query, keys: &[&[u8]], size: &mut AnswerSize) -> Result<Vec<Answer>> {
    session.run_internal("savepoint lookup").await?;
    let (mut answers, mut parts) = (Vec::with_capacity(keys.len()), vec![keys]);
    while let Some(part) = parts.pop() {
        match session.watchdog().guard(ask(session, query, part, size)).await {
            Ok(found) => answers.extend(found),
            Err(fault) if !fault.is_of_record() || fault.is_within(&ErrorClass::TRANSIENT) => {
                return Err(fault.of_no_record());
            }
            Err(fault) => {
                session.run_internal("rollback to lookup").await?;
                match part.split_at(part.len() / 2) {
                    ([], _) => answers.push(Answer::Failed(fault)),
                    (first, second) => parts.extend([second, first]),
                }
            }
        }
    }
    session.run_internal("release lookup").await?;
    Ok(answers)
}

async fn ask(session: &mut Session, query: &Query, keys: &[&[u8]], size: &mut AnswerSize) -> Result<Vec<Answer>> {
    let (types, count) = (&query.statement.parameters, query.schema.fields().len());
    let arrays: String = (1..=types.len()).map(|n| format!(r#", unnest(${n}) as "tranche {n}""#)).collect();
    let sql = format!(
        r#"select {}, "tranche 0" from (select generate_series(0, {}) as "tranche 0"{arrays}) as "tranche", lateral {}"#,
        query.select_all(),
        keys.len() - 1,
        query.as_source(|n| format!(r#""tranche"."tranche {n}""#)),
    );
    let mut answers: Vec<_> = keys.iter().map(|_| Answer::NoRow).collect();
    let mut rows = unnamed(&sql, tuple::bind_columns(types, keys.iter().copied())).fetch(session.connection());
    while let Some(row) = rows.try_next().await.map_err(classify)? {
        let answer = &mut answers[row.try_get::<i32, _>(count).map_err(classify)? as usize];
        match answer {
            Answer::NoRow => {
                let mut tuple = Vec::new();
                put_row(&row, count, &mut tuple)?;
                size.bytes += tuple.len();
                *answer = Answer::Row(if size.bytes > size.most { Vec::new() } else { tuple });
            }
            Answer::Row(_) => {
                let fault = Fault::record(ErrorClass::DATA, "several rows match");
                *answer = Answer::Failed(fault.with_remedy("Make the query give one row at most, and restart"));
            }
            Answer::Failed(_) => {}
        }
    }
    Ok(answers)
}
