//! Places where a test may stop the runner, on either side of each durable step.
//!
//! With the `failpoints` feature, `FAILPOINTS="after-commit=2*off->return(kill)"` kills the process as its third
//! commit returns, and `return(freeze)` stops it as SIGSTOP does. Without the feature they compile to nothing.

/// Acts as `FAILPOINTS` says for this name.
#[cfg(feature = "failpoints")]
pub(crate) fn failpoint(name: &str) {
    use rustix::process::{Signal, getpid, kill_process};

    static SCENARIO: std::sync::Once = std::sync::Once::new();
    SCENARIO.call_once(|| std::mem::forget(fail::FailScenario::setup()));
    fail::eval(name, |action| {
        let signal = match action.as_deref() {
            Some("freeze") => Signal::STOP,
            Some("terminate") => Signal::TERM,
            _ => Signal::KILL,
        };
        kill_process(getpid(), signal).expect("a process may signal itself");
        // The main thread takes the signal, and until it has, this one must not pass the failpoint.
        if signal != Signal::TERM && std::thread::current().name() != Some("main") {
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
    });
}

#[cfg(not(feature = "failpoints"))]
pub(crate) fn failpoint(_name: &str) {}
