//! What a claim and a send say about how far the agent's workspace is behind.

use serde_json::json;

use crate::board::STALE_BEHIND;
use crate::cli::Context;
use crate::cli::output::Reply;
use crate::crew::{Ref, Staleness};
use crate::model::{Error, Result, Suggestion, Workspace, suggest};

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
        if asking.as_ref().is_some_and(|asking| !asking.is_finished()) {
            context.crew.get_ready_to_close();
        }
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
