//! Files over SFTP, beside the commands that a user would put in a script.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    process::Command,
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};
use tranche_tests::{Gpg, SftpServer, faults::Proxy};

use crate::{
    contest::{Bench, Contender},
    jobs::{into, step},
    peers::copy_from,
    trades::{Flaw, Format, MILLION, TEXT_INDEXES, table},
};

const FILE_MIB: u64 = 512;
const ROUND_TRIP: Duration = Duration::from_millis(20);

/// A server, and the port that it is reached at.
#[derive(Clone, Copy)]
struct Route<'a> {
    bench: &'a Bench,
    server: &'a SftpServer,
    port: u16,
}

pub fn run(bench: &Bench, shrink: u64) {
    let server = SftpServer::openssh();
    server.give_secrets_to(&bench.fixture);
    let distant = Proxy::with_delay(server.port, ROUND_TRIP / 2);
    let near = Route { bench, server: &server, port: server.port };
    for (route, distance) in [(near, "on loopback"), (Route { port: distant.port(), ..near }, "20 ms away")] {
        route.copy(FILE_MIB.div_ceil(shrink), distance);
        route.load_encrypted(MILLION / shrink, distance);
    }
}

impl Route<'_> {
    /// Both sides sync the copy and remove the original.
    fn copy(self, mib: u64, distance: &str) {
        let (local, remote) = (self.bench.fixture.path("file"), self.server.path("file"));
        let directions = [
            ("Download", &remote, &local, "get -f file\nrm file", json!({"from": "sftp://bank/~/file", "to": "file"})),
            ("Upload", &local, &remote, "put -f file\n!rm file", json!({"from": "file", "to": "sftp://bank/~/file"})),
        ];
        for (direction, from, to, commands, paths) in directions {
            let after_making = |command| {
                write_blocks(from, mib);
                command
            };
            let check = || {
                assert!(!from.exists() && has_blocks(to, mib), "the file has not been moved whole");
                fs::remove_file(to).unwrap();
            };
            let contenders = [
                Contender::new("sftp", || after_making(self.sftp(commands)), check),
                Contender::new("move", || after_making(self.job(json!({"name": "move", "move": paths}))), check),
            ];
            self.bench.contest(&format!("{direction} of {mib} MiB, {distance}"), "select", contenders);
        }
    }

    /// The file is signed and encrypted with GnuPG's defaults, and both sides check the signature.
    fn load_encrypted(self, count: u64, distance: &str) {
        let (bench, gpg) = (self.bench, Gpg::with_keys(&["ours", "theirs"]));
        let (trades, encrypted) = (bench.trades(count, Format::Csv, Flaw::None), self.server.path("trades.csv.pgp"));
        let files = format!("--output {} {}", encrypted.display(), bench.fixture.path(&trades).display());
        gpg.run(&format!("--encrypt --recipient =ours --sign --local-user =theirs {files}"), b"");
        rest(&File::open(encrypted).unwrap());
        bench.fixture.write("secrets/pgp/ours", gpg.private_key("ours", ""));
        bench.fixture.write("secrets/pgp/theirs", gpg.public_key("theirs"));
        let in_turn = || {
            let afterwards = r#"gpg --output plain.csv --decrypt trades.csv.pgp; psql -X -1 -c "$COPY" "$URL""#;
            let mut shell = self.script("get trades.csv.pgp", afterwards);
            shell.env("GNUPGHOME", gpg.home()).env("URL", bench.fixture.postgres.url());
            shell.env("COPY", copy_from("trades", "plain.csv"));
            shell
        };
        let secret = |key| json!({"secretKeyRef": {"name": "pgp", "key": key}});
        let mut reader = Format::Csv.reader("sftp://bank/~/trades.csv.pgp");
        reader["file"]["decrypt"] = json!({"key": secret("ours"), "signedBy": secret("theirs")});
        let check = bench.holds("trades", &bench.reference(count));
        let contenders = [
            Contender::new("sftp, gpg and psql", in_turn, check.clone()),
            Contender::new("Tranche", || self.job(step(reader.clone(), into("trades"), json!({}))), check),
        ];
        let title = format!("{count} encrypted trades, three indexes, {distance}");
        let reset = format!("{}; {TEXT_INDEXES}", table("trades", true));
        bench.contest(&title, &reset, contenders.map(|contender| contender.of(count)));
    }

    fn job(self, step: Value) -> Command {
        let spec = json!({"connections": [self.server.connection_through("bank", self.port)], "steps": [step]});
        self.bench.fixture.named_job(&format!("job-{}", fastrand::u64(..)), &spec.to_string());
        self.bench.fixture.command(&["run", "job.yaml", "--secrets", "secrets"])
    }

    fn sftp(self, commands: &str) -> Command {
        self.script(commands, "true")
    }

    /// Has `sftp` do some commands, and then the shell others.
    fn script(self, commands: &str, afterwards: &str) -> Command {
        let (sftp, mut shell) = (self.server.client(self.port), Command::new("sh"));
        shell.args(["-ec", &format!(r#"echo "$0" | "$@"; {afterwards}"#), commands]);
        shell.arg(sftp.get_program()).args(sftp.get_args());
        shell
    }
}

fn blocks(mib: u64) -> impl Iterator<Item = Vec<u8>> {
    (0..mib).map(|seed| {
        let mut block = vec![0; 1 << 20];
        fastrand::Rng::with_seed(seed).fill(&mut block);
        block
    })
}

fn write_blocks(path: &Path, mib: u64) {
    let mut file = File::create(path).unwrap();
    blocks(mib).for_each(|block| file.write_all(&block).unwrap());
    rest(&file);
}

fn has_blocks(path: &Path, mib: u64) -> bool {
    let (mut file, mut found) = (File::open(path).unwrap(), vec![0; 1 << 20]);
    file.metadata().unwrap().len() == mib << 20
        && blocks(mib).all(|block| std::io::Read::read_exact(&mut file, &mut found).is_ok() && found == block)
}

/// Makes a file one that came a minute ago. One of this very second is read twice, in case it is still being written.
fn rest(file: &File) {
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).and_then(|()| file.sync_all()).unwrap();
}
