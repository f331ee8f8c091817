//! Taking back prompts that have not been typed.

use super::find;
use crate::crew::{Crew, Ref};
use crate::history::{Entity, Subject};
use crate::model::job::EXECUTOR;
use crate::model::prompt::{Delivery, Mode, Prompt};
use crate::model::{Error, Result};

impl Crew {
    /// Takes back one prompt or all, also those that an agent's end has left. Returns them with their
    /// text, and in words what stays.
    pub fn withdraw(&mut self, from: &Ref, id: Option<&str>) -> Result<(Vec<Prompt>, Vec<String>)> {
        let why = format!("{} withdrew it", self.caller.actor);
        let mut action = self.act("agent.withdraw")?;
        let ws = action.workstream(&from.workstream)?;
        let agent = action.agent(&ws, &from.name);
        let run = match &agent {
            Ok(agent) => agent.run.token,
            Err(error) => action.latest_run(&ws, &from.name)?.ok_or(error.clone())?.token,
        };
        let mut prompts = action.unsent_prompts(run)?;
        if let Some(id) = id {
            let (prompt, _) = find(&action, &ws, from, id)?;
            let settled = || match (prompt.delivery, &prompt.why) {
                (Delivery::Refused, Some(why)) => format!("is no longer queued: {why}"),
                (delivery, _) => format!("is no longer queued: it is {}", delivery.stage()),
            };
            if let Some(words) = why_it_stays(&prompt).or((!prompts.contains(&prompt)).then(settled)) {
                return Err(Error::conflict("PromptNotQueuedError", format!("prompt {} {words}", prompt.id)));
            }
            prompts = vec![prompt];
        }
        let stays = |prompt: &Prompt| Some(format!("prompt {} {}", prompt.id, why_it_stays(prompt)?));
        let mut warnings: Vec<_> = prompts.iter().filter_map(stays).collect();
        prompts.retain(|prompt| why_it_stays(prompt).is_none());
        for prompt in &mut prompts {
            action.move_prompt(prompt.id, prompt.delivery, Delivery::Refused, Some(&why))?;
            action.settle_prompt(prompt.id)?;
            let words = format!("withdrew the prompt {}", prompt.id);
            action.mention(Entity::Agent, &Subject::named(&ws, &from.name), words)?;
            (prompt.delivery, prompt.why) = (Delivery::Refused, Some(why.clone()));
        }
        if let Some(agent) = agent.ok().filter(|agent| !prompts.is_empty() && !agent.run.is_in_a_turn()) {
            let held = action.owned_by(agent.id)?.into_iter().filter(|(_, task)| !task.is_closed());
            warnings.extend(held.map(|(_, task)| format!("{} still holds {}", from.name, task.name)));
        }
        action.commit().map(|()| (prompts, warnings))
    }
}

fn why_it_stays(prompt: &Prompt) -> Option<String> {
    let words = match prompt.delivery {
        Delivery::Sending | Delivery::Handed => "is already going in",
        Delivery::Queued if prompt.mode == Mode::Mail => "carries messages, which stay until `mu msg ack`",
        Delivery::Queued if prompt.sender == EXECUTOR => {
            "is the executor's; `mu task auto ID --off` stops that"
        }
        _ => return None,
    };
    Some(words.into())
}
