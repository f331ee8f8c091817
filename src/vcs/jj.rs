//! jj. A workspace is one of jj's own, under the name that a git branch would have. Its working-copy
//! commit counts as uncommitted changes until it has a description.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::call::{self, Call};
use super::objects::Objects;
use super::{Checkout, Holdings, OnConflict, Repo, Standing, Status};
use crate::model::suggest::jj_literal as literal;
use crate::model::{Error, Result, Vcs};
use crate::sys::lock;

/// Any workspace, the user's or an agent's.
#[derive(Clone)]
pub struct Tree {
    folder: PathBuf,
    /// This one records the working copy first, as every plain jj command does.
    jj: Call,
    repo: PathBuf,
    git_dir: PathBuf,
}

const HEAD: &str = r#"coalesce(@ & (merges() | ~description(exact:"")), @-)"#;

impl Tree {
    pub fn at(folder: &Path) -> Result<Self> {
        let mark = folder.join(".jj/repo");
        let repo = if mark.is_dir() { Some(mark) } else { call::linked(&mark, "") };
        let dirs = repo.and_then(|repo| Some((call::linked(&repo.join("store/git_target"), "")?, repo)));
        let (git_dir, repo) = dirs.ok_or_else(|| call::not_a_checkout(Vcs::Jj, folder))?;
        let jj = Call::new("jj", folder).options(&["--color=never", "--no-pager", "--quiet"]);
        Ok(Self { folder: folder.into(), jj, repo, git_dir })
    }

    fn store(&self) -> Objects {
        let git = Call::git(&self.folder)
            .variable("GIT_DIR", &self.git_dir)
            .variable("GIT_WORK_TREE", &self.folder)
            .settings(&["core.autocrlf=false", "core.bare=false"]);
        Objects { git, store: self.git_dir.join("objects") }
    }

    /// What `template` gives for each commit, without recording the working copy.
    fn list(&self, revisions: &str, template: &str) -> Result<Vec<String>> {
        let (revisions, template) = (format!("-r={revisions}"), format!(r#"({template}) ++ "\0""#));
        let listed =
            self.jj.read(&["--ignore-working-copy", "log", "--no-graph", &revisions, "-T", &template])?;
        Ok(listed.split('\0').filter(|item| !item.is_empty()).map(Into::into).collect())
    }

    /// jj's root commit is none of git's.
    fn one(&self, revisions: &str) -> Result<Option<String>> {
        let mut found = self.list(&format!("latest(({revisions}) ~ root(), 2)"), "commit_id")?;
        if found.len() > 1 {
            return Err(Error::substrate("VcsError", format!("jj: {revisions} is more than one commit")));
        }
        Ok(found.pop())
    }

    fn knows(&self, name: &str) -> Result<bool> {
        Ok(self.one(&format!("present({}@)", literal(name)))?.is_some())
    }

    /// Rewriting a commit that another workspace stands on would leave that one stale, and its files
    /// out of sight. So this one moves onto copies of its commits first.
    fn part_from_others(&self, own: &str, head: &str, turn: &File) -> Result<()> {
        if self.list(&format!("({own}):: & working_copies() ~ @"), "commit_id")?.is_empty() {
            return Ok(());
        }
        let heads = || self.list("visible_heads()", "commit_id");
        let tree = |commit: &str| self.store().git.read(&["show", "-s", "--format=%T %at %s", commit]).ok();
        let before = heads()?;
        self.carry_through(&[&["duplicate", &format!("{own} ~ @")]], turn)?;
        let copy = heads()?.into_iter().find(|new| !before.contains(new) && tree(new) == tree(head));
        let copy = copy
            .ok_or_else(|| Error::substrate("VcsError", "jj: the copy of its commits is not to be found"))?;
        self.carry_through(&[&["rebase", "-r=@", "-d", &copy]], turn)
    }

    fn carry_through(&self, steps: &[&[&str]], turn: &File) -> Result<()> {
        self.jj.carry_through(steps, &[], turn)?.map_or(Ok(()), |stopped| Err(stopped.error))
    }
}

impl Repo for Tree {
    fn objects(&self) -> Objects {
        self.store()
    }

    fn sync(&self) -> Result<()> {
        self.jj.write(&["log", "--no-graph", "-r=@", "-T", "''"])
    }

    fn current_branch(&self) -> Result<Option<String>> {
        let nearest = r#"coalesce(heads(::@ & bookmarks() ~ bookmarks(glob:"mu/*/*")), trunk())"#;
        let names = self.list(nearest, r#"local_bookmarks.map(|it| it.name()).join("\0")"#)?;
        let usual = names.iter().find(|name| ["main", "master", "trunk"].contains(&name.as_str()));
        Ok(usual.or(names.iter().find(|name| !name.starts_with("mu/"))).cloned())
    }

    fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.one(&format!("bookmarks(exact:{})", literal(branch)))
    }

    fn resolve(&self, revision: &str) -> Result<Option<String>> {
        Ok(self.one(revision).unwrap_or_default())
    }

    fn is_taken(&self, _: &Path, branch: &str) -> Result<bool> {
        Ok(self.knows(branch)? || self.tip(branch)?.is_some())
    }

    fn add(&self, path: &Path, branch: &str, commit: &str) -> Result<()> {
        let add = ["workspace", "add", "--sparse-patterns=full", "--name", branch, "-r", commit];
        self.jj.write(&[&add[..], &[&path.to_string_lossy()]].concat())
    }

    fn remove(&self, path: &Path, branch: &str) -> Result<()> {
        self.jj.write(&["--ignore-working-copy", "workspace", "forget", branch])?;
        if path.exists() { std::fs::remove_dir_all(path).map_err(Error::at(path)) } else { Ok(()) }
    }

    fn work_tip(&self, branch: &str) -> Result<Option<String>> {
        let own = format!("present({}@)", literal(branch));
        self.one(&format!(r#"coalesce({own} & (merges() | ~empty() | ~description(exact:"")), {own}-)"#))
    }

    fn keep(&self, branch: &str, commit: &str) -> Result<()> {
        self.jj.write(&[
            "--ignore-working-copy",
            "bookmark",
            "set",
            "--allow-backwards",
            branch,
            "-r",
            commit,
        ])
    }

    fn delete_branch(&self, branch: &str) -> Result<()> {
        self.jj.write(&["--ignore-working-copy", "bookmark", "delete", &format!("exact:{}", literal(branch))])
    }

    /// A user who has commits of their own on top of the base stays where they are.
    fn follower(&self, _: &str, tip: &str) -> Result<Option<Box<dyn Checkout>>> {
        Ok(self.one(&format!("(@ | {HEAD}) & {tip}"))?.map(|_| Box::new(self.clone()) as _))
    }

    fn fast_forward(&self, base: &str, from: &str, to: &str, turn: &File) -> Result<()> {
        let set = ["bookmark", "set", "-r", to, "--", &literal(base)];
        match self.follower(base, from)? {
            None => self.carry_through(&[&set], turn),
            Some(_) if self.one("@")?.as_deref() == Some(from) => {
                self.carry_through(&[&set, &["new", to]], turn)
            }
            Some(_) => self.carry_through(&[&set, &["rebase", "-s=@", "-d", to]], turn),
        }
    }
}

impl Checkout for Tree {
    fn folder(&self) -> &Path {
        &self.folder
    }

    fn objects(&self) -> Objects {
        self.store()
    }

    fn signs(&self, _: &str) -> Vec<PathBuf> {
        vec![self.repo.join("op_heads/heads")]
    }

    fn head(&self) -> Result<String> {
        self.one(HEAD)?.ok_or_else(|| Error::substrate("VcsError", "it has no commit"))
    }

    /// Asking jj would record the files under the agent's feet, so git compares them, with an index
    /// that is kept for this purpose.
    fn status(&self) -> Result<Status> {
        let found = self.list(HEAD, r#"commit_id ++ " " ++ conflict"#)?.concat();
        let (head, conflict) = found.split_once(' ').unwrap_or_default();
        let index = self.folder.join(".jj/mu-index");
        let _turn = lock::acquire(&index.with_extension("turn"))?;
        let _ = std::fs::remove_file(index.with_extension("lock"));
        let git = self.store().git.with_index(&index).variable("GIT_OPTIONAL_LOCKS", "1");
        git.read(&["read-tree", "-i", "--reset", "--no-sparse-checkout", head])?;
        let mut status = Status::read(&git, &["--ignore-submodules=all", "--", ":(exclude).jj"])?;
        // The first letter compares with git's own HEAD, which means nothing here.
        status.dirty.retain(|entry| entry.code[1] != b'.' && !entry.name().starts_with(".jjconflict"));
        status.ignored.retain(|path| !path.starts_with(".jj"));
        let unfinished = (conflict == "true").then_some("unresolved conflicts");
        Ok(Status { head: head.into(), branch: None, unfinished, ..status })
    }

    fn holdings(&self) -> Result<Holdings> {
        let status = self.sync().and_then(|()| self.status())?;
        // jj keeps every commit, so none is stray.
        Ok(Holdings { unsure: status.unfinished, status, strays: Vec::new(), is_movable: false })
    }

    fn rebase(&self, onto: &str, standing: &Standing, then: OnConflict, turn: &File) -> Result<Vec<String>> {
        // The agent's next edit must not amend a commit that is about to land.
        if self.one("@")?.as_ref() == Some(&standing.head) {
            self.carry_through(&[&["new"]], turn)?;
        }
        let (own, is_moved) = (format!("{onto}..@"), onto != standing.since());
        if is_moved {
            self.part_from_others(&format!("({onto} | {})..@", standing.since()), &standing.head, turn)?;
            let roots = format!("-s=roots(({onto} | {})..@)", standing.landed.as_deref().unwrap_or(onto));
            self.carry_through(&[&["rebase", &roots, "-d", onto]], turn)?;
        }
        let files = r#"self.conflicted_files().map(|it| it.path()).join("\0")"#;
        let mut conflicts = self.list(&format!("{own} & conflicts()"), files)?;
        conflicts.sort();
        conflicts.dedup();
        if is_moved && conflicts.is_empty() {
            self.carry_through(&[&["abandon", &format!("{own} & empty() ~ merges() ~ @")]], turn)?;
        } else if is_moved && then == OnConflict::Undo {
            // jj records conflicts in such a way that the rebase back takes them out again.
            self.carry_through(&[&["rebase", &format!("-s=roots({own})"), "-d", standing.since()]], turn)?;
        }
        Ok(conflicts)
    }

    fn commit_all(&self, _: &str, message: &str) -> Result<()> {
        self.jj.write(&["commit", "-m", message])
    }
}
