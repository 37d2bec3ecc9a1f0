//! `make soak`: the long run of the fault suite. It fails if any job does not end as the model says.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    process::ExitCode,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Instant,
};

use clap::{Parser, ValueEnum};
use tranche_tests::faults::{Fault, Rig, Tally};

/// Prints how many faults of each kind were survived.
#[derive(Parser)]
struct Arguments {
    /// How many faults must strike `tranche run`.
    #[arg(long, default_value_t = 1_000)]
    local: usize,
    /// How many faults must strike jobs on the cluster.
    #[arg(long, default_value_t = 40)]
    cluster: usize,
    /// The seed of the first job.
    #[arg(long, default_value_t = 100_000)]
    seed: u64,
    /// Runs only the job of that seed, this many times.
    #[arg(long, value_name = "TIMES")]
    repeat: Option<usize>,
    /// Strikes `tranche run` with these kinds of fault only.
    #[arg(long, value_delimiter = ',', value_name = "FAULT,…")]
    only: Vec<Fault>,
    /// Has every local job read and archive its files over SFTP, and not only one in six.
    #[arg(long)]
    sftp: bool,
}

/// Much of a rig's time goes on waiting, as for a frozen runner's heartbeat to lapse.
const RIGS: usize = 6;
/// After so many jobs have gone wrong, more would tell nothing new.
const MOST_FAILURES: usize = 10;

fn main() -> ExitCode {
    let Arguments { local, cluster, seed, repeat, only, sftp } = Arguments::parse();
    let deck = if only.is_empty() { deck() } else { only };
    if let Some(times) = repeat {
        (0..times).for_each(|_| println!("{:?}", start_rig(sftp).run(seed, &deck)));
        return ExitCode::SUCCESS;
    }
    let (started, (tally, failed)) = (Instant::now(), soak_locally(local, seed, &deck, sftp));
    println!("\n{tally} It took {} s.", started.elapsed().as_secs());
    if !failed.is_empty() {
        println!("\nThe jobs of these seeds did NOT end as the model says: {failed:?}");
        return ExitCode::FAILURE;
    }
    if cluster > 0 {
        println!("\nOn the cluster:\n{}", tranche_tests::cluster::soak(cluster, seed));
    }
    ExitCode::SUCCESS
}

fn start_rig(uses_sftp: bool) -> Rig {
    if uses_sftp { Rig::start_servers().with_sftp() } else { Rig::start_servers() }
}

/// Faults that leave the job unfinished come up more often, since it can then be struck again.
fn deck() -> Vec<Fault> {
    let weight = |fault| match fault {
        Fault::Kill => 20,
        Fault::LateFile | Fault::ReplacedFile => 5,
        Fault::Terminate | Fault::SecondInstance => 4,
        Fault::Failover | Fault::Truncate => 2,
        _ => 1,
    };
    Fault::value_variants().iter().flat_map(|&fault| std::iter::repeat_n(fault, weight(fault))).collect()
}

/// Returns what was survived, and the seeds of the jobs that went wrong.
fn soak_locally(faults: usize, first_seed: u64, deck: &[Fault], all_use_sftp: bool) -> (Tally, Vec<u64>) {
    let (tally, failed, seeds) = (Mutex::new(Tally::default()), Mutex::new(Vec::new()), AtomicU64::new(first_seed));
    thread::scope(|scope| {
        for uses_sftp in (0..RIGS).map(|index| all_use_sftp || index == 0) {
            let (tally, failed, seeds) = (&tally, &failed, &seeds);
            scope.spawn(move || {
                let mut rig = start_rig(uses_sftp);
                while tally.lock().unwrap().total() < faults && failed.lock().unwrap().len() < MOST_FAILURES {
                    let seed = seeds.fetch_add(1, Ordering::Relaxed);
                    match catch_unwind(AssertUnwindSafe(|| rig.run(seed, deck))) {
                        Ok(survived) => tally.lock().unwrap().add(survived),
                        Err(_) => {
                            failed.lock().unwrap().push(seed);
                            rig = start_rig(uses_sftp);
                        }
                    }
                }
            });
        }
    });
    (tally.into_inner().unwrap(), failed.into_inner().unwrap())
}
