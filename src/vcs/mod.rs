//! Version control, through the programs themselves so that the user's configuration and hooks hold.
//! jj keeps its commits in a git store, so both are read by the same git plumbing. A read takes no
//! lock and changes no index, since a lock held for a moment makes an agent's commit fail.

mod backend;
mod call;
mod diff;
mod git;
mod include;
mod jj;
mod objects;
mod radar;
mod sapling;
mod scan;
mod standing;
mod status;

use std::path::Path;

pub use backend::{Checkout, Holdings, OnConflict, Repo};
pub use call::REDIRECTING;
pub use diff::{Diff, Work};
pub use include::copy_included;
pub use objects::{ChangedFile, Commit};
pub use radar::{Clash, Radar};
pub use scan::Changes;
pub use standing::Standing;
pub use status::Status;

use crate::model::{Error, Project, Result, Suggestion, Vcs, Workspace, suggest, text};

/// The nearest repository that holds `folder`. Where jj shares a folder with git, it is jj's.
pub fn around(folder: &Path) -> Option<(Vcs, &Path)> {
    let marks = [(".jj", Vcs::Jj), (".git", Vcs::Git), (".sl", Vcs::Sl)];
    let of = |root: &Path| marks.into_iter().find(|(mark, _)| root.join(mark).exists());
    folder.ancestors().find_map(|root| Some((of(root)?.1, root)))
}

/// The commit that is checked out around `folder`, if that can be told.
pub fn checked_out(folder: &Path) -> Option<String> {
    let (vcs, root) = around(folder)?;
    repo(vcs, root).ok()?.resolve(vcs.head()).ok()?
}

pub fn repo(vcs: Vcs, root: &Path) -> Result<Box<dyn Repo>> {
    Ok(match vcs {
        Vcs::Git => Box::new(git::Tree::at(root)?),
        Vcs::Jj => Box::new(jj::Tree::at(root)?),
        Vcs::Sl => return Err(sapling::no_workspaces(root)),
    })
}

/// Fails for anything but an additional checkout of some repository. In a folder that has lost its
/// link, the program would otherwise answer for a repository further up.
pub fn checkout(vcs: Vcs, path: &Path) -> Result<Box<dyn Checkout>> {
    match vcs {
        Vcs::Git if path.join(".git").is_file() => Ok(Box::new(git::Tree::at(path)?)),
        Vcs::Jj if path.join(".jj/repo").is_file() => Ok(Box::new(jj::Tree::at(path)?)),
        _ => Err(call::not_a_checkout(vcs, path)),
    }
}

/// The latest commits of the base branch, or with none of what is checked out.
pub fn commits(Project { vcs, root, base }: &Project, most: usize) -> Result<Vec<Commit>> {
    if *vcs == Vcs::Sl {
        return sapling::commits(root, most);
    }
    let repo = repo(*vcs, root)?;
    let tip = base.as_ref().map_or_else(|| repo.resolve(vcs.head()), |base| repo.tip(base))?;
    tip.map_or(Ok(Vec::new()), |tip| repo.objects().log(&[&tip], most))
}

/// The commit that a workspace's base is at.
pub fn base_tip(repo: &dyn Repo, Workspace { workstream, base, root, .. }: &Workspace) -> Result<String> {
    let missing = || format!("the base branch {base} is missing in {}", text::path(root));
    repo.tip(base)?
        .ok_or_else(|| Error::substrate("VcsError", missing()).suggest(suggest::set_project(workstream)))
}

/// How a workspace stands to its base, and the unlanded commits that were made in it, newest first.
pub fn own_commits(workspace: &Workspace) -> Result<(Standing, Vec<Commit>)> {
    let (checkout, repo) = (checkout(workspace.vcs, &workspace.path)?, repo(workspace.vcs, &workspace.root)?);
    let standing =
        repo.objects().standing(&checkout.head()?, &base_tip(&*repo, workspace)?, &workspace.base_seen)?;
    repo.objects().unlanded(&standing, Some(&workspace.fork), usize::MAX).map(|commits| (standing, commits))
}

/// The commit that `revision` names, if any, and those that a workspace has beyond it, newest first.
pub fn commits_since(
    Workspace { vcs, path, root, .. }: &Workspace,
    revision: &str,
) -> Result<Option<(String, Vec<Commit>)>> {
    let repo = repo(*vcs, root)?;
    let Some(start) = repo.resolve(revision)? else { return Ok(None) };
    let commits = repo.objects().log(&[&checkout(*vcs, path)?.head()?, "--not", &start], usize::MAX)?;
    Ok(Some((start, commits)))
}

/// How many commits of its base a workspace lacks, if that can be told.
pub fn behind(Workspace { vcs, path, root, base, .. }: &Workspace) -> Option<usize> {
    checkout(*vcs, path).ok()?.behind(&*repo(*vcs, root).ok()?, base).ok()?
}

/// The command that brings a checkout back from where it was moved to.
pub fn way_back(saved: &Path, was: &Workspace) -> Suggestion {
    let is_worktree = was.vcs == Vcs::Git && checkout(was.vcs, saved).is_ok();
    let restore = if is_worktree { suggest::restore } else { suggest::restore_files };
    restore(&saved.to_string_lossy(), &was.path.to_string_lossy())
}

/// git's version, as it words it. It is an error if it cannot merge without a checkout.
pub fn version() -> Result<String> {
    let said = call::Call::git(Path::new("/")).read(&["--version"])?;
    let numbers: Vec<u32> = said.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
    if numbers[..] < [2, 39][..] {
        return Err(Error::substrate("VcsError", format!("{said} is too old to predict conflicts")));
    }
    Ok(said)
}
