//! Tests of the `tranche` command on a real PostgreSQL, with no cluster. They are one binary, so that it links once.

mod faults;
mod instances;
mod items;
mod private_server;
mod processors;
mod retry_and_skip;
mod sql_steps;
mod takeover;
mod targets;
mod totals_and_routes;
