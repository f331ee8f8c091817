//! `mu me`: what an agent needs to know about itself.

use serde_json::json;

use super::{Context, agent, task};
use crate::board::Facts;
use crate::model::{Agent, Error, Result, text};
use crate::view::json;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum About {
    /// The unclosed tasks that it owns
    Tasks,
    /// The task that it would get from `claim --next`
    Next,
}

pub fn run(context: &mut Context, about: Option<About>) -> Result<()> {
    let (me, db) = (caller(context)?, context.crew.db());
    let mut owned = db.owned_by(me.id)?;
    owned.retain(|(_, task)| !task.is_closed());
    let owned: Vec<_> = owned.iter().map(|(ws, task)| (ws.as_str(), task)).collect();
    match about {
        Some(About::Next) => {
            let best = db.best_claimable(&db.workstream(&me.workstream)?, Some(me.run.token))?;
            return task::print_tasks(
                &mut context.out,
                best.iter().map(|task| (&*me.workstream, task)).collect(),
                "No task is ready.",
            );
        }
        Some(About::Tasks) => {}
        None => {
            let unacked = db.unacked(&me.run.mailbox())?;
            let member = agent::member(context, me, &Facts::default())?;
            if context.out.is_json {
                let tasks: Vec<_> = owned.into_iter().map(|(ws, task)| json::task(ws, task)).collect();
                return context.out.json(
                    &json!({ "agent": json::agent(&member), "tasks": tasks, "unackedMessages": unacked }),
                );
            }
            let mail = (unacked > 0).then(|| {
                format!("{} not acknowledged: mu msg inbox --unacked", text::count(unacked, "message"))
            });
            context.out.lines(agent::describe(&member).into_iter().chain(mail).chain([String::new()]))?;
        }
    }
    task::print_tasks(&mut context.out, owned, "You own no unclosed task.")
}

/// The agent that runs this command.
pub fn caller(context: &Context) -> Result<Agent> {
    let caller = &context.crew.caller;
    let agent = caller.agent.clone().ok_or_else(|| {
        Error::not_found(
            "AgentNotFoundError",
            format!("{} is not a live agent; run this in a pane that mu spawned", caller.actor),
        )
    })?;
    context.stated(Some(&agent.workstream)).map(|_| agent)
}
