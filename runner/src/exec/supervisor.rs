//! The process between the runner and a user's program. When the program ends, the runner asks, or the runner dies in
//! any way, it kills all that the program has started. Orphans are handed to it, so not even a daemon gets away.

use std::{
    env,
    ffi::OsString,
    fs, io,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
    time::{Duration, Instant},
};

use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::signal::unix::{SignalKind, signal};

/// The first argument of a supervisor. The runner's process id and the program's words follow.
pub(super) const SUPERVISE: &str = "supervise-program";
/// How long it keeps at a process that will not die, such as one of another user's.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Does a supervisor's work if this process is one, and returns the program's exit code as a shell would give it.
pub(crate) fn supervise_if_asked() -> Option<ExitCode> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [first, runner, program, words @ ..] = &arguments[..] else { return None };
    if first != SUPERVISE {
        return None;
    }
    let runner = Pid::from_raw(runner.to_str()?.parse::<u32>().ok()?.try_into().ok()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    let code = runtime.and_then(|runtime| runtime.block_on(supervise(runner, program, words)));
    kill_descendants();
    Some(ExitCode::from(code.unwrap_or_else(|error| {
        eprintln!("cannot start {}: {error}", program.display());
        if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    })))
}

async fn supervise(runner: Option<Pid>, program: &OsString, words: &[OsString]) -> io::Result<u8> {
    const KILLED: u8 = 128 + 9;
    let (mut child_ended, mut parent_ended) = (signal(SignalKind::child())?, signal(SignalKind::hangup())?);
    let mut told_to_end = signal(SignalKind::terminate())?;
    process::set_child_subreaper(Some(process::getpid()))?;
    // This signal also comes when only the thread that started us ends, so each one is checked.
    process::set_parent_process_death_signal(Some(Signal::HUP))?;
    if process::getppid() != runner {
        return Ok(KILLED);
    }
    let child = Pid::from_child(&Command::new(program).args(words).process_group(0).spawn()?);
    while process::getppid() == runner {
        while let Some((ended, status)) = process::wait(WaitOptions::NOHANG)? {
            if ended == child {
                let signalled = status.terminating_signal().map(|signal| 128 + signal);
                return Ok(status.exit_status().or(signalled).map_or(KILLED, |code| code as u8));
            }
        }
        tokio::select! {
            _ = child_ended.recv() => {}
            _ = parent_ended.recv() => {}
            _ = told_to_end.recv() => break,
        }
    }
    Ok(KILLED)
}

/// Kills its children until it has none. The children of each become its own in turn.
fn kill_descendants() {
    let started = Instant::now();
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG)
        && started.elapsed() < TIMEOUT
    {
        if reaped.is_none() {
            children().for_each(|child| _ = process::kill_process(child, Signal::KILL));
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    let own = std::process::id().to_string();
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        (String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)? == own).then_some(pid)
    })
}
