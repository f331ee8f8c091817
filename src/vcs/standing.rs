//! How a commit stands to a base: where they part, and how much of it has landed there.

use super::objects::{Objects, number};
use crate::model::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub head: String,
    pub base: String,
    /// The last commit that both have.
    pub fork: String,
    /// The last of its commits after the fork up to which the base has had all of the content, as
    /// after a squash merge or a cherry-pick.
    pub landed: Option<String>,
    /// Whether `landed` is instead a commit that it had from the base, and that the base has since dropped.
    pub is_dropped: bool,
    /// Its commits that have not landed in any way.
    pub ahead: usize,
    pub behind: usize,
}

/// Landed content is sought for this many of its commits, in this many of the base's. Work that is
/// missed counts as unlanded, which loses nothing.
const OWN_TRIED: usize = 16;
const BASES_TRIED: &str = "8";

impl Standing {
    /// The commit from which its unlanded work starts.
    pub fn since(&self) -> &str {
        self.landed.as_ref().unwrap_or(&self.fork)
    }
}

impl Objects {
    /// `seen` is `Workspace::base_seen`.
    pub fn standing(&self, head: &str, base: &str, seen: &str) -> Result<Standing> {
        let mut standing = Standing {
            fork: head.into(),
            head: head.into(),
            base: base.into(),
            landed: None,
            is_dropped: false,
            ahead: 0,
            behind: 0,
        };
        if head == base {
            return Ok(standing);
        }
        let counts =
            self.git.read(&["rev-list", "--left-right", "--count", &format!("{base}...{head}"), "--"])?;
        let (behind, ahead) = counts.split_once('\t').unwrap_or_default();
        (standing.ahead, standing.behind) = (number(ahead)?, number(behind)?);
        if standing.behind == 0 {
            standing.fork = base.into();
        } else if standing.ahead > 0 {
            let unrelated = || Error::substrate("VcsError", "it shares no history with its base");
            standing.fork = self.git.ask(&["merge-base", base, head])?.ok_or_else(unrelated)?;
            standing.landed = self.landed(&standing).unwrap_or_default();
        }
        if let Some(dropped) = self.dropped(&standing, seen)? {
            (standing.landed, standing.is_dropped) = (Some(dropped), true);
        }
        if let Some(landed) = &standing.landed {
            standing.ahead = self.count(&[head, "--not", base, landed])?;
        }
        Ok(standing)
    }

    /// The last commit that it had from the base, if the user has amended or reset that away.
    fn dropped(
        &self,
        standing @ Standing { head, base, ahead, .. }: &Standing,
        seen: &str,
    ) -> Result<Option<String>> {
        if *ahead == 0 || ["", base, &standing.fork].contains(&seen) {
            return Ok(None);
        }
        let Some(inherited) = self.git.ask(&["merge-base", head, seen])? else { return Ok(None) };
        Ok((self.count(&[&inherited, "--not", base, standing.since()])? > 0).then_some(inherited))
    }

    /// Its unlanded commits, newest first, apart from those that `start` has too.
    pub fn unlanded(
        &self,
        standing: &Standing,
        start: Option<&str>,
        most: usize,
    ) -> Result<Vec<super::Commit>> {
        let range =
            ["--topo-order", "--ignore-missing", &standing.head, "--not", &standing.base, standing.since()];
        self.log(&[&range[..], start.as_slice()].concat(), most)
    }

    pub fn has_merges(&self, Standing { head, base, .. }: &Standing) -> Result<bool> {
        Ok(self.count(&["--merges", head, "--not", base])? > 0)
    }

    /// A commit's content has landed if merging it into a commit of the base changes nothing. That is
    /// tried only where the base has changed every file that the commit's history has.
    fn landed(&self, Standing { head, base, fork, .. }: &Standing) -> Result<Option<String>> {
        let (theirs, own) = (self.changed(fork, base)?, self.changed(fork, head)?);
        if own.is_disjoint(&theirs) {
            return Ok(None);
        }
        let args =
            ["log", "-z", "--format=%x01%H", "--name-only", "--no-renames", "--reverse", "--topo-order"];
        let listed = self.git.read(&[&args[..], &["--no-merges", head, "--not", base, "--"]].concat())?;
        let commits = listed.split('\x01').filter_map(|record| {
            let (commit, files) = record.split_once('\0')?;
            Some((commit, files.trim_start_matches('\n').split_terminator('\0').collect::<Vec<_>>()))
        });
        let earlier: Vec<_> = commits
            .take_while(|(commit, files)| commit != head && files.iter().all(|&file| theirs.contains(file)))
            .filter_map(|(commit, files)| Some((commit, *files.first()?)))
            .collect();
        let whole = own.first().filter(|_| own.is_subset(&theirs)).map(|file| (head.as_str(), file.as_str()));
        let Some((_, file)) = whole.or(earlier.first().copied()) else { return Ok(None) };

        // The base may have changed the same lines again since, so its earlier commits are tried too.
        let trees = ["--literal-pathspecs", "log", "--format=%H %T", "--first-parent", "-n"];
        let range = format!("{fork}..{base}");
        let bases = self.git.read(&[&trees[..], &["1", base, "--"]].concat())?
            + "\n"
            + &self.git.read(&[&trees[..], &[BASES_TRIED, &range, "--", file]].concat())?;
        let bases: Vec<_> = bases.lines().filter_map(|line| line.split_once(' ')).collect();
        let tries: Vec<_> = (whole.into_iter().chain(earlier.into_iter().rev()).take(OWN_TRIED))
            .flat_map(|(commit, _)| bases.iter().map(move |&(base, tree)| ([base, commit], tree)))
            .collect();
        let merged = self.merge(&tries.iter().map(|(pair, _)| *pair).collect::<Vec<_>>())?;
        let found =
            tries.iter().zip(merged).find(|((_, tree), merged)| merged.is_clean && merged.tree == *tree);
        Ok(found.map(|(([_, commit], _), _)| (*commit).into()))
    }
}
