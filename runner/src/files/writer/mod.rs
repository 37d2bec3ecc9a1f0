//! The `file` writer. A [`RowEncoder`] turns items into bytes, a [`Frame`] gives what surrounds them, and an [`Output`]
//! keeps them in a temporary file until the step's last commit. That is the file's very content where it can be, and
//! otherwise rows from which files are [`rendered`], or those of one [`binary`] file.

mod binary;
mod declared;
pub(crate) mod delivery;
mod output;
mod path;
mod rendered;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tranche_crds::FileWriter;
use tranche_model::{Constant, Fault, Reason, Result, Scope};

use self::{
    output::{Output, Spooling},
    path::OutputPath,
    rendered::Rendered,
};
use crate::{
    contract::{AnyWriter, Encoded, Encoder, StagedWriter, StepContext},
    formats::{BinaryWriter, Charset, Columns, Figures, Frame, RowEncoder, binary_writer},
    storage::{Content, disk::spool::Durable},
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
    /// Whether the spool has rows to render.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_rendered: bool,
    /// Of those rows, once they are complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fingerprint: Option<Content>,
    /// See [`BinaryWriter::state`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    format: Option<serde_json::Value>,
}

/// What the parts of one writer are made from.
struct Plan {
    spec: Arc<FileWriter>,
    path: OutputPath,
    /// That of its items.
    scope: Scope,
    charset: Charset,
    columns: Columns,
    /// The format, unless it is text.
    binary: Option<Arc<dyn BinaryWriter>>,
    context: StepContext,
}

struct Writer {
    plan: Arc<Plan>,
    output: Output,
    frame: Frame,
    /// `None` while the spool is the file's content, or the records of one binary file.
    rendered: Option<Rendered>,
    state: State,
    /// The chunk's bytes, until its checkpoint.
    pending: Vec<u8>,
}

pub(crate) fn build(spec: &FileWriter, scope: &Scope, context: &StepContext) -> Result<AnyWriter> {
    let (spec, columns) = (Arc::new(spec.clone()), Columns::default());
    let plan = Arc::new(Plan {
        binary: binary_writer(&spec, &columns, declared::declared_types(&spec, context), scope.time_zone()),
        path: OutputPath::new(&spec.path, scope)?,
        scope: scope.clone(),
        charset: Charset::of(&spec)?,
        context: context.clone(),
        spec,
        columns,
    });
    let is_rendered = plan.path.has_keys() || !plan.frame()?.can_be_appended_to();
    if !plan.path.has_keys() {
        plan.claim(&plan.path.label())?;
    }
    Ok(AnyWriter::Staged(Box::new(Writer::new(plan, is_rendered)?)))
}

impl Plan {
    fn frame(&self) -> Result<Frame> {
        Frame::new(Arc::clone(&self.spec), self.charset, &self.scope, self.context.spec().totals.keys())
    }

    fn column_names(&self) -> Option<&[String]> {
        self.columns.get().map(Vec::as_slice)
    }

    /// Fails if another of the step's writers has a file of this name, which would replace this one or be replaced.
    fn claim(&self, name: &str) -> Result<()> {
        let mut files = self.context.written_files.lock().expect("nothing panics under this lock");
        match files.entry(name.to_owned()).or_insert_with(|| self.spec.path.as_str().into()) {
            own if **own == *self.spec.path => Ok(()),
            other => {
                Err(Fault::new(Reason::OutputFailed, format!("{} and {other} name the same file", self.spec.path))
                    .with_detail(name)
                    .with_remedy(
                        "Keep the item out with the writer's `if` and restart, or change a path and raise `run`",
                    ))
            }
        }
    }
}

#[async_trait]
impl StagedWriter for Writer {
    async fn open(&mut self, state: Option<serde_json::Value>) -> Result<Box<dyn Encoder>> {
        if let Some(state) = state {
            self.restore(state)?;
        }
        let Plan { spec, scope, charset, columns, binary, .. } = &*self.plan;
        if !spec.fields.is_empty() {
            columns.get_or_init(|| spec.fields.iter().map(|field| field.column().to_owned()).collect());
        }
        if !self.state.is_complete {
            self.output.open(self.state.file.clone()).await?;
        }
        let records = RowEncoder::new(Arc::clone(spec), scope, *charset, Arc::clone(columns), binary.clone())?;
        let Some(rendered) = &mut self.rendered else { return Ok(Box::new(records)) };
        if let Some(file) = self.state.file.as_ref().filter(|_| !self.state.is_complete) {
            rendered.restore(&self.output, file).await?;
        }
        rendered.encoder(records, &self.frame)
    }

    async fn write(&mut self, rows: &Encoded) -> Result<()> {
        if let Some(rendered) = &mut self.rendered {
            rendered.write(rows, &mut self.pending)?;
        } else if self.plan.binary.is_some() {
            binary::write(rows, &mut self.pending);
        } else if self.state.records == 0 {
            self.write_head()?;
            self.pending.extend_from_slice(&rows.bytes(0..rows.len())[self.frame.separator_length()..]);
        } else {
            self.pending.extend_from_slice(rows.bytes(0..rows.len()));
        }
        self.state.records += rows.len() as u64;
        Ok(())
    }

    fn totalled_rows(&self) -> Option<u64> {
        (self.rendered.is_none() && self.frame.states_totals()).then_some(self.state.records)
    }

    fn files(&self) -> Option<u64> {
        Some(self.rendered.as_ref().map_or(1, Rendered::files))
    }

    async fn checkpoint(&mut self, final_totals: Option<&BTreeMap<String, Constant>>) -> Result<serde_json::Value> {
        let is_last = final_totals.is_some();
        if let (true, None, Some(format)) = (is_last, &self.rendered, &self.plan.binary) {
            format.check_count(self.state.records).map_err(|fault| fault.at(self.plan.path.label()))?;
        } else if let (Some(totals), None) = (final_totals, &self.rendered) {
            if self.state.records == 0 {
                self.write_head()?;
            }
            self.frame.tail(0, &mut Figures::of_whole_file(self.state.records, totals), &mut self.pending)?;
        }
        if is_last || !self.pending.is_empty() {
            let file = self.state.file.insert(self.output.append(&mut self.pending).await?);
            if let (true, Some(rendered)) = (is_last, &mut self.rendered) {
                self.state.fingerprint = Some(rendered.rehearse(&self.output, file).await?);
            }
            self.state.columns = self.plan.columns.get().filter(|_| self.plan.spec.fields.is_empty()).cloned();
            self.state.format = self.plan.binary.as_ref().and_then(|format| format.state());
            self.state.is_complete = is_last;
        }
        Ok(serde_json::to_value(&self.state).expect("the state serializes"))
    }

    async fn publish(&mut self) -> Result<()> {
        // A writer that was added to `skip.writers` after the last commit has nothing to publish.
        let Some(file) = self.state.file.clone() else { return Ok(()) };
        match self.rendered.as_mut().zip(self.state.fingerprint) {
            Some((rendered, fingerprint)) => rendered.publish(&mut self.output, file, fingerprint).await,
            None if let Some(format) = self.plan.binary.clone() => {
                binary::publish(Arc::clone(&self.plan), format, &mut self.output, file).await
            }
            None => self.output.publish(file).await,
        }
    }
}

impl Writer {
    fn new(plan: Arc<Plan>, is_rendered: bool) -> Result<Self> {
        let spooling = match is_rendered {
            true if plan.path.has_keys() => Spooling::KeyedRecords,
            true => Spooling::Records,
            false if plan.binary.is_some() => Spooling::Records,
            false => Spooling::Content,
        };
        let output = Output::new(&plan.spec, &plan.path.label(), spooling, &plan.context)?;
        Ok(Self {
            frame: plan.frame()?,
            rendered: is_rendered.then(|| Rendered::new(Arc::clone(&plan))),
            state: State { layout: output.layout(&plan.spec.layout().to_string()), is_rendered, ..State::default() },
            pending: Vec::new(),
            output,
            plan,
        })
    }

    fn write_head(&mut self) -> Result<()> {
        self.frame.head(self.plan.column_names(), &mut Figures::default(), &mut self.pending).map(drop)
    }

    fn restore(&mut self, state: serde_json::Value) -> Result<()> {
        let state: State = serde_json::from_value(state)
            .map_err(|_| Fault::new(Reason::TargetChanged, "the file writer's checkpoint cannot be read"))?;
        if state.file.is_none() {
            return Ok(());
        }
        // Spooled rows serve any header and footer, also those that would not have needed them.
        if state.is_rendered && self.rendered.is_none() {
            *self = Self::new(Arc::clone(&self.plan), true)?;
        }
        let change = match state.is_rendered == self.state.is_rendered {
            false if self.plan.binary.is_some() => Some("the path or the format has changed"),
            false => {
                Some("the file has since got `groups`, `padTo`, a record around its items, or figures in a header")
            }
            true => (state.layout != self.state.layout).then_some("the path, format, groups or fields have changed"),
        };
        if let Some(change) = change {
            let fault = Fault::new(Reason::SpecChanged, format!("{} records are written, and {change}", state.records));
            return Err(fault.at(self.plan.path.label()).with_remedy("Put them back as they were, or raise `run`"));
        }
        if let Some(columns) = &state.columns {
            self.plan.columns.get_or_init(|| columns.clone());
        }
        if let Some((format, stored)) = self.plan.binary.as_ref().zip(state.format.as_ref()) {
            format.restore(stored)?;
        }
        self.state = state;
        Ok(())
    }
}
