//! The PostgreSQL that the command line keeps for itself. It runs while any command uses it, and has only a socket.
//!
//! Its folder is always named through an open descriptor, `/proc/self/fd/N`. That keeps the socket's path under the
//! kernel's limit, and lets the unprivileged user that stands in for root reach a folder inside root's home.

use std::{
    env,
    fs::{self, DirBuilder, File},
    io,
    os::{
        fd::AsRawFd,
        unix::{fs::DirBuilderExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tranche_repository::Endpoint;

use super::{Error, Result};

const NOBODY: u32 = 65534;
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(5);
const MAX_STARTS: u32 = 20;

pub(super) struct PrivateServer {
    folder: PathBuf,
    data: File,
    /// Share-locked by each command that uses the server.
    users: File,
    endpoint: Endpoint,
    child: Option<Child>,
}

impl PrivateServer {
    /// Makes the database if it is new, and starts its server or adopts the one that is running.
    pub(super) async fn start(folder: &Path) -> Result<Self> {
        let failed =
            |error: io::Error| Error::Other(format!("cannot start PostgreSQL in {}: {error}", folder.display()));
        let (start_lock, data, users) = prepare(folder).map_err(failed)?;
        let endpoint = Endpoint::without_variables(&format!(
            "postgres://tranche@localhost:5432/postgres?host={}",
            by_descriptor(&data)
        ))?;
        let mut server = Self { folder: folder.to_owned(), data, users, endpoint, child: None };
        let started = server.ensure_running().await;
        drop(start_lock);
        started.map(|()| server).map_err(failed)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Starts the server again whenever it dies. PostgreSQL's own lock file keeps two commands from both doing so.
    pub(super) async fn keep_running(&mut self) -> Error {
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            if let Err(error) = self.ensure_running().await {
                return Error::Other(format!("the private PostgreSQL has died: {error}"));
            }
        }
    }

    async fn ensure_running(&mut self) -> io::Result<()> {
        let (started, mut starts) = (Instant::now(), 0);
        loop {
            let error = match self.endpoint.connect().await {
                Ok(connection) => return sqlx::Connection::close(connection).await.map_err(io::Error::other),
                Err(error) => error,
            };
            let has_exited =
                self.child.as_mut().map_or(Ok(true), |child| child.try_wait().map(|exit| exit.is_some()))?;
            let is_down = has_exited && error.as_database_error().is_none();
            if started.elapsed() > TIMEOUT || (is_down && starts == MAX_STARTS) {
                let log = fs::read_to_string(self.folder.join("postgres.log"))?;
                return Err(io::Error::other(log.trim_end().to_owned()));
            }
            if is_down {
                // A server that was killed may still have backends that hold its memory.
                tokio::time::sleep(Duration::from_millis(20) * starts).await;
                starts += 1;
                self.child = Some(self.spawn()?);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn spawn(&self) -> io::Result<Child> {
        let version = fs::read_to_string(self.folder.join("postgres/PG_VERSION"))?;
        let (inherited, log) = (rustix::io::dup(&self.data)?, File::create(self.folder.join("postgres.log"))?);
        let data = by_descriptor(&inherited);
        let mut server = program("postgres", Some(version.trim()))?;
        server.args([
            "-D",
            &data,
            "-k",
            &data,
            "-p",
            "5432",
            "-c",
            "listen_addresses=",
            "-c",
            "log_min_messages=fatal",
        ]);
        // In its own process group, it outlives the Ctrl-C that asks the job to stop.
        server.stdout(log.try_clone()?).stderr(log).process_group(0).spawn()
    }

    fn stop_if_unused(&mut self) -> io::Result<()> {
        let _start_lock = lock_start(&self.folder)?;
        self.users.unlock()?;
        if self.users.try_lock().is_err() {
            return Ok(());
        }
        self.users.unlock()?;
        let pid_file = self.folder.join("postgres/postmaster.pid");
        let pid = fs::read_to_string(&pid_file)?.lines().next().and_then(|pid| Pid::from_raw(pid.parse().ok()?));
        // The file may be stale, and its number another process's by now.
        let name_of =
            |pid: &Pid| fs::read_to_string(format!("/proc/{}/comm", pid.as_raw_nonzero())).unwrap_or_default();
        let Some(pid) = pid.filter(|pid| name_of(pid) == "postgres\n") else { return Ok(()) };
        kill_process(pid, Signal::INT)?;
        let started = Instant::now();
        while pid_file.exists() && started.elapsed() < TIMEOUT {
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        // A server that is left running is adopted by the next command.
        let _ = self.stop_if_unused();
    }
}

/// Returns the lock on starting and stopping, the data folder, and the lock of a user.
fn prepare(folder: &Path) -> io::Result<(File, File, File)> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let start_lock = lock_start(folder)?;
    let data = folder.join("postgres");
    if !data.exists() {
        fs::write(folder.join(".gitignore"), "*\n")?;
        // It gets its name only when it is whole, so a kill leaves nothing half made.
        let fresh = folder.join(format!("postgres-{}", std::process::id()));
        let made = initialize(&fresh).and_then(|()| fs::rename(&fresh, &data));
        made.inspect_err(|_| drop(fs::remove_dir_all(&fresh)))?;
    }
    let users = File::create(folder.join("users.lock"))?;
    users.lock_shared()?;
    Ok((start_lock, File::open(data)?, users))
}

fn lock_start(folder: &Path) -> io::Result<File> {
    let start_lock = File::create(folder.join("start.lock"))?;
    start_lock.lock().map(|()| start_lock)
}

fn initialize(data: &Path) -> io::Result<()> {
    let mut initdb = program("initdb", None)?;
    DirBuilder::new().mode(0o700).create(data)?;
    if geteuid().is_root() {
        std::os::unix::fs::chown(data, Some(NOBODY), Some(NOBODY))?;
    }
    let inherited = rustix::io::dup(File::open(data)?)?;
    initdb.args(["-D", &by_descriptor(&inherited), "-U", "tranche", "--auth-local=trust", "--auth-host=reject"]);
    let output = initdb.args(["--encoding=UTF8", "--locale=C.UTF-8"]).output()?;
    if output.status.success() { Ok(()) } else { Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim())) }
}

/// One of PostgreSQL's programs: of the data's version if that is installed, or else from the path, or else the
/// newest of those that Debian keeps off the path.
fn program(name: &str, version: Option<&str>) -> io::Result<Command> {
    let debian = |version: &str| PathBuf::from(format!("/usr/lib/postgresql/{version}/bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = version.map(debian).into_iter().chain(env::split_paths(&path));
    let mut found =
        folders.chain((15..40).rev().map(|major| debian(&major.to_string()))).map(|folder| folder.join(name));
    let mut command = Command::new(found.find(|program| program.is_file()).ok_or_else(|| {
        io::Error::other(format!("`{name}` is not installed. Install the PostgreSQL server, or pass --repository URL"))
    })?);
    command.stdin(Stdio::null()).current_dir("/");
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    Ok(command)
}

fn by_descriptor(open: &impl AsRawFd) -> String {
    format!("/proc/self/fd/{}", open.as_raw_fd())
}
