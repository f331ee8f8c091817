//! Each CLI that `spawn` wires `mu mcp` into calls every tool.

use serde_json::json;

use crate::cli::Cli;
use crate::rig::{Rig, until};

/// It has the default settings, so the CLI may ask before a call.
fn calls_every_tool(cli: Cli) {
    let rig = Rig::new(cli);
    rig.start();
    let calls = [
        ("add", json!({ "title": "Design", "note": "The brief" })),
        ("next", json!({})),
        ("claim", json!({})),
        ("show", json!({ "id": "nonesuch" })),
        ("note", json!({ "id": "design", "text": "A finding" })),
        ("show", json!({ "id": "design" })),
        ("state", json!({})),
        ("close", json!({ "id": "design", "evidence": "It passes" })),
        ("send", json!({ "to": "human,worker-1", "text": "Done" })),
        ("inbox", json!({})),
        ("thread", json!({ "id": 1 })),
        ("ack", json!({ "all": true })),
    ];
    let count = calls.len();
    rig.deliver(&format!("Work {}", rig.mock.script(calls)));
    for step in 1..=count {
        until("the next call", || {
            if rig.show()["agent"]["state"] == "needs_permission" {
                rig.agent("answer", "allow");
            }
            rig.mock.turns().len() > step
        });
    }
    until("the turn's end", || rig.show()["lastMessage"] == "The script is over");
    let results = rig.mock.turns().pop().unwrap().body.to_string();
    for words in ["TaskNotFoundError", "nextSteps", "Workstream auth", "hasMore", "marks", "acked"] {
        assert!(results.contains(words), "{words}");
    }
    let task = rig.json("task show auth/design");
    assert_eq!(
        (&task["task"]["status"], &task["notes"][1]["author"]),
        (&json!("CLOSED"), &json!("worker-1"))
    );
    let message = rig.json("msg thread 1")["items"][0].take();
    assert!(message["from"] == "worker-1" && message["marks"][1]["ackedAt"].is_string(), "{message}");
}

macro_rules! with {
    ($($module:ident = $cli:ident),+) => {$(
        mod $module {
            #[test]
            fn calls_every_tool() {
                super::calls_every_tool(crate::cli::Cli::$cli);
            }
        }
    )+};
}

with!(pi = Pi, claude = Claude, codex = Codex, opencode = Opencode);
