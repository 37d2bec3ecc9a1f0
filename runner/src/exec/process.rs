//! Starts a user's program under a supervisor, reads its output within bounds, and explains how it ended.

use std::{
    collections::VecDeque,
    io::{self, Read, Write},
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex, Once, PoisonError},
    time::{Duration, Instant},
};

use futures::FutureExt;
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    sync::oneshot,
};
use tranche_model::{Bindings, ErrorClass, Fault, Heap, Reason, Result, Template};

use super::supervisor::SUPERVISE;
use crate::contract::StepContext;

/// `EX_TEMPFAIL` of sysexits.h.
const TEMPORARY_FAILURE: i32 = 75;
/// How much of the end of its log a failure's detail keeps.
const KEPT_BYTES: usize = 1_500;

/// A program that is ready to start.
pub(crate) struct Program {
    /// What messages call it. Its words may hold outputs, so this is the first as the manifest has it.
    pub(super) name: String,
    words: Vec<String>,
    folder: PathBuf,
    variables: [(&'static str, String); 3],
    is_logged: bool,
}

/// A running program. Dropping it kills the program and all that it has started.
pub(crate) struct Process {
    name: String,
    supervisor: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    log: Log,
    log_ended: oneshot::Receiver<()>,
}

/// How a line of output ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Line {
    Whole,
    /// It has reached the limit, and goes on.
    Cut,
    /// The output has ended, perhaps after some text without a line end.
    Last,
}

/// What a program says to people. It may quote records.
#[derive(Clone)]
struct Log {
    tail: Arc<Mutex<VecDeque<u8>>>,
    is_shown: bool,
}

impl Program {
    pub(crate) fn new(words: &[String], context: &StepContext) -> Result<Self> {
        let render = |word: &String| {
            Template::compile(word, &context.scope)?.render(&mut Heap::default(), &Bindings::default(), str::to_owned)
        };
        Ok(Self {
            name: format!("program `{}`", words[0]),
            words: words.iter().map(render).collect::<Result<_>>()?,
            folder: context.folder.clone(),
            variables: [
                ("TRANCHE_IDEMPOTENCY_KEY", context.key().to_owned()),
                ("TRANCHE_STEP", context.step.clone()),
                ("TRANCHE_ATTEMPT", context.attempt.to_string()),
            ],
            is_logged: context.logs_output,
        })
    }

    /// It must be called on the runtime.
    pub(crate) fn start(&self) -> Result<Process> {
        self.spawn().map_err(|error| failure(&self.name, format!("cannot be started: {error}")))
    }

    fn spawn(&self) -> io::Result<Process> {
        let (mut errors, errors_end) = io::pipe()?;
        let mut command = Command::new("/proc/self/exe");
        command.arg0("tranche").args([SUPERVISE, &std::process::id().to_string()]).args(&self.words);
        let holds_url = |name: &str| name == "TRANCHE_REPOSITORY" || name.starts_with("TRANCHE_CONNECTION_");
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(holds_url)) {
            command.env_remove(name);
        }
        // In a group of its own, it hears no Ctrl-C, and outlives a kill of the runner's group to clean up.
        command.envs(self.variables.clone()).current_dir(&self.folder).process_group(0);
        let mut supervisor = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors_end).spawn()?;

        let (log, (ends, log_ended)) = (Log { tail: Arc::default(), is_shown: self.is_logged }, oneshot::channel());
        let relay = log.clone();
        std::thread::Builder::new().name("program log".to_owned()).spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = errors.read(&mut buffer) {
                relay.write(&buffer[..length]);
            }
            let _ = ends.send(());
        })?;
        let output = BufReader::with_capacity(64 << 10, supervisor.stdout.take().expect("it is piped"));
        Ok(Process { name: self.name.clone(), input: supervisor.stdin.take(), supervisor, output, log, log_ended })
    }
}

impl Log {
    fn write(&self, bytes: &[u8]) {
        static HINT: Once = Once::new();
        if self.is_shown {
            let _ = io::stderr().write_all(bytes);
        } else if !bytes.is_empty() {
            HINT.call_once(|| tracing::info!("what programs print may quote records; `logOutput: true` shows it here"));
        }
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend(&bytes[bytes.len().saturating_sub(KEPT_BYTES)..]);
        let excess = tail.len().saturating_sub(KEPT_BYTES);
        tail.drain(..excess);
    }

    fn tail(&self) -> String {
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        String::from_utf8_lossy(tail.make_contiguous()).trim().to_owned()
    }
}

impl Process {
    pub(crate) fn close_input(&mut self) {
        self.input = None;
    }

    /// Treats output as part of its log.
    pub(crate) fn log(&self, bytes: &[u8]) {
        self.log.write(bytes);
    }

    /// Adds to `line` until that ends or has `limit` bytes. If it is cancelled, what it has read is in `line`.
    pub(crate) async fn read_line(&mut self, line: &mut Vec<u8>, limit: usize) -> Result<Line> {
        read_line(&mut self.output, line, limit).await.map_err(|error| self.failure(format!("cannot be read: {error}")))
    }

    /// Whether it has printed something that has not been read.
    pub(super) fn unread(&self) -> &[u8] {
        self.output.buffer()
    }

    /// Sends its whole input. One that does not read it is judged by what it does.
    pub(super) async fn send_and_close(&mut self, request: &[u8]) {
        if let Some(mut input) = self.input.take() {
            let _ = input.write_all(request).await;
        }
    }

    /// Sends as much as the pipe takes at once, and returns how much that is.
    pub(super) fn offer(&mut self, request: &[u8]) -> usize {
        self.input.as_mut().and_then(|input| input.write(request).now_or_never()?.ok()).unwrap_or(0)
    }

    /// Sends a request and reads a line at the same time, so that neither side waits on a full pipe. Also returns
    /// whether all of the request was sent before the line came.
    pub(super) async fn exchange(&mut self, request: &[u8], line: &mut Vec<u8>, limit: usize) -> Result<(Line, bool)> {
        let (input, mut is_sent) = (self.input.as_mut().expect("its input is open"), false);
        let send = async {
            is_sent = input.write_all(request).await.is_ok();
            std::future::pending().await
        };
        let end =
            tokio::select! { biased; never = send => never, end = read_line(&mut self.output, line, limit) => end };
        Ok((end.map_err(|error| self.failure(format!("cannot be read: {error}")))?, is_sent))
    }

    /// Waits for its end, which is an error unless the exit code is 0.
    pub(crate) async fn succeed(&mut self) -> Result<()> {
        let status = self.supervisor.wait().await.map_err(|error| self.failure(format!("was lost: {error}")))?;
        if !self.log_ended.is_terminated() {
            let _ = tokio::time::timeout(Duration::from_secs(1), &mut self.log_ended).await;
        }
        let Some(code) = status.code() else { return Err(self.failure(format!("lost its supervisor: {status}"))) };
        let meaning = match code {
            0 => return Ok(()),
            126 => ": it, or one that it calls, cannot be run".to_owned(),
            127 => ": it, or one that it calls, was not found".to_owned(),
            129..=192 => format!(": signal {} killed it", code - 128),
            _ => String::new(),
        };
        let class = match code {
            TEMPORARY_FAILURE => ErrorClass::TRANSIENT,
            _ => format!("custom.exit{code}").try_into().expect("the name is that of a class"),
        };
        Err(self.failure(format!("ended with exit code {code}{meaning}")).with_class(class))
    }

    /// A fault with the end of the program's log as its detail.
    pub(super) fn failure(&self, cause: impl AsRef<str>) -> Fault {
        let (fault, tail) = (failure(&self.name, cause), self.log.tail());
        if tail.is_empty() { fault } else { fault.with_detail(tail) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let Some(pid) = self.supervisor.id().and_then(|pid| Pid::from_raw(pid as i32)) else { return };
        let _ = kill_process(pid, Signal::TERM);
        // A retry, or the next step, must not run beside what is left of this one.
        let started = Instant::now();
        while matches!(self.supervisor.try_wait(), Ok(None)) && started.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

async fn read_line(output: &mut BufReader<ChildStdout>, line: &mut Vec<u8>, limit: usize) -> io::Result<Line> {
    output.take(limit.saturating_sub(line.len()) as u64).read_until(b'\n', line).await?;
    Ok(match line.last() {
        Some(b'\n') => Line::Whole,
        _ if line.len() >= limit => Line::Cut,
        _ => Line::Last,
    })
}

fn failure(name: &str, cause: impl AsRef<str>) -> Fault {
    Fault::new(Reason::ProgramFailed, format!("{name} {}", cause.as_ref()))
}
