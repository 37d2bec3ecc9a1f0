//! Finds the files that a path means.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use glob::{MatchOptions, Pattern};
use tranche_model::{Bindings, Fault, Heap, Reason, Result, Template};

use super::{
    Stored,
    local::LocalFile,
    object::{self, Object},
};
use crate::contract::StepContext;

/// As in a shell: `*` matches neither a slash nor the dot that hides an upload in progress.
pub(crate) const AS_A_SHELL: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

pub(crate) const GLOB_MARKS: [char; 3] = ['*', '?', '['];

/// A reader's `path`, with the values of its expressions in place.
pub(crate) struct Location {
    /// As the user would write it.
    pub text: String,
    /// The glob, if the path is one. In it, what the expressions gave matches only itself.
    pub glob: Option<String>,
    pub folder: PathBuf,
    /// Object stores need one.
    pub runtime: Option<tokio::runtime::Handle>,
}

/// A file that a path means.
#[derive(Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub size: u64,
    pub(super) place: Place,
}

#[derive(Clone)]
pub(super) enum Place {
    Local(PathBuf),
    Object(Object),
}

impl Entry {
    /// `None` for an object in a store.
    pub(crate) fn local_path(&self) -> Option<&Path> {
        if let Place::Local(path) = &self.place { Some(path) } else { None }
    }

    pub(crate) fn open(&self) -> Result<Box<dyn Stored>> {
        Ok(match &self.place {
            Place::Local(path) => Box::new(LocalFile::open(path)?),
            Place::Object(object) => Box::new(object.clone()),
        })
    }
}

impl Location {
    pub(crate) fn new(path: &str, context: &StepContext) -> Result<Self> {
        let mut template = Template::compile(path, &context.scope)?;
        let mut render = |escape| template.render(&mut Heap::default(), &Bindings::default(), escape);
        let is_glob = render(|_| String::new())?.contains(GLOB_MARKS);
        let glob = if is_glob { Some(render(Pattern::escape)?) } else { None };
        Ok(Self {
            text: render(str::to_owned)?,
            glob,
            folder: context.folder.clone(),
            runtime: Some(context.runtime.clone()),
        })
    }

    /// The files that are there now, in the order of their names.
    pub(crate) fn list(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        // A browser names a second download `report[1].csv`.
        let is_plain_name = || !self.text.contains(['*', '?']) && self.folder.join(&self.text).is_file();
        match (&self.glob, &self.runtime) {
            (glob, Some(runtime)) if self.is_url() => {
                entries = object::list(&self.text, glob.as_deref(), runtime).map_err(|fault| fault.at(&self.text))?;
            }
            (Some(glob), _) if !is_plain_name() => {
                if glob.matches("**").count() > 1 {
                    return Err(Fault::invalid_spec("`path` may have `**` only once, or a file could match twice"));
                }
                let root = Path::new(if glob.starts_with('/') { "/" } else { "" });
                let parts: Vec<_> = glob.split('/').filter(|part| !part.is_empty()).collect();
                self.walk(root, &parts, &mut entries)?;
            }
            _ => self.walk(Path::new(&self.text), &[], &mut entries)?,
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    pub(crate) fn missing(&self) -> Fault {
        let problem = if self.glob.is_some() { "no file matches" } else { "there is no file" };
        let path = if self.is_url() { PathBuf::from(&self.text) } else { self.folder.join(&self.text) };
        Fault::new(Reason::InputMissing, format!("{problem} {}", path.display()))
            .with_remedy("Put the input there and restart, or set `strict: false` if there may be none")
    }

    pub(crate) fn is_url(&self) -> bool {
        self.text.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    }

    /// Adds the files that these parts of a glob match below `name`. The `glob` crate's own walk passes over a file
    /// whose name is not UTF-8, or panics.
    fn walk(&self, name: &Path, parts: &[&str], entries: &mut Vec<Entry>) -> Result<()> {
        let Some((&part, rest)) = parts.split_first() else { return self.add(name, entries) };
        if !part.contains(GLOB_MARKS) {
            return self.walk(&name.join(part), rest, entries);
        }
        let is_any_depth = part == "**";
        if is_any_depth {
            self.walk(name, if rest.is_empty() { &["*"] } else { rest }, entries)?;
        }
        let pattern = Pattern::new(if is_any_depth { "*" } else { part }).map_err(|error| bad_glob(&error))?;
        let children = match fs::read_dir(self.folder.join(name).join(".")) {
            Err(error) if is_absence(&error) => return Ok(()),
            children => children.map_err(|error| cannot_list(name, &error))?,
        };
        for child in children {
            let child = child.map_err(|error| cannot_list(name, &error))?;
            let may_enter = !is_any_depth || child.file_type().is_ok_and(|kind| kind.is_dir());
            if may_enter && pattern.matches_with(&child.file_name().to_string_lossy(), AS_A_SHELL) {
                self.walk(&name.join(child.file_name()), if is_any_depth { parts } else { rest }, entries)?;
            }
        }
        Ok(())
    }

    fn add(&self, name: &Path, entries: &mut Vec<Entry>) -> Result<()> {
        let path = self.folder.join(name);
        match fs::metadata(&path) {
            Ok(_) if self.glob.is_some() && super::spool::is_temporary(name) => Ok(()),
            Ok(metadata) if metadata.is_file() => {
                entries.push(Entry {
                    name: name.to_string_lossy().into_owned(),
                    size: metadata.len(),
                    place: Place::Local(path),
                });
                Ok(())
            }
            Ok(metadata) if metadata.is_dir() && self.glob.is_some() => Ok(()),
            Ok(_) => Err(Fault::new(Reason::InputUnreadable, format!("{} is not a regular file", name.display()))
                .with_remedy("For the files in a folder, use a glob such as folder/*.csv")),
            // A link to nothing is a file that was meant to be read.
            Err(error) if is_absence(&error) && !path.is_symlink() => Ok(()),
            Err(error) => Err(cannot_list(name, &error)),
        }
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub(crate) fn bad_glob(error: &glob::PatternError) -> Fault {
    Fault::invalid_spec(format!("`path` is not a valid glob: {}", error.msg))
}

fn cannot_list(path: &Path, error: &io::Error) -> Fault {
    Fault::new(Reason::InputUnreadable, format!("{} cannot be read: {error}", path.display()))
}
