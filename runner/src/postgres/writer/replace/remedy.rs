//! Words the remedy of a refusal by what a restart of the step can do.

#[derive(Clone, Copy)]
pub(crate) struct Remedies {
    pub may_start_over: bool,
}

impl Remedies {
    /// For a fault that goes either by a change `in_place`, which leaves the staged rows as they are, or by one after
    /// which the input must be read `anew`.
    pub(super) fn either(self, in_place: &str, anew: &str) -> String {
        match self.may_start_over {
            true => format!("Nothing was changed. {in_place}, or {anew}, and restart"),
            false => format!(
                "The table is untouched. {in_place}, and restart. Or {anew}, remove what the step's other writers \
                wrote, and raise `run`"
            ),
        }
    }

    /// For a fault that goes only if the input is read again.
    pub(super) fn anew(self, change: &str) -> String {
        match self.may_start_over {
            true => format!("Nothing was changed. {change}, and restart"),
            false => {
                format!("The table is untouched. {change}, remove what the step's other writers wrote, and raise `run`")
            }
        }
    }

    /// For an update that breaks a unique or an exclusion constraint.
    pub(super) fn passed_values(self) -> String {
        self.either(
            "If rows take over each other's unique values, make the constraint DEFERRABLE",
            "else fix the record",
        )
    }

    /// For a row that the table refuses.
    pub(crate) fn refused_row(self) -> String {
        match self.may_start_over {
            true => self.anew("Fix the record"),
            false => {
                self.either("Let it take the row", "fix the record or set `atomic: true` so that it can be skipped")
            }
        }
    }
}
