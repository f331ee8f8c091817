//! Making an agent of a pane that someone else opened.

use super::Crew;
use crate::harness;
use crate::history::{Entity, Subject};
use crate::model::name::Named;
use crate::model::{Agent, Error, Result, Role, Run, suggest};
use crate::mux::{Listed, Listing};
use crate::store::NewAgent;
use crate::sys::{self, process};

impl Crew {
    /// `pane` is an id or a title. With `force` it may be in any session, and stays there. Also says
    /// whether the agent is new.
    pub fn adopt(
        &mut self,
        workstream: &str,
        pane: &str,
        name: Option<&str>,
        force: bool,
    ) -> Result<(Agent, bool)> {
        let _turn = self.take_turn()?;
        self.reap()?;
        let ws = self.workstream_for_agent(workstream)?;
        let (marks, (mux, listing)) = (self.marks(&ws)?, self.server_for(&ws)?);
        let listed = find(&listing, pane, |listed| force || listed.session_marks == Some(marks))?;
        if let Some((database, token)) = listed.owner {
            let refuse = |whose| {
                Err(Error::conflict("AgentExistsError", format!("pane {} is already {whose}", listed.id)))
            };
            match self.db().agent_by_token(token)? {
                _ if database != marks.database => return refuse("another database's".into()),
                Some(known)
                    if known.workstream == ws.name && name.is_none_or(|name| name == known.name()) =>
                {
                    return Ok((known, false));
                }
                Some(known) => return refuse(format!("the agent {}/{}", known.workstream, known.name())),
                None => {}
            }
        }
        if listed.session_marks != Some(marks) && !force {
            let message = format!(
                "pane {} is in the session {}, not {}'s; --force adopts it where it stands",
                listed.id, listed.session, ws.name
            );
            return Err(Error::conflict("AgentNotInWorkstreamError", message));
        }
        let name = name.unwrap_or(&listed.title);
        Named::Agent.check(name).map_err(|error| error.within("pass --name"))?;
        if self.db().find_agent(&ws, name)?.is_some() {
            let message =
                format!("agent {name} already exists in workstream {}; pass another --name", ws.name);
            return Err(Error::conflict("AgentExistsError", message).suggest(suggest::agents(&ws.name)));
        }
        let (token, foreground) = (sys::random_uid(), process::foreground_arguments(listed.pid));
        let cli = harness::recognise([&listed.command].into_iter().chain(&foreground).map(String::as_str))
            .map(|cli| cli.name);
        let (pane, cwd) = mux.take_over(listed, marks.database, token)?;
        let run = Run {
            harness: cli.map(Into::into),
            ..Run::new(token, ws.uid, name, cli.unwrap_or(&listed.command), cwd, pane, sys::now())
        };
        let mut action = self.act("agent.adopt")?;
        action.add_agent(&ws, NewAgent { run: &run, role: Role::FullAccess, tab: None })?;
        action.mention(
            Entity::Agent,
            &Subject::named(&ws, name),
            format!("adopted {} in pane {}", run.cli, run.pane.id),
        )?;
        let agent = action.agent(&ws, name)?;
        action.commit()?;
        Ok((self.correct(&agent)?, true))
    }
}

/// A title is looked for only among the panes that `is_near`.
fn find<'a>(listing: &'a Listing, wanted: &str, is_near: impl Fn(&Listed) -> bool) -> Result<&'a Listed> {
    let live = listing.panes.iter().filter(|pane| pane.ended.is_none());
    match live.filter(|pane| pane.id == wanted || pane.title == wanted && is_near(pane)).collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        [] => {
            Err(Error::not_found("PaneNotFoundError", format!("no live pane has the id or title {wanted:?}")))
        }
        _ => Err(Error::usage(format!("several panes have the title {wanted:?}; give the pane's id"))),
    }
}
