//! Writes, renames and removes files on a disk.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::PathBuf,
};

use tranche_model::Result;

use super::{
    Disk,
    folder::{create_folder, folder_of, rename_to_new, sync_folder},
    transfer::sync_move,
};
use crate::storage::{
    Hiding, Kind, Renamed, Stamp, Upload, WritableStorage, raw_name::path_of, unreadable, unwritable,
};

impl WritableStorage for Disk {
    fn hiding(&self) -> Hiding {
        Hiding::ByRename
    }

    fn stamp(&self, name: &str) -> Result<Option<Stamp>> {
        Stamp::of(&self.0.folder.join(path_of(name))).map_err(unreadable)
    }

    fn kind(&self, name: &str) -> Result<Option<Kind>> {
        let path = self.0.folder.join(path_of(name));
        Ok(fs::symlink_metadata(&path).ok().map(|found| match found.is_file() {
            true => Kind::File,
            false if path.is_dir() => Kind::Folder,
            false => Kind::Other,
        }))
    }

    fn create(&self, name: &str, may_replace: bool) -> Result<Box<dyn Upload>> {
        let path = self.0.folder.join(path_of(name));
        create_folder(folder_of(&path)).map_err(unwritable)?;
        let file = if may_replace { File::create(&path) } else { File::create_new(&path) };
        Ok(Box::new(NewFile { file: file.map_err(unwritable)?, path }))
    }

    fn rename(&self, from: &str, to: &str, may_replace: bool) -> Result<Renamed> {
        let (from, to) = (self.0.folder.join(path_of(from)), self.0.folder.join(path_of(to)));
        create_folder(folder_of(&to)).map_err(unwritable)?;
        match if may_replace { fs::rename(&from, &to) } else { rename_to_new(&from, &to) } {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Renamed::Missing),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(Renamed::Taken),
            renamed => renamed.and_then(|()| sync_move(&from, &to)).map(|()| Renamed::Done).map_err(unwritable),
        }
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.0.folder.join(path_of(name));
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| sync_folder(folder_of(&path))).map_err(unwritable),
        }
    }
}

struct NewFile {
    file: File,
    path: PathBuf,
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for NewFile {
    fn finish(self: Box<Self>) -> Result<()> {
        self.file.sync_all().and_then(|()| sync_folder(folder_of(&self.path))).map_err(unwritable)
    }
}
