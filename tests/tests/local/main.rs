//! Tests of the `tranche` command on a real PostgreSQL, with no cluster. They are one binary, so that it links once.

mod column_types;
mod exec;
mod faults;
mod flat_samples;
mod flow;
mod instances;
mod items;
mod object_stores;
mod own_parts;
mod partitions;
mod private_server;
mod processors;
mod query_reader;
mod reading;
mod rejects;
mod retry_and_skip;
mod sql_steps;
mod statements;
mod table_writer;
mod takeover;
mod targets;
mod tasks;
mod totals_and_routes;
