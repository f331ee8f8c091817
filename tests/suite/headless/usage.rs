//! `mu usage`, on invented transcripts. `tests/agents/` has the real ones.

use std::io::Write;

use serde_json::json;

use super::fixtures::{assert_has, auth, each};
use super::hooks::{claude, event, hook};

#[test]
fn each_call_counts_once_for_its_task_and_costs_only_with_a_price() {
    let home = auth();
    let (run, file) = (claude(&home), home.root.join("session.jsonl"));
    let append = |file: &std::path::Path, text: &str| {
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(file)
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    };
    let call = |id: &str, model: &str, output: u32| {
        let usage = json!({ "input_tokens": 1000, "output_tokens": output, "cache_read_input_tokens": 500 });
        let message = json!({ "id": id, "model": model, "usage": usage });
        json!({ "type": "assistant", "timestamp": mu::sys::now(), "message": message }).to_string()
    };
    let tell = |name| hook(&home, "claude", &run, &event(name, json!({ "transcript_path": file })));
    let total = |flags: &str| home.json(&format!("usage -w auth {flags}"))["total"].take();
    tell("UserPromptSubmit");
    append(&file, &format!("{}\n{{\"usage\": broken\n", call("before", "small", 0)));
    home.ok("task claim design --for worker-1 -w auth");
    let late = call("two", "large", 30);
    append(&file, &format!("{}\r\n{}\n{}", call("one", "large", 1), call("one", "large", 20), &late[..40]));
    tell("Stop");
    assert_eq!(home.json("task show auth/design")["usage"]["totalTokens"], 1520);

    std::fs::create_dir_all(home.root.join("session/subagents")).unwrap();
    append(&home.root.join("session/subagents/agent-1.jsonl"), &(call("three", "large", 0) + "\n"));
    append(&file, &format!("{}\n", &late[40..]));
    assert_eq!(
        total("")["tokens"],
        json!({ "input": 4000, "output": 50, "cacheRead": 2000, "cacheWrite": 0 })
    );
    std::fs::write(&file, late + "\n").unwrap();
    assert_eq!(
        (total("--since 1h")["totalTokens"].take(), total("--since 2999-01-01")["totalTokens"].take()),
        (json!(6050), json!(0))
    );
    assert!(total("")["busyMs"].as_u64() > Some(0) && total("")["waitingMs"].as_u64() > Some(0));

    assert_has(&home.ok("usage -w auth"), &["design", "(none)", "n/a"]);
    assert_eq!(each(&home.json("usage --all --by agent")["items"], "name"), ["auth/worker-1"]);
    home.configure("[prices.large]\ninput = 100\noutput = 1000\ncache_read = 0");
    assert_has(&home.ok("usage -w auth --by model"), &["$0.35 ", "n/a", "$0.35+"]);
}
