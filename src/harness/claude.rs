//! Claude Code. The hooks come from a plugin for this one session, which leaves `--settings` to the
//! user. Esc and a denied dialog fire none, so its session file is the second source.

use std::time::Duration;

use serde_json::{Value, json};

use super::wiring::read_json;
use super::{Adapter, Channel, Heard, Keys, Wired, Wiring, hooks};
use crate::model::{AgentState, Result, Run};
use crate::sys::config::Mcp;

pub static ADAPTER: Adapter = Adapter {
    name: "claude",
    package: "claude-code",
    plug,
    resume: "--resume",
    hear,
    greets: true,
    look: |screen| {
        super::ruled_box(screen, '❯')
            .unwrap_or_else(|| super::dialog(screen, &QUESTIONS, &["esc to cancel", "esc to decline"]))
    },
    aside,
    is_working: None,
    allow: |screen| screen.last(|row| row.trim_start_matches([' ', '❯']) == "1. Yes").map(|_| "1"),
    channel: Channel::Paste(Keys {
        new: "/clear",
        compact: "/compact",
        compact_takes_instructions: true,
        interrupt: &["Escape"],
        enter_delay: Duration::ZERO,
        escapes_at_signs: false,
    }),
};

const QUESTIONS: [&str; 3] = ["Trust this folder?", "Trust this repository?", "Do you want to proceed?"];
const EVENTS: [&str; 10] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "StopFailure",
    "PreCompact",
    "PostCompact",
];

fn plug(wiring: &Wiring) -> Result<Wired> {
    let manifest = r#"{"name": "mu", "description": "Tells mu what this agent is doing"}"#;
    let hooks = hooks::table(&EVENTS, r#""$MU_BIN" hook claude"#, 5);
    let folder = wiring.bundle(&[(".claude-plugin/plugin.json", manifest), ("hooks/hooks.json", &hooks)])?;
    let mut arguments = vec![format!("--plugin-dir={folder}")];
    if let Some(mu) = wiring.tool_server()? {
        let servers =
            json!({ "mcpServers": { "mu": { "command": mu, "args": ["mcp"], "alwaysLoad": true } } });
        arguments.push(format!("--mcp-config={servers}"));
        arguments.extend((wiring.mcp == Mcp::Allow).then(|| "--allowedTools=mcp__mu".into()));
    }
    Ok(Wired { arguments, ..Wired::default() })
}

fn hear(payload: &Value) -> Option<Heard> {
    let heard = match payload["hook_event_name"].as_str()? {
        "SessionStart" if payload["source"] != "compact" => Heard::state(AgentState::NeedsInput, None),
        "StopFailure" => Heard::state(AgentState::Error, hooks::text(&payload["last_assistant_message"])),
        _ => return hooks::hear(payload),
    };
    Some(hooks::placed(payload, heard))
}

/// `sessions/<pid>.json` lies beside the `projects` folder that holds the transcript.
fn aside(run: &Run) -> Option<Heard> {
    let folder = run.journal.as_ref()?.ancestors().nth(3)?.join("sessions");
    let read = |file: std::path::PathBuf| {
        Some(read_json::<Value>(&file))
            .filter(|session| session["sessionId"].as_str() == run.conversation.as_deref())
    };
    let is_live = |session: &Value| {
        session["pid"].as_i64().is_some_and(|pid| crate::sys::process::is_running(pid as i32))
    };
    let session = read(folder.join(format!("{}.json", run.pane.pid)))
        .or_else(|| folder.read_dir().ok()?.flatten().filter_map(|entry| read(entry.path())).find(is_live))?;
    Some(match session["status"].as_str()? {
        "idle" if run.is_in_a_turn() => Heard::state(AgentState::NeedsInput, Some("interrupted".into())),
        "idle" => Heard::default(),
        "busy" => Heard::state(AgentState::Busy, None),
        "waiting" if run.is_in_a_turn() => {
            Heard::state(AgentState::NeedsPermission, hooks::text(&session["waitingFor"]))
        }
        _ => return None,
    })
}
