//! Questions about commits and trees, put to the git store of either kind of repository.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::call::Call;
use crate::model::{Error, Result, Time, Uid};
use crate::sys::paths;

#[derive(Clone)]
pub struct Objects {
    pub(super) git: Call,
    /// The same for every checkout of one repository.
    pub store: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub sha: String,
    pub at: Time,
    pub author: String,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangedFile {
    pub path: String,
    /// Added and removed. `None` if they were not counted.
    pub lines: Option<(usize, usize)>,
    pub is_uncommitted: bool,
    pub is_untracked: bool,
}

/// The paths that some work has changed.
#[derive(Clone, Debug, Default)]
pub(super) struct Footprint {
    pub(super) files: BTreeSet<String>,
    /// The folders that it has done away with.
    folders: BTreeSet<String>,
}

pub(super) struct Merged {
    pub tree: String,
    pub is_clean: bool,
    pub conflicts: Vec<String>,
}

/// A place for the objects that looking has to make, so that none gets into the user's repository.
pub(super) struct Scratch(TempDir);

impl Scratch {
    pub fn within(folder: &Path) -> Result<Self> {
        paths::make_private_folder(folder)?;
        // Those of a mu that was killed.
        for entry in folder.read_dir()?.flatten() {
            let age = entry.metadata().ok().and_then(|meta| meta.modified().ok()?.elapsed().ok());
            if age > Some(Duration::from_secs(3600)) {
                let _ = std::fs::remove_dir_all(entry.path());
            }
        }
        let made = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir_in(folder);
        made.map(Self).map_err(Error::at(folder))
    }

    /// A path in it that stands for `path`.
    pub fn place_for(&self, path: &Path) -> PathBuf {
        self.0.path().join(Uid::digest(&[path.as_os_str().as_encoded_bytes()]).to_string())
    }

    /// The same objects, to which new ones are added here.
    pub fn over(&self, Objects { git, store }: Objects) -> Result<Objects> {
        let own = self.place_for(&store);
        paths::make_private_folder(&own)?;
        let quoted = format!("\"{}\"", store.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""));
        let git = git
            .variable("GIT_OBJECT_DIRECTORY", own)
            .variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted)
            .settings(&["core.compression=0", "core.fsync=none"]);
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        Ok(Objects { git: names.into_iter().fold(git, |git, name| git.variable(name, "mu")), store })
    }
}

impl Objects {
    /// Newest first.
    pub fn log(&self, revisions: &[&str], most: usize) -> Result<Vec<Commit>> {
        let most = most.min(i32::MAX as usize).to_string();
        let args = ["log", "-z", "--format=%H%n%ct%n%an%n%s", "-n", &most];
        let listed = self.git.read(&[&args, revisions, &["--"]].concat())?;
        Ok(listed.split_terminator('\0').filter_map(Commit::parse).collect())
    }

    pub fn count(&self, revisions: &[&str]) -> Result<usize> {
        number(&self.git.read(&[&["rev-list", "--count"], revisions, &["--"]].concat())?)
    }

    pub fn changed(&self, from: &str, to: &str) -> Result<BTreeSet<String>> {
        self.footprint(from, to).map(|footprint| footprint.files)
    }

    pub(super) fn footprint(&self, from: &str, to: &str) -> Result<Footprint> {
        self.compare(from, to, &[]).map(|(footprint, _)| footprint)
    }

    /// The files that some commit on either side has added.
    pub fn ever_added(&self, one: &str, other: &str) -> Result<BTreeSet<String>> {
        let args = ["log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A"];
        let listed = self.git.read(&[&args[..], &[&format!("{one}...{other}"), "--"]].concat())?;
        Ok(listed.split('\0').filter(|path| !path.is_empty()).map(Into::into).collect())
    }

    /// With `--numstat` among `more`, each file's line counts too.
    pub(super) fn compare(
        &self,
        from: &str,
        to: &str,
        more: &[&str],
    ) -> Result<(Footprint, Vec<ChangedFile>)> {
        let (mut footprint, mut files) = (Footprint::default(), Vec::new());
        if from == to {
            return Ok((footprint, files));
        }
        let args = ["diff-tree", "-r", "-t", "-z", "--no-renames", "--raw"];
        let listed = self.git.read(&[&args, more, &[from, to, "--"]].concat())?;
        let mut fields = listed.split_terminator('\0');
        while let Some(field) = fields.next() {
            if let Some(modes) = field.strip_prefix(':') {
                let path = fields.next().unwrap_or_default().to_owned();
                if !modes.split(' ').take(2).any(|mode| mode == "040000") {
                    footprint.files.insert(path);
                } else if modes.ends_with('D') {
                    footprint.folders.insert(path);
                }
            } else if let [added, removed, path] = field.splitn(3, '\t').collect::<Vec<_>>()[..] {
                // A binary file has dashes for counts.
                let lines = added.parse().ok().zip(removed.parse().ok());
                files.push(ChangedFile {
                    path: path.into(),
                    lines,
                    is_uncommitted: false,
                    is_untracked: false,
                });
            }
        }
        Ok((footprint, files))
    }

    pub(super) fn commit(&self, tree: &str, parents: &[&str]) -> Result<String> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        let args = ["commit-tree", "--no-gpg-sign", "-m", "-", tree];
        self.git.read(&args.into_iter().chain(parents).collect::<Vec<_>>())
    }

    /// Merges each pair of commits, all in one process.
    pub(super) fn merge(&self, pairs: &[[&str; 2]]) -> Result<Vec<Merged>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let input: String = pairs.iter().map(|[one, other]| format!("{one} {other}\n")).collect();
        let args = ["merge-tree", "--stdin", "--name-only", "--no-messages"];
        let output = self.git.feed(&args, input.as_bytes())?;
        let output = String::from_utf8_lossy(&output);
        let merged = |(record, pair): (&str, &[&str; 2])| {
            let mut fields = record.split('\0');
            let (is_clean, tree) = (fields.next() == Some("1"), fields.next().unwrap_or_default().into());
            // A file that a folder is in the way of gets the name of its side.
            let plain = |path: &str| {
                pair.iter().fold(path.to_owned(), |path, id| path.replace(&format!("~{id}"), ""))
            };
            let conflicts: BTreeSet<_> = fields.map(plain).collect();
            Merged { tree, is_clean, conflicts: conflicts.into_iter().collect() }
        };
        let all: Vec<_> = output.split_terminator("\0\0").zip(pairs).map(merged).collect();
        if all.len() != pairs.len() {
            return Err(Error::substrate("VcsError", "git merge-tree left a merge unanswered"));
        }
        Ok(all)
    }
}

impl Commit {
    /// From the id, the seconds, the author and the subject, a line each.
    pub(super) fn parse(record: &str) -> Option<Self> {
        let mut lines = record.splitn(4, '\n');
        let (sha, seconds) = (lines.next()?, lines.next()?.split(' ').next()?.parse::<i64>().ok()?);
        let is_id = sha.len() >= 40 && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
        Some(Self {
            sha: is_id.then(|| sha.into())?,
            at: Time(seconds.saturating_mul(1000)),
            author: lines.next()?.into(),
            subject: lines.next()?.into(),
        })
    }
}

impl Footprint {
    pub fn of(files: impl IntoIterator<Item = String>) -> Self {
        Self { files: files.into_iter().collect(), folders: BTreeSet::new() }
    }

    /// The files that both have changed, and those of either in a folder that the other has removed
    /// or has a file in the place of. A merge can conflict nowhere else.
    pub fn overlap(&self, other: &Self) -> Vec<String> {
        let both = self.within(other).chain(other.within(self));
        both.collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }

    /// Its files that `other` has changed, or has changed a folder of.
    fn within<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        self.files.iter().filter(|file| {
            let mut folders = file.match_indices('/').map(|(end, _)| &file[..end]);
            other.files.contains(*file)
                || folders.any(|folder| other.files.contains(folder) || other.folders.contains(folder))
        })
    }
}

pub(super) fn number(text: &str) -> Result<usize> {
    text.trim().parse().map_err(|_| Error::substrate("VcsError", format!("git gave {text:?} for a count")))
}
