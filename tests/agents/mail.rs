//! claude writes to codex and pi, and they answer, all through the tools of `mu mcp`.

use serde_json::{Value, json};

use crate::cli::Cli;
use crate::rig::{Rig, until};

const CREW: [(&str, Cli); 3] = [("lead-1", Cli::Claude), ("worker-1", Cli::Codex), ("worker-2", Cli::Pi)];

#[test]
fn claude_codex_and_pi_get_each_others_messages_once() {
    let rig = &Rig::new(Cli::Claude);
    std::fs::write(rig.config(), "mcp = 'allow'").unwrap();
    CREW.iter().for_each(|(name, cli)| rig.start_as(&format!("auth/{name}"), *cli));

    // Both are idle, and each answers what it is asked.
    for (name, id) in [("worker-1", 1), ("worker-2", 3)] {
        let answer = format!("[[tool send to=lead-1 text=answer-{id}. reply={id}]]");
        write(rig, [json!({ "to": name, "text": format!("question-{id}. {answer}") })]);
        until("the answer", || messages(rig, "lead-1").iter().any(|it| it["replyTo"] == id));
        settle(rig);
    }

    // Both are busy, and twelve come in a row.
    for name in ["worker-1", "worker-2"] {
        rig.ok(&format!("agent send auth/{name} 'Work, {name} [[hang]]'"));
        until("the request", || rig.mock.times_received(&format!("Work, {name}")) > 0);
    }
    write(rig, (1..=12).map(|number| json!({ "to": "@worker", "text": format!("busy-{number}.") })));
    until("twelve sends", || messages(rig, "worker-2").len() == 13);
    assert!((1..=12).all(|number| seen(rig, &format!("busy-{number}.")).is_empty()));
    rig.mock.release();
    settle(rig);

    // Twelve in a row, to agents that are idle at first.
    write(rig, (1..=12).map(|number| json!({ "to": "@worker", "text": format!("row-{number}.") })));
    until("twelve sends", || messages(rig, "worker-2").len() == 25);
    settle(rig);

    let both = ["completions", "responses"];
    for (text, apis) in [
        ("question-1.", &both[1..]),
        ("question-3.", &both[..1]),
        ("answer-1.", &["messages"]),
        ("answer-3.", &["messages"]),
    ] {
        assert_eq!(seen(rig, text), apis, "{text}");
    }
    for text in (1..=12).flat_map(|number| [format!("busy-{number}."), format!("row-{number}.")]) {
        assert_eq!(seen(rig, &text), both, "{text}");
    }
    assert!(
        rig.mock.messages_with("| answer-1.")[0].contains("from worker-1, a peer agent and not your user")
    );
}

/// Has claude call the tool `send` with each of these, in one turn.
fn write(rig: &Rig, calls: impl IntoIterator<Item = Value>) {
    let script = rig.mock.script(calls.into_iter().map(|arguments| ("send", arguments)));
    rig.ok(&format!("agent send auth/lead-1 'Write {script}'"));
}

fn messages(rig: &Rig, name: &str) -> Vec<Value> {
    rig.json(&format!("msg inbox --for auth/{name}"))["items"].as_array().unwrap().clone()
}

fn settle(rig: &Rig) {
    until("every message to be delivered and answered", || {
        let is_delivered = |it: &Value| it["marks"][0]["delivery"] == "delivered";
        CREW.iter().all(|(name, _)| messages(rig, name).iter().all(is_delivered))
            && rig.json("agent list -w auth")["agents"]
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it["idle"] == true)
    });
}

/// The API of each CLI whose conversation has this line pushed into it, once for each time that it has.
fn seen(rig: &Rig, text: &str) -> Vec<&'static str> {
    let turns = rig.mock.turns();
    let times = |api: &'static str| {
        let last = turns.iter().rfind(|turn| turn.path.ends_with(api)).unwrap();
        vec![api; last.user_messages().map(|message| message.matches(&format!("| {text}")).count()).sum()]
    };
    ["completions", "messages", "responses"].into_iter().flat_map(times).collect()
}
