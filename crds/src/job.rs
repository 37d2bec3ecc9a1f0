//! A job that is ready to launch: a checked spec with a value for each parameter.

use std::{collections::BTreeMap, path::Path};

use jiff::tz::TimeZone;
use serde_json::Value;
use tranche_model::{Bindings, Constant, Fault, Heap, Parameter, Parameters, Result, Scope, Template};

use crate::{BatchJobSpec, Step, check};

/// What makes an instance the same instance.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InstanceId {
    /// The job's namespace.
    pub namespace: String,
    /// The job's name.
    pub job: String,
    /// The digest of the identifying parameters.
    pub key: String,
    /// Which run of this work it is.
    pub run: u32,
}

/// A checked spec with a value for each parameter.
#[derive(Clone, Debug)]
pub struct Job {
    /// The spec.
    pub spec: BatchJobSpec,
    /// The parameters.
    pub parameters: Parameters,
    /// The zone of SQL and of times without an offset.
    pub time_zone: TimeZone,
    /// The folder that relative paths are taken from, if it makes two launches differ, or else empty.
    pub folder: String,
    /// What expressions see beside `params`, such as `steps`. It differs from step to step.
    pub variables: BTreeMap<&'static str, Constant>,
}

impl Job {
    /// Gives each parameter its value from `values`, or else from the spec, and checks the whole job.
    pub fn new(spec: BatchJobSpec, values: &BTreeMap<String, String>) -> Result<Self> {
        let job = Self::unchecked(spec, values)?;
        check::job(&job)?;
        Ok(job)
    }

    /// As [`Job::new`], for a spec that was checked when it was stored.
    pub fn unchecked(spec: BatchJobSpec, values: &BTreeMap<String, String>) -> Result<Self> {
        let time_zone = match &spec.time_zone {
            None => TimeZone::UTC,
            Some(name) => TimeZone::get(name).map_err(|_| {
                Fault::invalid_spec(format!("spec.timeZone: `{name}` is not an IANA time zone such as Europe/Oslo"))
            })?,
        };
        let declared = || spec.parameters.iter().map(|parameter| parameter.name.as_str());
        if let Some(name) = values.keys().find(|name| !declared().any(|known| known == *name)) {
            return Err(Fault::invalid_spec(format!(
                "the job has no parameter `{name}`{}",
                check::suggest(name, declared())
            )));
        }
        let parameters = spec.parameters.iter().enumerate().map(|(index, parameter)| {
            let name = &parameter.name;
            let text = values.get(name).or(parameter.value.as_ref()).ok_or_else(|| {
                Fault::invalid_spec(format!("parameter `{name}` has no value"))
                    .with_remedy(format!("Give it a `value`, or pass -p {name}=VALUE"))
            })?;
            let (kind, identifying) = (parameter.kind.unwrap_or_default(), parameter.identifying.unwrap_or(true));
            Parameter::new(name, kind, identifying, text, &time_zone)
                .map_err(|fault| fault.at(format!("spec.parameters[{index}] ({name})")))
        });
        let parameters = parameters.collect::<Result<_>>()?;
        Ok(Self { spec, parameters, time_zone, folder: String::new(), variables: BTreeMap::new() })
    }

    /// The instance that this launch is of.
    pub fn instance(&self, namespace: &str, name: &str) -> InstanceId {
        let (key, run) = (self.parameters.key(), self.spec.run());
        InstanceId { namespace: namespace.to_owned(), job: name.to_owned(), key, run }
    }

    /// What the job's expressions may name.
    pub fn scope(&self) -> Scope {
        let scope = Scope::new(self.parameters.clone(), self.time_zone.clone());
        self.variables.iter().fold(scope, |scope, (name, value)| scope.with_constant(name, value.clone()))
    }

    /// Whether an expression may name `previous`. It errs on the side of yes.
    pub fn may_use_previous(&self) -> bool {
        serde_json::to_string(&self.spec).expect("a spec serializes").contains("previous")
    }

    /// Whether a step reads a file without `fields`, in which a number is text unless a table gives it a type.
    pub fn reads_untyped_text(&self, step: &Step) -> bool {
        step.reader.as_ref().is_some_and(|reader| reader.file.is_some() && !check::declares_fields(self, reader))
    }

    /// The connection that a part means by its `connection`. `None` is the namespace's own schema.
    pub fn connection<'a>(&'a self, named: Option<&'a str>) -> Option<&'a str> {
        named.or(self.spec.databases().next().map(|(name, _)| name))
    }

    /// What a step does: its spec with paths resolved, and without the settings that only tune it.
    pub fn work_of(&self, step: &Step) -> Value {
        let mut step = Step { chunk_size: None, partition: None, retry: None, skip: None, ..step.clone() };
        (step.start_limit, step.allow_start_if_complete, step.log_output, step.sessions) = (None, None, None, None);
        let programs = (step.reader.iter_mut().map(|reader| &mut reader.exec))
            .chain(step.processors.iter_mut().map(|processor| &mut processor.exec))
            .chain(step.writers.iter_mut().map(|writer| &mut writer.exec));
        programs.flatten().for_each(|exec| (exec.timeout, exec.rate) = (None, None));
        step.writers.iter_mut().flat_map(|writer| &mut writer.postgres).for_each(|writer| writer.allow_removal = None);
        let replacements =
            step.writers.iter_mut().flat_map(|writer| &mut writer.postgres).flat_map(|it| &mut it.replace);
        replacements.for_each(|replace| (replace.max_shrink, replace.allow_skips) = (None, None));
        step.wait.iter_mut().for_each(|wait| (wait.timeout, wait.unchanged_for) = (None, None));
        let mut work = serde_json::to_value(step).expect("a spec serializes");
        self.resolve_paths(&mut work, &Scope::new(self.parameters.clone(), self.time_zone.clone()));
        work
    }

    /// Whether two launches would do the same thing.
    pub fn does_same_work_as(&self, other: &Self) -> bool {
        let work = |job: &Self| job.spec.all_steps().map(|step| job.work_of(step)).collect::<Vec<_>>();
        self.spec.steps.len() == other.spec.steps.len() && work(self) == work(other)
    }

    fn resolve_paths(&self, value: &mut Value, scope: &Scope) {
        let Value::Object(fields) = value else {
            return value.as_array_mut().into_iter().flatten().for_each(|entry| self.resolve_paths(entry, scope));
        };
        for (name, field) in fields {
            match field {
                Value::String(path) if ["path", "from", "to"].contains(&name.as_str()) => {
                    let render =
                        |mut path: Template| path.render(&mut Heap::default(), &Bindings::default(), str::to_owned);
                    if let Ok(rendered) = Template::compile(path, scope).and_then(render) {
                        let folder = if rendered.contains("://") { "" } else { &self.folder };
                        *path = Path::new(folder).join(rendered).display().to_string();
                    }
                }
                // Its `from` and `to` are columns.
                _ if name == "replace" => {}
                _ => self.resolve_paths(field, scope),
            }
        }
    }
}
