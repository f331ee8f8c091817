//! The life of a checkout. Making and removing one happen within the crew's turn. What can take long
//! (a set-up, a refresh, a landing) holds only that workspace's own lock.

mod advice;
mod create;
mod free;
mod land;
mod refresh;
mod removal;
mod script;
mod trash;
mod worth;

use std::fs::File;
use std::path::{Path, PathBuf};

pub use advice::Staleness;
pub use free::Freeing;
pub(super) use land::IF_IT_CONFLICTS;
pub use land::Landed;
pub use refresh::Refreshed;
pub use removal::Removed;
pub(super) use worth::{all_to_save, work_in};

use super::{Crew, Ref};
use crate::history::{Entity, Subject};
use crate::model::{Agent, Error, Result, Uid, Workspace, Workstream};
use crate::sys::lock;
use crate::vcs::{self, Repo};

impl Crew {
    pub fn workspace(&self, named: &Ref) -> Result<(Workstream, Workspace)> {
        let ws = self.db().workstream(&named.workstream)?;
        self.db().workspace(&ws, &named.name).map(|workspace| (ws, workspace))
    }

    /// A live agent, of any workstream, that was started inside it.
    pub(super) fn user_of(&self, folder: &Path) -> Result<Option<Agent>> {
        Ok(self.db().agents()?.into_iter().find(|agent| agent.run.cwd.starts_with(folder)))
    }

    /// Refuses if another mu is at work on it.
    pub(super) fn hold(&self, workspace: &Workspace) -> Result<File> {
        lock::try_acquire(&self.lock_for(&workspace.path)?)?.ok_or_else(|| {
            let message =
                format!("another mu is setting up, refreshing or landing workspace {}", workspace.name);
            Error::conflict("WorkspaceBusyError", message)
        })
    }

    /// Waits until no other mu is at work on it, and returns it as it then is.
    fn queue_for(&self, named: &Ref) -> Result<(Workstream, Workspace, File)> {
        let waiting = || (self.progress)(&format!("waiting for another mu to finish with {}", named.name));
        let held = lock::queue_for(&self.lock_for(&self.workspace(named)?.1.path)?, waiting)?;
        self.workspace(named).map(|(ws, workspace)| (ws, workspace, held))
    }

    fn lock_for(&self, folder: &Path) -> Result<PathBuf> {
        self.paths.lock(&Uid::digest(&[folder.as_os_str().as_encoded_bytes()]).to_string())
    }

    /// The commit that `--from` names: a revision, or the head of another workspace.
    fn start_named(&self, ws: &Workstream, repo: &dyn Repo, words: &str) -> Result<String> {
        if let Some(commit) = repo.resolve(words)? {
            return Ok(commit);
        }
        let unknown = || {
            Error::not_found(
                "RevisionNotFoundError",
                format!("--from {words:?} is no commit, branch or workspace"),
            )
        };
        let other = self.db().find_workspace(ws, words)?.ok_or_else(unknown)?;
        vcs::checkout(other.vcs, &other.path)?.head()
    }

    /// Stores its fork and readiness, with a line in the log.
    fn record_move(
        &mut self,
        intent: &'static str,
        ws: &Workstream,
        workspace: &Workspace,
        words: String,
    ) -> Result<()> {
        let mut action = self.act(intent)?;
        action.update_workspace(workspace)?;
        action.mention(Entity::Workspace, &Subject::named(ws, &workspace.name), words)?;
        action.commit()
    }
}
