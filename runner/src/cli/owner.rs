//! Names this process in the repository, so that a successor on the same machine can tell at once that it is gone.

use std::fs;

/// The name of this process, which no other has had or will have.
pub(super) fn this_process() -> String {
    let pid = std::process::id();
    match (process_table(), start_of(pid)) {
        (Some(table), Some(start)) => format!("{table} {pid} {start}"),
        _ => uuid::Uuid::new_v4().to_string(),
    }
}

/// Whether the named process is known to have ended. One that cannot be seen from here may be alive.
pub(super) fn is_gone(owner: &str) -> bool {
    let [table, pid, start] = owner.split(' ').collect::<Vec<_>>()[..] else { return false };
    process_table().as_deref() == Some(table) && pid.parse().is_ok_and(|pid| start_of(pid).as_deref() != Some(start))
}

/// The boot, the namespace and the user in which a process id means the same process. `/proc` may hide other users'.
fn process_table() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    Some(format!("{}/{}/{}", boot.trim(), namespace.display(), rustix::process::geteuid().as_raw()))
}

/// When a living process started, in clock ticks since the boot.
fn start_of(pid: u32) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|&state| state != "Z")?;
    fields.nth(18).map(str::to_owned)
}
