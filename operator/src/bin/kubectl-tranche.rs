//! The `kubectl tranche` plugin.

fn main() -> std::process::ExitCode {
    tranche_operator::plugin::main()
}
