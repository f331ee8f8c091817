//! Codex. The hooks go in as `-c` overrides, and it asks the user once to review them. An API error
//! fires none, so its rollout file is a second source, and its title a third.

use std::time::Duration;

use serde_json::Value;

use super::wiring::last_records;
use super::{Adapter, Channel, Heard, Keys, Wired, Wiring, hooks};
use crate::model::{AgentState, Result, Run, Time};
use crate::mux::Screen;
use crate::sys::config::Mcp;

pub static ADAPTER: Adapter = Adapter {
    name: "codex",
    package: "codex",
    plug,
    resume: "resume",
    hear,
    greets: false,
    look: |screen| {
        super::ruled_box(screen, '›')
            .filter(|_| screen.shows_cursor && !is_loading(screen))
            .unwrap_or_else(|| super::dialog(screen, &QUESTIONS, &["esc to cancel", "esc back"]))
    },
    aside,
    is_working: Some(|screen| screen.title.starts_with(|c| ('\u{2800}'..='\u{28ff}').contains(&c))),
    allow: |screen| screen.last(|row| row.contains("1. Yes") && row.ends_with("(y)")).map(|_| "y"),
    channel: Channel::Paste(Keys {
        // In a repository, /new opens a picker.
        new: "/clear",
        compact: "/compact",
        compact_takes_instructions: false,
        interrupt: &["Escape"],
        enter_delay: Duration::ZERO,
        escapes_at_signs: false,
    }),
};

const QUESTIONS: [&str; 4] = [
    "Trust this folder?",
    "Hooks need review",
    "Would you like to run the following command?",
    "Would you like to make the following edits?",
];
/// An event that Codex does not know stops it from starting.
const EVENTS: [&str; 9] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
    "Interrupt",
    "PreCompact",
    "PostCompact",
];
/// Codex passes an MCP server only these, beside the likes of HOME and PATH.
const FOR_THE_SERVER: [&str; 11] = [
    "MU_AGENT_NAME",
    "MU_AGENT_RUN",
    "MU_SESSION",
    "MU_STATE_DIR",
    "MU_DB_PATH",
    "MU_CONFIG",
    "MU_SYNC_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "TMUX_TMPDIR",
];
/// How much of the rollout's end is read.
const TAIL: u64 = 16 << 10;

/// The user's approval covers the command, so it never varies.
fn plug(wiring: &Wiring) -> Result<Wired> {
    let hook = |event| {
        [
            "-c".into(),
            format!(
                r#"hooks.{event}=[{{hooks=[{{type="command",command='"$MU_BIN" hook codex',timeout=3}}]}}]"#
            ),
        ]
    };
    let server = |mu: String| {
        let approval =
            if wiring.mcp == Mcp::Allow { r#",default_tools_approval_mode="approve""# } else { "" };
        let (mu, variables) = (toml::Value::from(mu), toml::Value::from(FOR_THE_SERVER.to_vec()));
        [
            "-c".into(),
            format!(r#"mcp_servers.mu={{command={mu},args=["mcp"],env_vars={variables}{approval}}}"#),
        ]
    };
    let overrides = EVENTS.into_iter().map(hook).chain(wiring.tool_server()?.map(server));
    // Hooks in a shared daemon would not get this agent's variables.
    Ok(Wired {
        arguments: ["--no-daemon".into()].into_iter().chain(overrides.flatten()).collect(),
        ..Wired::default()
    })
}

/// Codex draws its box before its start-up dialogs, but sets its title and status line only after them.
fn is_loading(screen: &Screen) -> bool {
    let below = screen.rows.iter().rev().take_while(|row| !row.text.starts_with("──"));
    screen.title.is_empty() && below.filter(|row| !row.text.is_empty()).count() < 2
}

fn hear(payload: &Value) -> Option<Heard> {
    if payload["hook_event_name"] == "Interrupt" {
        return Some(Heard::state(AgentState::NeedsInput, Some("interrupted".into())));
    }
    hooks::hear(payload)
}

fn aside(run: &Run) -> Option<Heard> {
    let mut lines = last_records(run.journal.as_ref().filter(|_| run.is_in_a_turn())?, TAIL)?;
    let last = lines.find(|line| {
        matches!(line["payload"]["type"].as_str(), Some("task_started" | "task_complete" | "turn_aborted"))
    })?;
    let is_of_this_turn = last["timestamp"].as_str()?.parse::<Time>().ok()? >= run.state_since;
    hooks::text(&last["payload"]["error"]["message"])
        .filter(|_| is_of_this_turn)
        .map(|error| Heard::state(AgentState::Error, Some(error)))
}
