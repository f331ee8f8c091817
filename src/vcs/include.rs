//! `.worktreeinclude`: the files outside version control, such as `.env`, that a new checkout needs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::model::{Error, Result, Workspace, text};
use crate::sys::paths;

const LIST: &str = ".worktreeinclude";

/// Copies the project's files that match its list, which is written as a `.gitignore` is, and that the
/// checkout lacks. Returns warnings.
pub fn copy_included(Workspace { vcs, root, path, .. }: &Workspace) -> Result<Vec<String>> {
    if !root.join(LIST).is_file() {
        return Ok(Vec::new());
    }
    let list = format!("--exclude-from={LIST}");
    let args = ["ls-files", "-z", "--others", "--ignored", &list, "--", ":(exclude).jj"];
    let listed = super::repo(*vcs, root)?.objects().git.feed(&args, b"")?;
    let mut refused = Vec::<String>::new();
    for file in listed.split(|&byte| byte == 0).filter(|name| !name.is_empty() && !name.ends_with(b"/")) {
        let file = Path::new(OsStr::from_bytes(file));
        let target = path.join(file);
        if target.symlink_metadata().is_ok() {
            continue;
        }
        let source = root.join(file).canonicalize().ok().filter(|source| source.starts_with(root));
        let nearest = target.ancestors().find(|folder| folder.symlink_metadata().is_ok());
        let stays_inside =
            nearest.and_then(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(path));
        match source.filter(|_| stays_inside) {
            Some(source) => copy(root, file, &source, &target).map_err(Error::at(&target))?,
            None => refused.push(file.to_string_lossy().into()),
        }
    }
    let exposed = super::checkout(*vcs, path)?.status()?.dirty_names();
    let warnings = [
        (refused, "were not copied, since a link leads out of the project"),
        (exposed, "are not ignored, so an agent may commit them"),
    ];
    let warnings = warnings.into_iter().filter(|(files, _)| !files.is_empty());
    Ok(warnings
        .map(|(files, what)| format!("files of {LIST} {what}: {}", text::some_of(&files, 4)))
        .collect())
}

/// A link becomes the file that it leads to, or if that is a folder, a link to the checkout's own.
fn copy(root: &Path, file: &Path, source: &Path, target: &Path) -> std::io::Result<()> {
    target.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    if source.is_dir() {
        let up: std::path::PathBuf = file.components().skip(1).map(|_| "..").collect();
        return std::os::unix::fs::symlink(
            up.join(".").join(source.strip_prefix(root).unwrap_or(source)),
            target,
        );
    }
    // A copy that was cut short would pass for the file when the spawn is repeated.
    let partial = paths::with_suffix(target, ".mu-partial");
    std::fs::copy(source, &partial).and_then(|_| std::fs::rename(&partial, target))
}
