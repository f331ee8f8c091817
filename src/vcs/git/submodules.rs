//! A workspace's submodules are clones of the user's own, so they need no network and have the
//! commits that were never pushed.

use std::path::Path;

use crate::model::Result;
use crate::vcs::Standing;
use crate::vcs::call::Call;

pub fn lend(root: &Path, checkout: &Path) -> Result<()> {
    for (name, path) in shared(root, checkout)? {
        let (lender, own) = (root.join(&path), checkout.join(&path));
        let git = Call::git(checkout).settings(&["protocol.file.allow=always"]);
        let source = lender.to_string_lossy();
        if own.join(".git").exists() {
            // The user's may have commits by now that are on no branch.
            let wanted = git.read(&["rev-parse", &format!("HEAD:{path}")])?;
            Call::git(&own).ask(&["fetch", "--quiet", "--no-tags", &source, &wanted])?;
        }
        let (url, is_new) = (format!("submodule.{name}.url={source}"), !own.join(".git").exists());
        let update =
            ["--literal-pathspecs", "submodule", "--quiet", "update", "--checkout", "--no-fetch", "--"];
        git.settings(&[&url]).write(&[&update[..], &[&path]].concat())?;
        if is_new && let Some(origin) = Call::git(&lender).ask(&["remote", "get-url", "origin"])? {
            Call::git(&own).write(&["remote", "set-url", "--", "origin", &origin])?;
        }
        lend(&lender, &own)?;
    }
    Ok(())
}

/// Returns the submodules that the work has moved.
pub fn fetch(root: &Path, checkout: &Path, Standing { head, base, .. }: &Standing) -> Result<Vec<String>> {
    let git = Call::git(checkout);
    let mut moved = Vec::new();
    for (_, path) in shared(root, checkout)? {
        let at = |commit: &str| git.ask(&["rev-parse", "--verify", "--quiet", &format!("{commit}:{path}")]);
        if at(head)? != at(base)? {
            take_head(&root.join(&path), &checkout.join(&path))?;
            moved.push(path);
        }
    }
    Ok(moved)
}

fn take_head(lender: &Path, own: &Path) -> Result<()> {
    if !own.join(".git").exists() {
        return Ok(());
    }
    let kept = format!("HEAD:refs/mu/landed/{}", Call::git(own).read(&["rev-parse", "HEAD"])?);
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", &own.to_string_lossy(), &kept];
    Call::git(lender).write(&fetch)?;
    shared(lender, own)?.iter().try_for_each(|(_, path)| take_head(&lender.join(path), &own.join(path)))
}

/// The name and path of each submodule of `checkout` that the user has checked out too.
fn shared(root: &Path, checkout: &Path) -> Result<Vec<(String, String)>> {
    if !checkout.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let args = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
    let listed = Call::git(checkout).ask(&args)?.unwrap_or_default();
    let submodule = |record: &str| {
        let (key, path) = record.split_once('\n')?;
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
        let is_inside =
            root.join(path).canonicalize().ok()?.starts_with(root) && Path::new(path).is_relative();
        let is_there = root.join(path).join(".git").exists() && checkout.join(path).is_dir();
        (is_inside && is_there && root.join(path) != root).then(|| (name.into(), path.into()))
    };
    Ok(listed.split_terminator('\0').filter_map(submodule).collect())
}
