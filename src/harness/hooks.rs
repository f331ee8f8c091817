//! The hook format that Claude Code, Codex and Gemini CLI share.

use serde_json::{Value, json};

use super::Heard;
use crate::model::AgentState;

/// The `hooks` object that runs `command` at each event.
pub fn table(events: &[&str], command: &str, timeout: u32) -> String {
    let entry = json!([{ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }]);
    json!({ "hooks": events.iter().map(|&event| (event.to_owned(), entry.clone())).collect::<serde_json::Map<_, _>>() }).to_string()
}

pub fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// As in "Bash cargo test".
pub fn tool(name: &Value, input: &Value) -> Option<String> {
    let about = ["command", "file_path", "filePath", "path", "url", "pattern", "query"]
        .iter()
        .find_map(|key| text(&input[key]));
    Some(format!(
        "{} {}",
        text(name)?,
        about.or_else(|| text(&input["questions"][0]["question"])).unwrap_or_default()
    ))
}

pub fn hear(payload: &Value) -> Option<Heard> {
    let running = || tool(&payload["tool_name"], &payload["tool_input"]);
    let heard = match payload["hook_event_name"].as_str()? {
        // Codex says this only at the first prompt, and any of them after compacting in mid-turn.
        "SessionStart" => Heard::default(),
        "UserPromptSubmit" | "BeforeAgent" => {
            Heard { prompt: text(&payload["prompt"]), ..Heard::state(AgentState::Busy, None) }
        }
        "PreToolUse" | "BeforeTool" => Heard::state(AgentState::Busy, running()),
        "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Heard::state(AgentState::Busy, None),
        "PermissionRequest" => {
            let is_a_choice =
                matches!(payload["tool_name"].as_str(), Some("AskUserQuestion" | "ExitPlanMode"));
            Heard { answerable: !is_a_choice, ..Heard::state(AgentState::NeedsPermission, running()) }
        }
        // An automatic one is part of a turn that goes on.
        "PreCompact" if payload["trigger"] == "manual" => {
            Heard::state(AgentState::Busy, Some("compacting".into()))
        }
        "PostCompact" if payload["trigger"] == "manual" => {
            Heard::state(AgentState::NeedsInput, Some("compacted".into()))
        }
        "Stop" => Heard {
            said: text(&payload["last_assistant_message"]),
            ..Heard::state(AgentState::NeedsInput, None)
        },
        _ => return None,
    };
    Some(placed(payload, heard))
}

pub fn placed(payload: &Value, heard: Heard) -> Heard {
    Heard { conversation: text(&payload["session_id"]), journal: text(&payload["transcript_path"]), ..heard }
}
