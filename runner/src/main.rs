//! The `tranche` command.

fn main() -> std::process::ExitCode {
    tranche::cli::main()
}
