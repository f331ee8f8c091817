//! Seeded random input for mu's own parsers. None may panic, and none may lose what is sound.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStringExt;

use fastrand::Rng;
use mu::harness;
use mu::history::Op;
use mu::history::sync::{read_lines, write_line};
use mu::model::close_block::CloseBlock;
use serde_json::{Value, json};

use super::fixtures::{AUTH, auth, each, run};
use super::hooks::{claude, event, hook};
use super::screens::{PASTED_INTO, input_box, screen};
use crate::support::Home;

const OPS: &str = include_str!("first-format.ops");
const BEADS: &str = r#"{"id":"bd-1","title":"One","status":"closed","priority":1,"created_at":"2026-01-01T10:00:00-07:00","closed_at":"2026-01-02T10:00:00Z","labels":["x"],"comments":[{"author":"ann","text":"Hm"}]}
{"id":"bd-1.1","title":"Two","issue_type":"bug","description":"Long","dependencies":[{"depends_on_id":"bd-1","type":"parent-child"}]}
"#;
#[rustfmt::skip]
const PIECES: [&str; 26] = [
    "a", "Word", " ", "\n", "\r\n", "\t", "\"", "'", "\\", "\\n", "{", "}", ";", "%", "#{pid}", "é", "İ", "日本",
    "👩‍🔬", "\u{feff}", "\u{2028}", "\x1b[31m", "\0", "```", "\"op\":", "evidence=",
];

/// Runs `case` with each seed, and names the one that fails.
fn seeds(count: u64, mut case: impl FnMut(&mut Rng, u64)) {
    for seed in 0..count {
        let attempt = std::panic::AssertUnwindSafe(|| case(&mut Rng::with_seed(seed), seed));
        assert!(std::panic::catch_unwind(attempt).is_ok(), "with seed {seed}");
    }
}

/// Awkward text that starts and ends with a letter.
fn words(rng: &mut Rng) -> String {
    format!("x{}y", String::from_iter((0..rng.usize(..8)).map(|_| rng.choice(PIECES).unwrap())))
}

/// A few bytes changed, cut out, repeated or put in.
fn damage(rng: &mut Rng, text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = (start + rng.usize(..12)).min(bytes.len());
        let with = match rng.u8(..4) {
            0 => vec![rng.u8(..)],
            1 => Vec::new(),
            2 => bytes[start..end].repeat(2),
            _ => rng.choice(PIECES).unwrap().into(),
        };
        bytes.splice(start..end, with);
    }
    bytes
}

/// Drops one field, at any depth, or gives it an odd value or that of `other`.
fn vary(rng: &mut Rng, value: &mut Value, other: &Value) {
    if let Some(fields) = value.as_object_mut().filter(|fields| !fields.is_empty()) {
        let key = rng.choice(Vec::from_iter(fields.keys().cloned())).unwrap();
        match rng.u8(..6) {
            0 => drop(fields.remove(&key)),
            1 | 2 => fields[&key] = other[&key].clone(),
            _ => vary(rng, &mut fields[&key], &other[&key]),
        }
    } else if let Some(first) = value.get_mut(0) {
        vary(rng, first, &other[0]);
    } else {
        let odd = match value {
            Value::Number(_) => json!([0, -1, 101, u64::MAX, i64::MAX, 1e308, 5e-324, "7", null]),
            _ => json!([
                "",
                " ",
                words(rng),
                "z".repeat(2000),
                "0000-01-01",
                "9999-12-30",
                "-009999-01-03",
                7,
                [],
                null
            ]),
        };
        *value = rng.choice(odd.as_array().unwrap()).unwrap().clone();
    }
}

fn varied_lines(rng: &mut Rng, lines: &[Value], times: usize) -> Vec<Value> {
    let mut varied = lines.to_vec();
    for _ in 0..times {
        let (line, other) = (rng.usize(..lines.len()), rng.choice(lines).unwrap());
        vary(rng, &mut varied[line], other);
    }
    varied
}

fn records(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn as_lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

#[test]
fn a_damaged_import_comes_in_whole_or_is_refused_by_its_line() {
    let (home, mut accepted) = (Home::new(), 0);
    seeds(120, |rng, seed| {
        let sound = rng.choice([AUTH, BEADS]).unwrap();
        let bytes = if rng.bool() {
            damage(rng, sound)
        } else {
            as_lines(&varied_lines(rng, &records(sound), 1)).into()
        };
        std::fs::write(home.project().join("file"), &bytes).unwrap();
        let (outcome, text) =
            (home.run(&format!("--json import file -w w{seed}")), String::from_utf8_lossy(&bytes));
        if outcome.code == Some(0) {
            accepted += 1;
            let lines = text.lines().filter(|line| line.contains('{'));
            assert_eq!(home.names(&format!("task list -w w{seed}")).len(), lines.count(), "{text}");
        } else {
            assert!(
                matches!(outcome.code, Some(2..=4)) && outcome.stderr.contains("file: line "),
                "{outcome:?}\n{text}"
            );
        }
    });
    assert!(accepted > 20 && home.rows_in("workstreams") == accepted, "{accepted}");
    home.ok("state --all");
    home.assert_history_folds_to_the_plan();
}

#[test]
fn every_issue_text_and_link_of_a_random_beads_export_is_accounted_for() {
    let home = Home::new();
    seeds(12, |rng, seed| {
        let id = |rng: &mut Rng| {
            rng.choice(["bd-1", "BD-1", "bd.1", "bd_1", "7", "é", &"long".repeat(20)]).unwrap().to_owned()
                + &".2".repeat(rng.usize(..3))
        };
        let ids = BTreeSet::from_iter((0..10).map(|_| id(rng)));
        let mut issue = |own: &String| {
            let blockers = BTreeSet::from_iter((0..rng.usize(..4)).map(|_| id(rng)));
            let links =
                Vec::from_iter(blockers.iter().map(|id| json!({ "depends_on_id": id, "type": "blocks" })));
            json!({ "id": own, "issue_type": "task", "title": words(rng), "priority": f64::from(rng.u8(..5)),
                "description": words(rng), "comments": [{ "text": words(rng) }], "dependencies": links })
        };
        let issues = Vec::from_iter(ids.iter().map(&mut issue));
        std::fs::write(home.project().join("file"), as_lines(&issues)).unwrap();
        let report = home.json(&format!("import file -w w{seed}"));
        let links: usize = issues.iter().map(|issue| issue["dependencies"].as_array().unwrap().len()).sum();
        assert_eq!(report["edges"], links - report["leftOut"].as_array().unwrap().len(), "{report}");

        let stored = home.sql(&format!(
            "SELECT title, content FROM task_notes JOIN tasks t ON t.id = task_id
            JOIN workstreams w ON w.id = workstream_id WHERE w.name = 'w{seed}'"
        ));
        let texts = |issue: &Value| {
            [&issue["description"], &issue["comments"][0]["text"]]
                .map(|text| json!({ "title": issue["title"], "content": text }).to_string())
        };
        let mut both: [Vec<_>; 2] = [
            stored.as_array().unwrap().iter().map(Value::to_string).collect(),
            issues.iter().flat_map(texts).collect(),
        ];
        both.iter_mut().for_each(|notes| notes.sort());
        assert_eq!(both[0], both[1]);
    });
}

#[test]
fn damage_to_a_sync_file_costs_only_the_lines_that_it_touches_however_the_file_arrives() {
    let sound = read_lines(OPS.as_bytes()).ops;
    assert_eq!(sound.len(), OPS.lines().count());
    seeds(300, |rng, _| {
        let bytes = damage(rng, OPS);
        let (whole, text) = (read_lines(&bytes), String::from_utf8_lossy(&bytes));
        assert!(whole.ops.iter().all(|op| sound.contains(op)));
        for (line, op) in OPS.lines().zip(&sound) {
            assert!(whole.ops.contains(op) || !text.lines().any(|kept| kept == line), "{line}");
        }
        assert!(whole.ops.len() == sound.len() || whole.unreadable > 0 || whole.length < bytes.len());

        let first = read_lines(&bytes[..rng.usize(..=bytes.len())]);
        let in_two = [first.ops, read_lines(&bytes[first.length..]).ops].concat();
        assert!(whole.ops.iter().all(|op| in_two.contains(op)));
    });
}

#[test]
fn odd_ops_with_true_checksums_hold_up_no_other_and_break_no_verb() {
    let ops = Vec::from_iter(records(OPS).into_iter().map(|mut line| line["op"].take()));
    let peer = Home::new();
    peer.ok("task add sound/last -t Last");
    run(peer.mu("sync").env("MU_SYNC_DIR", "folder")).succeeded();
    let last = super::fixtures::read(&mu::sys::paths::entries(&peer.project().join("folder"))[0]);
    seeds(15, |rng, _| {
        let home = Home::new();
        let varied =
            varied_lines(rng, &ops, 8).into_iter().filter_map(|op| serde_json::from_value::<Op>(op).ok());
        let lines = String::from_iter(varied.map(|op| write_line(&op).unwrap().repeat(rng.usize(1..3))));
        let newer = OPS.lines().next().unwrap().replace(r#""entity":"workstream""#, r#""entity":"marker""#);
        std::fs::write(home.project().join("peer.ops"), format!("{newer}\n{lines}{last}")).unwrap();
        let synced = run(home.mu("sync").env("MU_SYNC_DIR", "."));
        assert_eq!(home.run("task show sound/last").code, Some(0), "{synced:?}\n{lines}");
        for line in ["state --all", "state --all --json", "log --all", "undo", "workstream list --torn-down"]
        {
            assert_eq!(home.run(line).stderr, "", "{line}\n{lines}");
        }
        home.assert_history_folds_to_the_plan();
    });
}

fn payloads() -> Vec<Value> {
    let tool = json!({ "tool_name": "Bash", "tool_input": { "command": "ls", "questions": [{ "question": "Which?" }] } });
    let hooks = [
        event(
            "UserPromptSubmit",
            json!({ "prompt": "[mu 0123456789abcdef] Go [/mu]", "transcript_path": "a/b/c/d" }),
        ),
        event("PermissionRequest", tool),
        event(
            "Notification",
            json!({ "notification_type": "ToolPermission", "details": { "type": "exec" } }),
        ),
        event("AfterAgent", json!({ "prompt_response": "Done", "transcript_path": "none" })),
        event("Stop", json!({ "last_assistant_message": "Done" })),
    ];
    let tokens = json!({ "input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4 });
    let own = [
        json!({ "state": "needs_input", "said": "Done", "returned": "[mu 1]", "journal": "none" }),
        json!({ "spent": { "key": "k", "model": "m", "cost": 0.5, "tokens": tokens } }),
    ];
    records(&hooks.join("\n")).into_iter().chain(own).collect()
}

#[test]
fn no_hook_payload_panics_an_adapter_or_spoils_the_record() {
    let home = auth();
    let run = claude(&home);
    seeds(500, |rng, seed| {
        for (index, payload) in varied_lines(rng, &payloads(), 8).iter().enumerate() {
            let understood = harness::KNOWN.map(|adapter| (adapter.hear)(payload).map(|_| adapter.name));
            if let Some(cli) =
                understood.into_iter().flatten().nth(usize::from(index < 5) * 2).filter(|_| seed < 15)
            {
                hook(&home, cli, &run, &payload.to_string());
            }
        }
    });
    for line in ["state -w auth", "agent show auth/worker-1", "usage --all", "usage --all --by day --json"] {
        home.ok(line);
    }
    seeds(10, |rng, _| {
        let said = words(rng);
        hook(&home, "claude", &run, &event("UserPromptSubmit", json!({ "prompt": words(rng) })));
        hook(&home, "claude", &run, &event("Stop", json!({ "last_assistant_message": said })));
        assert_eq!(home.json("agent show auth/worker-1")["lastMessage"], said);
    });
}

#[test]
fn a_close_block_keeps_its_evidence_among_any_prose_and_a_quoted_one_never_counts() {
    const QUOTED: &str = r#"CLOSE: task=a evidence="quoted""#;
    let prose = [
        "I am done.".to_owned(),
        "```inline``` code".into(),
        format!("> {QUOTED}"),
        format!("```text\n{QUOTED}\n```"),
        format!("~~~\n```\n{QUOTED}\n~~~"),
        format!("````md\n```\n{QUOTED}\n```\n````"),
        format!("```\n```sh\n{QUOTED}\n```"),
    ];
    seeds(2000, |rng, _| {
        let mut some =
            || String::from_iter((0..rng.usize(..4)).map(|_| format!("{}\n", rng.choice(&prose).unwrap())));
        let (before, report, evidence) = (some(), some(), words(rng));
        assert_eq!(CloseBlock::find(&before, "a"), None, "{before}");
        let written = evidence.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let message = format!("{before}CLOSE: task=a evidence=\"{written}\"\nREPORT:\n{report}");
        let block = CloseBlock::find(&message, "a").expect(&message);
        assert_eq!((block.evidence, block.report.unwrap_or_default()), (evidence, report.trim().into()));
        CloseBlock::find(&String::from_utf8_lossy(&damage(rng, &message)), "a");
    });
}

#[test]
fn a_capture_keeps_its_text_under_any_styles_and_no_damage_panics_an_adapter() {
    const STYLES: [&str; 9] = [
        "\x1b[0m",
        "\x1b[1;2m",
        "\x1b[38;5;200m",
        "\x1b[48;2;1;2;3m",
        "\x1b[4:3m",
        "\x1b[58::2::1:2:3m",
        "\x1b[5:3m",
        "\x1b]8;id=1;https://example.invalid\x1b\\",
        "\x1b]8;;\x1b\\",
    ];
    seeds(1000, |rng, _| {
        let row = |rng: &mut Rng| {
            Vec::from_iter(
                (0..rng.usize(..5)).map(|_| rng.choice(["a", "❯ b", "日本", "[0m", "──"]).unwrap()),
            )
        };
        let rows = Vec::from_iter((0..rng.usize(1..6)).map(|_| row(rng)));
        let mut styled = |row: &Vec<&str>| {
            String::from_iter(row.iter().map(|text| format!("{}{text}", rng.choice(STYLES).unwrap()))) + "\n"
        };
        let capture = String::from_iter(rows.iter().map(&mut styled));
        let read = Vec::from_iter(screen(((0, 0), capture.clone())).rows.into_iter().map(|row| row.text));
        assert_eq!(read, Vec::from_iter(rows.iter().map(|row| row.concat())), "{capture:?}");

        let (cursor, sound) =
            input_box(rng.choice(PASTED_INTO).unwrap(), "Allow once  Allow always  Reject\n", "");
        let damaged = String::from_utf8_lossy(&damage(rng, &sound)).into_owned();
        mu::mux::wall::rows(&damaged);
        let shown = screen((if rng.bool() { cursor } else { (rng.usize(..5), rng.usize(..9)) }, damaged));
        for adapter in harness::KNOWN {
            (adapter.look)(&shown);
            (adapter.allow)(&shown);
        }
    });
}

#[test]
fn no_name_or_title_in_tmux_hides_an_agent() {
    let home = auth();
    let pane = home.spawn("auth/worker-1");
    let other = home.tmux(&["new-session", "-dP", "-F", "#D", "cat"]);
    seeds(40, |rng, _| {
        for (command, flag) in [("rename-session", "--"), ("rename-window", "--"), ("select-pane", "-T")] {
            let text = words(rng);
            let name = damage(rng, &text).into_iter().filter(|&byte| byte != 0);
            let target = rng.choice([&pane, other.trim()]).unwrap();
            let mut tmux = home.command("tmux");
            // tmux refuses some of these names, which is as good.
            run(tmux
                .arg("-uS")
                .arg(home.socket())
                .args([command, "-t", target, flag])
                .arg(std::ffi::OsString::from_vec(name.collect())));
        }
        let list = home.json("agent list -w auth");
        assert_eq!(each(&list["agents"], "paneId"), [&pane]);
        assert_eq!(home.json("workstream list")["items"][0]["muxAlive"], true, "{list}");
    });
}
