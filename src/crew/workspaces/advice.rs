//! What a claim, a send, a close and a wait have to say about an agent's workspace. One that cannot be
//! read fails none of them.

use crate::board::STALE_BEHIND;
use crate::crew::{Crew, Ref};
use crate::model::{Suggestion, Task, Vcs, Workspace, suggest, text};
use crate::vcs;

pub struct Staleness {
    pub workspace: Workspace,
    pub behind: usize,
}

impl Staleness {
    /// `None` for a workspace that cannot be read.
    pub fn of(workspace: Workspace) -> Option<Self> {
        Some(Self { behind: vcs::behind(&workspace)?, workspace })
    }

    pub fn is_stale(&self) -> bool {
        self.behind >= STALE_BEHIND
    }
}

impl Crew {
    pub fn workspace_of(&self, agent: &Ref) -> Option<Workspace> {
        self.db().workspace_around(&self.agent(agent).ok()?.1.run.cwd).ok()?
    }

    /// For an agent that closes a task and has not committed.
    pub fn advice_on_closing(&self, task: &Task) -> Option<Suggestion> {
        let workspace = self.db().workspace_around(&self.caller.agent.as_ref()?.run.cwd).ok()??;
        is_dirty(&workspace).then(|| workspace.vcs.commit(&workspace.path, &text::line(&task.title)))
    }

    /// How to get at the work of whoever closed a task. The first is the one that applies it, if any does.
    pub fn ways_to_the_work(&self, task: &Task) -> Option<Vec<Suggestion>> {
        let (db, holder) = (self.db(), task.state.holder.as_ref().filter(|_| task.is_closed())?);
        let workspace = db.workspace_around(&db.run_by_token(holder.run?).ok()??.cwd).ok()??;
        let Workspace { workstream, name, vcs, path, root, .. } = &workspace;
        let (standing, commits) = vcs::own_commits(&workspace).ok()?;
        let range = match &commits[..] {
            [] if is_dirty(&workspace) => {
                let look = Suggestion {
                    intent: "It closed without committing",
                    ..vcs.diff(path, &standing.head, ".")
                };
                return Some(vec![look, vcs.commit(path, &text::line(&task.title))]);
            }
            [] => return Some(vec![suggest::no_commits(workstream, name)]),
            [only] => only.sha.clone(),
            [last, .., first] => format!("{}^..{}", first.sha, last.sha),
        };
        // A range with a merge in it cannot be picked.
        let can_pick =
            *vcs == Vcs::Git && !vcs::repo(*vcs, root).ok()?.objects().has_merges(&standing).ok()?;
        let rest = [suggest::land(workstream, name), suggest::refresh(workstream, name)];
        Some(can_pick.then(|| suggest::cherry_pick(&range)).into_iter().chain(rest).collect())
    }
}

fn is_dirty(Workspace { vcs, path, .. }: &Workspace) -> bool {
    vcs::checkout(*vcs, path)
        .and_then(|checkout| checkout.status())
        .is_ok_and(|status| !status.dirty.is_empty())
}
