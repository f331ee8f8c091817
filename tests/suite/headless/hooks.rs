//! `mu hook`, as an agent CLI runs it.

use serde_json::{Value, json};

use super::fixtures::{auth, run};
use crate::support::{Home, eventually, finish};

/// It has to succeed in silence.
#[track_caller]
pub fn hook(home: &Home, cli: &str, run: &str, payload: &str) {
    let outcome = finish(home.mu(&format!("hook {cli}")).env("MU_AGENT_RUN", run), payload);
    assert_eq!((outcome.code, &*outcome.stdout, &*outcome.stderr), (Some(0), "", ""), "{payload}");
}

pub fn event(name: &str, mut fields: Value) -> String {
    (fields["hook_event_name"], fields["session_id"]) = (name.into(), "2566ac4f".into());
    fields.to_string()
}

/// Spawns a stand-in for claude that does nothing, and returns its run.
pub fn claude(home: &Home) -> String {
    let stub = home.script("claude", "read -r _");
    run(&mut home.mu_finding(&stub, "agent spawn auth/worker-1 --cli claude")).succeeded();
    home.json("agent show auth/worker-1")["agent"]["incarnation"].as_str().unwrap().into()
}

#[test]
fn a_hook_that_can_record_nothing_succeeds_in_silence() {
    let (home, stop) = (auth(), event("Stop", json!({})));
    let run = claude(&home);
    for garbage in
        ["", "{", "\0\u{1b}[2J", "[]", "null", r#"{"hook_event_name":7}"#, &event("New", json!({}))]
    {
        hook(&home, "claude", &run, garbage);
    }
    hook(&home, "nonesuch", &run, &stop);
    for unknown in ["", "nonsense", &"1".repeat(run.len())] {
        hook(&home, "claude", unknown, &stop);
    }
    assert_eq!(home.rows_in("run_states"), 0);

    let bare = Home::new();
    hook(&bare, "claude", &run, &stop);
    assert!(!bare.state().exists());
    std::fs::create_dir(bare.state()).unwrap();
    std::fs::write(bare.db(), "not a database").unwrap();
    hook(&bare, "claude", &run, &stop);
}

#[test]
fn claudes_hooks_record_a_turn() {
    let home = auth();
    let run = claude(&home);
    let tool = json!({ "tool_name": "Bash", "tool_input": { "command": "cargo test" } });
    for (name, fields, state, text) in [
        ("SessionStart", json!({ "source": "startup" }), "needs_input", None),
        ("UserPromptSubmit", json!({ "prompt": "hello" }), "busy", None),
        ("PreToolUse", tool.clone(), "busy", Some("Bash cargo test")),
        ("PermissionRequest", tool.clone(), "needs_permission", Some("Bash cargo test")),
        ("PostToolUse", tool, "busy", None),
        (
            "Stop",
            json!({ "last_assistant_message": "Ran them.\nAll pass." }),
            "needs_input",
            Some("All pass."),
        ),
        (
            "StopFailure",
            json!({ "last_assistant_message": "API Error: 400" }),
            "error",
            Some("API Error: 400"),
        ),
    ] {
        hook(&home, "claude", &run, &event(name, fields));
        let agent = home.json("state -w auth")["agents"][0].take();
        assert_eq!((agent["state"].as_str(), agent["text"].as_str()), (Some(state), text), "{name}");
        assert_eq!(agent["dialog"].is_string(), state == "needs_permission", "{name}");
    }
    let shown = home.json("agent show auth/worker-1");
    assert_eq!(shown["lastMessage"], "Ran them.\nAll pass.");
    assert_eq!((&shown["agent"]["turns"], &shown["agent"]["sessionId"]), (&json!(1), &json!("2566ac4f")));
}

#[test]
fn the_conversation_that_a_hook_named_can_be_resumed() {
    let home = auth();
    let stub = home.script("claude", r#"echo "$@" >>"$HOME/heard"; read -r _"#);
    let spawn =
        |flags| run(&mut home.mu_finding(&stub, &format!("--json agent spawn auth/worker-1 {flags}")));
    spawn("--resume").failed(3);
    let first: Value = serde_json::from_str(&spawn("--cli claude --model small").succeeded()).unwrap();
    hook(
        &home,
        "claude",
        first["agent"]["incarnation"].as_str().unwrap(),
        &event("UserPromptSubmit", json!({})),
    );
    eventually("the first start", || home.heard().pop());
    home.tmux(&["kill-pane", "-t", first["agent"]["paneId"].as_str().unwrap()]);
    eventually("the reaper", || home.agents("auth").is_empty().then_some(()));
    spawn("--resume").succeeded();
    let arguments = eventually("the second start", || home.heard().get(1).cloned());
    assert!(arguments.ends_with("--model small --resume 2566ac4f"), "{arguments}");
}

#[test]
fn a_turn_that_esc_ended_with_no_hook_is_corrected_from_claudes_session_file() {
    let home = auth();
    let (run, folder) = (claude(&home), home.root.join(".claude"));
    let transcript = folder.join("projects/project/2566ac4f.jsonl");
    hook(&home, "claude", &run, &event("UserPromptSubmit", json!({ "transcript_path": transcript })));
    let pane = home.await_state("auth/worker-1", "busy")["paneId"].take();
    let file =
        folder.join(format!("sessions/{}.json", home.about_pane(pane.as_str().unwrap(), "#{pane_pid}")));
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, json!({ "sessionId": "2566ac4f", "status": "idle" }).to_string()).unwrap();
    assert_eq!(home.await_state("auth/worker-1", "needs_input")["text"], "interrupted");
}
