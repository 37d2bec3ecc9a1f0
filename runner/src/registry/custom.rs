//! The parts that a user's own runner adds.

use std::{
    collections::BTreeMap,
    process::ExitCode,
    sync::{Arc, OnceLock},
};

use serde::de::DeserializeOwned;
use tranche_crds::{Custom, Job};
use tranche_model::{Fault, Result, suggest};

use super::listeners::Guarded;
use crate::contract::{AnyWriter, ItemProcessor, ItemReader, Listener, RetryPolicy, SkipPolicy, StepContext};

static INSTALLED: OnceLock<Registry> = OnceLock::new();

/// The readers, processors, writers, policies and listeners that a program adds to the built-in ones.
///
/// A manifest names a part with `custom: {name, config}`. The part's function gets that `config` as a type of its own
/// choice, and is called whenever its step starts or goes back to its checkpoint.
///
/// ```no_run
/// use tranche::{Registry, typed};
///
/// #[derive(serde::Deserialize)]
/// struct Config { count: i64 }
///
/// fn main() -> std::process::ExitCode {
///     let numbers = |config: Config, _: &_| {
///         Ok(typed::reader("numbers", (1..=config.count).map(|n| Ok(serde_json::json!({"n": n})))))
///     };
///     Registry::new().reader("numbers", numbers).main()
/// }
/// ```
#[derive(Default)]
#[must_use]
pub struct Registry {
    pub(super) readers: Makers<Box<dyn ItemReader>>,
    pub(super) processors: Makers<Box<dyn ItemProcessor>>,
    pub(super) writers: Makers<AnyWriter>,
    pub(super) retry_policies: Makers<Arc<dyn RetryPolicy>, ()>,
    pub(super) skip_policies: Makers<Arc<dyn SkipPolicy>, ()>,
    listeners: Vec<Arc<dyn Listener>>,
}

type Config = serde_json::Map<String, serde_json::Value>;

/// The functions that make one kind of part from a config and a `C`, by name.
pub(super) struct Makers<P, C = StepContext>(BTreeMap<String, Maker<P, C>>);

struct Maker<P, C> {
    check: fn(&Config) -> Result<()>,
    #[allow(clippy::type_complexity, reason = "it is written only here")]
    make: Box<dyn Fn(&Config, &C) -> Result<P> + Send + Sync>,
}

impl<P, C> Default for Makers<P, C> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<P, C> Makers<P, C> {
    fn add<T: DeserializeOwned>(&mut self, name: &str, make: impl Fn(T, &C) -> Result<P> + Send + Sync + 'static) {
        let make = Box::new(move |config: &Config, context: &C| make(read_config(config)?, context));
        let earlier =
            self.0.insert(name.to_owned(), Maker { check: |config| read_config::<T>(config).map(drop), make });
        assert!(earlier.is_none(), "`{name}` is registered twice");
    }

    fn find(&self, name: &str) -> Result<&Maker<P, C>> {
        self.0.get(name).ok_or_else(|| {
            let closest = suggest(name, self.0.keys().map(String::as_str));
            Fault::invalid_spec(format!("this runner has no such part as `{name}`{closest}")).with_remedy(
                "Use the program that registers it. A pod runs the `tranche-runner` on the PATH of `pod.image`",
            )
        })
    }

    pub(super) fn make(&self, spec: &Custom, context: &C) -> Result<P> {
        (self.find(&spec.name)?.make)(&spec.config, context)
    }

    fn check(&self, spec: Option<&Custom>, place: &str) -> Result<()> {
        let check = |spec: &Custom| (self.find(&spec.name)?.check)(&spec.config);
        spec.map_or(Ok(()), check).map_err(|fault| fault.at(place))
    }
}

fn read_config<T: DeserializeOwned>(config: &Config) -> Result<T> {
    // A part without settings takes `()`.
    let nothing =
        |error| if config.is_empty() { T::deserialize(serde_json::Value::Null).or(Err(error)) } else { Err(error) };
    T::deserialize(config).or_else(nothing).map_err(|error| Fault::invalid_spec(error.to_string()).at("config"))
}

impl Registry {
    /// A registry that adds nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a reader.
    pub fn reader<T: DeserializeOwned, P: ItemReader + 'static>(
        mut self,
        name: &str,
        make: impl Fn(T, &StepContext) -> Result<P> + Send + Sync + 'static,
    ) -> Self {
        self.readers.add(name, move |config, context| Ok(Box::new(make(config, context)?)));
        self
    }

    /// Adds a processor.
    pub fn processor<T: DeserializeOwned, P: ItemProcessor + 'static>(
        mut self,
        name: &str,
        make: impl Fn(T, &StepContext) -> Result<P> + Send + Sync + 'static,
    ) -> Self {
        self.processors.add(name, move |config, context| Ok(Box::new(make(config, context)?)));
        self
    }

    /// Adds a writer.
    pub fn writer<T: DeserializeOwned, P: Into<AnyWriter>>(
        mut self,
        name: &str,
        make: impl Fn(T, &StepContext) -> Result<P> + Send + Sync + 'static,
    ) -> Self {
        self.writers.add(name, move |config, context| Ok(make(config, context)?.into()));
        self
    }

    /// Adds a policy for `retry.custom`.
    pub fn retry_policy<T: DeserializeOwned, P: RetryPolicy + 'static>(
        mut self,
        name: &str,
        make: impl Fn(T) -> Result<P> + Send + Sync + 'static,
    ) -> Self {
        self.retry_policies.add(name, move |config, ()| Ok(Arc::new(make(config)?)));
        self
    }

    /// Adds a policy for `skip.custom`.
    pub fn skip_policy<T: DeserializeOwned, P: SkipPolicy + 'static>(
        mut self,
        name: &str,
        make: impl Fn(T) -> Result<P> + Send + Sync + 'static,
    ) -> Self {
        self.skip_policies.add(name, move |config, ()| Ok(Arc::new(make(config)?)));
        self
    }

    /// Adds a listener, which hears every job that this program runs.
    pub fn listener(mut self, listener: impl Listener + 'static) -> Self {
        self.listeners.push(Arc::new(listener));
        self
    }

    /// Runs the `tranche` command line with these parts. Do nothing else in `main` before it: the program also starts
    /// itself to watch over each `command` and `exec` program.
    pub fn main(self) -> ExitCode {
        assert!(INSTALLED.set(self).is_ok(), "the command line runs once");
        crate::cli::run_command()
    }

    pub(crate) fn installed() -> &'static Self {
        INSTALLED.get_or_init(Self::new)
    }

    pub(crate) fn listeners(&self) -> impl Iterator<Item = Box<dyn Listener>> {
        self.listeners.iter().map(|listener| Box::new(Guarded(Arc::clone(listener))) as _)
    }

    /// Refuses a job that names a part which is not here, or gives it a config that it cannot read.
    pub(crate) fn check(&self, job: &Job) -> Result<()> {
        for step in job.spec.all_steps() {
            let place = |part| format!("step {}, custom {part}", step.name);
            self.readers.check(step.reader.as_ref().and_then(|reader| reader.custom.as_ref()), &place("reader"))?;
            for processor in &step.processors {
                self.processors.check(processor.custom.as_ref(), &place("processor"))?;
            }
            for writer in step.all_writers() {
                self.writers.check(writer.custom.as_ref().map(|custom| custom.part()).as_ref(), &place("writer"))?;
            }
            self.retry_policies.check(step.retry.as_ref().and_then(|retry| retry.custom.as_ref()), &place("retry"))?;
            self.skip_policies.check(step.skip.as_ref().and_then(|skip| skip.custom.as_ref()), &place("skip"))?;
        }
        Ok(())
    }
}
