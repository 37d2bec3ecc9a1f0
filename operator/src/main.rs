//! The `tranche-operator` program.

use std::process::ExitCode;

use clap::Parser;

// The work is waiting for the API server and the repository, so a large node gets no more threads than a small one.
#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    // The chart's init container runs this, when the settings cannot be known yet.
    if let [_, command, secret] = &std::env::args().collect::<Vec<_>>()[..]
        && command == "ensure-password"
    {
        let made = tranche_operator::ensure_password(secret).await;
        let made = made.inspect_err(|error| eprintln!("cannot write the Secret {secret}: {error}"));
        return made.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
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
