//! A list of files, which takes 24 bytes for each beside its name.

use std::{path::PathBuf, sync::Arc};

use tranche_model::{Fault, Reason, Result};

use super::{FileBytes, FileState, Stamp, Storage, raw_name};

/// The most files that one path may match, which keeps the lists of them within the memory budget.
const MAX_FILES: usize = 100_000;

/// A file as its storage reports it.
pub(super) struct Found<'a> {
    pub name: &'a str,
    pub size: u64,
    /// What else the storage needs to open it, such as an ETag.
    pub handle: &'a [u8],
}

/// Files in the order of their names.
pub(crate) struct Listing {
    storage: Arc<dyn Storage>,
    names: String,
    handles: Vec<u8>,
    files: Vec<Slot>,
}

/// The size of a file, and where its name and its handle start and end.
struct Slot {
    size: u64,
    name: [u32; 2],
    handle: [u32; 2],
}

/// One file of a listing.
pub(crate) struct Entry {
    pub name: String,
    pub size: u64,
    pub(super) handle: Vec<u8>,
    storage: Arc<dyn Storage>,
}

impl Listing {
    /// Lists all files of a storage, or only those with these names, which are in order.
    pub(super) fn new(storage: Arc<dyn Storage>, only: Option<&[String]>) -> Result<Self> {
        let (mut names, mut handles, mut files) = (String::new(), Vec::new(), Vec::new());
        let mut add = |Found { name, size, handle }: Found<'_>| {
            if only.is_some_and(|only| only.binary_search_by(|wanted| wanted.as_str().cmp(name)).is_err()) {
                return Ok(());
            }
            if files.len() == MAX_FILES {
                return Err(Fault::new(Reason::LimitExceeded, format!("more than {MAX_FILES} files match the path"))
                    .with_remedy("Narrow it, such as by a parameter, so that each instance takes some of them"));
            }
            let bounds = |start: usize, length: usize| [start as u32, (start + length) as u32];
            files.push(Slot {
                size,
                name: bounds(names.len(), name.len()),
                handle: bounds(handles.len(), handle.len()),
            });
            names.push_str(name);
            handles.extend_from_slice(handle);
            Ok(())
        };
        match only {
            Some(only) => storage.find(only, &mut add)?,
            None => storage.list(&mut add)?,
        }
        files.sort_unstable_by_key(|file| {
            (file.name(&names), &handles[file.handle[0] as usize..file.handle[1] as usize])
        });
        Ok(Self { storage, names, handles, files })
    }

    pub(crate) fn len(&self) -> usize {
        self.files.len()
    }

    pub(crate) fn name(&self, index: usize) -> &str {
        self.files[index].name(&self.names)
    }

    pub(crate) fn size(&self, index: usize) -> u64 {
        self.files[index].size
    }

    /// The index of the first file with this name. Names that are not UTF-8 may look the same.
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let index = self.files.partition_point(|file| file.name(&self.names) < name);
        (index < self.len() && self.name(index) == name).then_some(index)
    }

    pub(crate) fn entry(&self, index: usize) -> Entry {
        let Slot { size, handle: [start, end], .. } = self.files[index];
        let handle = self.handles[start as usize..end as usize].to_vec();
        Entry { name: self.name(index).to_owned(), size, handle, storage: Arc::clone(&self.storage) }
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry> {
        (0..self.len()).map(|index| self.entry(index))
    }

    /// Drops all files but one.
    pub(crate) fn keep_only(&mut self, index: usize) {
        self.files = vec![self.files.swap_remove(index)];
    }
}

impl Slot {
    fn name<'a>(&self, names: &'a str) -> &'a str {
        &names[self.name[0] as usize..self.name[1] as usize]
    }
}

impl Entry {
    /// `None` unless it is on a mounted file system.
    pub(crate) fn local_path(&self) -> Option<PathBuf> {
        self.storage.local_path(self)
    }

    /// The same for every way to spell its folder.
    pub(crate) fn real_name(&self) -> Result<PathBuf> {
        self.storage.real_name(&self.name)
    }

    /// It differs between two listings while the file is being written. `None` if the file has gone.
    pub(crate) fn stamp(&self) -> Result<Option<Stamp>> {
        self.storage.listed_stamp(self)
    }

    /// `None` if the file has gone.
    pub(crate) fn state(&self) -> Result<Option<FileState>> {
        self.storage.listed_state(self)
    }

    /// Its name as a path that leads back to it, even if that is not UTF-8.
    pub(crate) fn exact_name(&self) -> String {
        self.storage.raw_name(self).map_or_else(|| self.name.clone(), |name| raw_name::text_of(&name))
    }

    /// Gives the file's bytes as they are stored. [`Layers`](super::Layers) finds the content in them.
    pub(crate) fn open_stored(&self) -> Result<Box<dyn FileBytes>> {
        self.storage.open(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Has so many files.
    struct Numbered(usize);

    impl Storage for Numbered {
        fn list(&self, report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
            (0..self.0).try_for_each(|number| report(Found { name: &number.to_string(), size: 0, handle: &[] }))
        }

        fn open(&self, _: &Entry) -> Result<Box<dyn FileBytes>> {
            unreachable!("listing opens no file")
        }
    }

    #[test]
    fn listing_stops_at_the_first_file_past_the_limit() {
        assert_eq!(Listing::new(Arc::new(Numbered(100_000)), None).unwrap().len(), 100_000);
        let fault = Listing::new(Arc::new(Numbered(usize::MAX)), None).err().unwrap();
        assert!(fault.reason == Reason::LimitExceeded && fault.to_string().contains("more than 100000 files"));
    }
}
