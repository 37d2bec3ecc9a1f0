//! The `tranche-operator` program.

use std::process::ExitCode;

use clap::Parser;

// The work is waiting for the API server and the repository, so a large node gets no more threads than a small one.
#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let settings = tranche_operator::Settings::parse();
    match settings.log_format.as_str() {
        "json" => tracing_subscriber::fmt().json().flatten_event(true).init(),
        _ => tracing_subscriber::fmt().init(),
    }
    match tranche_operator::run(settings).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}
