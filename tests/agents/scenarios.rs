//! What is tested with every CLI. `main.rs` lists these. A CLI is slow to start, so each scenario
//! takes one agent through several steps.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::cli::Cli;
use crate::rig::{AGENT, Rig, until, until_started};

macro_rules! steps {
    ($rig:ident: $($step:ident),* $(,)?) => { $rig.take_steps(&[$((stringify!($step), $step)),*]) };
}

/// Long enough for a courier to have typed something, had it been going to.
const PAUSE: Duration = Duration::from_millis(1500);

pub fn states(rig: &Rig) {
    steps!(rig: start_up, turn, tool_call, dialog_allowed, dialog_allowed_in_the_pane, dialog_denied, escape, api_error, new_conversation,
        fresh, kill_and_resume);
}

pub fn sends(rig: &Rig) {
    rig.start();
    steps!(rig: awkward_texts, send_in_a_dialog, send_over_a_draft, send_in_a_menu, send_after_ctrl_z, send_while_busy, send_and_wait, abort,
        interrupt, queue, steer, kick, compact, kick_by_signal);
}

pub fn workspaces(rig: &Rig) {
    // pi asks about trust only where a project has settings.
    fs::create_dir(rig.home.project().join(".pi")).unwrap();
    rig.home.commit(&rig.home.project(), ".pi/settings.json", "{}", "Add settings");
    rig.home.import("auth", r#"{"id": "login", "title": "Log in", "impact": 50, "effortDays": 1}"#);
    steps!(rig: task_in_a_workspace);
}

pub fn usage(rig: &Rig) {
    let agrees = || {
        let total = || rig.json("usage -w auth")["total"].take();
        until("the totals to agree", || total()["totalTokens"] == rig.mock.tokens());
        assert_eq!(total()["tokens"]["cacheRead"], 7 * rig.mock.turns().len());
    };
    rig.start();
    rig.converse("One");
    rig.deliver("Two [[run echo two]]");
    until("the answer", || rig.show()["lastMessage"] == "The command is over");
    agrees();
    // A CLI saves its conversation a moment after the turn.
    sleep(Duration::from_secs(1));
    rig.kill();
    until("the reaper", || rig.agent("show", "").code == Some(3));
    rig.spawn("--resume");
    rig.comes_up();
    rig.converse("Three");
    assert!(rig.mock.in_conversation("One"));
    agrees();
    rig.send("--fresh", "Four");
    rig.answers("Four");
    agrees();
    let models = rig.json("usage --by model -w auth")["items"].take();
    let model = rig.mock.turns()[0].body["model"].as_str().unwrap_or("gemini-2.5-flash").to_owned();
    assert!(
        models
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["name"] == model && it["totalTokens"] == rig.mock.tokens()),
        "{models}"
    );
    eprintln!(
        "{} made {} requests beside its turns",
        rig.cli,
        rig.mock.requests().len() - rig.mock.turns().len()
    );
}

fn start_up(rig: &Rig) {
    let provider = if matches!(rig.cli, Cli::Pi | Cli::Opencode) { "mock/" } else { "" };
    assert_eq!(
        rig.spawn(&format!("--model {provider}{}", rig.cli.other_model()))["agent"]["state"],
        "starting"
    );
    if rig.cli == Cli::Codex {
        assert_eq!(rig.reaches("needs_permission")["text"], "Hooks need review");
        assert!(rig.agent("answer", "allow").failed(4).contains("has to be answered in its pane"));
        rig.accept_hook_review();
    }
    rig.comes_up();
    assert_eq!(rig.show()["agent"]["turns"], 0);
}

fn turn(rig: &Rig) {
    rig.deliver("First [[slow]]");
    rig.wait_for("tick");
    rig.stays("busy");
    rig.mock.release();
    let agent = rig.reaches("needs_input");
    assert!(text(&agent).ends_with("The slow reply is over"), "{agent}");
    let said = rig.show()["lastMessage"].as_str().unwrap().to_owned();
    assert!(said.starts_with("tick 1") && said.ends_with("The slow reply is over"), "{said}");
    assert_eq!(said.matches("tick 1\n").count(), 1, "{said}");
    assert!(agent["sessionId"].is_string(), "{agent}");
    assert_eq!((&agent["turns"], &agent["source"]), (&1.into(), &"hook".into()));
    used_the_other_model(rig);
    assert_eq!(rig.user_hook_runs(), 1);
    assert_eq!(rig.home.git(&rig.home.project(), &["status", "--porcelain", "--ignored"]), "");
}

fn tool_call(rig: &Rig) {
    rig.deliver("Tool [[run sleep 3]]");
    until("the tool's name", || text(&rig.show()["agent"]).ends_with(" sleep 3"));
    assert_eq!(rig.show()["agent"]["state"], "busy");
    assert_eq!(text(&rig.reaches("needs_input")), "The command is over");
}

fn dialog_allowed(rig: &Rig) {
    let dialog = open_dialog(rig, "allowed");
    rig.stays("needs_permission");
    rig.agent("answer", &format!("allow --dialog {dialog}")).succeeded();
    assert_eq!(text(&rig.reaches("needs_input")), "The command is over");
    assert!(rig.home.project().join("allowed").exists());
    assert!(rig.agent("answer", "allow").failed(4).contains("shows no dialog"));
}

/// Most CLIs say nothing from the answer until the tool has ended.
fn dialog_allowed_in_the_pane(rig: &Rig) {
    open_dialog(rig, "pressed && sleep 4");
    rig.wait_for(rig.cli.permission_words());
    // A dialog can be on the screen before it takes keys.
    sleep(Duration::from_secs(1));
    rig.keys(&["Enter"]);
    rig.reaches("busy");
    assert_eq!(rig.show()["agent"]["dialog"], Value::Null);
    until("the tool, still running", || rig.is_running("sleep 4"));
    assert_eq!(text(&rig.reaches("needs_input")), "The command is over");
}

fn dialog_denied(rig: &Rig) {
    let first = open_dialog(rig, "denied");
    rig.agent("answer", "deny").succeeded();
    rig.reaches("needs_input");

    let second = open_dialog(rig, "denied");
    assert!(rig.agent("answer", &format!("allow --dialog {first}")).failed(4).contains("has changed"));
    assert_eq!(rig.show()["agent"]["dialog"], second);
    // This time a person denies it.
    rig.wait_for(rig.cli.permission_words());
    sleep(Duration::from_secs(1));
    rig.keys(&["Escape"]);
    rig.reaches("needs_input");
    assert!(!rig.home.project().join("denied").exists());
}

fn escape(rig: &Rig) {
    rig.begin("Escape [[slow]]");
    sleep(Duration::from_secs(1));
    rig.keys(&["Escape"]);
    if rig.cli == Cli::Opencode {
        rig.wait_for("again to interrupt");
        rig.keys(&["Escape"]);
    }
    assert_eq!(text(&rig.reaches("needs_input")), "interrupted");
}

fn api_error(rig: &Rig) {
    rig.deliver("Fail [[error 400]]");
    let agent = rig.reaches("error");
    let words = if rig.cli == Cli::Gemini { "the model gave no answer" } else { "scripted failure" };
    assert!(text(&agent).contains(words), "{agent}");
    rig.stays("error");
    rig.converse("Recover");
}

fn new_conversation(rig: &Rig) {
    let before = rig.converse("Old words");
    rig.deliver("/new");
    let after = rig.converse("New words");
    assert!(!rig.mock.in_conversation("Old words"));
    assert_ne!(before["sessionId"], after["sessionId"]);
}

fn fresh(rig: &Rig) {
    let before = rig.converse("Stale words");
    assert_eq!(rig.send("--fresh", "Fresh words")["delivery"], "delivered");
    assert_ne!(rig.answers("Fresh words")["sessionId"], before["sessionId"]);
    assert!(!rig.mock.in_conversation("Stale words"));
}

fn kill_and_resume(rig: &Rig) {
    let before = rig.converse("Remember this");
    // A CLI saves its conversation a moment after the turn.
    sleep(Duration::from_secs(1));
    rig.kill();
    until("the death", || rig.agent("show", "").code == Some(3));
    let exit = rig.json(&format!("agent read {AGENT}"))["exit"].to_string();
    assert!(exit.contains('9') || exit.contains("KILL"), "{exit}");

    rig.spawn("--resume --send 'Go on'");
    until_started("the first prompt", || rig.show()["agent"]["queued"] == 0);
    assert_eq!(rig.answers("Go on")["sessionId"], before["sessionId"]);
    assert!(rig.mock.in_conversation("Remember this"));
    used_the_other_model(rig);
}

fn awkward_texts(rig: &Rig) {
    fs::write(rig.home.project().join("name.txt"), "The file's contents").unwrap();
    let long: Vec<_> =
        (0..500).map(|line| format!("Line {line:03} of a prompt that goes on and on")).collect();
    for prompt in ["!mkdir ran", "/usr/bin/x is broken", "Ask @name", "It ends in;", &long.join("\n")] {
        let turns = rig.mock.turns().len();
        rig.deliver(prompt);
        until("the request", || rig.mock.turns().len() > turns);
        rig.reaches("needs_input");
        assert_eq!(rig.mock.turns().len(), turns + 1, "{prompt:.40}");
        let received = rig.mock.messages_with(&prompt[..prompt.len().min(8)]);
        let expected = if rig.cli == Cli::Gemini { prompt.replace('@', r"\@") } else { prompt.into() };
        assert_eq!(
            rig.mock.times_received(&format!("{expected} [/mu]")),
            1,
            "{prompt:.40}: {received:.300?}"
        );
    }
    assert!(!rig.home.project().join("ran").exists());
    assert!(!rig.mock.in_conversation("The file's contents"));
}

fn send_in_a_dialog(rig: &Rig) {
    let dialog = open_dialog(rig, "guarded");
    assert_eq!(rig.send("", "1 y yes")["delivery"], "queued");
    rig.stays("needs_permission");
    assert!(!rig.home.project().join("guarded").exists());
    assert_eq!(rig.mock.times_received("1 y yes"), 0);
    rig.agent("answer", &format!("deny --dialog {dialog}")).succeeded();
    until("the queued prompt, with no further command", || rig.mock.times_received("1 y yes") > 0);
    rig.answers("1 y yes");
    assert!(!rig.home.project().join("guarded").exists());
}

fn send_over_a_draft(rig: &Rig) {
    rig.keys(&["-l", "half a thought"]);
    rig.wait_for("half a thought");
    // pi's prompts do not go through its input box.
    let delivery = if rig.cli == Cli::Pi { "delivered" } else { "queued" };
    assert_eq!(rig.send("", "Past the draft")["delivery"], delivery);
    rig.reaches("needs_input");
    sleep(PAUSE);
    assert!(rig.screen().contains("half a thought"));
    assert_eq!(rig.mock.times_received("Past the draft"), usize::from(rig.cli == Cli::Pi));
    rig.keys(&["C-u"]);
    rig.answers("Past the draft");
    assert_eq!(rig.mock.times_received("half a thought"), 0);
}

fn send_in_a_menu(rig: &Rig) {
    rig.keys(&["-l", if rig.cli == Cli::Opencode { "/models" } else { "/model" }]);
    sleep(Duration::from_millis(500));
    rig.keys(&["Enter"]);
    sleep(PAUSE);
    let delivery = if rig.cli == Cli::Pi { "delivered" } else { "queued" };
    let sent = rig.send("", "Past the menu");
    assert_eq!(sent["delivery"], delivery);
    assert!(rig.cli == Cli::Pi || sent["reason"] == "it shows a menu", "{sent}");
    rig.keys(&["Escape"]);
    rig.answers("Past the menu");
}

fn send_after_ctrl_z(rig: &Rig) {
    rig.keys(&["C-z"]);
    sleep(PAUSE);
    if rig.cli == Cli::Gemini {
        // There the key is undo, and brings the last prompt back as a draft.
        rig.keys(&["C-u"]);
        rig.wait_for("Type your message");
    }
    rig.converse("Past the suspension");
}

fn send_while_busy(rig: &Rig) {
    rig.begin("Busy [[slow]]");
    assert_eq!(rig.send("", "Second in line")["delivery"], "queued");
    assert_eq!(rig.send("", "Third in line")["delivery"], "queued");
    assert_eq!(rig.mock.times_received("in line"), 0);
    rig.mock.release();
    until("both prompts, with no further command", || rig.mock.times_received("Third in line") > 0);
    rig.answers("Third in line");
    assert_eq!(rig.mock.times_received("Second in line"), 1);
}

fn send_and_wait(rig: &Rig) {
    let waited = rig.send("--wait", "Wait [[hang 1]]").to_string();
    assert!(waited.contains("The wait is over"), "{waited}");
}

/// Before the first token, when some CLIs put the prompt back in the box.
fn abort(rig: &Rig) {
    rig.begin("Abort [[hang]]");
    assert_eq!(rig.json(&format!("agent abort {AGENT}"))["wasBusy"], true);
    assert_eq!(rig.show()["agent"]["state"], "needs_input");
    assert_eq!(rig.json(&format!("agent abort {AGENT}"))["wasBusy"], false);
    rig.converse("After the abort");
}

fn interrupt(rig: &Rig) {
    rig.begin("Interrupt [[slow]]");
    assert_eq!(rig.send("--interrupt", "Instead")["delivery"], "delivered");
    rig.answers("Instead");
}

/// An interrupt goes first, and each sender that waits gets the answer to its own prompt.
fn queue(rig: &Rig) {
    rig.begin("Hold the line [[slow]]");
    let asking = |text: &str| {
        let mut send = rig.mu(&format!("agent send {} --wait '{text}'", crate::rig::AGENT));
        move || crate::support::finish(&mut send, "").succeeded()
    };
    std::thread::scope(|scope| {
        let waits = ["Second in line", "Third in line"].map(|text| (text, scope.spawn(asking(text))));
        until("both prompts to be queued", || rig.show()["agent"]["queued"] == 2);
        if rig.cli == Cli::Pi {
            assert_eq!(rig.send("--steer", "Never steered")["delivery"], "queued");
        }
        assert_eq!(rig.send("--interrupt", "First in line")["delivery"], "delivered");
        for (prompt, wait) in waits {
            let data =
                serde_json::from_str::<serde_json::Value>(&wait.join().unwrap()).unwrap()["data"].take();
            assert!(data["firing"]["text"].as_str().unwrap().contains(prompt), "{data}");
            assert_eq!(data["sent"]["delivery"], "delivered");
        }
    });
    if rig.cli == Cli::Pi {
        rig.answers("Never steered");
    }
    rig.reaches("needs_input");
}

fn steer(rig: &Rig) {
    if rig.cli != Cli::Pi {
        assert!(rig.agent("send", "--steer Turn").failed(4).contains("nothing was sent"));
        assert_eq!(rig.show()["agent"]["queued"], 0);
        return;
    }
    rig.begin("Steer [[run sleep 2]]");
    let turns = rig.show()["agent"]["turns"].clone();
    assert_eq!(rig.send("--steer", "Turn left")["delivery"], "queued");
    assert_eq!(rig.answers("Turn left")["turns"], turns);
}

fn kick(rig: &Rig) {
    let kick = |command: &str| {
        rig.deliver(&format!("Kick [[run {command}]]"));
        until("the tool", || rig.is_running("sleep 600"));
        rig.agent("kick", "").succeeded();
        until("the tool to end", || !rig.is_running("sleep 600"));
    };
    // opencode goes on waiting for a shell that a signal ended, though not for one that exits.
    kick(if rig.cli == Cli::Opencode { "trap 'exit 130' INT; sleep 600" } else { "sleep 600" });
    assert_eq!(text(&rig.reaches("needs_input")), "The command is over");
}

/// Last, since opencode's turn may never end after it.
fn kick_by_signal(rig: &Rig) {
    rig.deliver("Signal [[run sleep 601]]");
    until("the tool", || rig.is_running("sleep 601"));
    rig.agent("kick", "").succeeded();
    until("the tool to end", || !rig.is_running("sleep 601"));
    if rig.cli == Cli::Opencode {
        rig.stays("busy");
    } else {
        rig.reaches("needs_input");
    }
}

fn compact(rig: &Rig) {
    let requests = rig.mock.requests().len();
    rig.mock.delay_next(Duration::from_secs(4));
    rig.deliver("/compact");
    until("the request for a summary", || rig.mock.requests().len() > requests);
    rig.send("", "After compacting");
    until("the next prompt, with no further command", || rig.mock.times_received("After compacting") > 0);
    rig.answers("After compacting");
    assert_eq!(rig.mock.times_received("] /compact"), 0);
}

fn task_in_a_workspace(rig: &Rig) {
    if matches!(rig.cli, Cli::Pi | Cli::Gemini) {
        stops_at_trust(rig, "by-default");
        fs::write(rig.config(), "trust_workspaces = true").unwrap();
        // The setting passes on the project's trust, and grants none.
        let file = if rig.cli == Cli::Pi { ".pi/agent/trust.json" } else { ".gemini/trustedFolders.json" };
        let (file, aside) = (rig.home.root.join(file), rig.home.root.join("trust"));
        fs::rename(&file, &aside).unwrap();
        stops_at_trust(rig, "untrusted");
        fs::rename(&aside, &file).unwrap();
    }
    let spawned = rig.spawn("--task login --workspace");
    if rig.cli == Cli::Codex {
        rig.accept_hook_review();
    }
    until_started("the brief", || rig.show()["lastMessage"].is_string());
    assert_eq!(rig.answers("Work on task login")["tasks"][0], "auth/login");
    assert_eq!(rig.spawn("--task login --workspace")["agent"]["paneId"], spawned["agent"]["paneId"]);

    let workspace = std::path::Path::new(spawned["workspace"]["path"].as_str().unwrap());
    assert_eq!(rig.home.git(workspace, &["status", "--porcelain", "--ignored"]), "");
    rig.begin("Here [[run mkdir made]]");
    until("the command to run in the workspace", || workspace.join("made").is_dir());
    assert_eq!(rig.mock.times_received("Work on task login"), 1);
}

fn used_the_other_model(rig: &Rig) {
    let model = rig.cli.other_model();
    let request = rig.mock.turns().pop().unwrap();
    assert!(request.body["model"] == model || request.path.contains(model), "{}", request.body["model"]);
}

fn stops_at_trust(rig: &Rig, name: &str) {
    rig.ok(&format!("agent spawn auth/{name} --cli {} --workspace", rig.cli));
    let show = || rig.json(&format!("agent show auth/{name}"))["agent"].take();
    until_started("the trust dialog", || show()["state"] == "needs_permission");
    assert!(text(&show()).to_lowercase().contains("trust"), "{}", show());
    assert_eq!(rig.json(&format!("agent send auth/{name} Hello"))["delivery"], "queued");
    assert!(rig.run(&format!("agent answer auth/{name} allow")).failed(4).contains("answered in its pane"));
    assert_eq!(show()["state"], "needs_permission");
    rig.ok(&format!("agent close auth/{name}"));
}

/// Returns the id of the dialog that asks whether to make this file.
fn open_dialog(rig: &Rig, file: &str) -> String {
    rig.deliver(&format!("Ask [[run touch {file}]]"));
    let agent = rig.reaches("needs_permission");
    assert!(text(&agent).ends_with(&format!(" touch {file}")), "{agent}");
    agent["dialog"].as_str().unwrap_or_else(|| panic!("no dialog in {agent}")).into()
}

fn text(agent: &Value) -> &str {
    agent["text"].as_str().unwrap_or_default()
}
