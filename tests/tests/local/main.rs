//! Tests of the `tranche` command on a real PostgreSQL, with no cluster. They are one binary, so that it links once.

mod private_server;
mod processors;
mod sql_steps;
mod totals_and_routes;
