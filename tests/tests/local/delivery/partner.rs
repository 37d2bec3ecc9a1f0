//! A job that sends files, and a partner who collects them.

use std::{cell::RefCell, fs, path::PathBuf};

use serde_json::{Value, json};
use tranche_tests::{Fixture, Outcome, Process, SftpServer, Store};

pub enum Mailbox {
    Disk,
    Bucket(Store),
    /// With the connection `bank`.
    Sftp(SftpServer, Value),
}

pub struct Exchange {
    pub fixture: Fixture,
    pub mailbox: Mailbox,
    /// The job's name, and the folder of its files.
    name: RefCell<String>,
    pub spec: RefCell<Value>,
    /// Each file that the partner has taken, with its content.
    pub collected: RefCell<Vec<(String, Vec<u8>)>>,
}

impl Exchange {
    pub fn new(mailbox: Mailbox) -> Self {
        let fixture = Fixture::new();
        match &mailbox {
            Mailbox::Disk => {}
            Mailbox::Bucket(store) => store.put("outbox/made", ""),
            Mailbox::Sftp(server, _) => server.give_secrets_to(&fixture),
        }
        fs::create_dir(fixture.path("tmp")).unwrap();
        Self { fixture, mailbox, name: RefCell::default(), spec: RefCell::default(), collected: RefCell::default() }
    }

    /// Begins a new job, which copies `in.csv` to files of these names.
    pub fn job(&self, name: &str, files: &[&str]) {
        self.name.replace(name.to_owned());
        self.collected.take();
        let folder = match self.mailbox {
            Mailbox::Disk => format!("outbox/{name}"),
            Mailbox::Bucket(_) => format!("s3://outbox/{name}"),
            Mailbox::Sftp(..) => format!("sftp://bank/~/outbox/{name}"),
        };
        let writer =
            |file| json!({"file": {"path": format!("{folder}/{file}"), "delimited": {}, "footer": "end $(count)"}});
        self.spec.replace(json!({"steps": [{
            "name": "send",
            "chunkSize": 2,
            "retry": {"backoff": {"initial": "10ms"}},
            "reader": {"file": {"path": "in.csv", "delimited": {}}},
            "writers": files.iter().map(writer).collect::<Value>(),
        }]}));
        if let Mailbox::Sftp(_, connection) = &self.mailbox {
            self.spec.borrow_mut()["connections"] = json!([connection]);
        }
    }

    pub fn start(&self, failpoints: &str) -> Process {
        self.fixture.named_job(&self.name.borrow(), &self.spec.borrow().to_string());
        let mut command = self.fixture.run_command(&[]);
        if let Mailbox::Bucket(store) = &self.mailbox {
            store.give_to(&mut command, store.port);
        }
        Process::start(command.env("FAILPOINTS", failpoints).env("TMPDIR", self.fixture.path("tmp")))
    }

    pub fn run(&self) -> Outcome {
        self.start("").wait()
    }

    #[track_caller]
    pub fn kill_at(&self, failpoint: &str) {
        let killed = self.start(&format!("{failpoint}return(kill)")).wait();
        assert_eq!(killed.code, None, "{failpoint}: {killed:?}");
    }

    /// Does to the temporary folder what the loss of a pod does.
    pub fn lose_pod(&self) {
        fs::remove_dir_all(self.fixture.path("tmp")).unwrap();
        fs::create_dir(self.fixture.path("tmp")).unwrap();
    }

    fn folder(&self) -> PathBuf {
        let folder = format!("outbox/{}", self.name.borrow());
        if let Mailbox::Sftp(server, _) = &self.mailbox { server.path(&folder) } else { self.fixture.path(&folder) }
    }

    /// All that lies in the partner's folder, hidden files too.
    pub fn waiting(&self) -> Vec<String> {
        if let Mailbox::Bucket(store) = &self.mailbox {
            return store.outbox(&self.name.borrow());
        }
        let entries = fs::read_dir(self.folder()).into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    pub fn put(&self, file: &str, content: &str) {
        match &self.mailbox {
            Mailbox::Bucket(store) => store.put(&format!("outbox/{}/{file}", self.name.borrow()), content),
            _ => {
                fs::create_dir_all(self.folder()).unwrap();
                fs::write(self.folder().join(file), content).unwrap();
            }
        }
    }

    /// The partner takes each file that is not hidden.
    pub fn collect(&self) {
        for file in self.waiting().into_iter().filter(|file| !file.starts_with('.')) {
            let content = match &self.mailbox {
                Mailbox::Bucket(store) => {
                    let name = format!("outbox/{}/{file}", self.name.borrow());
                    (store.get(&name).unwrap(), store.remove(&name)).0
                }
                _ => (fs::read(self.folder().join(&file)).unwrap(), fs::remove_file(self.folder().join(&file))).0,
            };
            self.collected.borrow_mut().push((file, content));
        }
    }

    /// Puts an answer to a `DeliveryUncertain` in the manifest, under the id that its message gives.
    #[track_caller]
    pub fn answer(&self, uncertain: &Value, answer: &str) {
        let message = uncertain["message"].as_str().unwrap();
        let id = message.split("deliveries: {").nth(1).and_then(|rest| rest.split(':').next()).expect(message);
        assert!(message.contains(&format!("`deliveries: {{{id}: {answer}}}`")), "{message}");
        self.spec.borrow_mut()["deliveries"][id] = json!(answer);
    }

    /// The partner has each of these files once, with this content, and nothing is left anywhere.
    #[track_caller]
    pub fn assert_delivered(&self, files: &[&str], content: &str) {
        self.collect();
        let mut collected = self.collected.take();
        collected.sort();
        let unpack = |(name, bytes): (String, Vec<u8>)| {
            let bytes = if name.ends_with(".zst") { zstd::decode_all(&*bytes).unwrap() } else { bytes };
            (name, String::from_utf8(bytes).unwrap())
        };
        let expected: Vec<_> = files.iter().map(|&file| (file.to_owned(), content.to_owned())).collect();
        assert!(collected.iter().cloned().map(unpack).eq(expected), "{}: {collected:?}", self.name.borrow());
        assert_eq!(self.waiting(), [""; 0], "{}", self.name.borrow());
        assert_eq!(tranche_tests::files_in(&self.fixture.path("tmp")), [""; 0]);
    }
}
