//! Tests of the `tranche` command on a real PostgreSQL, with no cluster. They are one binary, so that it links once.

mod faults;
mod instances;
mod items;
mod exec;
mod flow;
mod own_parts;
mod private_server;
mod processors;
mod retry_and_skip;
mod flat_samples;
mod object_stores;
mod private_server;
mod processors;
mod reading;
mod sql_steps;
mod takeover;
mod targets;
mod tasks;
mod totals_and_routes;
mod table_writer;
