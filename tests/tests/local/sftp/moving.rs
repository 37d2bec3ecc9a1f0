//! The `move` step, between disks, SFTP servers and an object store.

use std::{fs, os::unix::fs::symlink};

use rustix::process::Signal;
use tranche_tests::{Outcome, Process, Store, faults::Proxy, files_in, wait_for};

use super::*;

/// Where a file can be.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Site {
    Disk,
    OpenSsh,
    /// AsyncSSH, with `rename: false`.
    NoRename,
    Bucket,
}

use Site::*;

/// Every failpoint that a move may pass.
const FAILPOINTS: [&str; 9] = [
    "before-upload",
    "after-upload",
    "after-copy",
    "before-rename",
    "after-rename",
    "after-delivery",
    "before-unlink",
    "after-move",
    "after-task",
];

/// The servers that a test has asked for.
struct Sites {
    fixture: Fixture,
    openssh: SftpServer,
    proxy: Proxy,
    no_rename: Option<SftpServer>,
    store: Option<Store>,
}

impl Sites {
    fn start(needed: &[Site]) -> Self {
        let openssh = SftpServer::openssh();
        Self {
            fixture: fixture_for(&openssh),
            proxy: Proxy::counting(openssh.port),
            no_rename: needed.contains(&NoRename).then(|| SftpServer::asyncssh(&["--no-rename"])),
            store: needed
                .contains(&Bucket)
                .then(Store::start)
                .inspect(|store| store.put("outbox/makes-the-bucket", "")),
            openssh,
        }
    }

    fn url(site: Site, name: &str) -> String {
        match site {
            Disk => name.to_owned(),
            OpenSsh => format!("sftp://bank/~/{name}"),
            NoRename => format!("sftp://box/{name}"),
            Bucket => format!("s3://outbox/{name}"),
        }
    }

    /// `None` for the bucket.
    fn path(&self, site: Site, name: &str) -> Option<std::path::PathBuf> {
        match site {
            Disk => Some(self.fixture.path(name)),
            OpenSsh => Some(self.openssh.path(name)),
            NoRename => Some(self.no_rename.as_ref().unwrap().path(name)),
            Bucket => None,
        }
    }

    fn put(&self, site: Site, name: &str, content: &str) {
        let Some(path) = self.path(site, name) else {
            return self.store.as_ref().unwrap().put(&format!("outbox/{name}"), content);
        };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        backdate(&path);
    }

    fn get(&self, site: Site, name: &str) -> Option<String> {
        match self.path(site, name) {
            Some(path) => fs::read_to_string(path).ok(),
            None => String::from_utf8(self.store.as_ref().unwrap().get(&format!("outbox/{name}"))?).ok(),
        }
    }

    /// Takes a file away, as a partner would.
    fn collect(&self, site: Site, name: &str) -> Option<String> {
        let content = self.get(site, name)?;
        match self.path(site, name) {
            Some(path) => fs::remove_file(path).unwrap(),
            None => self.store.as_ref().unwrap().remove(&format!("outbox/{name}")),
        }
        Some(content)
    }

    fn job(&self, name: &str, steps: &str, more: &str) {
        let mut connections = vec![self.openssh.connection_through("bank", self.proxy.port())];
        if let Some(server) = &self.no_rename {
            connections.push(server.connection("box"));
            connections[1]["sftp"]["rename"] = false.into();
        }
        self.fixture.named_job(name, &format!("connections: {}\nsteps: [{steps}]\n{more}", Value::from(connections)));
    }

    fn launch(&self, failpoints: &str) -> Process {
        let mut command = self.fixture.run_command(&[]);
        self.store.iter().for_each(|store| store.give_to(&mut command, store.port));
        Process::start(command.env("FAILPOINTS", failpoints))
    }

    fn run(&self) -> Outcome {
        self.launch("").wait()
    }

    /// Kills a move at each failpoint, with a recipient who leaves what has come and with one who takes it.
    fn survive_kills(&self, from: Site, to: Site) {
        let mut kills = 0;
        'failpoints: for failpoint in FAILPOINTS {
            for is_collected in [false, true].into_iter().filter(|&is_collected| !is_collected || to != Disk) {
                let case = format!("{from:?}-{to:?}-{failpoint}-{is_collected}").to_lowercase();
                let (source, target) = (format!("{case}/in/a.csv"), format!("{case}/out/a.csv"));
                let step = moving(&Self::url(from, &format!("{case}/in/*")), &Self::url(to, &format!("{case}/out/")));
                let content = items(1..=3);
                self.put(from, &source, &content);
                self.job(&case, &step, "");
                let first = self.launch(&format!("{failpoint}=return(kill)")).wait();
                let mut received: Vec<_> =
                    is_collected.then(|| self.collect(to, &target)).into_iter().flatten().collect();
                if first.code.is_none() {
                    kills += 1;
                    let mut second = self.run();
                    if second.json()["reason"] == "DeliveryUncertain" {
                        assert!(is_collected || to != OpenSsh, "{case}: {second:?}");
                        assert_eq!(self.get(from, &source).as_ref(), Some(&content), "{case}");
                        let id = second.stdout.split("deliveries: {").nth(1).unwrap().split(':').next().unwrap();
                        received.retain(|file| *file == content);
                        let answer = if received.is_empty() { "SendAgain" } else { "Arrived" };
                        self.job(&case, &step, &format!("deliveries: {{{id}: {answer}}}"));
                        second = self.run();
                    }
                    assert_eq!(second.code, Some(0), "{case}: {second:?}");
                }
                received.extend(self.collect(to, &target));
                assert_eq!((received, self.get(from, &source)), (vec![content], None), "{case}");
                let folder = self.path(to, &format!("{case}/out"));
                assert_eq!(folder.map(|folder| files_in(&folder)).unwrap_or_default(), [""; 0], "{case}");
                if first.code.is_some() {
                    continue 'failpoints;
                }
            }
        }
        assert!(kills >= 4, "{from:?} to {to:?} was killed only {kills} times");
    }
}

fn moving(from: &str, to: &str) -> String {
    format!("{{name: archive, move: {{from: '{from}', to: '{to}'}}, retry: {{backoff: {{initial: 1ms}}}}}}")
}

#[test]
fn a_killed_move_to_a_disk_loses_nothing() {
    let sites = Sites::start(&[Bucket]);
    [OpenSsh, Bucket].into_iter().for_each(|from| sites.survive_kills(from, Disk));
}

#[test]
fn a_killed_move_to_a_server_sends_the_file_once() {
    let sites = Sites::start(&[Bucket]);
    [Disk, OpenSsh, Bucket].into_iter().for_each(|from| sites.survive_kills(from, OpenSsh));
}

#[test]
fn a_killed_move_to_a_server_without_renames_sends_the_file_once() {
    let sites = Sites::start(&[NoRename]);
    [Disk, OpenSsh, NoRename].into_iter().for_each(|from| sites.survive_kills(from, NoRename));
}

#[test]
fn a_killed_move_to_a_bucket_sends_the_file_once() {
    let sites = Sites::start(&[Bucket]);
    [Disk, OpenSsh, Bucket].into_iter().for_each(|from| sites.survive_kills(from, Bucket));
}

#[test]
fn a_move_goes_on_after_a_cut_in_either_direction_and_names_stay_text() {
    let (sites, content) = (Sites::start(&[]), items(1..=8_000));
    let names = ["$(x).csv", "a [1]*.csv"];
    names.iter().for_each(|name| sites.put(Disk, &format!("0/{name}"), &content));
    for (hop, (from, to)) in [(Disk, OpenSsh), (OpenSsh, OpenSsh), (OpenSsh, Disk)].into_iter().enumerate() {
        let step = moving(&Sites::url(from, &format!("{hop}/*")), &Sites::url(to, &(hop + 1).to_string()));
        sites.job(&format!("hop-{hop}"), &step, "");
        sites.proxy.cut_after_bytes(1_200_000);
        sites.run().exits(0);
        assert_eq!(sites.proxy.has_cut(), from != to, "a rename sends no content");
    }
    assert!(sites.openssh.files().is_empty() && files_in(&sites.fixture.path("0")).is_empty());
    assert_eq!(files_in(&sites.fixture.path("3")), names);
    assert!(names.iter().all(|name| sites.fixture.read(&format!("3/{name}")) == content));
}

#[test]
fn a_move_replaces_no_file_and_takes_no_file_for_its_own_copy() {
    let sites = Sites::start(&[]);
    sites.put(OpenSsh, "in/a", "new");
    sites.put(OpenSsh, "other/a", "old");
    sites.put(OpenSsh, "same/a", "new");
    fs::create_dir(sites.openssh.path("linked")).unwrap();
    symlink("../in/a", sites.openssh.path("linked/a")).unwrap();
    let on_disk = sites.openssh.path("in").display().to_string();
    for to in ["sftp://bank/~/other", "sftp://bank/~/linked", &format!("sftp://bank{on_disk}"), &on_disk] {
        sites.job("job", &moving("sftp://bank/~/in/a", to), "");
        sites.run().failed("OutputFailed").says("another file has that name already");
        assert_eq!(sites.openssh.files(), ["in/a", "linked/a", "other/a", "same/a"]);
    }
    sites.job("job", &moving("sftp://bank/~/in/a", "sftp://bank/~/same"), "");
    sites.run().exits(0);
    assert_eq!(sites.openssh.files(), ["linked/a", "other/a", "same/a"]);
    assert_eq!([sites.openssh.read("other/a"), sites.openssh.read("same/a")], ["old", "new"]);
}

#[test]
fn a_file_that_takes_the_place_of_one_that_was_sent_stays() {
    let sites = Sites::start(&[]);
    sites.put(Disk, "in/a", "first");
    sites.job("job", &moving("in/a", "sftp://bank/~/out/"), "");
    assert_eq!(sites.launch("after-delivery=return(kill)").wait().code, None);
    sites.put(Disk, "in/a", "later");
    sites.run().exits(0);
    assert_eq!([sites.openssh.read("out/a"), sites.fixture.read("in/a")], ["first", "later"]);
}

#[test]
fn a_remote_file_is_archived_only_as_it_was_loaded() {
    let sites = Sites::start(&[Bucket]);
    // The move spells the folder in another way than the reader does.
    let folder_on_server = format!("sftp://bank{}", sites.openssh.path("in").display());
    for (site, folder) in [(OpenSsh, &*folder_on_server), (Bucket, "s3://outbox/in")] {
        sites.fixture.sql("truncate items");
        (1..=3).for_each(|id| sites.put(site, &format!("in/{id}.csv"), &items(id..=id)));
        let archive = moving(&format!("{folder}/*.csv"), &Sites::url(site, "done"));
        let steps = format!("{}, {archive}", load(&Sites::url(site, "in/*.csv"), ""));
        sites.job(&format!("{site:?}").to_lowercase(), &steps, "");
        let run = sites.launch("before-task=1*return(freeze)->off;after-move=1*return(freeze)->off");
        wait_for("the load to end", || run.is_frozen());
        // On the server these have the size and the time of the files that were loaded.
        sites.put(site, "in/2.csv", &items(8..=8));
        sites.put(site, "in/4.csv", &items(4..=4));
        run.signal(Signal::CONT);
        wait_for("the first file to be moved", || sites.get(site, "in/1.csv").is_none() && run.is_frozen());
        sites.put(site, "in/3.csv", &items(9..=10));
        run.signal(Signal::CONT);
        run.wait().completed("3/3/0/0").says("3 files stay");
        let are_in = |folder| [1, 2, 3, 4].map(|id| sites.get(site, &format!("{folder}/{id}.csv")).is_some());
        assert_eq!([are_in("done"), are_in("in")], [[true, false, false, false], [false, true, true, true]]);
    }
}

#[test]
fn a_move_to_another_file_system_of_the_server_is_a_copy() {
    let (sites, other_disk) = (Sites::start(&[]), tempfile::tempdir_in("/dev/shm").unwrap());
    sites.put(OpenSsh, "a", "content");
    sites.job("job", &moving("sftp://bank/~/a", &format!("sftp://bank{}", other_disk.path().display())), "");
    sites.run().exits(0);
    assert_eq!((sites.openssh.files(), files_in(other_disk.path())), (vec![], vec!["a".to_owned()]));
    assert_eq!(fs::read_to_string(other_disk.path().join("a")).unwrap(), "content");
}

#[test]
fn a_move_on_a_server_that_forbids_renames_names_the_setting_and_then_works() {
    let server = SftpServer::asyncssh(&["--no-rename"]);
    let (fixture, mut connection) = (fixture_for(&server), server.connection("bank"));
    server.write("a", "content");
    fixture.job(&job(&connection, &moving("sftp://bank/a", "sftp://bank/done/")));
    fixture.run().failed("OutputFailed").says("`rename: false`");
    connection["sftp"]["rename"] = false.into();
    fixture.job(&job(&connection, &moving("sftp://bank/a", "sftp://bank/done/")));
    fixture.run().exits(0);
    assert_eq!((server.files(), server.read("done/a")), (vec!["done/a".to_owned()], "content".to_owned()));
}
