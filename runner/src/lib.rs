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

pub use tranche_model as model;
