//! A path of the manifest, and the storage that it is in.

use std::{path::PathBuf, sync::Arc};

use glob::{MatchOptions, Pattern};
use tranche_crds::Sftp;
use tranche_model::{Bindings, Fault, Heap, Reason, Result, Template};

use super::{Listing, WritableStorage, disk::Disk, objects::Bucket, sftp, walk::Obstacles};
use crate::contract::StepContext;

/// As in a shell: `*` matches neither a slash nor the dot that hides an upload in progress.
pub(super) const AS_A_SHELL: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

pub(super) const GLOB_MARKS: [char; 3] = ['*', '?', '['];

/// A reader's `path`, with the values of its expressions in place.
#[derive(Clone)]
pub(crate) struct Location {
    /// As the user would write it.
    pub text: String,
    /// The glob, if the path is one. In it, what the expressions gave matches only itself.
    pub glob: Option<String>,
    pub folder: PathBuf,
    /// Object stores need one.
    runtime: Option<tokio::runtime::Handle>,
    sftp: Option<Arc<sftp::Access>>,
    pub(super) obstacles: Obstacles,
}

impl Location {
    pub(crate) fn new(path: &str, context: &StepContext) -> Result<Self> {
        let mut template = Template::compile(path, &context.scope)?;
        let mut render = |escape| template.render(&mut Heap::default(), &Bindings::default(), escape);
        let is_glob = render(|_| String::new())?.contains(GLOB_MARKS);
        let glob = if is_glob { Some(render(Pattern::escape)?) } else { None };
        Ok(Self { glob, ..Self::literal(&render(str::to_owned)?, context) })
    }

    /// The one file with this name.
    pub(super) fn literal(name: &str, context: &StepContext) -> Self {
        Self {
            text: name.to_owned(),
            glob: None,
            folder: context.folder.clone(),
            runtime: Some(context.runtime.clone()),
            sftp: Some(Arc::new(sftp::Access::new(context))),
            obstacles: Obstacles::default(),
        }
    }

    /// A path on disk, outside any step.
    #[cfg(any(test, feature = "fuzzing"))]
    pub(crate) fn in_folder(path: &str, folder: &std::path::Path) -> Self {
        let glob = path.contains(GLOB_MARKS).then(|| path.to_owned());
        Self {
            text: path.to_owned(),
            glob,
            folder: folder.to_owned(),
            runtime: None,
            sftp: None,
            obstacles: Obstacles::default(),
        }
    }

    /// The files that are there now.
    pub(crate) fn list(&self) -> Result<Listing> {
        self.listing(None)
    }

    /// As [`Self::list`], where a match that cannot be read is no error but one of the faults that come with the rest.
    pub(crate) fn list_leniently(&self) -> Result<(Listing, Vec<Fault>)> {
        let obstacles = Obstacles::collected();
        Ok((Self { obstacles: obstacles.clone(), ..self.clone() }.list()?, obstacles.take()))
    }

    /// Those of these files that are there now. The names are from an earlier listing, and in order.
    pub(crate) fn find(&self, names: &[String]) -> Result<Listing> {
        self.listing(Some(names))
    }

    fn listing(&self, only: Option<&[String]>) -> Result<Listing> {
        let listing = self.storage().and_then(|storage| Listing::new(storage, only));
        listing.map_err(|fault| if self.is_url() { fault.at(&self.text) } else { fault })
    }

    pub(super) fn storage(&self) -> Result<Arc<dyn WritableStorage>> {
        Ok(match (&self.runtime, &self.sftp) {
            (_, Some(access)) if self.text.starts_with(Sftp::SCHEME) => Arc::new(sftp::Server::new(self, access)?),
            (Some(runtime), _) if self.is_url() => Arc::new(Bucket::connect(self, runtime)?),
            _ => Arc::new(Disk(self.clone())),
        })
    }

    pub(crate) fn missing(&self) -> Fault {
        let problem = if self.glob.is_some() { "no file matches" } else { "there is no file" };
        let path = if self.is_url() { PathBuf::from(&self.text) } else { self.folder.join(&self.text) };
        Fault::new(Reason::InputMissing, format!("{problem} {}", path.display()))
            .with_remedy("Put the input there and restart, or set `strict: false` if there may be none")
    }

    /// `None` for a path on a disk.
    pub(crate) fn scheme(&self) -> Option<&str> {
        self.text.split_once("://").filter(|_| self.is_url()).map(|(scheme, _)| scheme)
    }

    pub(crate) fn is_url(&self) -> bool {
        tranche_crds::is_url(&self.text)
    }
}

pub(super) fn bad_glob(error: &glob::PatternError) -> Fault {
    Fault::invalid_spec(format!("`path` is not a valid glob: {}", error.msg))
}
