//! Finds the files that a path means.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use glob::{MatchOptions, Pattern};
use tranche_model::{Bindings, Fault, Heap, Reason, Result, Template};

use crate::contract::StepContext;

/// As in a shell: `*` matches neither a slash nor the dot that hides an upload in progress.
pub(super) const AS_A_SHELL: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// A reader's `path`, with the values of its expressions in place.
pub(super) struct Location {
    /// As the user would write it.
    pub text: String,
    /// The glob, if the path is one. In it, what the expressions gave matches only itself.
    pub glob: Option<String>,
    pub folder: PathBuf,
}

/// A file that a path means.
#[derive(Clone)]
pub(super) struct Entry {
    pub name: String,
    pub size: u64,
    pub path: PathBuf,
}

impl Location {
    pub(super) fn new(path: &str, context: &StepContext) -> Result<Self> {
        let mut template = Template::compile(path, &context.scope)?;
        let mut render = |escape| template.render(&mut Heap::default(), &Bindings::default(), escape);
        let is_glob = render(|_| String::new())?.contains(['*', '?', '[']);
        let glob = if is_glob { Some(render(Pattern::escape)?) } else { None };
        Ok(Self { text: render(str::to_owned)?, glob, folder: context.folder.clone() })
    }

    /// The files that are there now, in the order of their names.
    pub(super) fn list(&self) -> Result<Vec<Entry>> {
        let mut entries = match &self.glob {
            Some(glob) => self.matches(glob)?,
            None => self.single()?.into_iter().collect(),
        };
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|a, b| a.name == b.name);
        Ok(entries)
    }

    pub(super) fn missing(&self) -> Fault {
        let problem = if self.glob.is_some() { "no file matches" } else { "there is no file" };
        Fault::new(Reason::InputMissing, format!("{problem} {}", self.folder.join(&self.text).display()))
            .with_remedy("Put the input there and restart, or set `strict: false` if there may be none")
    }

    fn single(&self) -> Result<Option<Entry>> {
        let path = self.folder.join(&self.text);
        match fs::metadata(&path) {
            Ok(metadata) if metadata.is_file() => {
                Ok(Some(Entry { name: self.text.clone(), size: metadata.len(), path }))
            }
            Ok(_) => Err(Fault::new(Reason::InputUnreadable, format!("{} is not a regular file", self.text))
                .with_remedy("For the files in a folder, use a glob such as folder/*.csv")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(cannot_list(&path, &error)),
        }
    }

    fn matches(&self, glob: &str) -> Result<Vec<Entry>> {
        let is_relative = Path::new(glob).is_relative();
        let folder = std::path::absolute(self.folder.join(".")).map_err(|error| cannot_list(&self.folder, &error))?;
        let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(glob);
        let mut entries = Vec::new();
        for path in glob::glob_with(&pattern.to_string_lossy(), AS_A_SHELL).map_err(|error| bad_glob(&error))? {
            let path = path.map_err(|error| cannot_list(error.path(), error.error()))?;
            let metadata = fs::metadata(&path).map_err(|error| cannot_list(&path, &error))?;
            if metadata.is_file() {
                let name = path.strip_prefix(&folder).ok().filter(|_| is_relative).unwrap_or(&path);
                entries.push(Entry { name: name.to_string_lossy().into_owned(), size: metadata.len(), path });
            }
        }
        Ok(entries)
    }
}

pub(super) fn bad_glob(error: &glob::PatternError) -> Fault {
    Fault::invalid_spec(format!("`path` is not a valid glob: {}", error.msg))
}

fn cannot_list(path: &Path, error: &io::Error) -> Fault {
    Fault::new(Reason::InputUnreadable, format!("{} cannot be read: {error}", path.display()))
}
