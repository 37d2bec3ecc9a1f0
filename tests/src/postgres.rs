//! A PostgreSQL server of a test's own, on loopback, which the test may crash.

use std::{
    fs::{self, File},
    net::{TcpListener, UdpSocket},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::{LazyLock, Mutex},
};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use sqlx::{AssertSqlSafe, Executor, PgConnection, Row};
use tempfile::TempDir;
use tranche_repository::Endpoint;

use crate::wait_for;

const NOBODY: u32 = 65534;

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

/// Runs a future from a test, which is otherwise synchronous.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

/// A running server. Its superuser is `postgres`, and no login needs a password unless `pg_hba.conf` is changed.
pub struct Postgres {
    folder: TempDir,
    port: u16,
    settings: Vec<String>,
    process: Mutex<Child>,
}

impl Postgres {
    /// A small server that does not sync. Killing its processes still loses nothing that it has committed.
    pub fn start() -> Self {
        Self::start_with(&["fsync=off", "shared_buffers=16MB"])
    }

    /// A server with PostgreSQL's defaults, apart from these `NAME=VALUE` settings.
    pub fn start_with(settings: &[&str]) -> Self {
        let folder = server_folder();
        let copied = Command::new("cp").arg("-a").arg(template()).arg(folder.path().join("data")).status();
        assert!(copied.unwrap().success());
        Self::start_in(folder, settings.iter().map(|setting| setting.to_string()).collect())
    }

    /// A read-only replica from a base backup, which hears of nothing that this server does from now on.
    pub fn lagging_replica(&self) -> Self {
        let folder = server_folder();
        let mut backup = unprivileged("pg_basebackup");
        backup.args(["--checkpoint=fast", "--no-sync", "--no-manifest", "--dbname", &self.url()]);
        for space in self.sql("select pg_tablespace_location(oid) from pg_tablespace where spcname !~ '^pg_'") {
            let copy = folder.path().join(Path::new(&space).file_name().unwrap());
            backup.arg(format!("--tablespace-mapping={space}={}", copy.display()));
        }
        let output = backup.arg("--pgdata").arg(folder.path().join("data")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        File::create(folder.path().join("data/standby.signal")).unwrap();
        Self::start_in(folder, self.settings.clone())
    }

    /// Makes a replica take writes.
    pub fn promote(&self) {
        // A replica refuses serializable transactions, which may be the default.
        assert_eq!(self.sql("begin isolation level read committed; select pg_promote()"), ["t"]);
    }

    fn start_in(folder: TempDir, settings: Vec<String>) -> Self {
        let port = free_port();
        let server = Self { process: Mutex::new(spawn(folder.path(), port, &settings)), folder, port, settings };
        server.wait_until_ready();
        server
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The folder of its data and configuration.
    pub fn data_folder(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// What it has logged.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).unwrap()).into_owned()
    }

    /// The superuser's URL.
    pub fn url(&self) -> String {
        self.url_as("postgres")
    }

    /// The URL for a login, which is `ROLE` or `ROLE:PASSWORD`.
    pub fn url_as(&self, login: &str) -> String {
        format!("postgres://{login}@127.0.0.1:{}/postgres", self.port)
    }

    /// A session as the superuser.
    pub fn client(&self) -> Client {
        Client::connect(&self.url()).unwrap()
    }

    /// Runs a script, and returns its rows as [`Client::sql`] does.
    #[track_caller]
    pub fn sql(&self, script: &str) -> Vec<String> {
        self.client().sql(script)
    }

    /// Ends every process of the server at once, with no checkpoint, as a crash does.
    pub fn crash(&self) {
        let mut process = self.process.lock().unwrap();
        if process.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&process), Signal::QUIT).unwrap();
            process.wait().unwrap();
        }
    }

    /// Starts a crashed server, and waits until it has recovered.
    pub fn recover(&self) {
        self.wait_until_ready();
    }

    fn wait_until_ready(&self) {
        wait_for("PostgreSQL to accept connections", || {
            let mut process = self.process.lock().unwrap();
            // Another socket may hold the port for a moment.
            if process.try_wait().unwrap().is_some() {
                *process = spawn(self.folder.path(), self.port, &self.settings);
            }
            let status = fs::read_to_string(self.data_folder().join("postmaster.pid")).unwrap_or_default();
            status.starts_with(&format!("{}\n", process.id())) && status.trim_end().ends_with("ready")
        });
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.process.clear_poison();
        self.crash();
    }
}

fn server_folder() -> TempDir {
    let folder = tempfile::Builder::new().prefix("tranche-postgres-").tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
    folder
}

/// An empty data folder that all tests copy, since initdb takes longer than most of them.
fn template() -> PathBuf {
    let version = unprivileged("initdb").arg("--version").output().expect("`make test` installs initdb").stdout;
    let version: String = version.into_iter().map(char::from).filter(char::is_ascii_digit).collect();
    let folder = std::env::temp_dir().join(format!("tranche-template-{}-{version}", geteuid().as_raw()));
    fs::create_dir_all(&folder).unwrap();
    let (turn, data, mark) = (File::open(&folder).unwrap(), folder.join("data"), folder.join("whole"));
    turn.lock().unwrap();
    if !mark.exists() {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o1777)).unwrap();
        let _ = fs::remove_dir_all(&data);
        let options = ["--no-sync", "-U", "postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "-D"];
        let initdb = unprivileged("initdb").args(options).arg(&data).output().unwrap();
        assert!(initdb.status.success(), "{}", String::from_utf8_lossy(&initdb.stderr));
        File::create(mark).unwrap();
    }
    data
}

fn spawn(folder: &Path, port: u16, settings: &[String]) -> Child {
    let log = File::options().create(true).append(true).open(folder.join("log")).unwrap();
    unprivileged("postgres")
        .args(["-h", "127.0.0.1", "-p", &port.to_string(), "-k", ""])
        .arg("-D")
        .arg(folder.join("data"))
        .args(settings.iter().flat_map(|setting| ["-c", setting]))
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .spawn()
        .unwrap()
}

/// A program of PostgreSQL's or PgBouncer's, neither of which runs as root. `TRANCHE_POSTGRES` may name the folder of
/// PostgreSQL's.
pub fn unprivileged(program: &str) -> Command {
    let debian = (15..40).rev().map(|major| PathBuf::from(format!("/usr/lib/postgresql/{major}/bin/{program}")));
    let chosen = std::env::var_os("TRANCHE_POSTGRES").map(|folder| Path::new(&folder).join(program));
    let mut command =
        Command::new(chosen.into_iter().chain(debian).find(|path| path.is_file()).unwrap_or(program.into()));
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir("/");
    command
}

/// A port on 127.0.0.1 that is free, and that no other call or test gets before its server has had time to start. It is
/// below the range that the kernel gives to outgoing connections.
pub fn free_port() -> u16 {
    // The UDP port of the same number marks it as taken.
    static LATEST_MARKS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    let claim = |port: u16| {
        let mark = UdpSocket::bind(("127.0.0.1", port)).ok()?;
        TcpListener::bind(("127.0.0.1", port)).ok().map(|_| (port, mark))
    };
    let (port, mark) = std::iter::repeat_with(|| fastrand::u16(12_000..32_000)).find_map(claim).unwrap();
    let mut marks = LATEST_MARKS.lock().unwrap();
    marks.insert(0, mark);
    marks.truncate(64);
    port
}

/// A session.
pub struct Client(PgConnection);

impl Client {
    /// Connects to a URL.
    pub fn connect(url: &str) -> Result<Self, sqlx::Error> {
        block_on(url.parse::<Endpoint>().unwrap().connect()).map(Self)
    }

    /// Runs a script. Each row is its values as text, with `|` between them and `NULL` for null.
    pub fn try_sql(&mut self, script: &str) -> Result<Vec<String>, sqlx::Error> {
        let rows = block_on(self.0.fetch_all(AssertSqlSafe(script)))?;
        let text = |row: &sqlx::postgres::PgRow| {
            let cell = |column| row.get_unchecked::<Option<&str>, _>(column).unwrap_or("NULL");
            (0..row.len()).map(cell).collect::<Vec<_>>().join("|")
        };
        Ok(rows.iter().map(text).collect())
    }

    /// As [`Self::try_sql`], and the script must succeed.
    #[track_caller]
    pub fn sql(&mut self, script: &str) -> Vec<String> {
        match self.try_sql(script) {
            Ok(rows) => rows,
            Err(error) => panic!("{error}: {script}"),
        }
    }
}
