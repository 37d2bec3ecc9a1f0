//! Many small files through an inbox, and a look at one that has many files done.

use std::fs;

use tranche_tests::{Fixture, Inbox, Postgres, SftpServer};

use crate::contest::Bench;

/// Prints one table. `shrink` divides the number of files.
pub fn run(bench: &Bench, shrink: u64) {
    let count = 1_000_u64.div_ceil(shrink) as i32;
    println!(
        "\n| Inbox, {count} files of 10 rows | Seconds to load | Peak MiB | Seconds of a look: none done | All done |\n\
        |---|--:|--:|--:|--:|"
    );
    for (is_remote, is_moved) in [(false, true), (false, false), (true, true), (true, false)] {
        let name = format!(
            "{}, {}",
            if is_remote { "SFTP" } else { "Disk" },
            if is_moved { "moved to `done`" } else { "left" }
        );
        if !bench.is_chosen("Inbox", &name) {
            continue;
        }
        // The server has PostgreSQL's default settings, and so syncs each commit.
        let fixture = Fixture::on(Postgres::start_with(&[]));
        let inbox = Inbox::new(fixture, is_remote.then(SftpServer::openssh));
        let mut inbox = if is_moved { inbox } else { inbox.with("done", ()) };
        inbox.spec["steps"][0]["chunkSize"].take();
        inbox.fixture.tranche(&["sql", "select"]).exits(0);
        let measure = || bench.measure(&name, inbox.command(&[]));
        let look = || (0..5).map(|_| measure().0).min().unwrap().as_secs_f64();
        let empty = look();
        (0..count)
            .for_each(|file| inbox.send(format!("{file:06}.csv"), &Vec::from_iter(10 * file + 1..=10 * file + 10)));
        let (time, usage) = measure();
        assert_eq!(inbox.ids(), Vec::from_iter(1..=10 * count));
        assert_eq!(fs::read_dir(inbox.path(if is_moved { "done" } else { "in" })).unwrap().count(), count as usize);
        let (seconds, memory) = (time.as_secs_f64(), usage.maxrss.div_ceil(1 << 20));
        println!("| {name} | {seconds:.1} | {memory} | {empty:.3} | {:.3} |", look());
    }
}
