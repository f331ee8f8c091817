//! What a claim, a send, a close and a wait say about the agent's workspace. A workspace that cannot be
//! read fails none of them.

use serde_json::json;

use crate::board::STALE_BEHIND;
use crate::cli::Context;
use crate::cli::output::Reply;
use crate::crew::{Ref, Staleness};
use crate::model::{Error, Result, Suggestion, Task, Vcs, Workspace, suggest, text};
use crate::vcs;

/// Of an agent that is about to be given work.
#[derive(Default)]
pub struct Freshness(Option<Staleness>);

impl Freshness {
    /// If `strict`, a stale workspace is an error.
    pub fn of(context: &Context, agent: &Ref, strict: bool) -> Result<Self> {
        let freshness = Self(context.crew.workspace_of(agent).and_then(Staleness::of));
        match freshness.complaint() {
            Some((words, next)) if strict => {
                Err(Error::conflict("TaskClaimStaleWorkspaceError", words).suggest(next))
            }
            _ => Ok(freshness),
        }
    }

    /// For a verb that need not know beforehand, and so can do its own work meanwhile.
    pub fn meanwhile<T>(
        context: &mut Context,
        agent: &Ref,
        work: impl FnOnce(&mut Context) -> T,
    ) -> (Self, T) {
        let asking =
            context.crew.workspace_of(agent).map(|workspace| std::thread::spawn(|| Staleness::of(workspace)));
        let outcome = work(context);
        (Self(asking.and_then(|asking| asking.join().ok()?)), outcome)
    }

    pub fn complaint(&self) -> Option<(String, Suggestion)> {
        let Staleness { workspace, behind } = self.0.as_ref().filter(|staleness| staleness.is_stale())?;
        let Workspace { workstream, name, base, .. } = workspace;
        let words = format!("{name} workspace is {behind} commits behind {base} (≥{STALE_BEHIND} = stale)");
        Some((words, suggest::refresh_first(workstream, name)))
    }

    pub fn add_to(&self, mut reply: Reply) -> Reply {
        reply.json["staleness"] = json!(self.0.as_ref().map(|staleness| json!({
            "agentName": staleness.workspace.name,
            "workstreamName": staleness.workspace.workstream,
            "commitsBehindMain": staleness.behind,
            "isStale": staleness.is_stale(),
        })));
        let (warning, next) = self.complaint().unzip();
        reply.next.splice(..0, next);
        reply.warn(warning)
    }
}

/// For an agent that closes a task and has not committed.
pub fn after_close(context: &Context, task: &Task) -> Option<Suggestion> {
    let workspace =
        context.crew.db().workspace_around(&context.crew.caller.agent.as_ref()?.run.cwd).ok()??;
    is_dirty(&workspace).then(|| workspace.vcs.commit(&workspace.path, &text::line(&task.title)))
}

/// How to get at the work of whoever closed a task. The first is the one that applies it, if any does.
pub fn after_wait(context: &Context, task: &Task) -> Option<Vec<Suggestion>> {
    let (db, holder) = (context.crew.db(), task.state.holder.as_ref().filter(|_| task.is_closed())?);
    let workspace = db.workspace_around(&db.run_by_token(holder.run?).ok()??.cwd).ok()??;
    let Workspace { workstream, name, vcs, path, root, .. } = &workspace;
    let (standing, commits) = vcs::own_commits(&workspace).ok()?;
    let range = match &commits[..] {
        [] if is_dirty(&workspace) => {
            let look =
                Suggestion { intent: "It closed without committing", ..vcs.diff(path, &standing.head, ".") };
            return Some(vec![look, vcs.commit(path, &text::line(&task.title))]);
        }
        [] => return Some(vec![suggest::no_commits(workstream, name)]),
        [only] => only.sha.clone(),
        [last, .., first] => format!("{}^..{}", first.sha, last.sha),
    };
    // A range with a merge in it cannot be picked.
    let can_pick = *vcs == Vcs::Git && !vcs::repo(*vcs, root).ok()?.objects().has_merges(&standing).ok()?;
    let rest = [suggest::land(workstream, name), suggest::refresh(workstream, name)];
    Some(can_pick.then(|| suggest::cherry_pick(&range)).into_iter().chain(rest).collect())
}

fn is_dirty(Workspace { vcs, path, .. }: &Workspace) -> bool {
    vcs::checkout(*vcs, path)
        .and_then(|checkout| checkout.status())
        .is_ok_and(|status| !status.dirty.is_empty())
}
