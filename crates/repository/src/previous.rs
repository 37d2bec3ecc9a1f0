//! What a job's completed instances leave to the next one.

use std::collections::BTreeMap;

use serde::Deserialize;
use tranche_crds::Step;
use tranche_model::Constant;
use uuid::Uuid;

use crate::{Claim, Repository, Result};

/// The parameters of a job's latest completed instance, and the latest value of each output that was not null.
#[derive(Clone, Debug, Deserialize)]
pub struct Previous {
    /// Each value in its canonical text.
    pub parameters: BTreeMap<String, String>,
    outputs: BTreeMap<String, Option<Constant>>,
}

impl Previous {
    /// A step's outputs, or why it had none to give when it last completed.
    pub fn outputs(&self, step: &Step) -> Result<BTreeMap<String, Constant>, &str> {
        if let Some(Some(Constant::Refused(cause))) = self.outputs.get(&step.name) {
            return Err(cause);
        }
        let counters = self.under(format!("{}/", step.name)).filter(|_| step.reader.is_some());
        Ok(counters.chain(self.under(format!("{}.", step.name))).collect())
    }

    fn under(&self, prefix: String) -> impl Iterator<Item = (String, Constant)> {
        let entries = self.outputs.range(prefix.clone()..);
        entries.map_while(move |(key, value)| Some((key.strip_prefix(&prefix)?.to_owned(), value.clone()?)))
    }
}

impl Claim {
    /// Fixes what the instance sees as `previous`, unless an earlier call has.
    pub async fn fix_previous(&self) -> Result<bool> {
        self.write("fix_previous($1::uuid, $2)", &[]).await
    }
}

impl Repository {
    /// What [`Claim::fix_previous`] has fixed for an instance. `None` if no instance had completed by then.
    pub async fn previous(&self, instance: Uuid) -> Result<Option<Previous>> {
        self.fetch_one("select previous::json from instances where id = $1::uuid", &[Some(&instance.to_string())]).await
    }

    /// What an instance of a job would see if it started now. It needs no migration to have run.
    pub async fn previous_for_next(&self, namespace: &str, job: &str) -> Result<Option<Previous>> {
        if self.fetch_one("select to_json(to_regclass('previous_values') is not null)", &[]).await? != Some(true) {
            return Ok(None);
        }
        let sql = "select to_json(p) from previous_values p where (namespace, job) = ($1, $2)";
        self.fetch_one(sql, &[Some(namespace), Some(job)]).await
    }
}
