//! A small file system that can really be filled.

use std::{fs, io, path::Path, process::Command};

use tempfile::TempDir;

pub(super) struct Disk(TempDir);

impl Disk {
    /// Mounting needs root.
    pub(super) fn mount() -> Option<Self> {
        let folder = tempfile::Builder::new().prefix("tranche-disk-").tempdir().unwrap();
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", "size=16m,uid=65534,mode=700", "tmpfs"]).arg(folder.path());
        mount.output().is_ok_and(|output| output.status.success()).then(|| Self(folder))
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn fill(&self) {
        let filled = io::copy(&mut io::repeat(0), &mut fs::File::create(self.path().join("filler")).unwrap());
        assert_eq!(filled.unwrap_err().kind(), io::ErrorKind::StorageFull);
    }

    pub(super) fn free(&self) {
        fs::remove_file(self.path().join("filler")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(self.path()).status();
    }
}
