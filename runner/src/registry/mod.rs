//! Turns the spec of a step into its parts.

mod custom;
mod listeners;
mod policy;
pub(crate) mod reader;

pub use custom::Registry;
pub(crate) use policy::{retry_policy, skip_policy};
use serde_json::Value;
use tranche_crds::{FileReader, Processor, Rule, Step, Writer};
use tranche_model::{Constant, Expr, Fault, Result, Scope, Template, TotalExpr};

use crate::{
    contract::{AnyWriter, ItemProcessor, StepContext},
    engine::{Assertion, ChunkStep, Output, Pace, Route},
    exec, files, postgres, processors,
};

/// `share` limits the reader to a partition's part of the input.
pub(crate) fn chunk_step(step: &Step, context: &StepContext, share: Option<&Value>) -> Result<ChunkStep> {
    let mut context = context.clone();
    if context.job.reads_untyped_text(step) {
        context.scope = context.scope.with_untyped_text();
    }
    let input = step.reader.as_ref().expect("a chunk step has a reader");
    if input.file.as_ref().is_some_and(FileReader::reads_empty_as_null) {
        context.scope = context.scope.with_empty_as_null();
    }
    let context = &context;
    let scope = context.scope.with_item();
    let totals_scope = context.scope.with_totals(step.totals.keys().map(String::as_str));
    let assertions = step.assert.iter().map(|spec| assertion(spec, &totals_scope));
    let totals = step.totals.iter().map(|(name, term)| Ok((name.clone(), TotalExpr::compile(term, &scope)?)));
    let totals: Vec<_> = totals.collect::<Result<_>>()?;
    let order_check = processors::TextOrderCheck::of(step, &totals, context).map(|check| Ok(Box::new(check) as _));
    let processors = step.processors.clone();
    let processor = |(index, spec)| processor(spec, &format!("processors[{index}]"), context);
    Ok(ChunkStep {
        reader: reader::build(input, context, share)?,
        new_reader: {
            let (input, context, share) = (input.clone(), context.clone(), share.cloned());
            Box::new(move || reader::build(&input, &context, share.as_ref()))
        },
        processors: step.processors.iter().enumerate().map(processor).chain(order_check).collect::<Result<_>>()?,
        outputs: outputs("writers", &step.writers, context)?,
        skip_outputs: outputs("skip.writers", step.skip.as_ref().map_or(&[], |skip| &skip.writers), context)?,
        is_untouched: Box::new(move |field| !processors.iter().any(|processor| processor.changes(field))),
        skip: skip_policy(step.skip.as_ref())?,
        totals,
        assertions: assertions.collect::<Result<_>>()?,
        chunk_size: step.chunk_size.map(|size| size as usize),
        pace: pace(step),
        is_atomic: step.is_atomic(),
        sessions: step.sessions.map(|count| count as usize),
    })
}

/// `None` unless a processor or a writer has a `rate`. A reader gives short batches under one by itself.
fn pace(step: &Step) -> Option<Pace> {
    let of_processors = step.processors.iter().filter_map(|processor| processor.exec.as_ref()?.rate);
    let of_writer = |(index, writer): (usize, &Writer)| Some((index, writer.exec.as_ref()?.rate?));
    let (writers, of_writers): (_, Vec<_>) = step.writers.iter().enumerate().filter_map(of_writer).unzip();
    let rate = of_processors.chain(of_writers).reduce(f64::min)?;
    let share = rate / f64::from(step.partition.as_ref().map_or(1, |partition| partition.count));
    Some(Pace { items: share.ceil() as usize, writers })
}

fn assertion(spec: &Rule, scope: &Scope) -> Result<Assertion> {
    let message = |scope: &Scope| match &spec.message {
        Some(message) => Template::compile_message(message, scope),
        None => Ok(Template::literal(&spec.rule)),
    };
    // These hold values that come from records.
    let hidden = ["totals", "steps", "previous"];
    let public_scope = hidden.iter().fold(scope.clone(), |scope, name| scope.with_constant(name, Constant::Unknown));
    Ok(Assertion {
        rule: Expr::compile(&spec.rule, scope)?,
        message: message(scope)?,
        public_message: message(&public_scope)?,
    })
}

/// Every writer of a step, with what its state is stored under in the checkpoint.
pub(crate) fn keyed_writers(step: &Step) -> impl Iterator<Item = (String, &Writer)> {
    let lists =
        [("writers", &step.writers[..]), ("skip.writers", step.skip.as_ref().map_or(&[], |skip| &skip.writers))];
    lists.into_iter().flat_map(|(list, writers)| {
        writers.iter().enumerate().map(move |(index, spec)| (writer_key(list, index, spec), spec))
    })
}

fn writer_key(list: &str, index: usize, spec: &Writer) -> String {
    format!("{list}[{index}] {}", spec.destination())
}

fn outputs(list: &str, writers: &[Writer], context: &StepContext) -> Result<Vec<Output>> {
    let output = |(index, spec): (usize, &Writer)| {
        let scope = context.scope.with_item();
        let compile =
            |source: &Option<String>| source.as_deref().map(|source| Expr::compile(source, &scope)).transpose();
        let route = Route { condition: compile(&spec.condition)?, each: compile(&spec.for_each)? };
        let scope = if route.each.is_some() { scope.with_each() } else { scope };
        let key = writer_key(list, index, spec);
        Ok(Output { writer: writer(spec, &key, &scope, context)?, key, route })
    };
    writers.iter().enumerate().map(output).collect()
}

fn processor(spec: &Processor, place: &str, context: &StepContext) -> Result<Box<dyn ItemProcessor>> {
    match spec {
        Processor { exec: Some(spec), .. } => exec::processor(spec, place, context),
        Processor { custom: Some(spec), .. } => Registry::installed().processors.make(spec, context),
        _ => processors::build(spec, context),
    }
}

fn writer(spec: &Writer, place: &str, scope: &Scope, context: &StepContext) -> Result<AnyWriter> {
    match spec {
        Writer { exec: Some(spec), .. } => exec::writer(spec, place, context),
        Writer { custom: Some(spec), .. } => Registry::installed().writers.make(&spec.part(), context),
        Writer { file: Some(spec), .. } => files::writer::build(spec, scope, context),
        Writer { postgres: Some(spec), .. } => postgres::writer::build(spec, scope, context),
        _ => Err(Fault::invalid_spec("the writer is of no known kind")),
    }
}
