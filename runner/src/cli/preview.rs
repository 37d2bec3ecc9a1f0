//! `tranche preview`.

use std::{collections::BTreeMap, io::Write, process::ExitCode, sync::Arc};

use tranche_crds::{Job, Step};
use tranche_model::{Constant, Value, suggest, write_json, write_json_string, write_text};
use tranche_repository::Endpoint;
use uuid::Uuid;

use super::{
    Error, Result, manifest,
    repository::{self, Opened},
    table,
};
use crate::{
    contract::{AnyWriter, Batch, Environment, FieldTypes, Resume, SkipPolicy, State, StepContext},
    engine::{ChunkStep, locate},
    job::with_instance,
    registry,
};

const CELL_CHARACTERS: usize = 60;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    manifest: manifest::Arguments,
    #[command(flatten)]
    connections: manifest::Connections,
    #[command(flatten)]
    repository: repository::Arguments,
    /// The step to show. By default, the first one with a reader.
    #[arg(long)]
    step: Option<String>,
    /// How many records to show.
    #[arg(long, default_value = "10", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    limit: u16,
    /// How to print them. In JSON, each is an object on a line of its own, and no value is cut short.
    #[arg(short, long, default_value = "table")]
    output: table::Format,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let (manifest, job) = arguments.manifest.load()?;
    let mut step = choose(&job, arguments.step.as_deref())?.clone();
    step.skip.iter_mut().for_each(|skip| skip.writers.clear());
    // Only these have types to give, and opening any other could write.
    step.writers.retain(|writer| writer.postgres.is_some());
    let mut endpoints: BTreeMap<_, Endpoint> = arguments.connections.given(&job)?;
    let needs_repository = job.connection(None).is_none() || job.may_use_previous();
    let opened = if needs_repository { arguments.repository.open_existing(&manifest).await? } else { None };
    let mut previous = None;
    if let Some(Opened { repository, namespace, .. }) = &opened {
        let target = repository.default_target(namespace).await;
        endpoints.insert(None, target.unwrap_or_else(|_| repository.endpoint().clone()));
        if job.may_use_previous() {
            previous = repository.previous_for_next(namespace, manifest.name()).await?;
        }
    }
    let run = job.spec.run();
    let job = with_instance(job, Uuid::nil(), run, previous.as_ref());
    let environment = Environment { endpoints, folder: manifest.folder, secrets: arguments.connections.secrets() };
    let context = StepContext::new(job, Uuid::nil(), 1, environment);
    // No step has run, so an expression on their outputs fails, as it must.
    let scope = context.scope.with_constant("steps", Constant::Unknown).with_constant("job", Constant::Unknown);
    let context = context.for_step(&step.name, 0, scope);
    let mut parts = registry::chunk_step(&step, &context, None)?;
    let field_types = field_types(&step, &mut parts, &context).await?;
    let (limit, skip) = (arguments.limit.into(), Arc::clone(&parts.skip));
    let reading = tokio::task::spawn_blocking(move || {
        let mut batches = Vec::new();
        let ending = read(parts, field_types, limit, &mut batches);
        (batches, ending)
    });
    let (batches, ending) = reading.await.map_err(|_| Error::Other("a reader or a processor panicked".to_owned()))?;
    let records = batches.iter().flat_map(|batch| (0..batch.records().len()).map(move |index| (batch, index)));
    let mut out = std::io::stdout();
    match (arguments.output, records.collect::<Vec<_>>()) {
        (table::Format::Json, records) => records.into_iter().try_for_each(|it| writeln!(out, "{}", as_json(it)))?,
        (_, records) if !records.is_empty() => writeln!(out, "{}", as_table(&records))?,
        _ if ending.is_ok() => writeln!(out, "The input has no records.")?,
        _ => {}
    }
    ending.map_err(|fault| fault.at(format!("step {}", step.name)))?;
    match would_fail(&batches, &*skip) {
        true => Err(Error::Other(format!("step {} would fail on the bad records above", step.name))),
        false => Ok(ExitCode::SUCCESS),
    }
}

/// Whether there is a bad record that the step does not skip.
fn would_fail(batches: &[Batch], skip: &dyn SkipPolicy) -> bool {
    let faults = batches.iter().flat_map(Batch::records).filter_map(|record| match &record.state {
        State::Failed(_, fault) => Some(fault),
        _ => None,
    });
    faults.zip(1..).any(|(fault, count)| !skip.skips(fault) || count > skip.limit())
}

fn choose<'a>(job: &'a Job, name: Option<&str>) -> Result<&'a Step> {
    let steps = || job.spec.all_steps().filter(|step| step.reader.is_some());
    steps().find(|step| name.is_none_or(|name| step.name == name)).ok_or_else(|| {
        let named = name.map(|name| format!(" `{name}`{}", suggest(name, steps().map(|step| step.name.as_str()))));
        Error::Usage(format!("the job has no chunk step{}", named.unwrap_or_default()))
    })
}

/// Asks the PostgreSQL writers whose database was given, in a transaction that cannot write.
async fn field_types(step: &Step, parts: &mut ChunkStep, context: &StepContext) -> Result<FieldTypes> {
    let mut types = Vec::new();
    for (spec, output) in step.writers.iter().zip(&mut parts.outputs) {
        let Some(postgres) = spec.postgres.as_ref().filter(|_| output.route.takes_all()) else { continue };
        let AnyWriter::Transactional(writer) = &mut output.writer else { continue };
        let Ok(database) = context.database(postgres.connection.as_deref()) else { continue };
        let mut session = database.connect().await?;
        session.begin_and("set transaction read only").await?;
        match writer.open(&mut session, None).await {
            Ok(_) => types.extend(writer.field_types()),
            // An earlier step may be the one that makes the table.
            Err(fault) => {
                eprintln!("note: no types are taken from the target: {}", table::printable(&fault.message, false))
            }
        }
    }
    Ok(types.into_iter().filter(|(field, _)| (parts.is_untouched)(field)).collect())
}

fn read(
    mut parts: ChunkStep,
    field_types: FieldTypes,
    mut remaining: usize,
    batches: &mut Vec<Batch>,
) -> tranche_model::Result<()> {
    parts.reader.open(Resume { field_types, ..Resume::default() })?;
    while remaining > 0 {
        let mut batch = Batch::default();
        batch.reset(remaining);
        parts.reader.read(&mut batch)?;
        let count = batch.records().len();
        for processor in &mut parts.processors {
            let live: Vec<_> = (0..count).filter(|&index| batch.records()[index].is_live()).collect();
            if !live.is_empty() {
                processor.process(&mut batch, &live)?;
            }
        }
        let fatal = batch.records().iter().enumerate().find_map(|(index, record)| match &record.state {
            State::Failed(_, fault) if !fault.is_of_record() => Some(locate(&batch, index, fault.clone())),
            _ => None,
        });
        remaining = if count == 0 { 0 } else { remaining.saturating_sub(count) };
        batches.push(batch);
        fatal.map_or(Ok(()), Err)?;
    }
    Ok(())
}

fn status(state: &State) -> &'static str {
    match state {
        State::Live => "ok",
        State::Filtered => "filtered",
        State::Failed(..) => "bad",
    }
}

fn as_json((batch, index): (&Batch, usize)) -> String {
    let record = &batch.records()[index];
    let mut text = format!(r#"{{"line":{},"status":"{}","item":"#, batch.origin(index).line, status(&record.state));
    write_json(record.item.map_or(Value::Null, Value::Row), &batch.heap, &mut text);
    if let State::Failed(_, fault) = &record.state {
        text.push_str(r#","message":"#);
        write_json_string(&fault.to_string(), &mut text);
    }
    text + "}"
}

/// The items, and below them why each bad one is bad.
fn as_table(records: &[(&Batch, usize)]) -> String {
    let (mut names, mut rows, mut causes) = (Vec::<&str>::new(), Vec::new(), String::new());
    for &(batch, index) in records {
        let record = &batch.records()[index];
        let mut cells = vec![batch.origin(index).line.to_string(), status(&record.state).to_owned()];
        let fields =
            record.item.iter().flat_map(|&item| batch.heap.schema(item).fields().iter().zip(batch.heap.values(item)));
        for (name, &value) in fields {
            let column = names.iter().position(|known| known == name).unwrap_or(names.len());
            names.extend((column == names.len()).then_some(name.as_str()));
            cells.resize(2 + names.len(), String::new());
            cells[2 + column] = cell(value, batch);
        }
        if let State::Failed(_, fault) = &record.state
            && fault.is_of_record()
        {
            let found =
                fault.detail.as_ref().map(|detail| format!(" [found: {}]", table::truncate(detail, CELL_CHARACTERS)));
            let cause = format!("{}{}", locate(batch, index, fault.clone()), found.unwrap_or_default());
            causes.extend([if causes.is_empty() { "\n\n" } else { "\n" }, &table::printable(&cause, false)]);
        }
        rows.push(cells);
    }
    table::render(["LINE", "STATUS"].into_iter().chain(names), rows) + &causes
}

fn cell(value: Value, batch: &Batch) -> String {
    let mut text = String::new();
    write_text(value, &batch.heap, &mut text);
    match value {
        Value::Null => "NULL".to_owned(),
        _ if text.is_empty() || text == "NULL" || text.trim() != text => {
            format!("\"{}\"", table::truncate(&text, CELL_CHARACTERS))
        }
        _ => table::truncate(&text, CELL_CHARACTERS),
    }
}
