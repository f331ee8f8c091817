//! The conflict radar: which workspaces have changed the same files as one another or as their base,
//! and where a merge would really fail. Only pairs that overlap are merged, and only when one changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Changes;
use super::objects::{Objects, Scratch};
use super::scan::Scan;
use crate::model::{Result, Uid, Workspace};

#[derive(Default)]
pub struct Radar {
    scans: HashMap<PathBuf, Scan>,
    /// By a digest of the two sides as they were.
    verdicts: HashMap<Uid, Arc<Clash>>,
    /// While edits keep coming, what was made for one sweep serves the next. With when it was begun.
    scratch: Option<(Scratch, Instant)>,
}

const SCRATCH_LIFE: Duration = Duration::from_secs(15);

/// What two sides have both changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clash {
    pub overlap: Vec<String>,
    /// `None` if git could not try the merge.
    pub conflicts: Option<Vec<String>>,
}

/// A workspace, and another or else its base.
type Pair<'a> = (&'a Workspace, Option<&'a Workspace>);
type Clashes<'a> = Vec<(Pair<'a>, Arc<Clash>)>;

impl Radar {
    /// Looks at each of `due` again, side by side as far as the machine has cores, and then finds the
    /// pairs among `all` that overlap. `scratch` is a folder for temporary files.
    pub fn sweep<'a>(
        &mut self,
        all: &'a [Workspace],
        due: &[Workspace],
        scratch: &Path,
    ) -> Result<(Vec<Result<Changes>>, Clashes<'a>)> {
        self.scans.retain(|path, _| all.iter().any(|workspace| workspace.path == *path));
        if all.is_empty() {
            return Ok(Default::default());
        }
        self.tidy();
        let (scratch, begun) = match self.scratch.take() {
            Some(kept) => kept,
            None => (Scratch::within(scratch)?, Instant::now()),
        };
        let look = |workspace: &Workspace| {
            let known = self.scans.get(&workspace.path).map(|scan| &scan.standing);
            Scan::of(workspace, known, &scratch).map(|(scan, _)| scan)
        };
        let mut changes = Vec::new();
        for (workspace, scan) in due.iter().zip(side_by_side(due, look)) {
            self.scans.remove(&workspace.path);
            changes.push(scan.map(|scan| self.scans.entry(workspace.path.clone()).or_insert(scan).changes));
        }
        let clashes = self.compare(all, &scratch);
        self.scratch = Some((scratch, begun));
        Ok((changes, clashes))
    }

    /// Removes its temporary files, if they are old.
    pub fn tidy(&mut self) {
        self.scratch.take_if(|(_, begun)| begun.elapsed() > SCRATCH_LIFE);
    }

    /// The ignored files and folders of a checkout, relative to it, when it was last looked at.
    pub fn ignored(&self, path: &Path) -> &[PathBuf] {
        self.scans.get(path).map_or(&[], |scan| &scan.status.ignored)
    }

    fn compare<'a>(&mut self, all: &'a [Workspace], scratch: &Scratch) -> Vec<(Pair<'a>, Arc<Clash>)> {
        // Half-resolved files say nothing about the work.
        let has_work = |scan: &&Scan| !scan.footprint.files.is_empty() && scan.status.unfinished.is_none();
        let mut sides: Vec<_> = all
            .iter()
            .filter_map(|workspace| Some((workspace, self.scans.get(&workspace.path).filter(has_work)?)))
            .map(|(workspace, scan)| (workspace, scan, state_of(scan)))
            .collect();
        sides.sort_by_key(|(workspace, scan, _)| (&scan.objects.store, &workspace.base));

        let (mut last, mut found) = (std::mem::take(&mut self.verdicts), Vec::new());
        for group in sides.chunk_by(|a, b| (&a.1.objects.store, &a.0.base) == (&b.1.objects.store, &b.0.base))
        {
            let mut trial = Trial { scratch, commits: HashMap::new(), merges: Vec::new() };
            let mut pairs = Vec::new();
            for (at, (workspace, scan, state)) in group.iter().enumerate() {
                let base = (scan.standing.behind > 0).then_some((None, scan.standing.base.as_bytes()));
                let others =
                    group[at + 1..].iter().map(|(other, scan, state)| (Some((*other, *scan)), &state[..]));
                for (other, others_state) in base.into_iter().chain(others) {
                    let key = Uid::digest(&[state, others_state]);
                    let clash = last.remove(&key).or_else(|| self.verdicts.get(&key).cloned());
                    let clash =
                        clash.unwrap_or_else(|| trial.add(key, scan, other.map(|(_, scan)| scan)).into());
                    self.verdicts.insert(key, clash);
                    pairs.push(((*workspace, other.map(|(other, _)| other)), key));
                }
            }
            for (key, conflicts) in trial.run(&group[0].1.objects).unwrap_or_default() {
                if let Some(clash) = self.verdicts.get_mut(&key).map(Arc::make_mut) {
                    // Of a clash between whole folders, git names no file.
                    clash.conflicts = Some(conflicts.unwrap_or_else(|| clash.overlap.clone()));
                }
            }
            found.extend(pairs.into_iter().map(|(pair, key)| (pair, self.verdicts[&key].clone())));
        }
        found.retain(|(_, clash)| !clash.overlap.is_empty());
        found
    }
}

impl Clash {
    pub fn conflicts(&self) -> &[String] {
        self.conflicts.as_deref().unwrap_or_default()
    }
}

/// The merges that one repository is due.
struct Trial<'a> {
    scratch: &'a Scratch,
    /// Each checkout's files as a commit, by its folder and the fork that it was brought up to.
    commits: HashMap<(&'a Path, &'a str), String>,
    merges: Vec<(Uid, [String; 2])>,
}

impl<'a> Trial<'a> {
    /// Finds the overlap, and if there is any, lines the merge up.
    fn add(&mut self, key: Uid, scan: &'a Scan, other: Option<&'a Scan>) -> Clash {
        let overlap = match other {
            Some(other) => scan.footprint.overlap(&other.footprint),
            None => {
                let theirs = scan.objects.footprint(scan.standing.since(), &scan.standing.base);
                scan.footprint.overlap(&theirs.unwrap_or_default())
            }
        };
        if !overlap.is_empty()
            && let Ok(commits) = self.sides(scan, other)
        {
            self.merges.push((key, commits));
        }
        Clash { overlap, conflicts: None }
    }

    fn sides(&mut self, scan: &'a Scan, other: Option<&'a Scan>) -> Result<[String; 2]> {
        let (standing, objects) = (&scan.standing, self.scratch.over(scan.objects.clone())?);
        let Some(other) = other else {
            // A squash merge has to count as the merge that it was.
            let base = match &standing.landed {
                Some(landed) => {
                    objects.commit(&format!("{}^{{tree}}", standing.base), &[&standing.base, landed])?
                }
                None => standing.base.clone(),
            };
            return Ok([self.commit(scan, &standing.fork)?, base]);
        };
        // What the base did between the two forks is the work of neither.
        let later = if standing.behind <= other.standing.behind { standing } else { &other.standing };
        Ok([self.commit(scan, &later.fork)?, self.commit(other, &later.fork)?])
    }

    fn commit(&mut self, scan: &'a Scan, fork: &'a str) -> Result<String> {
        if let Some(known) = self.commits.get(&(&*scan.folder, fork)) {
            return Ok(known.clone());
        }
        let commit = if fork == scan.standing.fork {
            scan.commit(self.scratch)?
        } else {
            let (own, objects) =
                (self.commit(scan, &scan.standing.fork)?, self.scratch.over(scan.objects.clone())?);
            objects.commit(&objects.merge(&[[&own, fork]])?[0].tree, &[&own, fork])?
        };
        self.commits.insert((&scan.folder, fork), commit.clone());
        Ok(commit)
    }

    /// The files that conflict in each merge. `None` for one that fails with no file to blame.
    fn run(self, objects: &Objects) -> Result<Vec<(Uid, Option<Vec<String>>)>> {
        let pairs: Vec<_> = self.merges.iter().map(|(_, [one, other])| [&**one, &**other]).collect();
        let merged = self.scratch.over(objects.clone())?.merge(&pairs)?;
        let named =
            merged.into_iter().map(|it| (it.is_clean || !it.conflicts.is_empty()).then_some(it.conflicts));
        Ok(self.merges.iter().map(|(key, _)| *key).zip(named).collect())
    }
}

/// Changes when anything does that a merge of this side depends on.
fn state_of(Scan { standing, snapshot, footprint, .. }: &Scan) -> Vec<u8> {
    let ids = [standing.since(), &standing.fork, &standing.head, snapshot];
    let parts: Vec<_> =
        ids.into_iter().chain(footprint.files.iter().map(String::as_str)).map(str::as_bytes).collect();
    Uid::digest(&parts).0.to_be_bytes().into()
}

fn side_by_side<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let lanes = std::thread::available_parallelism().map_or(1, usize::from);
    let lane = |lane: &[T]| lane.iter().map(&work).collect::<Vec<_>>();
    let mut chunks = items.chunks(items.len().div_ceil(lanes).max(1));
    std::thread::scope(|scope| {
        let own = chunks.next().unwrap_or_default();
        let others: Vec<_> = chunks.map(|chunk| scope.spawn(move || lane(chunk))).collect();
        lane(own)
            .into_iter()
            .chain(others.into_iter().flat_map(|thread| thread.join().unwrap_or_default()))
            .collect()
    })
}
