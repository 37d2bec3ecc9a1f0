//! The little about a JobInstance that is needed without a pass over it.

use serde::Deserialize;
use serde_json::Value;
use tranche_crds::{Identity, JobInstanceSpec, Phase, WaitKind};
use tranche_model::Parameters;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Brief {
    /// Until its identity is stored, this is the digest of the values as they were given.
    pub key: Box<str>,
    pub run: u32,
    /// Its identifying values, which put the instances that were created in the same second in order.
    pub values: Box<str>,
    /// What its status says, or Abandoned once that is asked for.
    pub phase: Phase,
    /// Whether its status knows of no execution.
    pub is_new: bool,
    /// The first thing that its status says it waits for.
    pub waits_for: Option<WaitKind>,
}

impl Brief {
    pub fn of(spec: &Value, status: &Value) -> Self {
        let spec = JobInstanceSpec::deserialize(spec).unwrap_or_default();
        let Identity { key, parameters } = Identity::deserialize(&status["identity"]).unwrap_or_else(|_| Identity {
            key: Parameters::key_of(&spec.parameters),
            parameters: spec.parameters.clone(),
        });
        let phase = match Phase::deserialize(&status["phase"]).unwrap_or_default() {
            phase if phase != Phase::Completed && spec.abandon == Some(true) => Phase::Abandoned,
            phase => phase,
        };
        Self {
            key: key.into(),
            run: spec.run(),
            values: Vec::from_iter(parameters.into_values()).join("\0").into(),
            phase,
            is_new: status["attempt"].as_u64().unwrap_or_default() == 0,
            waits_for: WaitKind::deserialize(&status["waitingFor"][0]["kind"]).ok(),
        }
    }
}
