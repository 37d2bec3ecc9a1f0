//! What `tranche` and `kubectl tranche` share: how they start, and the tables, progress, skips and exit codes
//! that they print.

mod bars;
mod name_services;
mod rate;
mod skip_printer;
mod skip_workbook;
mod skips;
pub mod table;

pub use bars::Bars;
pub use name_services::use_built_in_name_services;
pub use rate::RateMeter;
pub use skips::SkipListing;
use tranche_crds::{Phase, Summary};

/// Why something cannot be printed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options ask for what cannot be.
    #[error("{0}")]
    Usage(String),
    /// The output cannot be written.
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

type Result<T> = std::result::Result<T, Error>;

/// The exit code of a command that was to run an instance, and leaves it in this state.
pub fn exit_code(summary: &Summary) -> u8 {
    match summary.phase {
        _ if matches!(summary.reason.as_str(), "InvalidSpec" | "AlreadyCompleted") => 2,
        _ if matches!(summary.reason.as_str(), "NotRestartable" | "Superseded") => 1,
        Phase::Completed => 0,
        Phase::Stopped => 3,
        phase if phase.is_active() => 4,
        _ => 1,
    }
}

/// Parses `NAME=VALUE`.
pub fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}
