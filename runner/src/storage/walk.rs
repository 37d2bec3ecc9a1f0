//! Finds the files that a glob matches, in any storage that has folders. The `glob` crate's own walk passes over a file
//! whose name is not UTF-8, or panics.

use std::{
    ffi::OsStr,
    path::Path,
    sync::{Arc, Mutex},
};

use glob::Pattern;
use tranche_model::{Fault, Reason, Result};

use super::{
    Found,
    location::{AS_A_SHELL, GLOB_MARKS, bad_glob},
    raw_name,
};

pub(super) type Report<'a> = &'a mut dyn FnMut(Found<'_>) -> Result<()>;

/// What keeps a match from being listed, such as a link to nothing. Unless these are collected, the first ends the walk.
#[derive(Clone, Default)]
pub(super) struct Obstacles(Option<Arc<Mutex<Vec<Fault>>>>);

impl Obstacles {
    pub(super) fn collected() -> Self {
        Self(Some(Arc::default()))
    }

    pub(super) fn take(&self) -> Vec<Fault> {
        self.0.as_ref().map_or_else(Vec::new, |faults| std::mem::take(&mut faults.lock().expect("no holder panics")))
    }

    fn meet(&self, fault: Fault) -> Result<()> {
        let is_of_one_name = fault.reason == Reason::InputUnreadable && fault.class.is_none();
        let Some(faults) = self.0.as_ref().filter(|_| is_of_one_name) else { return Err(fault) };
        faults.lock().expect("no holder panics").push(fault);
        Ok(())
    }
}

/// Folders and the files in them.
pub(super) trait Tree {
    /// What the listing of a folder tells of a name in it.
    type Child;

    /// Goes over the names in a folder. One that is not there has none.
    fn children(&self, folder: &Path, visit: &mut dyn FnMut(&OsStr, &Self::Child) -> Result<()>) -> Result<()>;

    fn obstacles(&self) -> &Obstacles;

    /// A link to a folder is none.
    fn is_folder(child: &Self::Child) -> bool;

    fn is_file(&self, name: &Path) -> Result<bool>;

    /// Reports the file with this name, if there is one.
    fn add(&self, name: &Path, listed: Option<&Self::Child>, report: Report<'_>) -> Result<()>;

    /// Reports the files at a path, which is also given as a glob if it is one.
    fn report_matches(&self, path: &str, glob: Option<&str>, report: Report<'_>) -> Result<()> {
        // A browser names a second download `report[1].csv`.
        let is_plain_name = glob.is_some() && !path.contains(['*', '?']) && self.is_file(Path::new(path))?;
        let Some(glob) = glob.filter(|_| !is_plain_name) else {
            return self.add(&raw_name::path_of(path), None, report);
        };
        if glob.matches("**").count() > 1 {
            return Err(Fault::invalid_spec("`path` may have `**` only once, or a file could match twice"));
        }
        let root = Path::new(if glob.starts_with('/') { "/" } else { "" });
        walk(self, root, &glob.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>(), report)
    }
}

/// Reports the files that these parts of a glob match below `name`.
fn walk<T: Tree + ?Sized>(tree: &T, name: &Path, parts: &[&str], report: Report<'_>) -> Result<()> {
    let Some((&part, rest)) = parts.split_first() else { return tree.add(name, None, report) };
    if !part.contains(GLOB_MARKS) {
        return walk(tree, &name.join(part), rest, report);
    }
    let is_any_depth = part == "**";
    if is_any_depth {
        walk(tree, name, if rest.is_empty() { &["*"] } else { rest }, report)?;
    }
    let pattern = Pattern::new(if is_any_depth { "*" } else { part }).map_err(|error| bad_glob(&error))?;
    tree.children(name, &mut |child, listed| match if is_any_depth { parts } else { rest } {
        _ if is_any_depth && !T::is_folder(listed) => Ok(()),
        // Every new disk has one that only root may enter, and what is in it has lost its name.
        _ if child == "lost+found" => Ok(()),
        _ if !pattern.matches_with(&child.to_string_lossy(), AS_A_SHELL) => Ok(()),
        [] => tree.add(&name.join(child), Some(listed), report).or_else(|fault| tree.obstacles().meet(fault)),
        below => walk(tree, &name.join(child), below, report).or_else(|fault| tree.obstacles().meet(fault)),
    })
}

pub(super) fn not_a_file(name: &Path) -> Fault {
    Fault::new(Reason::InputUnreadable, format!("{} is not a regular file", name.display()))
        .with_remedy("For the files in a folder, use a glob such as folder/*.csv")
}
