//! `mu import`, of mu's own plans and of Beads exports.

use serde_json::{Value, json};

use super::fixtures::{AUTH, assert_has, auth, each};
use crate::support::{Home, finish};

const BEADS: &str = r#"{"id":"Zoo-1","title":"Open the zoo","status":"open","priority":0,"issue_type":"epic","created_at":"2025-03-01T10:00:00.123456+02:00","updated_at":"2025-03-05T08:00:00Z","description":"Long text","labels":["big","fun"],"comments":[{"author":"you","text":"Soon?","created_at":"2025-03-02T08:00:00Z"}]}
{"id":"Zoo-1.1","title":"Build the fence","status":"closed","priority":1,"created_at":"2025-03-01T09:00:00Z","closed_at":"2025-03-03T09:00:00Z","close_reason":"Built","dependencies":[{"depends_on_id":"Zoo-1","type":"parent-child"}]}
{"id":"Zoo-1.2","title":"Fetch the lions","status":"in_progress","priority":2,"dependencies":[{"depends_on_id":"Zoo-1","type":"parent-child"},{"depends_on_id":"Zoo-1.1","type":"blocks"},{"depends_on_id":"7","type":"related"}]}
{"id":"7","title":"Paint the signs","status":"deferred","priority":3,"dependencies":[{"depends_on_id":"far-9","type":"blocks"}]}
{"id":"gone","title":"Deleted","status":"tombstone"}
{"id":"hen","title":"Hen","status":"blocked","priority":4,"dependencies":[{"depends_on_id":"egg","type":"waits-for"},{"depends_on_id":"7","type":"conditional-blocks"}]}
{"id":"egg","title":"Egg","status":"pinned","priority":4,"dependencies":[{"depends_on_id":"hen","type":"blocks"}]}
"#;

#[track_caller]
fn import(home: &Home, arguments: &str, plan: &str) -> Value {
    serde_json::from_str(&finish(&mut home.mu(&format!("import - --json {arguments}")), plan).succeeded())
        .unwrap()
}

fn added(report: &Value) -> [u64; 3] {
    ["tasks", "edges", "notes"].map(|key| report[key].as_u64().unwrap())
}

#[test]
fn a_plan_is_one_action_and_may_name_blockers_further_down_or_already_there() {
    let home = auth();
    let plan = r#"{"id":"ship","title":"Ship","blockedBy":["docs","review"],"note":"Tag it"}
        {"id":"docs","title":"Docs","impact":90.0,"effortDays":0.5}"#;
    std::fs::write(home.project().join("plan.jsonl"), plan).unwrap();
    assert_eq!(added(&home.json("import plan.jsonl -w auth")), [2, 2, 1]);
    assert_eq!(home.names("task next -w auth -n 0"), ["docs", "design"]);
    assert_eq!(home.notes("auth/ship"), ["Tag it"]);
    assert_eq!(home.rows_in("(SELECT DISTINCT group_id FROM ops)"), 2);
    home.refused("import missing.jsonl -w auth", 3, "ImportError");
}

#[test]
fn a_dry_run_counts_and_writes_nothing() {
    let home = Home::new();
    assert_eq!(added(&import(&home, "-w auth --dry-run", AUTH)), [3, 2, 0]);
    assert_eq!([home.rows_in("workstreams"), home.rows_in("ops")], [0, 0]);
}

#[test]
fn a_repeat_adds_nothing_and_undoes_no_local_edit() {
    for (plan, [first, second, third]) in
        [(AUTH, ["design", "build", "review"]), (BEADS, ["zoo-1_2", "zoo-1", "egg"])]
    {
        let home = Home::new();
        home.import("w", plan);
        home.ok(&format!("task update w/{first} --title Mine"));
        home.ok(&format!("task close w/{first}"));
        home.ok(&format!("task unblock w/{second} --by {first}"));
        home.ok(&format!("task delete w/{third} --yes"));
        home.sql(&format!(
            "UPDATE tasks SET local_id = 'renamed' WHERE local_id = '{second}'; DELETE FROM task_notes"
        ));
        let ops = home.rows_in("ops");
        assert_eq!(added(&import(&home, "-w w", plan)), [0; 3]);
        assert_eq!(home.rows_in("ops"), ops);
    }
}

#[test]
fn a_bad_line_refuses_the_whole_file_and_is_named() {
    let home = Home::new();
    for (line, code, cause) in [
        ("not json", 2, "JSON"),
        (r#"{"id":"x","title":"X""#, 2, "EOF"),
        (r#"{"id":"x"}"#, 2, "title"),
        (r#"{"id":"x","title":" "}"#, 2, "title"),
        (r#"{"id":"X!","title":"X"}"#, 2, "X!"),
        (r#"{"id":"design","title":"X"}"#, 2, "line 1"),
        (r#"{"id":"x","title":"X","blocked_by":["design"]}"#, 2, "blockedBy"),
        (r#"{"id":"x","title":"X","impact":0}"#, 2, "impact"),
        (r#"{"id":"x","title":"X","impact":7.5}"#, 2, "7.5"),
        (r#"{"id":"x","title":"X","effortDays":-1}"#, 2, "effort"),
        (r#"{"id":"x","title":"X","blockedBy":["nothing"]}"#, 3, "nothing"),
        (r#"{"id":"x","title":"X","blockedBy":["x"]}"#, 4, "wait for"),
    ] {
        let said = finish(&mut home.mu("import - -w auth"), &format!("{AUTH}\n{line}\n")).failed(code);
        assert_has(&said, &["line 5", cause]);
    }
    let cycle = AUTH.replace(r#""effortDays":2"#, r#""blockedBy":["review"]"#);
    assert_has(
        &finish(&mut home.mu("import - -w auth"), &cycle).failed(4),
        &["line 3", "design", "build", "review"],
    );
    std::fs::write(home.project().join("latin"), [AUTH.as_bytes(), b"caf\xe9"].concat()).unwrap();
    assert_has(&home.run("import latin -w auth").failed(2), &["line 4", "UTF-8"]);
    assert_eq!(home.rows_in("ops"), 0);
}

#[test]
fn windows_line_ends_a_byte_order_mark_and_blank_lines_change_nothing() {
    let home = Home::new();
    for (name, plan) in [("own", AUTH), ("beads", BEADS)] {
        let plain = import(&home, &format!("-w {name} --dry-run"), plan);
        let saved = format!("\u{feff}\r\n{}", plan.replace('\n', " \r\n\t\r\n"));
        assert_eq!(import(&home, &format!("-w {name}"), &saved)["leftOut"], plain["leftOut"]);
        let listed = home.json(&format!("task list -w {name}"));
        assert_eq!(listed["count"], plain["tasks"]);
    }
    assert_eq!(home.task("own/review")["title"], "Review auth module");
}

#[test]
fn beads_statuses_priorities_links_and_times_are_mapped() {
    let home = Home::new();
    let report = import(&home, "-w zoo", BEADS);
    assert_eq!(json!([report["format"], report["skipped"]]), json!(["beads", 1]));
    let left_out = json!([
        { "task": "t_7", "blocker": "far-9", "reason": "outside the file" },
        { "task": "egg", "blocker": "hen", "reason": "would close a cycle" },
    ]);
    assert_eq!(report["leftOut"], left_out);
    let tasks =
        home.sql("SELECT local_id || ' ' || substate || ' ' || impact AS task FROM tasks ORDER BY id");
    let expected = [
        "zoo-1 todo 90",
        "zoo-1_1 done 70",
        "zoo-1_2 todo 50",
        "t_7 parked 30",
        "hen todo 10",
        "egg todo 10",
    ];
    assert_eq!(each(&tasks, "task"), expected);
    assert_eq!(home.names("task next -w zoo -n 0"), ["zoo-1_2", "egg"]);
    assert_eq!(each(&home.json("task show zoo/hen")["blockers"], "name"), ["egg", "t_7"]);

    let epic = home.json("task show zoo/zoo-1");
    assert_eq!(each(&epic["blockers"], "name"), ["zoo-1_1", "zoo-1_2"]);
    assert_eq!(each(&epic["notes"], "content"), ["Long text", "LABELS: big, fun", "Soon?"]);
    assert_eq!(epic["notes"][2]["author"], "you");
    assert_eq!(epic["task"]["createdAt"], "2025-03-01T08:00:00.123Z");
    assert_eq!(epic["task"]["updatedAt"], "2025-03-05T08:00:00.000Z");
    assert_eq!(home.task("zoo/zoo-1_1")["closedAt"], "2025-03-03T09:00:00.000Z");
    assert_eq!(home.notes("zoo/zoo-1_2"), ["LINKS: related t_7"]);
    home.assert_history_folds_to_the_plan();
}

#[test]
fn beads_ids_that_would_collide_stay_apart_whatever_their_order() {
    let home = Home::new();
    let long = "x".repeat(70);
    let ids = ["a.1", "a_1", "A.1", &format!("{long}1"), &format!("{long}2")];
    let lines = ids.map(|id| json!({ "id": id, "title": id, "issue_type": "task" }).to_string() + "\n");
    assert_eq!(added(&import(&home, "-w w", &lines.concat())), [5, 0, 0]);
    assert_eq!(added(&import(&home, "-w w", &lines.into_iter().rev().collect::<String>())), [0; 3]);
    assert_eq!(home.task("w/a_1")["title"], "a_1");
}
