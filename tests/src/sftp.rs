//! SFTP servers on loopback: OpenSSH's, and AsyncSSH as one that behaves otherwise.

use std::{
    env,
    fs::{self, File},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Fixture, checkout, files_in, free_port, wait_for};

/// A server whose account has an empty home. As the connection `bank`, it has the file `a.csv` of that home at
/// `sftp://bank/~/a.csv`.
pub struct SftpServer {
    process: Child,
    /// Its port on 127.0.0.1.
    pub port: u16,
    user: String,
    has_password: bool,
    folder: TempDir,
}

impl SftpServer {
    /// The password of the account on AsyncSSH.
    pub const PASSWORD: &str = "open sesame 8c1f";
    /// The name of the Secret with the keys `key` and `password`.
    pub const SECRET: &str = "sftp";

    /// OpenSSH, which takes the key of the user who runs the tests.
    pub fn openssh() -> Self {
        Self::openssh_with(&[], "")
    }

    /// As [`Self::openssh`], with host keys of more types than Ed25519, and more lines for its configuration.
    pub fn openssh_with(host_key_types: &[&str], settings: &str) -> Self {
        let (folder, port) = (Self::prepare(), free_port());
        let root = folder.path().display();
        let mut config = format!(
            "{settings}\nListenAddress 127.0.0.1:{port}\nHostKey {root}/host-ed25519\nPidFile none\nUsePAM no\n\
            AuthorizedKeysFile {root}/authorized_keys\nStrictModes no\nAuthenticationMethods publickey\nMaxStartups 100\n\
            PermitUserRC no\nDisableForwarding yes\nSubsystem sftp internal-sftp\nForceCommand internal-sftp -d {root}/home\n"
        );
        for kind in host_key_types {
            Self::make_key(&folder.path().join(format!("host-{kind}")), &["-t", kind, "-N", ""]);
            config += &format!("HostKey {root}/host-{kind}\n");
        }
        // It starts itself again for each connection, and so needs its whole path.
        let paths = env::var_os("PATH").unwrap();
        let program = env::split_paths(&paths).map(|folder| folder.join("sshd")).find(|path| path.is_file());
        let program = program.expect("sshd is on the PATH: run `make setup-sftp`");
        // Newer versions turn an address away after a few connections that did not log in.
        let has_penalties = Command::new(&program).args(["-o", "PerSourcePenalties=no", "-V"]).output().unwrap();
        if has_penalties.status.success() {
            config += "PerSourcePenalties no\n";
        }
        fs::write(folder.path().join("config"), config).unwrap();
        if rustix::process::geteuid().is_root() {
            // Debian's service makes this folder when it starts.
            fs::create_dir_all("/run/sshd").unwrap();
        }
        let user = String::from_utf8(Command::new("id").arg("-un").output().unwrap().stdout).unwrap();
        let mut command = Command::new(program);
        command.args(["-D", "-e", "-f"]).arg(folder.path().join("config"));
        Self::start(command, folder, port, user.trim(), false)
    }

    /// AsyncSSH, which takes a password, and whose `/` is the home too. `tests/peers/sftp_server.py` has the options,
    /// such as `--no-rename`.
    pub fn asyncssh(options: &[&str]) -> Self {
        let (folder, port) = (Self::prepare(), free_port());
        let mut command = Command::new("asyncssh-python");
        command.arg(checkout().join("tests/peers/sftp_server.py")).arg(folder.path()).arg(port.to_string());
        command.args(options);
        Self::start(command, folder, port, "acme", true)
    }

    fn prepare() -> TempDir {
        let folder = tempfile::Builder::new().prefix("tranche-sftp-").tempdir().unwrap();
        let secret = folder.path().join("secrets").join(Self::SECRET);
        fs::create_dir_all(&secret).unwrap();
        fs::create_dir(folder.path().join("home")).unwrap();
        Self::make_key(&folder.path().join("host-ed25519"), &["-t", "ed25519", "-N", ""]);
        let public = Self::make_key(&secret.join("key"), &["-t", "ed25519", "-N", ""]);
        fs::write(folder.path().join("authorized_keys"), public + "\n").unwrap();
        fs::write(secret.join("password"), format!("{}\n", Self::PASSWORD)).unwrap();
        folder
    }

    fn start(mut command: Command, folder: TempDir, port: u16, user: &str, has_password: bool) -> Self {
        let log = File::options().create(true).append(true).open(folder.path().join("log")).unwrap();
        let process = command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let process = process.expect("the server is installed: run `make setup-sftp`");
        let mut server = Self { process, port, user: user.to_owned(), has_password, folder };
        wait_for("the SFTP server to listen", || {
            assert!(server.process.try_wait().unwrap().is_none(), "the SFTP server has ended: {}", server.log());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server
    }

    /// Makes a private key with these options of `ssh-keygen`, and returns its public key.
    pub fn make_key(file: &Path, options: &[&str]) -> String {
        let made = Command::new("ssh-keygen").args(["-q", "-C", "", "-f"]).arg(file).args(options).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        fs::read_to_string(file.with_added_extension("pub")).unwrap().trim().to_owned()
    }

    /// Lets another public key log in to OpenSSH.
    pub fn authorize(&self, public_key: &str) {
        let file = self.folder.path().join("authorized_keys");
        fs::write(&file, format!("{}{public_key}\n", fs::read_to_string(&file).unwrap())).unwrap();
    }

    /// Its public key of this type, such as `ed25519`.
    pub fn host_key(&self, kind: &str) -> String {
        fs::read_to_string(self.folder.path().join(format!("host-{kind}.pub"))).unwrap().trim().to_owned()
    }

    /// The folder for `--secrets`.
    pub fn secrets(&self) -> String {
        self.folder.path().join("secrets").display().to_string()
    }

    /// Copies its Secret to a fixture, whose jobs then get it without an argument.
    pub fn give_secrets_to(&self, fixture: &Fixture) {
        for name in files_in(Path::new(&self.secrets())) {
            fixture.write(&format!("secrets/{name}"), fs::read(Path::new(&self.secrets()).join(&name)).unwrap());
        }
    }

    /// An entry for `spec.connections`. As text it is YAML on one line.
    pub fn connection(&self, name: &str) -> Value {
        self.connection_through(name, self.port)
    }

    /// As [`Self::connection`], through a proxy on this port.
    pub fn connection_through(&self, name: &str, port: u16) -> Value {
        let (field, key) = if self.has_password { ("password", "password") } else { ("privateKey", "key") };
        json!({"name": name, "sftp": {
            "host": "127.0.0.1", "port": port, "user": self.user, "hostKey": self.host_key("ed25519"),
            field: {"secretKeyRef": {"name": Self::SECRET, "key": key}},
        }})
    }

    /// OpenSSH's `sftp`, which logs in through this port and does the commands on its standard input.
    pub fn client(&self, port: u16) -> Command {
        let known = self.folder.path().join("known_hosts");
        fs::write(&known, format!("server {}\n", self.host_key("ed25519"))).unwrap();
        let mut command = Command::new("sftp");
        command.args(["-q", "-b", "-", "-F", "none", "-P", &port.to_string(), "-o", "HostKeyAlias=server"]);
        command.args(["-o", "IdentityAgent=none", "-o", &format!("UserKnownHostsFile={}", known.display())]);
        command.args(["-i", &format!("{}/{}/key", self.secrets(), Self::SECRET), &format!("{}@127.0.0.1", self.user)]);
        command
    }

    /// The path of a file in the account's home.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("home").join(name)
    }

    /// Writes a file in the home.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Reads a file in the home.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The sorted names of all files in and below the home, hidden ones too.
    pub fn files(&self) -> Vec<String> {
        files_in(&self.path(""))
    }

    /// Sends its process a signal. For AsyncSSH, that has the sessions too.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// What it has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// How often it has let somebody in.
    pub fn logins(&self) -> usize {
        self.log().matches("Accepted ").count()
    }
}

impl Drop for SftpServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
