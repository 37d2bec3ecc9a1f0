//! Keeps a job's parsed specs between passes. A running job is reconciled every second, and checking a spec is slow.

use std::{collections::HashMap, sync::Arc};

use serde::Deserialize;
use tranche_crds::{BatchJobSpec, Definition, Explanation};
use tranche_repository::Execution;
use uuid::Uuid;

use crate::watch::CachedResource;

/// The spec that an execution runs, or why it cannot be read.
pub type ExecutionSpec = Result<Arc<BatchJobSpec>, String>;

#[derive(Default)]
pub struct SpecCache {
    job: Option<CachedDefinition>,
    executions: HashMap<Uuid, ExecutionSpec>,
}

struct CachedDefinition {
    uid: String,
    generation: i64,
    definition: Result<Arc<Definition>, Explanation>,
}

impl SpecCache {
    /// The job's checked spec, or what is wrong with it. It is parsed once for each generation.
    pub fn definition(&mut self, job: &CachedResource) -> Result<Arc<Definition>, Explanation> {
        self.job.take_if(|cached| cached.uid != job.meta.uid || cached.generation != job.meta.generation);
        let cached = self.job.get_or_insert_with(|| {
            let spec = serde_json::from_str(&job.spec).map_err(|error| Explanation::from(format!("spec: {error}")));
            let definition = spec.and_then(Definition::read).map(Arc::new);
            CachedDefinition { uid: job.meta.uid.clone(), generation: job.meta.generation, definition }
        });
        cached.definition.clone()
    }

    /// The specs of those executions that are active or lost. An execution's spec never changes, so it is parsed once.
    pub fn executions(&mut self, executions: &[Execution]) -> HashMap<Uuid, ExecutionSpec> {
        let mut earlier = std::mem::take(&mut self.executions);
        for execution in executions.iter().filter(|execution| execution.phase.is_active() || execution.lost) {
            let parse = || BatchJobSpec::deserialize(&execution.spec).map(Arc::new).map_err(|error| error.to_string());
            self.executions.insert(execution.id, earlier.remove(&execution.id).unwrap_or_else(parse));
        }
        self.executions.clone()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_spec_is_parsed_again_only_for_a_new_generation_or_a_new_job() {
        let mut cache = SpecCache::default();
        let mut read = |uid: &str, generation: i64, run: u32| {
            let metadata = json!({"name": "job", "uid": uid, "generation": generation});
            let spec = json!({"run": run, "steps": [{"name": "a", "sql": {"query": "select"}}]});
            let object = serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
            cache.definition(&CachedResource::job(&object)).unwrap()
        };
        assert!(Arc::ptr_eq(&read("a", 1, 1), &read("a", 1, 1)));
        assert_eq!([read("a", 2, 2), read("b", 2, 3)].map(|it| it.job.spec.run()), [2, 3]);
    }
}
