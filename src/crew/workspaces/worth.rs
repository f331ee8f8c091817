//! What in a checkout is worth keeping.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::{Result, Workspace, text};
use crate::sys::Config;
use crate::sys::config::Glob;
use crate::vcs;

/// A checkout's ignored files and folders.
#[derive(Default)]
pub(super) struct Ignored {
    pub build_output: Vec<PathBuf>,
    /// The rest, apart from those that the project has too, byte for byte.
    pub own: Vec<PathBuf>,
}

impl Ignored {
    pub fn sort(Workspace { path, root, .. }: &Workspace, entries: &[PathBuf]) -> Result<Self> {
        let globs = Config::load()?.workspace.build_output;
        let is_build_output = |entry: &PathBuf| {
            let name = entry.file_name().map_or(&**entry, Path::new);
            let named = globs.iter().any(|Glob(glob)| glob.matches_path(entry) || glob.matches_path(name));
            let path = path.join(entry);
            (named || path.join("CACHEDIR.TAG").is_file()) && !may_hold_a_repository(&path)
        };
        let (build_output, mut own): (_, Vec<_>) = entries.iter().cloned().partition(is_build_output);
        own.retain(|entry| !is_a_copy(entry, path, root));
        Ok(Self { build_output, own })
    }
}

/// The changes and unlanded commits in a workspace, in words. `None` if it has neither.
pub fn work_in(workspace: &Workspace) -> Option<String> {
    if !workspace.path.exists() {
        return None;
    }
    let look = || {
        let status = vcs::checkout(workspace.vcs, &workspace.path)?.holdings()?.status;
        let repo = vcs::repo(workspace.vcs, &workspace.root)?;
        // What it was started from with `--from` is not its own work.
        let ahead = if status.head == workspace.fork {
            0
        } else {
            repo.unlanded(&status.head, &workspace.base, &workspace.base_seen)?
        };
        let parts = [(status.dirty_names().len(), "changed file"), (ahead, "unlanded commit")];
        let parts = parts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(n, noun));
        Result::Ok(parts.chain(status.unfinished.map(Into::into)).collect::<Vec<_>>().join(" and "))
    };
    let words =
        look().unwrap_or_else(|error| format!("contents that {} cannot check ({error})", workspace.vcs));
    (!words.is_empty()).then_some(words)
}

/// The same, with whatever else would send it to the trash.
pub fn all_to_save(workspace: &Workspace) -> Result<Option<String>> {
    let held = vcs::checkout(workspace.vcs, &workspace.path).and_then(|it| it.holdings()).unwrap_or_default();
    let kept = Ignored::sort(workspace, &held.status.ignored)?.own;
    let kept: Vec<_> = kept.iter().map(|entry| entry.to_string_lossy()).collect();
    let ignored = (!kept.is_empty()).then(|| format!("ignored files ({})", text::some_of(&kept, 3)));
    let unsure = held.unsure.filter(|_| held.status.unfinished.is_none()).map(Into::into);
    let parts: Vec<_> = [work_in(workspace), ignored, unsure].into_iter().flatten().collect();
    Ok((!parts.is_empty()).then(|| parts.join(" and ")))
}

/// A clone, a worktree or a bare repository, at any depth. What cannot be read may be one.
fn may_hold_a_repository(folder: &Path) -> bool {
    let is_sign = |entry: walkdir::DirEntry| {
        [".git", ".jj"].iter().any(|mark| entry.file_name() == *mark)
            || entry.file_name() == "HEAD" && entry.path().with_file_name("objects").is_dir()
    };
    WalkDir::new(folder).follow_root_links(false).into_iter().any(|entry| entry.map_or(true, is_sign))
}

/// Larger files are kept without being compared.
const LARGEST_COPY: u64 = 16 << 20;

fn is_a_copy(entry: &Path, checkout: &Path, root: &Path) -> bool {
    let is_same = |found: walkdir::DirEntry| {
        // A link in the project may lead back into this very checkout.
        let original = root.join(found.path().strip_prefix(checkout).ok()?).canonicalize().ok()?;
        let (own, theirs) = (found.metadata().ok()?, original.metadata().ok()?);
        let is_alike =
            own.is_file() && theirs.is_file() && own.len() == theirs.len() && own.len() <= LARGEST_COPY;
        let is_equal = is_alike && std::fs::read(found.path()).ok()? == std::fs::read(&original).ok()?;
        Some(!original.starts_with(checkout) && (own.is_dir() || is_equal))
    };
    let mut all = WalkDir::new(checkout.join(entry)).follow_root_links(false).into_iter();
    all.all(|found| found.ok().and_then(is_same) == Some(true))
}
