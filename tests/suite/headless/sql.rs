//! `mu sql`, with the recipes of the usage guide.

use serde_json::json;

use super::fixtures::{assert_has, auth, each};

#[test]
fn the_guides_queries_find_tables_blockers_and_notes() {
    let home = auth();
    home.ok("task add other/review -t Namesake");
    home.ok("task note auth/design 'DECISION: JWT'");
    let schema =
        home.sql("SELECT name FROM sqlite_master WHERE type IN ('table','view') ORDER BY type, name");
    for name in
        "workstreams tasks task_edges task_notes agents vcs_workspaces ops ready blocked goals".split(' ')
    {
        assert!(each(&schema, "name").contains(&name), "{name}");
    }
    let blocking = "SELECT b.local_id AS blocked, t.local_id AS by_task
        FROM tasks b
        JOIN workstreams w ON w.id = b.workstream_id
        JOIN task_edges e ON e.to_task_id = b.id
        JOIN tasks t ON t.id = e.from_task_id
        WHERE w.name='auth' AND t.status != 'CLOSED' AND b.status = 'OPEN'";
    let pairs =
        json!([{ "blocked": "build", "by_task": "design" }, { "blocked": "review", "by_task": "build" }]);
    assert_eq!(home.sql(blocking), pairs);
    let prerequisites = "WITH RECURSIVE prereqs(id) AS (
          SELECT t.id FROM tasks t JOIN workstreams w ON w.id = t.workstream_id
           WHERE t.local_id='review' AND w.name='auth'
          UNION
          SELECT e.from_task_id FROM task_edges e, prereqs WHERE e.to_task_id = prereqs.id
        )
        SELECT t.local_id, t.title, t.status FROM prereqs JOIN tasks t ON t.id = prereqs.id";
    assert_eq!(each(&home.sql(prerequisites), "local_id"), ["review", "build", "design"]);
    let notes = r#"sql "SELECT n.author, n.content, n.created_at FROM task_notes n
        JOIN tasks t ON t.id = n.task_id JOIN workstreams w ON w.id = t.workstream_id
        WHERE t.local_id='design' AND w.name='auth' ORDER BY n.id""#;
    assert_has(&home.ok(notes), &["tester", "DECISION: JWT"]);
}

#[test]
fn a_status_set_alone_gets_its_default_substate_and_is_logged() {
    let home = auth();
    let update = r#"sql "UPDATE tasks SET status='IN_PROGRESS' WHERE local_id='build'
        AND workstream_id=(SELECT id FROM workstreams WHERE name='auth')""#;
    assert_has(&home.ok(update), &["1 row affected"]);
    assert_eq!(home.standing("auth/build"), "IN_PROGRESS/active");
    assert_eq!(each(&home.json("log -w auth --intent sql")["items"], "workstreamName"), ["auth/build"]);
    home.assert_history_folds_to_the_plan();
}

#[test]
fn a_renamed_workstream_keeps_its_tasks_and_its_working_agents() {
    let home = auth();
    home.spawn("auth/worker-1");
    home.sql("UPDATE workstreams SET name='login' WHERE name='auth'");
    home.tmux(&["rename-session", "-t", "=mu-auth", "mu-login"]);
    home.sql("UPDATE agents SET name='builder-1'");
    home.in_pane("login/builder-1", "mu task claim design").succeeded();
    assert_eq!(home.task("login/design")["ownerName"], "builder-1");
    home.assert_history_folds_to_the_plan();
}

#[test]
fn the_guides_deletes_clear_the_tasks_and_the_agents() {
    let home = auth();
    home.spawn("auth/worker-1");
    home.ok("task claim auth/design --for worker-1");
    home.sql("DELETE FROM agents WHERE workstream_id=(SELECT id FROM workstreams WHERE name='auth')");
    assert_eq!(home.standing("auth/design"), "OPEN/todo");
    let deleted =
        home.sql("DELETE FROM tasks WHERE workstream_id=(SELECT id FROM workstreams WHERE name='auth')");
    assert_eq!(deleted["changes"], 3);
    assert_eq!(["agents", "task_edges", "task_notes"].map(|table| home.rows_in(table)), [0; 3]);
    home.assert_history_folds_to_the_plan();
}

#[test]
fn what_would_break_the_history_or_the_rules_is_refused_whole() {
    let home = auth();
    let before = (home.sql("SELECT * FROM tasks"), home.rows_in("ops"));
    for (sql, code) in [
        ("CREATE TABLE mine (x)", 2),
        ("DROP VIEW ready", 2),
        ("ALTER TABLE tasks ADD COLUMN x", 2),
        ("ATTACH ':memory:' AS other", 2),
        ("PRAGMA foreign_keys = OFF", 2),
        ("DELETE FROM ops", 2),
        ("UPDATE tasks SET uid = id", 2),
        ("UPDATE tasks SET status = 'DONE'", 2),
        ("UPDATE tasks SET impact = 500", 2),
        ("UPDATE workstreams SET name = 'a.b'", 2),
        ("UPDATE tasks SET local_id = 'Bad' WHERE local_id = 'design'", 2),
        ("UPDATE tasks SET local_id = 'build'", 4),
        ("INSERT INTO task_edges (from_task_id, to_task_id) SELECT max(id), min(id) FROM tasks", 4),
        ("SELECT nonsense", 1),
    ] {
        home.try_sql(&format!("UPDATE tasks SET title = 'changed'; {sql}")).failed(code);
    }
    assert_eq!((home.sql("SELECT * FROM tasks"), home.rows_in("ops")), before);
}

#[test]
fn a_workstream_with_agents_or_workspaces_has_to_be_torn_down() {
    let home = crate::support::Home::with_repository();
    home.ok("workstream init auth");
    home.spawn("auth/worker-1 --workspace");
    for step in ["agent close auth/worker-1 --keep-workspace", "workspace free auth/worker-1"] {
        for sql in [
            "DELETE FROM workstreams",
            "REPLACE INTO workstreams (name) VALUES ('auth')",
            "REPLACE INTO workstreams (id, name) SELECT id, name FROM workstreams",
        ] {
            assert_has(&home.try_sql(sql).failed(4), &["mu workstream teardown auth"]);
        }
        home.ok(step);
    }
    assert_eq!(home.sql("DELETE FROM workstreams")["changes"], 1);
}
