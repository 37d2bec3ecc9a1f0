//! Files on an SFTP server.

mod host_key;
mod login;
mod read;
mod session;
mod write;

use std::{
    borrow::Cow,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use russh_sftp::protocol::{FileAttributes, SftpString, StatusCode};
use tranche_crds::{Job, Sftp};
use tranche_model::{Fault, Reason, Result};

use self::{
    read::RemoteFile,
    session::{Link, Session, wait_for},
};
use super::{
    Entry, FileBytes, Found, Location, Stamp, Storage,
    disk::spool,
    raw_name,
    walk::{Obstacles, Report, Tree, not_a_file},
};
use crate::{contract::StepContext, secrets::Secrets};

/// What a step may reach SFTP servers with.
pub(super) struct Access {
    job: Arc<Job>,
    secrets: Secrets,
    /// Names one execution of one step.
    occasion: String,
}

impl Access {
    pub(super) fn new(context: &StepContext) -> Self {
        let occasion = format!("{} {}", context.key(), context.attempt);
        Self { job: Arc::clone(&context.job), secrets: context.secrets.clone(), occasion }
    }
}

/// The files at an `sftp://` URL.
pub(super) struct Server {
    link: Arc<Link>,
    /// `sftp://CONNECTION`, which starts the name of each file.
    url: String,
    path: String,
    glob: Option<String>,
    occasion: String,
    /// The folder that was last asked about, and what the server calls it. Files come folder by folder.
    real_folder: Mutex<(PathBuf, PathBuf)>,
    obstacles: Obstacles,
}

impl Server {
    /// It logs in only when it is first used.
    pub(super) fn new(location: &Location, access: &Access) -> Result<Self> {
        let (name, spec, path) = access.job.spec.sftp_server_of(&location.text).map_err(Fault::invalid_spec)?;
        let url = format!("{}{name}", Sftp::SCHEME);
        Ok(Self {
            link: Link::shared(name, spec, &access.secrets),
            path: path.to_owned(),
            glob: location.glob.as_ref().and_then(|glob| glob.strip_prefix(&url)).map(str::to_owned),
            occasion: access.occasion.clone(),
            real_folder: Mutex::default(),
            obstacles: location.obstacles.clone(),
            url,
        })
    }

    fn path_of<'a>(&self, name: &'a str) -> Cow<'a, Path> {
        raw_name::path_of(&name[self.url.len()..])
    }

    fn with_session<T>(&self, work: impl AsyncFnOnce(&Arc<Session>) -> Result<T>) -> Result<T> {
        wait_for(async { work(&self.link.session().await?).await })
    }

    fn attributes(&self, path: &Path) -> Result<Option<FileAttributes>> {
        self.with_session(async |session| session.attributes(path).await)
    }
}

/// A path as the server is told it. It takes one that is not absolute from the account's home.
fn remote(path: &Path) -> SftpString {
    match path.strip_prefix("/~") {
        Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
        Ok(relative) => relative.as_os_str().as_bytes().into(),
        Err(_) => path.as_os_str().as_bytes().into(),
    }
}

fn stamp_of(file: &FileAttributes) -> Stamp {
    Stamp { size: file.len(), modified: (file.mtime.unwrap_or(0).into(), 0) }
}

/// Some servers give no type for a plain file.
fn is_plain_file(file: &FileAttributes) -> bool {
    file.is_regular() || file.permissions.is_none_or(|mode| mode & libc::S_IFMT == 0)
}

/// An entry's handle is its time of change, and then its path if that is not UTF-8.
fn split_handle(entry: &Entry) -> (u32, Option<&Path>) {
    let (time, path) = entry.handle.split_first_chunk().expect("the entry is of this storage");
    (u32::from_be_bytes(*time), (!path.is_empty()).then(|| Path::new(OsStr::from_bytes(path))))
}

impl Storage for Server {
    fn list(&self, report: Report<'_>) -> Result<()> {
        self.report_matches(&self.path, self.glob.as_deref(), report)
    }

    fn open(&self, entry: &Entry) -> Result<Box<dyn FileBytes>> {
        let path: PathBuf = split_handle(entry).1.map_or_else(|| self.path_of(&entry.name), Cow::from).into();
        let file = self.with_session(async |session| RemoteFile::open(session, path, &self.occasion).await)?;
        Ok(Box::new(file))
    }

    fn real_name(&self, name: &str) -> Result<PathBuf> {
        let (path, mut known) = (self.path_of(name), self.real_folder.lock().expect("no holder panics"));
        let folder = path.parent().unwrap_or(&path);
        if known.0 != folder {
            let answer = self.with_session(async |session| match session.sftp.realpath(remote(folder)).await {
                Err(error) if !session::is_refused(&error) => Err(session.unreadable("look at the folder", error)),
                answer => Ok(answer.ok().and_then(|mut answer| answer.files.pop())),
            })?;
            *known =
                (folder.to_owned(), answer.map_or(folder.to_owned(), |real| OsStr::from_bytes(&real.filename).into()));
        }
        // Two connections may lead to one account.
        let Sftp { host, port, user, .. } = &self.link.spec;
        let account = format!("{}{user}@{host}:{}", Sftp::SCHEME, port.unwrap_or(22));
        let folder = known.1.strip_prefix("/").unwrap_or(&known.1);
        Ok(Path::new(&account).join(folder).join(path.file_name().unwrap_or_default()))
    }

    fn raw_name(&self, entry: &Entry) -> Option<Vec<u8>> {
        Some([self.url.as_bytes(), split_handle(entry).1?.as_os_str().as_bytes()].concat())
    }

    fn listed_stamp(&self, entry: &Entry) -> Result<Option<Stamp>> {
        Ok(Some(Stamp { size: entry.size, modified: (split_handle(entry).0.into(), 0) }))
    }
}

impl Tree for Server {
    type Child = FileAttributes;

    fn children(&self, folder: &Path, visit: &mut dyn FnMut(&OsStr, &FileAttributes) -> Result<()>) -> Result<()> {
        let doing = format!("list {}", folder.display());
        let opened = self.with_session(async |session| match session.sftp.opendir(remote(folder)).await {
            Ok(opened) => Ok(Some(session.own(opened))),
            Err(error) if session::is_status(&error, StatusCode::NoSuchFile) => Ok(None),
            // Servers differ in what they say of a file that is taken for a folder.
            Err(_) if session.attributes(folder).await.is_ok_and(|it| it.is_some_and(|it| it.is_regular())) => Ok(None),
            Err(error) => Err(session.unreadable(&doing, error)),
        })?;
        let Some(opened) = opened else { return Ok(()) };
        loop {
            let page = match wait_for(async { Ok(opened.session.sftp.readdir(opened.id()).await) })? {
                Err(error) if session::is_status(&error, StatusCode::Eof) => return Ok(()),
                page => page.map_err(|error| opened.session.unreadable(&doing, error))?.files,
            };
            if page.is_empty() {
                return Ok(());
            }
            for file in &page {
                // A name from the server must not lead out of its folder.
                if !matches!(file.filename.as_bytes(), b"" | b"." | b"..") && !file.filename.contains(&b'/') {
                    visit(OsStr::from_bytes(&file.filename), &file.attrs)?;
                }
            }
        }
    }

    fn obstacles(&self) -> &Obstacles {
        &self.obstacles
    }

    fn is_folder(child: &FileAttributes) -> bool {
        child.is_dir()
    }

    fn is_file(&self, name: &Path) -> Result<bool> {
        Ok(self.attributes(name)?.is_some_and(|file| is_plain_file(&file)))
    }

    fn add(&self, name: &Path, listed: Option<&FileAttributes>, report: Report<'_>) -> Result<()> {
        let is_glob = self.glob.is_some();
        let file = match listed {
            _ if is_glob && spool::is_temporary(name) => return Ok(()),
            Some(file) if file.is_dir() || file.is_regular() && file.size.is_some() => Some(file.clone()),
            _ => self.attributes(name)?,
        };
        match file {
            Some(file) if is_plain_file(&file) => {
                let path = if name.to_str().is_some() { &[] } else { name.as_os_str().as_bytes() };
                let handle = [&file.mtime.unwrap_or(0).to_be_bytes(), path].concat();
                report(Found { name: &format!("{}{}", self.url, name.display()), size: file.len(), handle: &handle })
            }
            Some(file) if file.is_dir() && is_glob => Ok(()),
            Some(_) => Err(not_a_file(name)),
            // A link to nothing is a file that was meant to be read.
            None if listed.is_some_and(FileAttributes::is_symlink) => {
                Err(Fault::new(Reason::InputUnreadable, format!("{} is a link to nothing", name.display())))
            }
            None => Ok(()),
        }
    }
}
