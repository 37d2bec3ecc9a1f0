//! An inbox under kills, with a sender that adds, repeats, replaces and extends files meanwhile.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::Write,
};

use fastrand::Rng;
use rustix::process::Signal;

use crate::{Inbox, wait_for};

/// The failpoints that a run of an inbox passes. A move to another storage has `after-copy` and `before-unlink` too.
pub const INBOX_FAILPOINTS: &[&str] = &[
    "before-arrival",
    "after-arrival",
    "before-claim",
    "before-commit",
    "after-commit",
    "before-end",
    "after-end",
    "before-archive",
    "before-hide",
    "after-hide",
    "after-archive",
];
/// A process that is frozen at one of these holds no execution, so another need not wait to take its files.
const OUTSIDE_EXECUTIONS: [&str; 6] = ["arrival", "archive", "hide", "after-end", "after-copy", "before-unlink"];
const NAMES: [&str; 4] = ["a.csv", "b.csv", "c [1]*.csv", "$(d).csv"];

struct Sender<'a> {
    inbox: &'a Inbox,
    random: Rng,
    last_id: i32,
    /// Each name and content that a file has had.
    sent: Vec<(&'static str, Vec<i32>)>,
    /// The contents that must be somewhere at the end: all that were sent, but those that the sender itself has replaced.
    owed: Vec<Vec<i32>>,
}

/// Strikes once at each failpoint, in a random order, and checks the end. Returns those that were reached.
pub fn strike_inbox(inbox: &Inbox, seed: u64, failpoints: &[&'static str]) -> Vec<&'static str> {
    let (mut random, mut failpoints, mut struck) = (Rng::with_seed(seed), failpoints.to_vec(), Vec::new());
    let mut sender = Sender { inbox, random: random.fork(), last_id: 0, sent: Vec::new(), owed: Vec::new() };
    random.shuffle(&mut failpoints);
    for failpoint in failpoints {
        (0..2).for_each(|_| sender.act());
        let process = inbox.start(&format!("{failpoint}={}*off->1*return(freeze)", random.u8(..2)));
        wait_for("the run to freeze or end", || process.is_frozen() || process.has_ended());
        if process.has_ended() {
            continue;
        }
        struck.push(failpoint);
        (0..random.u8(..3)).for_each(|_| sender.act());
        let has_rival = random.bool() && OUTSIDE_EXECUTIONS.iter().any(|end| failpoint.ends_with(end));
        let is_killed = random.u8(..3) > 0;
        eprintln!("seed {seed}: frozen at {failpoint}; a second run: {has_rival}; killed: {is_killed}");
        if has_rival {
            inbox.run();
        }
        process.signal(if is_killed { Signal::KILL } else { Signal::CONT });
        process.wait();
    }
    settle(inbox);
    check(&sender, seed);
    struck
}

impl Sender<'_> {
    fn act(&mut self) {
        let mut name = NAMES[self.random.usize(..NAMES.len())];
        let earlier = self.random.choice(&self.sent).cloned();
        let new_ids = Vec::from_iter(self.last_id + 1..=self.last_id + self.random.i32(1..6));
        self.last_id += 10;
        let (mut ids, choice) = (new_ids.clone(), self.random.u8(..10));
        match (choice, earlier) {
            (0 | 1, Some(earlier)) => (name, ids) = earlier,
            (2, Some(earlier)) => ids = earlier.1,
            (3, _) => ids[0] *= -1,
            _ => {}
        }
        let path = self.inbox.path("in").join(name);
        let present = fs::read_to_string(&path).ok().map(|text| ids_in(&text));
        if let Some(index) = self.owed.iter().position(|owed| Some(owed) == present.as_ref()) {
            self.owed.remove(index);
        }
        match present.filter(|_| matches!(choice, 4 | 5)) {
            Some(present) => {
                let mut file = File::options().append(true).open(path).unwrap();
                file.write_all(&Inbox::csv(&new_ids).as_bytes()["id\n".len()..]).unwrap();
                ids = [present, new_ids].concat();
            }
            None => self.inbox.send(name, &ids),
        }
        eprintln!("{name} is now {ids:?}");
        self.sent.push((name, ids.clone()));
        self.owed.push(ids);
    }
}

fn ids_in(text: &str) -> Vec<i32> {
    text.lines().skip(1).map(|id| id.parse().unwrap()).collect()
}

/// Runs the inbox until it is empty, and does as the messages tell a person to.
fn settle(inbox: &Inbox) {
    for _ in 0..12 {
        let report = inbox.run().json();
        let failed = report["files"].as_array().unwrap().iter().filter(|file| file["phase"] == "Failed");
        if failed.clone().count() == 0 && inbox.files("in").is_empty() {
            return;
        }
        // A file that has commits comes first, since it may be what another is the duplicate of.
        let Some(file) = failed.min_by_key(|file| file["reason"] == "DuplicateFile") else { continue };
        let (path, message) = (file["file"].as_str().unwrap(), file["message"].as_str().unwrap());
        let name = path.rsplit('/').next().unwrap();
        match file["reason"].as_str().unwrap() {
            "DuplicateFile" if message.contains("which is loaded") => drop(inbox.abandon(name).exits(0)),
            "DuplicateFile" if message.contains("abandoned with rows") => drop(inbox.restart(name)),
            "InputChanged" => {
                inbox.abandon(name).exits(0);
                let abandoned =
                    "select instance_id::text from tranche_repository.instance_history where phase = 'Abandoned'";
                inbox.fixture.sql(&format!("delete from t where instance in ({abandoned})"));
            }
            _ => panic!("{file}"),
        }
    }
    panic!("the inbox keeps {:?} after {:#?}", inbox.files("in"), inbox.executions());
}

fn check(Sender { inbox, sent, owed, .. }: &Sender<'_>, seed: u64) {
    let context = format!("seed {seed}: {:#?}", inbox.executions());
    let rows = inbox.fixture.sql(
        "select parameters ->> 'file', phase, string_agg(id::text, ' ' order by id)
        from t left join tranche_repository.instance_history on instance = instance_id::text group by instance, 1, 2",
    );
    let mut loaded = BTreeSet::new();
    for row in &rows {
        let [path, phase, ids] = row.split('|').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let ids: Vec<i32> = ids.split(' ').map(|id| id.parse().unwrap()).collect();
        let was_sent = sent.iter().any(|(name, content)| path.ends_with(name) && *content == ids);
        assert!(phase == "Completed" && was_sent, "these rows are no whole file: {row}\n{context}");
        assert!(loaded.insert(ids), "a file is loaded twice: {row}\n{context}");
    }
    let mut kept = BTreeMap::<_, usize>::new();
    for (folder, name) in
        ["done", "rejected"].iter().flat_map(|it| inbox.files(it).into_iter().map(move |name| (*it, name)))
    {
        let ids = ids_in(&inbox.read(&format!("{folder}/{name}")));
        let is_bad = folder == "rejected" && ids[0] < 0;
        assert!(!name.starts_with('.') && (loaded.contains(&ids) || is_bad), "{folder}/{name} has {ids:?}\n{context}");
        *kept.entry(ids).or_default() += 1;
    }
    for ids in owed {
        let count = owed.iter().filter(|other| *other == ids).count();
        assert!(kept.get(ids).is_some_and(|kept| *kept >= count), "a file with {ids:?} is lost\n{context}");
    }
}
