//! One git worktree: what it holds, and moving its commits.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::{Tree, heads};
use crate::model::Result;
use crate::vcs::objects::Objects;
use crate::vcs::{Checkout, Holdings, OnConflict, Repo, Standing, Status};

/// What an operation that is under way leaves in the git folder.
const UNFINISHED: [(&str, &str); 7] = [
    ("rebase-merge", "an unfinished rebase"),
    ("rebase-apply", "an unfinished rebase"),
    ("MERGE_HEAD", "an unfinished merge"),
    ("CHERRY_PICK_HEAD", "an unfinished cherry-pick"),
    ("REVERT_HEAD", "an unfinished revert"),
    ("sequencer", "an unfinished cherry-pick"),
    ("BISECT_LOG", "an unfinished bisect"),
];

impl Checkout for Tree {
    fn folder(&self) -> &Path {
        &self.folder
    }

    fn objects(&self) -> Objects {
        self.store()
    }

    fn signs(&self, base: &str) -> Vec<PathBuf> {
        let own = ["HEAD", "index", "logs/HEAD", "rebase-merge"].map(|file| self.own.join(file));
        own.into_iter().chain([&heads(base), "reftable"].map(|file| self.common.join(file))).collect()
    }

    fn head(&self) -> Result<String> {
        self.of_rebase("orig-head").map_or_else(|| self.git.read(&["rev-parse", "--verify", "HEAD"]), Ok)
    }

    /// In one call, since a claim waits for it.
    fn behind(&self, _: &dyn Repo, base: &str) -> Result<Option<usize>> {
        let head = self.of_rebase("orig-head").unwrap_or("HEAD".into());
        Ok(self.store().count(&[&super::heads(base), "--not", &head]).ok())
    }

    fn status(&self) -> Result<Status> {
        let unfinished = UNFINISHED.into_iter().find(|(mark, _)| self.own.join(mark).exists());
        let status = Status::read(&self.git, &["--ignore-submodules=none"])?;
        Ok(Status { unfinished: unfinished.map(|(_, what)| what), ..status })
    }

    fn holdings(&self) -> Result<Holdings> {
        let status = self.status()?;
        let index = self.git.read(&["ls-files", "-z", "-v", "--stage"])?;
        let entries = || index.split_terminator('\0');
        let doubts = [
            (self.own.join("refs/worktree").exists(), "refs of its own"),
            (entries().any(|entry| entry.get(2..8) == Some("160000")), "submodules"),
            (
                entries().any(|entry| !entry.starts_with(['H', 'M'])),
                "files whose changes git was told to overlook",
            ),
        ];
        let unsure = status.unfinished.or(doubts.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why));
        let mut strays = Vec::new();
        for commit in self.of_rebase("orig-head").iter().chain([&status.head]) {
            let unreached = self.store().count(&[
                "-n",
                "1",
                "--ignore-missing",
                commit,
                "--not",
                "--branches",
                "--tags",
            ])?;
            strays.extend((unreached > 0).then(|| commit.clone()));
        }
        Ok(Holdings {
            strays,
            is_movable: unsure.is_none()
                && !["locked", "modules"].iter().any(|name| self.own.join(name).exists()),
            unsure,
            status,
        })
    }

    fn rebase(&self, onto: &str, standing: &Standing, then: OnConflict, turn: &File) -> Result<Vec<String>> {
        if onto == standing.since() {
            return Ok(Vec::new());
        }
        // A rebase would drop its merges, and with them how their conflicts were resolved.
        let step = match &standing.landed {
            Some(landed) => vec!["rebase", "--quiet", "--no-autostash", "--onto", onto, landed],
            None if self.store().has_merges(standing)? => {
                vec!["merge", "--quiet", "--no-autostash", "--no-edit", "--ff", onto]
            }
            None => vec!["rebase", "--quiet", "--no-autostash", onto],
        };
        let (list, abort) = (["diff", "--name-only", "-z", "--diff-filter=U"], [step[0], "--abort"]);
        let rescue: &[&[&str]] = if then == OnConflict::Undo { &[&list, &abort] } else { &[&list] };
        let plain = ["rebase.updateRefs=false", "rebase.autoSquash=false", "rerere.autoUpdate=false"];
        let git = self.git.clone().settings(&plain).variable("GIT_EDITOR", "true");
        match git.carry_through(&[&step], rescue, turn)? {
            None => Ok(Vec::new()),
            Some(stopped) if !stopped.answer.contains('\0') => Err(stopped.error),
            Some(stopped) => Ok(stopped.answer.split_terminator('\0').map(Into::into).collect()),
        }
    }

    fn commit_all(&self, own: &str, message: &str) -> Result<()> {
        let status = self.status()?;
        if status.branch.as_deref().is_some_and(|branch| branch != own) {
            self.detach()?;
        }
        let commit =
            |message: &str| match self.git.ask(&["diff-index", "--cached", "--quiet", "HEAD", "--"])? {
                Some(_) => Ok(()),
                None => self.git.write(&["commit", "--quiet", "--no-verify", "-m", message]),
            };
        // A file that was changed again after it was staged has two versions to keep.
        if status.dirty.iter().any(|entry| !entry.is_untracked() && !entry.code.contains(&b'.')) {
            commit(&format!("{message}, as staged"))?;
        }
        self.git.write(&["add", "--all"])?;
        commit(message)
    }

    fn locks(&self, branch: &str) -> Vec<PathBuf> {
        let own = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|file| self.own.join(file));
        own.into_iter().chain([self.lock_of(branch)]).filter(|it| it.exists()).collect()
    }

    fn repair(&self) -> Result<()> {
        self.git.write(&["worktree", "repair"])
    }

    fn detach(&self) -> Result<()> {
        self.git.write(&["update-ref", "--no-deref", "HEAD", "HEAD"])
    }
}
