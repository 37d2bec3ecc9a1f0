//! `make soak`: the long run of the fault suite. It panics at the first row that is lost, doubled or altered.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Instant,
};

use clap::Parser;
use tranche_tests::faults::{Fault, Rig, Tally};

/// Prints how many faults of each kind were survived.
#[derive(Parser)]
struct Arguments {
    /// How many faults must strike `tranche run`.
    #[arg(long, default_value_t = 900)]
    local: usize,
    /// How many faults must strike jobs on the cluster.
    #[arg(long, default_value_t = 100)]
    cluster: usize,
    /// The seed of the first job.
    #[arg(long, default_value_t = 100_000)]
    seed: u64,
}

/// Most of a rig's time goes on waiting for a frozen runner's heartbeat to lapse.
const RIGS: usize = 6;

fn main() {
    let Arguments { local, cluster, seed } = Arguments::parse();
    let (started, tally) = (Instant::now(), soak_locally(local, seed));
    println!("\n| Fault under `tranche run` | Survived |\n|---|--:|");
    tally.faults.iter().for_each(|(fault, count)| println!("| {fault:?} | {count} |"));
    let (faults, seconds) = (tally.total(), started.elapsed().as_secs());
    println!(
        "\n{faults} faults in {} jobs of {} records, in {seconds} s: every job ended as the model says.",
        tally.jobs, tally.records
    );
    if cluster > 0 {
        println!("\nOn the cluster:\n{}", tranche_tests::cluster::soak(cluster, seed));
    }
}

fn soak_locally(faults: usize, first_seed: u64) -> Tally {
    // Only these leave the job unfinished, so they come up more often, to be struck again.
    let kinds = [&Fault::ALL[..], &[Fault::Kill; 20], &[Fault::Terminate; 3]].concat();
    let (tally, seeds) = (Mutex::new(Tally::default()), AtomicU64::new(first_seed));
    thread::scope(|scope| {
        for _ in 0..RIGS {
            scope.spawn(|| {
                let rig = Rig::start_servers();
                while tally.lock().unwrap().total() < faults {
                    let survived = rig.run(seeds.fetch_add(1, Ordering::Relaxed), &kinds);
                    tally.lock().unwrap().add(survived);
                }
            });
        }
    });
    tally.into_inner().unwrap()
}
