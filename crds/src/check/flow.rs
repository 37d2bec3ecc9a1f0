//! Checks the order of the steps, and checks each with what it may see of the others.

use tranche_model::{Constant, Result};

use super::{Location, command, step};
use crate::{Counters, Graph, INSTANCE_FIELDS, JOB_FIELDS, Job, Retry, RowChanges, Step, StepStatus};

pub(super) fn check(job: &Job) -> Result<()> {
    let graph = Graph::of(&job.spec.steps)?;
    let (all, main) = (job.spec.all_steps().collect::<Vec<_>>(), job.spec.steps.len());
    let mut seen = job.clone();
    seen.variables.insert("instance", unknowns(INSTANCE_FIELDS));
    if job.may_use_previous() {
        seen.variables.insert("previous", known_of_previous(job));
    }
    for (index, own) in all.iter().enumerate() {
        let is_final = index >= main;
        let entry = |(other, step): (usize, &&Step)| {
            let has_ended = if is_final { other < index } else { graph.ancestors[index].contains(&other) };
            let refusal = || {
                let advice = if other < main && other != index { "add it to `after`" } else { "it never can have" };
                Constant::Refused(format!("step `{}` may not have run when `{}` starts: {advice}", step.name, own.name))
            };
            (step.name.clone(), if has_ended { known_before_run(step) } else { refusal() })
        };
        seen.variables.insert("steps", all.iter().enumerate().map(entry).collect());
        if is_final {
            seen.variables.insert("job", unknowns(JOB_FIELDS));
        }
        let path = if is_final { format!("spec.finally[{}]", index - main) } else { format!("spec.steps[{index}]") };
        let at = Location { job: &seen, path };
        if is_final {
            check_final(own, &all[..index], &at)?;
        }
        check_conditions(own, &at)?;
        check_task(own, &at)?;
        check_own_code(own, &at)?;
        step::check(own, &at)?;
    }
    Ok(())
}

fn unknowns<'a>(names: impl IntoIterator<Item = &'a str>) -> Constant {
    names.into_iter().map(|name| (name, Constant::Unknown)).collect()
}

/// What is known of `previous` before an instance has started.
fn known_of_previous(job: &Job) -> Constant {
    let entry = |step: &Step| (step.name.clone(), Constant::from_iter([("outputs", known_outputs(step))]));
    let parameters = unknowns(job.spec.parameters.iter().map(|parameter| parameter.name.as_str()));
    Constant::from_iter([("params", parameters), ("steps", job.spec.all_steps().map(entry).collect())])
}

/// What is known of `steps.NAME` before the step has run.
fn known_before_run(step: &Step) -> Constant {
    let hide_value = |(name, value)| (name, if name == "outputs" { value } else { Constant::Unknown });
    StepStatus::default().constants(known_outputs(step), None).map(hide_value).collect()
}

fn known_outputs(step: &Step) -> Constant {
    if step.reader.is_some() {
        let counters = Counters::default().constants().map(|(name, _)| name);
        let changes = RowChanges::default().constants().map(|(name, _)| name).into_iter().filter(|_| step.replaces());
        let files = step.writes_files().then_some("files");
        unknowns(step.totals.keys().map(String::as_str).chain(counters).chain(changes).chain(files))
    } else if step.wait.is_some() || step.move_files.is_some() {
        unknowns(["count"])
    } else if step.pause.is_some() {
        unknowns([])
    } else {
        Constant::Unknown
    }
}

fn check_final(step: &Step, earlier: &[&Step], at: &Location<'_>) -> Result<()> {
    if earlier.iter().any(|other| other.name == step.name) {
        return Err(at.field("name").invalid(format!("`{}` is the name of another step", step.name)));
    }
    let fields = [
        ("after", step.after.is_some()),
        ("pause", step.pause.is_some()),
        ("allowStartIfComplete", step.allow_start_if_complete.is_some()),
    ];
    match fields.into_iter().find(|&(_, is_set)| is_set) {
        Some((field, _)) => Err(at.field(field).invalid("is not for `finally`, whose steps all run, in order")),
        None => Ok(()),
    }
}

fn check_conditions(step: &Step, at: &Location<'_>) -> Result<()> {
    let scope = at.job.scope();
    if let Some(condition) = &step.condition {
        at.field("if").expression(condition, &scope)?;
    }
    let scope = scope.with_constant("step", known_before_run(step));
    for (index, rule) in step.exit_codes.iter().enumerate() {
        at.field("exitCodes").index(index).field("if").expression(&rule.condition, &scope)?;
    }
    Ok(())
}

fn check_task(step: &Step, at: &Location<'_>) -> Result<()> {
    if let Some(words) = &step.command {
        command::check(words, &at.field("command"))?;
    }
    let waited = step.wait.iter().map(|wait| ("wait.path", &wait.path));
    let moved = step.move_files.iter().flat_map(|files| [("move.from", &files.from), ("move.to", &files.to)]);
    for (field, path) in waited.chain(moved) {
        at.field(field).file_path(path, &at.job.scope())?;
    }
    Ok(())
}

fn check_own_code(step: &Step, at: &Location<'_>) -> Result<()> {
    let mut programs: Vec<_> = step.reader.iter().map(|reader| (&reader.exec, at.field("reader"))).collect();
    let processors = step.processors.iter().enumerate();
    programs.extend(processors.map(|(index, processor)| (&processor.exec, at.field("processors").index(index))));
    for (list, writers) in
        [("writers", &*step.writers), ("skip.writers", step.skip.as_ref().map_or(&[], |skip| &skip.writers))]
    {
        for (index, writer) in writers.iter().enumerate() {
            let at = at.field(list).index(index);
            if let Some(name) = writer.custom.as_ref().and_then(|custom| custom.connection.as_deref()) {
                at.field("custom").connection(Some(name))?;
            }
            programs.push((&writer.exec, at));
        }
    }
    for (exec, at) in programs {
        exec.iter().try_for_each(|exec| command::check(&exec.command, &at.field("exec.command")))?;
    }
    match &step.retry {
        Some(retry)
            if retry.custom.is_some() && *retry != Retry { custom: retry.custom.clone(), ..Retry::default() } =>
        {
            Err(at.field("retry.custom").invalid("takes the place of the other settings of `retry`"))
        }
        _ => Ok(()),
    }
}
