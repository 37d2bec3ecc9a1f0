//! The `file` writer. A [`RowEncoder`] turns items into bytes, a [`Frame`] gives what surrounds them, and an [`Output`]
//! keeps them in a temporary file until the step's last commit.

pub(crate) mod delivery;
mod output;
mod path;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tranche_crds::FileWriter;
use tranche_model::{Constant, Fault, Reason, Result, Scope};

use self::output::{Output, Spooling};
use crate::{
    contract::{AnyWriter, Encoded, Encoder, StagedWriter, StepContext},
    formats::{Charset, Columns, Frame, RowEncoder},
    storage::disk::spool::Durable,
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
    name: String,
    output: Output,
    frame: Frame,
    charset: Charset,
    columns: Columns,
    state: State,
    /// The chunk's bytes, until its checkpoint.
    pending: Vec<u8>,
}

pub(crate) fn build(spec: &FileWriter, scope: &Scope, context: &StepContext) -> Result<AnyWriter> {
    let name = path::resolve(&spec.path, &context.scope)?;
    let output = Output::new(spec, &name, Spooling::Content, context)?;
    let (spec, charset) = (Arc::new(spec.clone()), Charset::new(spec.encoding.as_deref())?);
    Ok(AnyWriter::Staged(Box::new(Writer {
        frame: Frame::new(Arc::clone(&spec), charset, context)?,
        state: State { layout: output.layout(&spec.layout().to_string()), ..State::default() },
        name,
        output,
        scope: scope.clone(),
        columns: Columns::default(),
        pending: Vec::new(),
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
            self.output.open(self.state.file.clone()).await?;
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
            self.state.file = Some(self.output.append(&mut self.pending).await?);
            self.state.columns = self.columns.get().filter(|_| self.spec.fields.is_empty()).cloned();
            self.state.is_complete = is_last;
        }
        Ok(serde_json::to_value(&self.state).expect("the state serializes"))
    }

    async fn publish(&mut self) -> Result<()> {
        // A writer that was added to `skip.writers` after the last commit has nothing to publish.
        let Some(file) = self.state.file.clone() else { return Ok(()) };
        self.output.publish(file).await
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
            let fault = Fault::new(Reason::SpecChanged, cause).at(&self.name);
            return Err(fault.with_remedy("Put them back as they were, or raise `run`"));
        }
        if let Some(columns) = &state.columns {
            self.columns.get_or_init(|| columns.clone());
        }
        self.state = state;
        Ok(())
    }
}
