//! Who needs the human, across all workstreams.

use std::time::Duration;

use serde::Serialize;
use strum::IntoStaticStr;

use super::{Facts, Member, overlaps};
use crate::model::agent::Cause;
use crate::model::message::Message;
use crate::model::name::{SCRATCH, split_ref};
use crate::model::prompt::Delivery;
use crate::model::{AgentState, Result, Run, Time, Uid, Workspace, text};
use crate::store::{Db, Death};

#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub kind: Kind,
    pub workstream: String,
    /// Of the agent, workspace or task.
    pub name: String,
    /// None for a workspace that has no agent.
    pub run: Option<Run>,
    /// Set if it is about that, and not about the agent.
    pub workspace: Option<Workspace>,
    pub since: Time,
    /// A few words, as in "asks permission".
    pub headline: String,
    pub detail: String,
    /// The task that it is about, as (workstream, task).
    pub task: Option<(String, String)>,
    /// The prompt that it is about.
    pub prompt: Option<Uid>,
    /// The message that it is about.
    pub message: Option<i64>,
    /// It is waiting, and a queued prompt does not go in.
    pub holds_up_a_prompt: bool,
}

/// Ordered from the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Permission,
    Error,
    Died,
    /// A prompt did not reach it, or may not have.
    Prompt,
    /// The executor has given up on a task.
    Stuck,
    /// A task is in progress in the name of an agent that has ended, as after an undo.
    Abandoned,
    /// A task that `human-needed` made.
    Decision,
    /// It has written to the human.
    Message,
    /// Its turn ended while its task is open.
    Waiting,
    /// A task of the executor's waits for a usage limit to pass, or for work to land.
    Held,
    /// An authorised task is ready, and no executor runs.
    Unattended,
    /// Busy, with no sign of life.
    Silent,
    /// Its workspace would conflict with another, or with the base.
    Conflict,
    /// Its task is done, and its commits wait to land.
    Unlanded,
    /// A helper in the scratch workstream that nobody has used for a while.
    Forgotten,
}

/// By now a queued prompt would have gone in, if it could.
const HELD_UP: Duration = Duration::from_secs(20);
const SILENCE: Duration = Duration::from_secs(15 * 60);
/// How long a death that reopened nothing is shown, and an unused helper is not.
const AN_HOUR: Duration = Duration::from_secs(3600);
/// How many of the newest messages are listed.
const MESSAGES: usize = 50;

pub(super) fn needs(db: &Db, agents: &[Member], facts: &Facts, now: Time) -> Result<Vec<Need>> {
    let mut needs: Vec<_> = agents.iter().filter_map(|member| of_agent(member, now)).collect();
    needs.extend(db.deaths(now.minus(AN_HOUR))?.into_iter().filter_map(|death| of_death(death, facts)));
    for prompt in db.prompts_needing_you()? {
        let Some(run) = db.run_by_token(prompt.run)? else { continue };
        let Some(ws) = db.workstream_by_uid(run.workstream)? else { continue };
        let headline =
            if prompt.delivery == Delivery::Unknown { "may lack a prompt" } else { "missed a prompt" };
        let need = Need::new(
            Kind::Prompt,
            &ws.name,
            &run.name,
            prompt.created_at,
            headline,
            prompt.why.unwrap_or_default(),
        );
        needs.push(Need { run: Some(run), prompt: Some(prompt.id), ..need });
    }
    needs.extend(
        db.mail_for_the_human(MESSAGES)?.into_iter().map(|posted| of_message(posted.message, agents)),
    );
    needs.extend(of_workspaces(db, agents, facts)?);
    super::execution::amend_needs(db, &mut needs)?;
    needs.sort_by_key(|need| (need.kind, need.since));
    Ok(needs)
}

fn of_agent(Member { agent, seen, tasks, queued }: &Member, now: Time) -> Option<Need> {
    let quiet = now.since(agent.run.seen_at);
    let (kind, headline, since) = match seen.state {
        AgentState::NeedsPermission => (Kind::Permission, "asks permission", seen.since),
        AgentState::Error => (Kind::Error, "hit an error", seen.since),
        AgentState::Dead => (Kind::Died, "died", agent.run.seen_at),
        AgentState::NeedsInput | AgentState::Unknown if *queued > 0 && quiet >= HELD_UP => {
            (Kind::Waiting, "holds up a prompt", seen.since)
        }
        AgentState::NeedsInput if *queued > 0 => return None,
        AgentState::NeedsInput if !tasks.is_empty() => (Kind::Waiting, "waits for you", seen.since),
        AgentState::Busy if quiet >= SILENCE => (Kind::Silent, "has gone quiet", agent.run.seen_at),
        AgentState::NeedsInput if agent.workstream == SCRATCH && quiet >= AN_HOUR => {
            (Kind::Forgotten, "sits unused", agent.run.seen_at)
        }
        _ => return None,
    };
    let task = tasks.first().cloned();
    let holds_up_a_prompt = kind == Kind::Waiting && *queued > 0;
    let detail = holds_up_a_prompt
        .then(|| "its input box holds a draft, or is not there".into())
        .or(seen.detail.clone())
        .or_else(|| Some(format!("on {}", task.as_ref()?.1)))
        .unwrap_or_default();
    let need = Need::new(kind, &agent.workstream, agent.name(), since, headline, detail);
    Some(Need { run: Some(agent.run.clone()), task, holds_up_a_prompt, ..need })
}

fn of_message(message: Message, agents: &[Member]) -> Need {
    let (home, name) = split_ref(&message.sender);
    let home = home.unwrap_or(&message.workstream);
    let sender =
        agents.iter().map(|member| &member.agent).find(|it| it.workstream == home && it.name() == name);
    Need {
        run: sender.map(|agent| agent.run.clone()).filter(|run| run.started_at <= message.at),
        message: Some(message.id),
        ..Need::new(Kind::Message, home, name, message.at, "wrote to you", text::excerpt(message.gist(), 300))
    }
}

fn of_death(Death { workstream, run, reopened }: Death, facts: &Facts) -> Option<Need> {
    let ending = run.ending.as_ref()?;
    let headline = match (ending.cause, ending.how.as_str()) {
        (Cause::Exited, _) => "exited".into(),
        (_, how) if how.starts_with("its ") => "died".into(),
        (_, how) => format!("died ({how})"),
    };
    let names: Vec<_> = reopened.iter().map(|(_, task)| task).collect();
    let dirty =
        facts.checkouts.get(&run.cwd).and_then(|changes| changes.value).map_or(0, |changes| changes.dirty);
    let parts = [
        (!names.is_empty()).then(|| format!("{} reopened", text::some_of(&names, 3))),
        (dirty > 0).then(|| format!("{} kept", text::count(dirty, "changed file"))),
        ending.how.starts_with("its ").then(|| ending.how.clone()),
    ];
    let detail = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let need = Need::new(Kind::Died, &workstream, &run.name, ending.at, &headline, detail);
    Some(Need { run: Some(run), task: reopened.first().cloned(), ..need })
}

fn of_workspaces(db: &Db, agents: &[Member], facts: &Facts) -> Result<Vec<Need>> {
    let need = |kind, workspace: &Workspace, since, headline: &str, detail: String| Need {
        run: agents
            .iter()
            .find(|member| member.agent.works_in(workspace))
            .map(|member| member.agent.run.clone()),
        workspace: Some(workspace.clone()),
        ..Need::new(kind, &workspace.workstream, &workspace.name, since, headline, detail)
    };
    // Each pair is told once, under the first of the two.
    let conflicts: Vec<_> = facts.overlaps.iter().filter(|overlap| overlap.is_conflict()).collect();
    let conflict = |all: &[&overlaps::Overlap]| {
        let since = all.iter().map(|overlap| overlap.since).max().unwrap_or_default();
        need(Kind::Conflict, &all[0].own, since, "will conflict", format!("with {}", overlaps::in_words(all)))
    };
    let mut needs: Vec<_> = conflicts.chunk_by(|a, b| a.own.path == b.own.path).map(conflict).collect();
    let finished = if facts.checkouts.is_empty() { Vec::new() } else { db.finished_workspaces()? };
    for (workspace, task, since) in finished {
        let changes =
            facts.checkouts.get(&workspace.path).and_then(|changes| changes.value).unwrap_or_default();
        let is_at_work =
            agents.iter().any(|member| member.agent.works_in(&workspace) && !member.tasks.is_empty());
        if changes.ahead > 0 && !is_at_work {
            let detail = format!("{} of {task}", text::count(changes.ahead, "commit"));
            let task = Some((workspace.workstream.clone(), task));
            needs.push(Need { task, ..need(Kind::Unlanded, &workspace, since, "waits to land", detail) });
        }
    }
    Ok(needs)
}

impl Need {
    pub(super) fn new(
        kind: Kind,
        workstream: &str,
        name: &str,
        since: Time,
        headline: &str,
        detail: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            workstream: workstream.into(),
            name: name.into(),
            run: None,
            workspace: None,
            since,
            headline: headline.into(),
            detail: detail.into(),
            task: None,
            prompt: None,
            message: None,
            holds_up_a_prompt: false,
        }
    }

    /// The same for as long as the need lasts, and different when it arises anew.
    pub fn id(&self) -> String {
        if let Some(id) = self.message {
            return format!("message-{id}");
        }
        let episode = if self.kind == Kind::Died { 0 } else { self.since.0 };
        let who = match self.run.as_ref().filter(|_| self.workspace.is_none()) {
            Some(run) => run.token.to_string(),
            None => format!("{}/{}", self.workstream, self.name),
        };
        format!("{who}-{}-{episode}", <&str>::from(self.kind))
    }

    /// Whether `name` is a task's.
    pub fn is_of_a_task(&self) -> bool {
        matches!(self.kind, Kind::Stuck | Kind::Abandoned | Kind::Decision | Kind::Held | Kind::Unattended)
    }

    pub fn stops_work(&self) -> bool {
        self.kind <= Kind::Held
    }
}
