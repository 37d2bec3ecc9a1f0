//! A message in its two parts: what happened, and what to do about it.

use std::fmt;

use tranche_model::Fault;

use crate::{Phase, Summary};

/// What happened and what to do next. Displayed, it is the `message` of a status or an execution.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation {
    /// The place and the cause.
    pub cause: String,
    /// What a person should do, if anything.
    pub remedy: Option<String>,
}

impl Explanation {
    /// A cause with its remedy.
    pub fn new(cause: impl ToString, remedy: impl ToString) -> Self {
        Self { cause: cause.to_string(), remedy: Some(remedy.to_string()) }
    }

    /// The parts of a stored message, which ends with its stored remedy. Earlier releases stored none.
    pub fn stored(message: &str, remedy: Option<&str>) -> Self {
        match remedy.and_then(|remedy| Some((message.strip_suffix(remedy)?, remedy))) {
            Some((cause, remedy)) => Self::new(cause.trim_end(), remedy),
            None => message.into(),
        }
    }

    /// The same, with these words in front of the cause.
    pub fn after(self, words: &str) -> Self {
        Self { cause: format!("{words} {}", self.cause), ..self }
    }

    /// The cause as it stands in the message, where a full stop parts it from a remedy.
    pub fn cause_sentence(&self) -> String {
        let stop = if self.remedy.is_some() && !self.cause.ends_with('.') { "." } else { "" };
        format!("{}{stop}", self.cause)
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause_sentence())?;
        self.remedy.iter().try_for_each(|remedy| write!(f, " {remedy}"))
    }
}

impl From<&Fault> for Explanation {
    fn from(fault: &Fault) -> Self {
        Self { cause: fault.cause(), remedy: fault.remedy.clone() }
    }
}

impl From<String> for Explanation {
    fn from(cause: String) -> Self {
        Self { cause, remedy: None }
    }
}

impl From<&str> for Explanation {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}

impl From<&String> for Explanation {
    fn from(cause: &String) -> Self {
        cause.clone().into()
    }
}

impl From<&Self> for Explanation {
    fn from(explanation: &Self) -> Self {
        explanation.clone()
    }
}

impl Summary {
    /// Its message, in parts.
    pub fn explanation(&self) -> Explanation {
        Explanation::stored(&self.message, self.remedy.as_deref())
    }

    /// Sets `message`, `cause` and `remedy`, which must agree. The phase must be set first.
    pub fn explain(&mut self, explanation: impl Into<Explanation>) {
        let explanation = explanation.into();
        let has_cause = self.phase == Phase::Failed || explanation.remedy.is_some();
        self.message = explanation.to_string();
        self.cause = has_cause.then(|| explanation.cause_sentence());
        self.remedy = explanation.remedy;
    }

    /// The same phase, counters and steps, for another reason.
    pub fn with_reason(mut self, reason: impl ToString, explanation: impl Into<Explanation>) -> Self {
        self.reason = reason.to_string();
        self.explain(explanation);
        self
    }
}

#[cfg(test)]
mod tests {
    use tranche_model::Reason;

    use super::*;

    #[test]
    fn a_full_stop_in_a_name_does_not_part_cause_from_remedy() {
        let fault =
            Fault::new(Reason::InputMissing, "no file is at Q1. Sales.csv").with_remedy("Put it there. Restart");
        let failed = Summary { phase: Phase::Failed, ..Summary::default() }.with_reason(fault.reason, &fault);
        assert_eq!(failed.message, fault.to_string());
        assert_eq!(failed.cause.as_deref(), Some("no file is at Q1. Sales.csv."));
        assert_eq!(failed.remedy.as_deref(), Some("Put it there. Restart"));
        assert_eq!(failed.explanation().to_string(), failed.message);

        let running = Summary { phase: Phase::Running, ..failed }.with_reason("Running", "");
        assert_eq!((running.cause, running.remedy), (None, None));
    }

    #[test]
    fn a_message_that_was_stored_without_its_remedy_is_all_cause() {
        for remedy in [None, Some("Other words")] {
            assert_eq!(Explanation::stored("It broke. Mend it", remedy), "It broke. Mend it".into());
        }
    }
}
