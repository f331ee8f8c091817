//! The radar's findings, as the board shows them.

use std::sync::Arc;

use crate::model::text::some_of;
use crate::model::{Time, Workspace};
use crate::vcs::Clash;

/// Files that a workspace has changed, and another or its base too.
#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    pub own: Arc<Workspace>,
    /// `None` for the base.
    pub other: Option<Arc<Workspace>>,
    pub clash: Arc<Clash>,
    /// When it came to conflict, or not to, as far as that is known.
    pub since: Time,
}

impl Overlap {
    /// As `workspace` sees it, if it is one of the two.
    pub fn seen_from(&self, workspace: &Workspace) -> Option<Self> {
        if self.own.path == workspace.path {
            return Some(self.clone());
        }
        let own = self.other.clone().filter(|other| other.path == workspace.path)?;
        Some(Self { own, other: Some(self.own.clone()), ..self.clone() })
    }

    pub fn is_conflict(&self) -> bool {
        !self.clash.conflicts().is_empty()
    }

    /// When either side last wrote a file that conflicts. The conflict may be older than this process.
    pub(super) fn last_edited(&self) -> Option<Time> {
        let sides = [&self.own.path, self.other.as_ref().map_or(&self.own.root, |other| &other.path)];
        let files = self.clash.conflicts().iter().take(50).flat_map(|file| sides.map(|side| side.join(file)));
        let newest = files.filter_map(|file| file.symlink_metadata().ok()?.modified().ok()).max()?;
        Some(self.since.minus(newest.elapsed().unwrap_or_default()))
    }

    /// The name of the other side.
    pub fn with(&self) -> String {
        self.other.as_ref().map_or(self.own.base.clone(), |other| other.label(&self.own.workstream))
    }
}

/// "worker-3, main: src/a.rs and 2 more", of these conflicts, or else of what they overlap in.
pub fn in_words(overlaps: &[&Overlap]) -> String {
    let names: Vec<_> = overlaps.iter().map(|overlap| overlap.with()).collect();
    let files = overlaps
        .iter()
        .flat_map(|it| if it.is_conflict() { it.clash.conflicts() } else { &it.clash.overlap });
    let files: Vec<_> = files.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    format!("{}: {}", some_of(&names, 3), some_of(&files, 3))
}
