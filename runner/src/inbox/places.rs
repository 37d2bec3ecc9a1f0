//! An inbox's paths, with the values of their expressions in place.

use glob::Pattern;
use tranche_crds::Inbox;
use tranche_model::{Fault, Reason, Result};

use super::rules::Folder;
use crate::{
    contract::StepContext,
    storage::{Hiding, Location, Place},
};

pub(super) struct Places {
    pub context: StepContext,
    pub spec: Inbox,
    pub files: Location,
    /// Each is without a slash at its end.
    done: Option<String>,
    rejected: Option<String>,
}

impl Places {
    pub(super) fn new(context: StepContext) -> Result<Self> {
        let spec = context.job.spec.inbox.clone().ok_or_else(|| Fault::invalid_spec("the job has no inbox"))?;
        let folder = |path: &Option<String>| {
            let location = path.as_deref().map(|path| Location::new(path, &context)).transpose()?;
            Ok::<_, Fault>(location.map(|location| location.text.trim_end_matches('/').to_owned()))
        };
        let (files, done, rejected) =
            (Location::new(&spec.path, &context)?, folder(&spec.done)?, folder(&spec.rejected)?);
        Ok(Self { context, spec, files, done, rejected })
    }

    pub(super) fn place(&self, name: &str) -> Result<Place> {
        Place::new(name, &self.context)
    }

    pub(super) fn folder(&self, folder: Folder) -> Option<&str> {
        match folder {
            Folder::Done => self.done.as_deref(),
            Folder::Rejected => self.rejected.as_deref(),
        }
    }

    /// The markers of `readySuffix`.
    pub(super) fn markers(&self) -> Option<Location> {
        let (suffix, mut markers) = (self.spec.ready_suffix.as_ref()?, self.files.clone());
        markers.text += suffix;
        if let Some(glob) = &mut markers.glob {
            *glob += if glob.ends_with("**") { "/*" } else { "" };
            *glob += &Pattern::escape(suffix);
        }
        Some(markers)
    }

    /// Whether this file lies in `done` or `rejected`, however those are spelled. It blocks.
    pub(super) fn is_in_archive(&self, path: &str) -> Result<bool> {
        let file = self.place(path)?;
        let beside = |folder: &String| self.place(&format!("{folder}/{}", file.file_name()));
        // An archive that cannot be reached must not keep files from being loaded.
        let archives =
            self.done.iter().chain(&self.rejected).filter_map(|it| beside(it).and_then(|it| it.real_name()).ok());
        let archives: Vec<_> = archives.collect();
        Ok(!archives.is_empty() && archives.contains(&file.real_name()?))
    }

    /// Fails unless files can arrive in the inbox's folder. One that is not there looks like an empty one, but is more
    /// likely a typing error or a lost mount. It blocks.
    pub(super) fn check_folder(&self) -> Result<()> {
        if self.is_in_archive(&self.files.text)? {
            return Err(Fault::invalid_spec("spec.inbox: `done` or `rejected` is the folder that files arrive in")
                .with_remedy("Name another folder, which may be inside that one"));
        }
        let fixed = self.files.text.split(['*', '?', '[']).next().unwrap_or_default();
        if !fixed.contains('/') {
            return Ok(());
        }
        let folder = self.place(&format!("{}/", folder_of(fixed)))?;
        if folder.hiding() == Hiding::UntilFinished || folder.stamp()?.is_some() {
            return Ok(());
        }
        Err(Fault::new(Reason::InputMissing, format!("there is no folder {}", folder.name))
            .with_remedy("Create it, or correct `inbox.path`"))
    }
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
