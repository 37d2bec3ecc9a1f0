//! The inbox, and the parameters and steps that it needs.

use std::time::Duration;

use tranche_model::{FieldType, Result};

use super::Location;
use crate::{Inbox, Job, Step};

const SHORTEST_EVERY: Duration = Duration::from_millis(10);

pub(super) fn check(job: &Job) -> Result<()> {
    let Some(inbox) = &job.spec.inbox else { return Ok(()) };
    let at = Location { job, path: "spec.inbox".to_owned() };
    if job.spec.schedule.is_some() || job.spec.manual == Some(true) {
        return Err(at.invalid("starts the job's instances, so the job can have neither `schedule` nor `manual`"));
    }
    parameters(inbox, &at)?;
    let readers = job.spec.steps_reading_arrival();
    let is_tolerated = |step: &Step| step.continue_on_failure == Some(true) && readers.contains(&step.name);
    if let Some(index) = job.spec.steps.iter().position(is_tolerated) {
        return Err(Location { job, path: format!("spec.steps[{index}].continueOnFailure") }
            .invalid("would let the inbox archive a file that is not loaded")
            .with_remedy("Remove it. A step on this one's `FAILED` branch runs all the same"));
    }
    for (field, path) in inbox.paths() {
        let at = at.field(field);
        if inbox.is_named_in(path) && path.contains("$(") {
            return Err(at.invalid(format!("is the same for every file, so it cannot name `{}`", inbox.parameter)));
        }
        at.file_path(path, &job.scope())?;
        let folder = inbox.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        if field == "path" && path.ends_with('/') {
            return Err(at.invalid(format!("is a folder. For the files in it, write {path}*")));
        } else if field != "path" && path.trim_end_matches('/') == folder {
            return Err(
                at.invalid(format!("is the folder that files arrive in. Name another, such as {folder}/{field}/"))
            );
        }
    }
    if inbox.every() < SHORTEST_EVERY {
        return Err(at.field("every").invalid("must be at least 10ms"));
    }
    if inbox.ready_suffix.as_ref().is_some_and(|suffix| suffix.contains(['/', '*', '?', '[']) || suffix.contains("$("))
    {
        return Err(at.field("readySuffix").invalid("must be a plain end of a file's name, such as .done"));
    }
    Ok(())
}

fn parameters(inbox: &Inbox, at: &Location<'_>) -> Result<()> {
    let (spec, name, at_parameter) = (&at.job.spec, &inbox.parameter, at.field("parameter"));
    let Some(parameter) = spec.parameters.iter().find(|parameter| parameter.name == *name) else {
        return Err(at_parameter.invalid(format!("`{name}` is not in spec.parameters")));
    };
    if parameter.kind.unwrap_or_default() != FieldType::String || parameter.identifying == Some(false) {
        return Err(at_parameter.invalid(format!("`{name}` must be an identifying string")));
    }
    if let Some(unset) = spec.parameters.iter().position(|other| other.value.is_none() && other.name != *name) {
        let at = Location { job: at.job, path: format!("spec.parameters[{unset}].value") };
        return Err(at.invalid(format!("is needed, as the inbox sets only `{name}`")));
    }
    if spec.steps_reading_arrival().is_empty() {
        return Err(at_parameter.invalid(format!(
            "no reader or command names `{name}`, so files would count as done unread. Give a reader the path \
            $(params.{name})"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::{Value, json};

    use crate::{Job, read_spec};

    fn checked(pointer: &str, value: Value) -> Result<Job, String> {
        let load = json!({
            "name": "load", "reader": {"file": {"path": "$(params.file)", "delimited": {}}},
            "writers": [{"postgres": {"table": "t"}}],
        });
        let mut spec = json!({
            "parameters": [{"name": "file"}, {"name": "region", "value": "eu"}],
            "inbox": {"path": "in/*.csv", "parameter": "file"},
            "steps": [{"name": "log", "sql": {"query": "select $1", "args": ["params.file"]}}, load],
        });
        let (parent, field) = pointer.rsplit_once('/').unwrap();
        spec.pointer_mut(parent).unwrap()[field] = value;
        Job::with_placeholders(read_spec(spec).unwrap(), &BTreeMap::new()).map_err(|fault| fault.to_string())
    }

    #[test]
    fn an_inbox_that_could_not_work_is_refused_with_its_field() {
        let cases = [
            ("/manual", json!(true), "spec.inbox: starts"),
            ("/inbox/parameter", json!("path"), "spec.inbox.parameter: `path` is not in"),
            ("/parameters/0/type", json!("int"), "identifying string"),
            ("/parameters/0/identifying", json!(false), "identifying string"),
            ("/parameters/1/value", Value::Null, "spec.parameters[1].value: is needed"),
            ("/inbox/path", json!("in/"), "write in/*"),
            ("/inbox/path", json!("$(params.nope)/*"), "spec.inbox.path"),
            ("/inbox/done", json!("done/$(params.file)"), "spec.inbox.done: is the same for every file"),
            ("/inbox/rejected", json!("in/"), "such as in/rejected/"),
            ("/steps/1/continueOnFailure", json!(true), "spec.steps[1].continueOnFailure: would let the inbox archive"),
            ("/inbox/every", json!("0s"), "spec.inbox.every"),
            ("/inbox/readySuffix", json!("*.ok"), "spec.inbox.readySuffix"),
            ("/steps/1/reader/file/path", json!("in/file.csv"), "would count as done unread"),
        ];
        for (pointer, value, expected) in cases {
            let refusal = checked(pointer, value).unwrap_err();
            assert!(refusal.contains(expected), "{pointer}: {refusal}");
        }
    }

    #[test]
    fn a_step_that_only_notes_the_name_does_not_read_the_file() {
        let job = checked("/inbox/done", json!("done/$(params.region)/")).unwrap();
        assert_eq!(Vec::from_iter(job.spec.steps_reading_arrival()), ["load"]);
        assert!(job.spec.is_template());
    }
}
