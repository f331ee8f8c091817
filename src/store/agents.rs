//! Live agents and the runs behind them.

use rusqlite::{Params, Row, params};

use super::values::path;
use super::{Db, Tx};
use crate::model::agent::Cause;
use crate::model::{
    Agent, AgentState, Ending, Error, Pane, Result, Role, Run, Server, Time, Uid, Workstream, suggest, text,
};

pub struct NewAgent<'a> {
    pub run: &'a Run,
    pub role: Role,
    pub tab: Option<&'a str>,
}

/// A run that ended by itself and may still need a person.
#[derive(Clone, Debug, PartialEq)]
pub struct Death {
    pub workstream: String,
    pub run: Run,
    /// What it held that nobody has taken up, parked or closed since, as (workstream, task).
    pub reopened: Vec<(String, String)>,
}

const RUN: &str =
    "r.token, r.workstream, r.name, r.cli, r.harness, r.cwd, r.socket, r.server_pid, r.server_birthmark,
    r.pane_id, r.pane_pid, r.pane_tty, r.state, r.detail, r.state_since, r.seen_at, r.turns, r.started_at,
    r.ended_at, r.end_cause, r.exit, r.adapter, r.conversation, r.journal, r.model, r.source, r.dialog";

fn run(row: &Row) -> rusqlite::Result<Run> {
    let server = Server { socket: row.get(6)?, pid: row.get(7)?, birthmark: row.get(8)? };
    let ending = match row.get(18)? {
        Some(at) => Some(Ending { at, cause: row.get(19)?, how: row.get(20)? }),
        None => None,
    };
    Ok(Run {
        token: row.get(0)?,
        workstream: row.get(1)?,
        name: row.get(2)?,
        cli: row.get(3)?,
        harness: row.get(4)?,
        adapter: row.get(21)?,
        conversation: row.get(22)?,
        journal: row.get::<_, Option<String>>(23)?.map(Into::into),
        model: row.get(24)?,
        source: row.get(25)?,
        dialog: row.get(26)?,
        cwd: path(row, 5)?,
        pane: Pane { server, id: row.get(9)?, pid: row.get(10)?, tty: path(row, 11)? },
        reported: row.get(12)?,
        detail: row.get(13)?,
        state_since: row.get(14)?,
        seen_at: row.get(15)?,
        turns: row.get(16)?,
        started_at: row.get(17)?,
        ending,
    })
}

impl Db {
    fn agents_where(&self, condition: &str, params: impl Params) -> Result<Vec<Agent>> {
        let sql = format!(
            "SELECT {RUN}, a.id, w.name, a.role, a.tab, a.name
             FROM agents a CROSS JOIN runs r ON r.token = a.run CROSS JOIN workstreams w ON w.id = a.workstream_id
             WHERE {condition} ORDER BY w.name, a.name"
        );
        self.all(&sql, params, |row| {
            let run = Run { name: row.get(31)?, ..run(row)? };
            Ok(Agent {
                id: row.get(27)?,
                workstream: row.get(28)?,
                role: row.get(29)?,
                tab: row.get(30)?,
                run,
            })
        })
    }

    /// Of all workstreams.
    pub fn agents(&self) -> Result<Vec<Agent>> {
        self.agents_where("true", [])
    }

    pub fn agents_in(&self, ws: &Workstream) -> Result<Vec<Agent>> {
        self.agents_where("a.workstream_id = ?", [ws.id])
    }

    pub fn agents_named(&self, name: &str) -> Result<Vec<Agent>> {
        self.agents_where("a.name = ?", [name])
    }

    pub fn agents_at_pane(&self, pane_id: &str) -> Result<Vec<Agent>> {
        self.agents_where("a.pane_id = ?", [pane_id])
    }

    pub fn agent_by_token(&self, token: Uid) -> Result<Option<Agent>> {
        Ok(self.agents_where("a.run = ?", [token])?.pop())
    }

    pub fn find_agent(&self, ws: &Workstream, name: &str) -> Result<Option<Agent>> {
        Ok(self.agents_where("a.workstream_id = ? AND a.name = ?", params![ws.id, name])?.pop())
    }

    pub fn agent(&self, ws: &Workstream, name: &str) -> Result<Agent> {
        if let Some(found) = self.find_agent(ws, name)? {
            return Ok(found);
        }
        if let Some(Ending { cause: Cause::Died | Cause::Exited, how, .. }) =
            self.latest_run(ws, name)?.and_then(|run| run.ending)
        {
            let message = format!("the agent {name} of workstream {} has ended ({how})", ws.name);
            return Err(
                Error::not_found("AgentNotFoundError", message).suggest(suggest::read(&ws.name, name))
            );
        }
        let others = self.agents_in(ws)?;
        let names: Vec<_> = others.iter().map(Agent::name).collect();
        let known = if names.is_empty() {
            "it has none".into()
        } else {
            format!("it has: {}", text::some_of(&names, 8))
        };
        Err(Error::not_found(
            "AgentNotFoundError",
            format!("no agent {name:?} in workstream {}; {known}", ws.name),
        )
        .suggest(suggest::agents(&ws.name)))
    }

    pub fn latest_run(&self, ws: &Workstream, name: &str) -> Result<Option<Run>> {
        let sql =
            format!("SELECT {RUN} FROM runs r WHERE workstream = ? AND name = ? ORDER BY started_at DESC");
        self.first(&sql, params![ws.uid, name], run)
    }

    /// The latest run of this name that said anything to its model.
    pub fn latest_conversation(&self, ws: &Workstream, name: &str) -> Result<Option<Run>> {
        let sql = format!(
            "SELECT {RUN} FROM runs r WHERE workstream = ? AND name = ? AND turns > 0 ORDER BY started_at DESC"
        );
        self.first(&sql, params![ws.uid, name], run)
    }

    pub fn last_message(&self, run: Uid) -> Result<Option<String>> {
        self.one("SELECT last_message FROM runs WHERE token = ?", [run], |row| row.get(0))
    }

    pub fn run_by_token(&self, token: Uid) -> Result<Option<Run>> {
        self.first(&format!("SELECT {RUN} FROM runs r WHERE token = ?"), [token], run)
    }

    /// The last few states that a run entered, as (since, state, detail), newest first.
    pub fn recent_states(&self, token: Uid, most: u32) -> Result<Vec<(Time, AgentState, Option<String>)>> {
        let sql = "SELECT since, state, detail FROM run_states WHERE run = ? ORDER BY rowid DESC LIMIT ?";
        self.all(sql, params![token, most], |row| row.try_into())
    }

    /// Each state that a workstream's runs entered, and `None` where one ended, with the run's name. Oldest first.
    pub fn state_changes(&self, workstream: Uid) -> Result<Vec<(String, Time, Option<AgentState>)>> {
        let sql = "SELECT name, since, s.state FROM runs CROSS JOIN run_states s ON s.run = token WHERE workstream = ?1
            UNION ALL SELECT name, ended_at, NULL FROM runs WHERE workstream = ?1 AND ended_at IS NOT NULL";
        let mut changes: Vec<(_, Time, _)> = self.all(sql, [workstream], |row| row.try_into())?;
        changes.sort_by_key(|change| change.1);
        Ok(changes)
    }

    /// Runs that have lost their row in `agents` without being ended, as after a delete in SQL.
    pub fn unlisted_runs(&self) -> Result<Vec<Run>> {
        self.all(
            &format!(
                "SELECT {RUN} FROM runs r WHERE ended_at IS NULL AND token NOT IN (SELECT run FROM agents)"
            ),
            [],
            run,
        )
    }

    /// Whether the run still had the task when it ended by itself.
    pub fn has_lost(&self, run: Uid, task: Uid) -> Result<bool> {
        self.exists("SELECT 1 FROM run_losses WHERE run = ? AND task = ?", [run, task])
    }

    /// Deaths that left a task waiting, and those after `since` whose name was not spawned again.
    pub fn deaths(&self, since: Time) -> Result<Vec<Death>> {
        let waiting =
            "SELECT l.run, w.name, t.local_id FROM run_losses l CROSS JOIN tasks t ON t.uid = l.task
            CROSS JOIN runs r ON r.token = l.run CROSS JOIN workstreams w ON w.id = t.workstream_id
            WHERE t.substate = 'todo' AND t.claimed_at <= r.ended_at";
        let waiting: Vec<(Uid, String, String)> = self.all(waiting, [], |row| row.try_into())?;
        let sql = format!(
            "SELECT {RUN}, w.name FROM runs r CROSS JOIN workstreams w ON w.uid = r.workstream
             WHERE r.token IN (
               SELECT value FROM json_each(?1) UNION
               SELECT token FROM runs d WHERE ended_at > ?2 AND end_cause = 'died' AND ended_at > strftime('%Y-%m-%dT%H:%M:%fZ', started_at, '+0.2 seconds')
                 AND token NOT IN (SELECT run FROM run_losses) AND NOT EXISTS (
                   SELECT 1 FROM runs WHERE workstream = d.workstream AND name = d.name AND started_at > d.started_at))
             ORDER BY r.ended_at"
        );
        let tokens = serde_json::to_string(&waiting.iter().map(|loss| loss.0.0).collect::<Vec<_>>())?;
        self.all(&sql, params![tokens, since], |row| {
            let run = run(row)?;
            let own = waiting.iter().filter(|loss| loss.0 == run.token);
            Ok(Death {
                workstream: row.get(27)?,
                reopened: own.map(|loss| (loss.1.clone(), loss.2.clone())).collect(),
                run,
            })
        })
    }
}

impl Tx<'_> {
    pub fn add_agent(&self, ws: &Workstream, NewAgent { run, role, tab }: NewAgent) -> Result<()> {
        let Pane { server, id, pid, tty } = &run.pane;
        self.run(
            "INSERT INTO runs (token, workstream, name, cli, harness, cwd, socket, server_pid, server_birthmark,
                pane_id, pane_pid, pane_tty, state_since, seen_at, started_at, adapter, conversation, model)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?13, ?13, ?13, ?, ?, ?)",
            params![
                run.token,
                ws.uid,
                run.name,
                run.cli,
                run.harness,
                run.cwd.to_string_lossy(),
                server.socket,
                server.pid,
                server.birthmark,
                id,
                pid,
                tty.to_string_lossy(),
                run.started_at,
                run.adapter,
                run.conversation,
                run.model
            ],
        )?;
        self.run(
            "INSERT INTO agents (workstream_id, name, cli, pane_id, role, tab, created_at, run) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![ws.id, run.name, run.cli, id, role, tab, run.started_at, run.token],
        )
        .map(drop)
    }

    /// Takes the agent off the live list. The run stays.
    pub fn end_run(&self, token: Uid, ending: &Ending) -> Result<()> {
        self.run("DELETE FROM agents WHERE run = ?", [token])?;
        let sql = "UPDATE runs SET ended_at = ?, end_cause = ?, exit = ? WHERE token = ?";
        self.run(sql, params![ending.at, ending.cause, ending.how, token]).map(drop)
    }

    pub fn record_loss(&self, run: Uid, task: Uid) -> Result<()> {
        self.run("INSERT OR IGNORE INTO run_losses VALUES (?, ?)", [run, task]).map(drop)
    }

    /// `dialog` is the new id for a dialog that can be answered.
    pub fn record_state(
        &self,
        run: &Run,
        state: AgentState,
        detail: Option<&str>,
        source: &str,
        dialog: Option<Uid>,
        now: Time,
    ) -> Result<()> {
        let changed = run.reported != Some(state) || dialog.is_some();
        if changed {
            let sql = "INSERT INTO run_states
                SELECT token, ?2, ?3, ?4, iif(?3 = 'needs_input', last_message, NULL) FROM runs WHERE token = ?1";
            self.run(sql, params![run.token, now, state, detail])?;
        }
        let new_turn = state.begins_a_turn(run.reported, run.turns > 0);
        self.run(
            "UPDATE runs SET state = ?, detail = ?, source = ?, dialog = ?, state_since = ?, seen_at = ?,
                turns = turns + ?7, last_message = iif(?7, NULL, last_message)
             WHERE token = ?8",
            params![
                state,
                detail,
                source,
                dialog,
                if changed { now } else { run.state_since },
                now,
                new_turn,
                run.token
            ],
        )
        .map(drop)
    }

    /// Each part that is `None` stays as it was.
    pub fn record_conversation(
        &self,
        run: Uid,
        id: Option<&str>,
        journal: Option<&str>,
        said: Option<&str>,
    ) -> Result<()> {
        let sql = "UPDATE runs SET conversation = coalesce(?, conversation), journal = coalesce(?, journal),
            last_message = coalesce(?, last_message) WHERE token = ?";
        self.run(sql, params![id, journal, said, run]).map(drop)
    }

    /// A prompt has arrived, so a wait has a turn to see the end of.
    pub fn record_prompted(&self, run: Uid, prompt: Uid, turn: u32) -> Result<()> {
        self.run("UPDATE prompts SET turn = ? WHERE id = ?", params![turn, prompt])?;
        self.run("UPDATE runs SET prompted_turn = ? WHERE token = ?", params![turn, run]).map(drop)
    }

    pub fn record_sign_of_life(&self, run: Uid, now: Time) -> Result<()> {
        self.run("UPDATE runs SET seen_at = ? WHERE token = ?", params![now, run]).map(drop)
    }
}
