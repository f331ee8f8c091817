//! A send to 1,000 agents and reads among 100,000 messages, and the tools of `mu mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::Home;
use crate::{Target, plan, quantile, row, verbs};

/// The agents are rows beside one real shell. A tenth of the messages go to one of them, and the rest to all in turn.
const FILL: &str = "
    CREATE TEMP TABLE n AS WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) SELECT i FROM n;
    INSERT INTO runs (token, workstream, name, cli, cwd, socket, server_pid, pane_id, pane_pid, pane_tty, state_since, seen_at, started_at)
      SELECT i, workstream, 'worker-' || i, cli, cwd, socket, server_pid, pane_id, pane_pid, pane_tty, state_since, seen_at, started_at
      FROM (SELECT * FROM runs LIMIT 1), n WHERE i <= 1000;
    INSERT INTO agents (workstream_id, name, cli, pane_id, role, created_at, run)
      SELECT 1, name, cli, pane_id, 'full-access', started_at, token FROM runs WHERE name != 'lead-1';
    INSERT INTO messages (id, workstream, home, sender, addressed, body, depth, created_at)
      SELECT i, uid, uid, 'lead-1', 'worker-' || iif(i % 10, i % 997 + 1, 1), printf('%.200c', 'x'), 0, created_at FROM workstreams, n;
    INSERT INTO message_marks (message, workstream, recipient, acked_at)
      SELECT id, workstream, addressed, iif(id % 1009, created_at, NULL) FROM messages;";

pub fn run() {
    let home = Home::with_repository();
    home.ok("workstream init big");
    home.import("big", &plan::lines(10_000));
    tools(&home);
    home.ok("agent spawn big/lead-1 --cli sh");
    rusqlite::Connection::open(home.db()).unwrap().execute_batch(FILL).unwrap();
    let measure =
        |what, line: &dyn Fn(usize) -> String| verbs::measure(&home, what, Target::Floors(5.0), 60, line);
    measure("inbox of 90 among 100,000", &|run| format!("msg inbox --for big/worker-{}", run + 2));
    measure("inbox of 10,000", &|_| "msg inbox --for big/worker-1".into());
    measure("  its unacknowledged ones", &|_| "msg inbox --for big/worker-1 --unacked".into());
    measure("send to one", &|run| format!("msg send big/worker-2 'Hello {run}'"));
    measure("send to 1,000 that pull", &|run| format!("msg send big/@worker 'Hello {run}'"));
    assert_eq!(home.json("msg send big/@worker Last")["recipients"].as_array().unwrap().len(), 1000);
}

/// From the request to its answer, on one connection.
fn tools(home: &Home) {
    let mut server = home.mu("mcp -w big").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut requests, mut answers) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        let (request, started) =
            (json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }), Instant::now());
        requests.write_all(format!("{request}\n").as_bytes()).unwrap();
        let answer = answers.next().unwrap().unwrap();
        assert!(answer.contains(r#""result":"#) && !answer.contains(r#""isError":true"#), "{answer}");
        started.elapsed()
    };
    let client = json!({ "name": "speed", "version": "0" });
    ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }));
    let floor = verbs::floor(home);
    for (name, arguments) in [
        ("show", json!({ "id": "task_5000" })),
        ("note", json!({ "id": "task_5000", "text": "Seen" })),
        ("state", json!({})),
    ] {
        let took: Vec<_> =
            (0..30).map(|_| ask("tools/call", json!({ "name": name, "arguments": arguments }))).collect();
        row(
            &format!("tool {name}, 10,000 tasks"),
            quantile(&took, 0.5),
            Some(quantile(&took, 0.5) / floor),
            Target::None,
        );
    }
    drop(requests);
    assert!(server.wait().unwrap().success());
}
