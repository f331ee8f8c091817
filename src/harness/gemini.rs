//! Gemini CLI. It takes no hooks at launch, so they are an extension in its home folder, which does
//! nothing in a Gemini that mu did not start. Esc and a denied dialog fire none, so its title is the second source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::wiring::{last_records, put, read_json};
use super::{Adapter, Channel, Heard, Keys, Sight, Wired, Wiring, hooks};
use crate::model::suggest::quote;
use crate::model::{AgentState, Result};
use crate::mux::Screen;
use crate::sys::paths;

pub static ADAPTER: Adapter = Adapter {
    name: "gemini",
    package: "gemini-cli",
    plug,
    resume: "--resume",
    hear,
    greets: true,
    look,
    aside: |_| None,
    is_working: Some(|screen| screen.title.starts_with('✦')),
    allow: |screen| screen.last(|row| row.contains("1. Allow once")).map(|_| "1"),
    channel: Channel::Paste(Keys {
        new: "/clear",
        compact: "/compress",
        compact_takes_instructions: false,
        interrupt: &["Escape"],
        enter_delay: Duration::from_millis(250),
        escapes_at_signs: true,
    }),
};

const EVENTS: [&str; 6] =
    ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "Notification", "AfterAgent"];
/// Holds the hook's command. Gemini can withhold any other kind of name from a hook.
const HOOK: &str = "GEMINI_CLI_MU_HOOK";

fn plug(wiring: &Wiring) -> Result<Wired> {
    let (home, mut wired) = (wiring.home_of("GEMINI_CLI_HOME", "").join(".gemini"), Wired::default());
    let extension = home.join("extensions/mu");
    put(
        &extension.join("hooks/hooks.json"),
        &hooks::table(&EVENTS, &format!(r#"eval "$(printenv {HOOK})""#), 5000),
    )?;
    if put(&extension.join("gemini-extension.json"), r#"{"name": "mu", "version": "1.0.0"}"#)? {
        let place = extension.display();
        wired.warnings.push(format!(
            "gemini takes no hooks at launch, so mu's are an extension in {place}; it does nothing outside mu"
        ));
    }
    let variables =
        wiring.paths.variables().map(|(name, path)| format!("{name}={}", quote(&path.to_string_lossy())));
    let program = quote(&paths::this_program()?.to_string_lossy());
    wired.environment.insert(
        HOOK.into(),
        format!("{} MU_AGENT_RUN={} {program} hook gemini", variables.join(" "), wiring.run.token),
    );
    let rules = wiring
        .variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .map_or(home.join("trustedFolders.json"), PathBuf::from);
    wired.arguments.extend(
        wiring
            .trusted_root
            .filter(|root| is_trusted(root, &read_json(&rules)))
            .map(|_| "--skip-trust".into()),
    );
    Ok(wired)
}

/// The rule with the longest path decides.
fn is_trusted(root: &Path, rules: &HashMap<PathBuf, String>) -> bool {
    let covers = |(path, rule): &(&PathBuf, &String)| {
        root.starts_with(path.parent().filter(|_| *rule == "TRUST_PARENT").unwrap_or(path))
    };
    rules
        .iter()
        .filter(covers)
        .max_by_key(|(path, _)| path.as_os_str().len())
        .is_some_and(|(_, rule)| rule.starts_with("TRUST_"))
}

fn hear(payload: &Value) -> Option<Heard> {
    let details = &payload["details"];
    let heard = match payload["hook_event_name"].as_str()? {
        "Notification" if payload["notification_type"] == "ToolPermission" => {
            let asked = hooks::tool(&details["type"], details);
            Heard {
                answerable: details["type"] != "ask_user",
                ..Heard::state(AgentState::NeedsPermission, asked)
            }
        }
        "AfterAgent" if payload["prompt_response"] == "[no response text]" => {
            Heard::state(AgentState::Error, Some("the model gave no answer".into()))
        }
        "AfterAgent" => Heard {
            said: last_message(payload).or_else(|| hooks::text(&payload["prompt_response"])),
            ..Heard::state(AgentState::NeedsInput, None)
        },
        _ => return hooks::hear(payload),
    };
    Some(hooks::placed(payload, heard))
}

/// The hook's own copy has a space after each piece in which the text was streamed.
fn last_message(payload: &Value) -> Option<String> {
    let mut records = last_records(Path::new(payload["transcript_path"].as_str()?), 128 << 10)?;
    let last = records.find(|record| record["type"] == "gemini" || record["type"] == "user")?;
    hooks::text(&last["content"]).filter(|_| last["type"] == "gemini")
}

/// Past prompts have the same frame as the box, so only the one with the cursor counts. With no word of
/// the cursor it is the lowest, unless a dialog's frame has taken the box's place below it.
fn look(screen: &Screen) -> Sight {
    let (x, first) = match screen.cursor {
        Some((x, y)) => {
            let above = screen.rows.get(..=y).unwrap_or_default().iter().rev();
            (x, above.take_while(|row| !row.text.starts_with(['▄', '▀', '╰'])).last().filter(|_| x >= 3))
        }
        None => {
            let lowest = screen.last(|row| row.starts_with(" >") || row.trim_start().starts_with(['│', '╰']));
            (3, lowest.map(|y| &screen.rows[y]))
        }
    };
    match first {
        Some(first) if x == 3 && first.text.starts_with(" >   Type your message") => Sight::Ready,
        Some(first) if first.text.starts_with(" >") => Sight::Draft,
        _ => super::dialog(
            screen,
            &["Do you trust the files in this folder?", "Allow execution of", "Apply this change?"],
            &["esc to close", "(esc)", "enter to select"],
        ),
    }
}
