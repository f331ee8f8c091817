//! Where mu keeps things.

use std::fs::{DirBuilder, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use directories::ProjectDirs;

use crate::model::suggest::Shell;
use crate::model::{Error, Result, Uid, text};

const DATABASE: &str = "mu.db";

/// Both paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    pub db: PathBuf,
    pub state: PathBuf,
}

impl Paths {
    pub fn from_env() -> Result<Self> {
        let absolute = |name| {
            std::env::var_os(name).filter(|value| !value.is_empty()).map(std::path::absolute).transpose()
        };
        match (absolute("MU_DB_PATH")?, absolute("MU_STATE_DIR")?) {
            (Some(db), Some(state)) => Ok(Self { db, state }),
            (Some(db), None) => Ok(Self::of_database(db)),
            (None, Some(state)) => Ok(Self::in_folder(state)),
            (None, None) => Self::standard().ok_or_else(|| Error::usage("no home folder; set MU_STATE_DIR")),
        }
    }

    pub fn in_folder(state: PathBuf) -> Self {
        Self { db: state.join(DATABASE), state }
    }

    /// A database named alone keeps the rest beside it, and touches nothing in the standard folder.
    pub fn of_database(db: PathBuf) -> Self {
        let standard = Self::standard().filter(|standard| standard.db == db);
        standard.unwrap_or_else(|| Self { state: with_suffix(&db, ".d"), db })
    }

    fn standard() -> Option<Self> {
        let dirs = project_dirs()?;
        Some(Self::in_folder(dirs.state_dir().unwrap_or(dirs.data_local_dir()).to_owned()))
    }

    /// Whether the database was named alone, and so is to touch nothing real.
    pub fn is_scratch(&self) -> bool {
        self.state == with_suffix(&self.db, ".d")
    }

    /// A folder within the state folder, made if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.state.join(name);
        make_private_folder(&path)?;
        Ok(path)
    }

    /// The file by which to take a lock.
    pub fn lock(&self, name: &str) -> Result<PathBuf> {
        Ok(self.folder("locks")?.join(name))
    }

    /// The file with the last that a run's pane showed, if the run died.
    pub fn last_output(&self, run: Uid) -> PathBuf {
        self.state.join("output").join(format!("{run}.txt"))
    }

    /// Where the executor writes what a task's agent is to do.
    pub fn brief(&self, task: Uid) -> PathBuf {
        self.state.join(format!("briefs/{task}.md"))
    }

    /// For what looking at a checkout has to write.
    pub fn scratch(&self) -> PathBuf {
        self.state.join("scratch")
    }

    /// Where a run's CLI listens. A socket's path has to be short.
    pub fn socket(&self, run: Uid) -> PathBuf {
        let own = self.state.join("sockets").join(run.to_string());
        if own.as_os_str().len() < 100 { own } else { format!("/tmp/mu-{run}/socket").into() }
    }

    /// Whoever holds it may type into a run's pane.
    pub fn pane_lock(&self, run: Uid) -> Result<PathBuf> {
        self.lock(&format!("pane-{run}"))
    }

    /// Removes the files that were of use only while a run lasted.
    pub fn forget(&self, run: Uid) {
        let socket = self.socket(run);
        for file in self.pane_lock(run).iter().chain([&socket]) {
            let _ = std::fs::remove_file(file);
        }
        let _ = socket.parent().filter(|folder| !folder.starts_with(&self.state)).map(std::fs::remove_dir);
    }

    /// What another process needs in order to use exactly these paths.
    pub fn variables(&self) -> [(&'static str, &Path); 2] {
        [("MU_DB_PATH", &self.db), ("MU_STATE_DIR", &self.state)]
    }

    /// How another shell reaches this program and these paths. A command sets both variables or
    /// neither, since either one would combine with the other if that shell exports it.
    pub fn plain_shell(&self) -> Shell {
        let mut variables = self.variables().map(|(name, path)| (name, path.to_string_lossy().into_owned()));
        if self.db == self.state.join(DATABASE) {
            // An empty value counts as none.
            variables[0].1.clear();
        }
        let on_path = which::which("mu").ok().filter(|found| !found.starts_with(&self.state));
        let program = match this_program() {
            Ok(this) if on_path.and_then(|found| found.canonicalize().ok()).as_ref() != Some(&this) => {
                this.to_string_lossy().into_owned()
            }
            _ => "mu".into(),
        };
        let is_standard = Self::standard().as_ref() == Some(self);
        Shell { program, variables: if is_standard { Vec::new() } else { variables.into() } }
    }
}

pub fn project_dirs() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "mu-tui")
}

/// The first answer stands, since the system no longer says once an upgrade has replaced the file.
pub fn this_program() -> Result<PathBuf> {
    static PATH: std::sync::LazyLock<Result<PathBuf>> =
        std::sync::LazyLock::new(|| Ok(std::env::current_exe()?.canonicalize()?));
    PATH.clone()
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Sorted. None if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut found: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    found.sort();
    found
}

/// The bytes in the files under `folder`.
pub fn size_of(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    files.filter(|file| file.is_file()).map(|file| file.len()).sum()
}

/// The last bytes of a file, up to so many.
pub fn tail(path: &Path, most: u64) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    file.take(most).read_to_end(&mut bytes).map(|_| bytes)
}

/// Replaces the file whole, so that a reader never sees a part of it.
pub fn write_private(path: &Path, contents: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    make_private_folder(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder).map_err(Error::at(folder))?;
    std::fs::write(&file, contents).and_then(|()| Ok(file.persist(path)?)).map(drop).map_err(Error::at(path))
}

/// Has `write` make a file, which then takes the place of `path` if nothing has that.
pub fn create_whole<T>(path: &Path, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    if path.symlink_metadata().is_ok() || with_suffix(path, "-wal").exists() {
        return Err(Error::conflict(
            "FileExistsError",
            format!("{} exists, and is never overwritten", text::path(path)),
        ));
    }
    let beside = std::path::absolute(path)?.with_file_name("");
    let folder = tempfile::Builder::new().prefix(".mu-").tempdir_in(&beside).map_err(Error::at(&beside))?;
    let file = tempfile::NamedTempFile::new_in(&folder)?;
    let made = write(file.path())?;
    file.as_file().sync_all().and_then(|()| Ok(file.persist_noclobber(path)?)).map_err(Error::at(path))?;
    Ok(made)
}

pub fn make_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::at(path))
}

/// The kind of network filesystem that `path` is on, if it is on one.
#[cfg(target_os = "linux")]
pub fn network_filesystem(path: &Path) -> Option<&'static str> {
    match rustix::fs::statfs(path).ok()?.f_type as u32 {
        0x6969 => Some("NFS"),
        0x517b | 0xff53_4d42 | 0xfe53_4d42 => Some("SMB"),
        0x6573_5546 => Some("a FUSE mount, such as sshfs"),
        0x0102_1997 => Some("9p, as Windows drives are under WSL"),
        _ => None,
    }
}

#[cfg(not(target_os = "linux"))]
pub fn network_filesystem(path: &Path) -> Option<&'static str> {
    let name = rustix::fs::statfs(path).ok()?.f_fstypename.map(|byte| byte as u8);
    ["nfs", "smbfs", "afpfs", "webdav", "macfuse"].into_iter().find(|kind| name.starts_with(kind.as_bytes()))
}
