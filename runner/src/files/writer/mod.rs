//! The `file` writer. A [`RowEncoder`] turns items into bytes, a [`Frame`] gives what surrounds them, and a [`Spool`]
//! keeps them in a temporary file until the step's last commit.

mod path;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tranche_crds::FileWriter;
use tranche_model::{Constant, Fault, Reason, Result, Scope};

use crate::{
    background::blocking,
    contract::{AnyWriter, Encoded, Encoder, StagedWriter, StepContext},
    formats::{Charset, Columns, Frame, RowEncoder},
    storage::{
        Compression,
        disk::spool::{Durable, Spool, Target},
    },
};

/// What commits with each chunk.
#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    /// A digest of the path and the settings that the committed part was written with.
    layout: String,
    columns: Option<Vec<String>>,
    records: u64,
    file: Option<Durable>,
    is_complete: bool,
}

struct Writer {
    spec: Arc<FileWriter>,
    scope: Scope,
    target: Arc<Target>,
    frame: Frame,
    charset: Charset,
    columns: Columns,
    state: State,
    /// The chunk's bytes, until its checkpoint.
    pending: Vec<u8>,
    spool: Option<Spool>,
}

pub(crate) fn build(spec: &FileWriter, scope: &Scope, context: &StepContext) -> Result<AnyWriter> {
    let name = path::resolve(&spec.path, &context.scope)?;
    let digest = |text: String| hex::encode(&Sha256::digest(text)[..10]);
    let target = Target {
        path: context.folder.join(&name),
        id: digest(format!("{} {} {}", context.instance, context.step, spec.path)),
        attempt: context.attempt,
        may_overwrite: spec.overwrite == Some(true),
        name,
    };
    let (spec, charset) = (Arc::new(spec.clone()), Charset::new(spec.encoding.as_deref())?);
    Ok(AnyWriter::Staged(Box::new(Writer {
        frame: Frame::new(Arc::clone(&spec), charset, context)?,
        state: State { layout: digest(format!("{} {}", target.name, spec.layout())), ..State::default() },
        target: Arc::new(target),
        scope: scope.clone(),
        columns: Columns::default(),
        pending: Vec::new(),
        spool: None,
        charset,
        spec,
    })))
}

#[async_trait]
impl StagedWriter for Writer {
    async fn open(&mut self, state: Option<serde_json::Value>) -> Result<Box<dyn Encoder>> {
        if let Some(state) = state {
            self.restore(state)?;
        }
        if !self.spec.fields.is_empty() {
            self.columns.get_or_init(|| self.spec.fields.iter().map(|field| field.column().to_owned()).collect());
        }
        if !self.state.is_complete {
            let (target, committed) = (Arc::clone(&self.target), self.state.file.clone());
            self.spool = Some(blocking(move || Spool::open(target, committed.as_ref())).await?);
        }
        Ok(Box::new(RowEncoder::new(Arc::clone(&self.spec), &self.scope, self.charset, Arc::clone(&self.columns))?))
    }

    async fn write(&mut self, rows: &Encoded) -> Result<()> {
        let mut bytes = rows.bytes(0..rows.len());
        if self.state.records == 0 {
            self.frame.head(self.columns.get().map(Vec::as_slice), &mut self.pending)?;
            bytes = &bytes[self.frame.separator_length()..];
        }
        self.pending.extend_from_slice(bytes);
        self.state.records += rows.len() as u64;
        Ok(())
    }

    fn totalled_rows(&self) -> Option<u64> {
        self.frame.states_totals.then_some(self.state.records)
    }

    async fn checkpoint(&mut self, final_totals: Option<&BTreeMap<String, Constant>>) -> Result<serde_json::Value> {
        let is_last = final_totals.is_some();
        if let Some(totals) = final_totals {
            if self.state.records == 0 {
                self.frame.head(self.columns.get().map(Vec::as_slice), &mut self.pending)?;
            }
            self.frame.tail(self.state.records, totals, &mut self.pending)?;
        }
        if is_last || !self.pending.is_empty() {
            let mut spool = self.spool.take().expect("an unfinished file has a spool");
            let (mut pending, target) = (std::mem::take(&mut self.pending), Arc::clone(&self.target));
            let (spool, file, pending) = blocking(move || {
                let file = spool.append(|out| Compression::of(&target.name).compress(&pending, out))?;
                pending.clear();
                Ok((spool, file, pending))
            })
            .await?;
            (self.spool, self.state.file, self.pending) = (Some(spool), Some(file), pending);
            self.state.columns = self.columns.get().filter(|_| self.spec.fields.is_empty()).cloned();
            self.state.is_complete = is_last;
        }
        Ok(serde_json::to_value(&self.state).expect("the state serializes"))
    }

    async fn publish(&mut self) -> Result<()> {
        self.spool = None;
        // A writer that was added to `skip.writers` after the last commit has nothing to publish.
        let (target, Some(file)) = (Arc::clone(&self.target), self.state.file.clone()) else { return Ok(()) };
        blocking(move || target.publish(&file)).await
    }
}

impl Writer {
    fn restore(&mut self, state: serde_json::Value) -> Result<()> {
        let state: State = serde_json::from_value(state)
            .map_err(|_| Fault::new(Reason::TargetChanged, "the file writer's checkpoint cannot be read"))?;
        if state.file.is_none() {
            return Ok(());
        }
        if state.layout != self.state.layout {
            let cause = format!("{} records are written, and the path, format or fields have changed", state.records);
            let fault = Fault::new(Reason::SpecChanged, cause).at(&self.target.name);
            return Err(fault.with_remedy("Put them back as they were, or raise `run`"));
        }
        if let Some(columns) = &state.columns {
            self.columns.get_or_init(|| columns.clone());
        }
        self.state = state;
        Ok(())
    }
}
