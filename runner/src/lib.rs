//! Restartable batch jobs: the runner behind the `tranche` command, and the traits that its parts implement.

mod chunk;
pub mod cli;
pub mod contract;
pub mod database;
mod failpoint;
mod job;
mod ledger;
mod process;
mod read;
mod registry;
mod write;

#[cfg(feature = "fuzzing")]
pub use read::rehearsal;
pub use tranche_model as model;
