//! The verbs that move commits: refresh and land.

use serde_json::{Value, json};

use crate::cli::Context;
use crate::cli::output::Reply;
use crate::crew::{Landed, Refreshed};
use crate::model::text::{count, line, some_of};
use crate::model::{Result, Workspace, suggest};
use crate::vcs::Commit;
use crate::view::json;

pub fn refresh(context: &mut Context, name: &str, from: Option<&str>) -> Result<()> {
    let Refreshed { workspace, has_moved, gained, commits } =
        context.crew.refresh(&context.agent_reference(name)?, from)?;
    let (name, onto) = (&workspace.name, from.unwrap_or(&workspace.base));
    let words = match has_moved {
        false => format!("{name} has all of {onto} already (no change)"),
        true => format!(
            "Refreshed {name} with {} of {onto}; it has {} of its own",
            count(gained, "commit"),
            commits.len()
        ),
    };
    let value = json!({ "changed": has_moved, "fromRef": onto, "replayed": listed(&commits) });
    context.out.reply(reply(&workspace, words, value))
}

pub fn land(context: &mut Context, name: &str, verify: Option<&str>) -> Result<()> {
    let Landed { workspace, commits, was_checked, submodules } =
        context.crew.land(&context.agent_reference(name)?, verify)?;
    let Workspace { workstream, name, base, root, .. } = &workspace;
    let words = match commits.len() {
        0 => format!("{base} has all of {name}'s work already (no change)"),
        landed => format!(
            "Landed {} of {name} on {base}{}",
            count(landed, "commit"),
            if was_checked { "; the check passed" } else { "" }
        ),
    };
    let value = json!({
        "landed": !commits.is_empty(),
        "base": base,
        "tip": commits.first().map(|commit| &commit.sha),
        "commits": listed(&commits),
        "verified": was_checked,
    });
    let is_used = context.crew.db().agents()?.iter().any(|agent| agent.works_in(&workspace));
    let reply = reply(&workspace, words, value)
        .line(
            commits
                .iter()
                .take(20)
                .rev()
                .map(|commit| format!("  {} {}", &commit.sha[..7], line(&commit.subject))),
        )
        .warn(
            (!submodules.is_empty())
                .then(|| format!("these submodules are at another commit now: {}", some_of(&submodules, 8))),
        )
        .next((!submodules.is_empty()).then(|| suggest::update_submodules(&root.to_string_lossy())))
        .next([if is_used { suggest::next(workstream) } else { suggest::free(workstream, name) }]);
    context.out.reply(reply)
}

fn reply(workspace: &Workspace, words: String, mut value: Value) -> Reply {
    value["agentName"] = workspace.name.clone().into();
    value["vcs"] = workspace.vcs.to_string().into();
    value["workspacePath"] = workspace.path.to_string_lossy().into();
    Reply::new(words, value)
}

/// Oldest first.
fn listed(commits: &[Commit]) -> Vec<Value> {
    commits.iter().rev().map(json::commit).collect()
}
