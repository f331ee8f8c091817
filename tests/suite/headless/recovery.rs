//! Drift, damage, backups and rebuilding, and moving in from the TypeScript mu.

use std::os::unix::fs::FileExt;

use mu::store::Db;
use mu::sys::paths::entries;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::fixtures::{assert_has, auth, each, run};
use crate::support::Home;

fn rows(db: &std::path::Path) -> std::collections::BTreeSet<(String, String)> {
    Db::look_at(db, Db::plan_rows).unwrap()
}

#[test]
fn drift_is_named_by_field_and_a_rebuild_shows_what_the_log_believes() {
    let home = auth();
    home.ok("doctor --deep --disk");
    let (sound, outside) = (rows(&home.db()), Connection::open(home.db()).unwrap());
    outside.execute("UPDATE tasks SET title = 'TAMPERED' WHERE local_id = 'build'", []).unwrap();
    home.ok("doctor");
    let said = home.run("doctor --deep");
    assert_has(
        &said.stdout,
        &["auth/build.title: live=TAMPERED log=Build auth module", "mu db backup", "mu rebuild"],
    );
    said.failed(5);
    let [evidence, rebuilt] = ["evidence.db", "rebuilt.db"].map(|name| home.project().join(name));
    home.ok("db backup evidence.db");
    home.ok("rebuild rebuilt.db");
    assert_eq!((rows(&evidence), rows(&rebuilt)), (rows(&home.db()), sound));
    assert_eq!(entries(&home.project()), [evidence.clone(), rebuilt.clone()]);
    let titles = run(home.mu("sql 'SELECT title FROM tasks'").env("MU_DB_PATH", &rebuilt)).succeeded();
    assert_has(&titles, &["Build auth module"]);
    ["db backup rebuilt.db", "rebuild evidence.db"]
        .iter()
        .for_each(|line| _ = home.refused(line, 4, "FileExistsError"));

    outside.execute("DELETE FROM tasks WHERE local_id = 'review'", []).unwrap();
    assert_has(&home.run("doctor").stdout, &["1 task gone with no deletion"]);
}

/// Overwrites the first page of a table or an index.
fn damage(home: &Home, name: &str) {
    let sql = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = ?";
    let offset: i64 = Connection::open(home.db()).unwrap().query_row(sql, [name], |row| row.get(0)).unwrap();
    std::fs::File::options()
        .write(true)
        .open(home.db())
        .unwrap()
        .write_all_at(&[0xab; 4096], offset as u64)
        .unwrap();
}

#[test]
fn a_damaged_database_says_so_and_its_way_out_gives_back_the_plan_and_the_crew() {
    for part in ["tasks", "task_edges", "sqlite_autoindex_ops_1"] {
        let home = auth();
        home.spawn("auth/worker-1");
        home.ok("task claim auth/design --for worker-1");
        let sound = rows(&home.db());
        damage(&home, part);
        let bytes = std::fs::read(home.db()).unwrap();
        let refusal = home.refused("task close auth/design", 5, "DatabaseDamagedError");
        assert_has(&refusal.to_string(), &["is damaged", "mu rebuild mu-rebuilt.db"]);
        home.run("doctor --deep").failed(5);
        let steps = home.json("rebuild mu-rebuilt.db")["nextSteps"].take();
        assert!(std::fs::read(home.db()).unwrap() == bytes, "{part}");
        for command in each(&steps, "command") {
            run(home.command("sh").args(["-c", command])).succeeded();
        }
        assert_eq!(rows(&home.db()), sound, "{part}");
        assert_eq!(home.json("task show auth/design")["task"]["ownerName"], "worker-1");
        home.ok("agent read auth/worker-1");
        home.ok("doctor --deep");
    }
}

#[test]
fn a_rebuild_keeps_what_can_be_read_of_a_damaged_history_and_says_what_cannot() {
    let home = auth();
    (0..40).for_each(|n| _ = home.ok(&format!("task note auth/design 'note {n} {}'", "x".repeat(500))));
    let bytes = std::fs::read(home.db()).unwrap();
    let page = bytes
        .chunks(4096)
        .position(|page| String::from_utf8_lossy(page).contains(r#""content":"note 20 "#))
        .unwrap();
    std::fs::File::options()
        .write(true)
        .open(home.db())
        .unwrap()
        .write_all_at(&[0xab; 4096], page as u64 * 4096)
        .unwrap();
    let rebuilt = home.json("rebuild new.db");
    assert!((1..10).contains(&rebuilt["lostOps"].as_u64().unwrap()), "{rebuilt}");
    assert!(rows(&home.project().join("new.db")).iter().any(|(_, row)| row.contains("note 39 ")));
}

#[test]
fn housekeeping_tells_finished_workstreams_from_abandoned_ones() {
    let home = Home::new();
    for (ws, days, closes) in [("left", 70, false), ("done", 20, true), ("holiday", 19, false)] {
        home.ok(&format!("task add {ws}/a -t A"));
        closes.then(|| home.ok(&format!("task close {ws}/a")));
        let sql = "UPDATE ops SET hlc = hlc - (? << 16) WHERE workstream = (SELECT uid FROM workstreams WHERE name = ?)";
        Connection::open(home.db())
            .unwrap()
            .execute(sql, rusqlite::params![days * 86_400_000_i64, ws])
            .unwrap();
    }
    let said = home.ok("doctor");
    assert_has(
        &said,
        &[
            "done is finished, 20d idle",
            "left has 1 of 1 unclosed, 70d idle",
            "teardown done",
            "list -w left",
        ],
    );
    assert!(!said.contains("holiday has"));
}

/// The tables that hold a plan, with the columns that each schema is known to have.
pub fn typescript_database(path: &std::path::Path, schema: u8) -> Connection {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let (db, torn) = (Connection::open(path).unwrap(), if schema > 11 { ", torn_down_at TEXT" } else { "" });
    let sql = format!(
        "PRAGMA journal_mode = wal;
        CREATE TABLE schema_version (id INT, version INT); INSERT INTO schema_version VALUES (1, {schema});
        CREATE TABLE workstreams (id INTEGER PRIMARY KEY, name TEXT, created_at TEXT{torn});
        CREATE TABLE agents (id INTEGER PRIMARY KEY, workstream_id INT, name TEXT, status TEXT, created_at TEXT, updated_at TEXT);
        CREATE TABLE tasks (id INTEGER PRIMARY KEY, workstream_id INT, local_id TEXT, title TEXT, status TEXT, substate TEXT,
            impact INT, effort_days REAL, owner_id INT, created_at TEXT, updated_at TEXT);
        CREATE TABLE task_edges (from_task_id INT, to_task_id INT, created_at TEXT);
        CREATE TABLE task_notes (id INTEGER PRIMARY KEY, task_id INT, author TEXT, content TEXT, created_at TEXT);
        INSERT INTO workstreams (id, name, created_at) VALUES (1, 'auth', '{0}'), (2, 'docs', '{0}');
        INSERT INTO agents (id, name) VALUES (1, 'worker-2');
        INSERT INTO tasks VALUES (1, 1, 'design', 'Design', 'CLOSED', 'wontfix', 80, 2, NULL, '{0}', '{1}'),
            (2, 1, 'build', 'Build', 'IN_PROGRESS', 'active', 50, 9e999, 1, '{0}', '{1}'),
            (3, 1, 'odd-', 'Odd', 'OPEN', 'triage', 1, 0.5, NULL, '{0}', '{0}'), (4, 2, 'intro', 'Intro', 'OPEN', 'todo', 9, 1, NULL, '{0}', '{0}');
        INSERT INTO task_edges VALUES (1, 2, '{0}'), (2, 3, '{0}'), (3, 2, '{1}');
        INSERT INTO task_notes VALUES (7, 1, NULL, 'Twice', '{0}'), (8, 1, 'pi', 'Twice', '{1}');",
        TIMES[0], TIMES[1]
    );
    db.execute_batch(&sql).unwrap();
    db
}

const TIMES: [&str; 2] = ["2026-05-01T08:00:00.000Z", "2026-05-03T09:30:00.250Z"];

#[test]
fn a_typescript_database_comes_over_with_its_times_and_is_left_untouched() {
    for schema in 11..=13 {
        let home = Home::new();
        let file = home.root.join("old é?/mu.db");
        let open = typescript_database(&file, schema);
        (schema > 11).then(|| {
            open.execute("UPDATE workstreams SET torn_down_at = 'x' WHERE name = 'docs'", []).unwrap()
        });
        // One of them is in use, with its rows still in the journal.
        let _open = (schema == 13).then_some(open);
        let (import, folder) = (format!("import '{}'", file.display()), || entries(file.parent().unwrap()));
        let before = (folder(), std::fs::read(&file).unwrap());
        home.ok(&format!("{import} --dry-run"));
        assert_eq!(home.json("workstream list")["count"], 0);
        let done = home.json(&import)["items"].take();
        assert_eq!(
            each(&done, "workstreamName"),
            if schema > 11 { &["auth"][..] } else { &["auth", "docs"] }
        );
        assert_eq!(done[0]["leftOut"][0]["reason"], "would close a cycle");
        assert!((folder(), std::fs::read(&file).unwrap()) == before);

        let shown = home.json("task show auth/design");
        let fields = |task: &Value, names: [&str; 4]| json!(names.map(|name| &task[name]));
        let design = fields(&shown["task"], ["substate", "createdAt", "updatedAt", "closedAt"]);
        assert_eq!(design, json!(["wontfix", TIMES[0], TIMES[1], TIMES[1]]));
        assert_eq!(
            (each(&shown["notes"], "createdAt"), each(&shown["dependents"], "name")),
            (TIMES.into(), vec!["build"])
        );
        assert_has(&home.ok("task list -w auth"), &["IN_PROGRESS", "worker-2", "parked"]);
        assert_eq!(home.json("workstream list")["items"][0]["createdAt"], TIMES[0]);
        let again = home.json(&format!("{import} -w auth"))["items"][0].take();
        assert_eq!(fields(&again, ["tasks", "edges", "notes", "existing"]), json!([0, 0, 0, 3]));
        home.refused(&format!("{import} -w nowhere"), 3, "WorkstreamNotFoundError");
    }
}

#[test]
fn other_databases_are_refused_by_name_and_the_first_screen_offers_the_import() {
    let home = Home::new();
    drop(typescript_database(&home.root.join("v10.db"), 10));
    assert_has(&home.run("import ../v10.db").failed(2), &["schema 10"]);
    assert_has(&home.run(&format!("import {}", home.db().display())).failed(2), &["mu sync --from"]);

    let usual = home.root.join(".local/state/mu/mu.db");
    drop(typescript_database(&usual, 11));
    let mut first = crate::dashboard::pty::Pty::start(&home.mu(""));
    first.exit_code();
    first.sees(&format!("mu import {}", usual.display()));
}

#[test]
fn a_file_that_was_cut_short_is_no_backup_and_is_rebuilt_as_far_as_it_goes() {
    let home = auth();
    (0..40).for_each(|n| _ = home.ok(&format!("task note auth/design 'note {n} {}'", "x".repeat(500))));
    let file = std::fs::File::options().write(true).open(home.db()).unwrap();
    file.set_len(file.metadata().unwrap().len() - 4096).unwrap();
    home.refused("db backup copy.db", 5, "DatabaseDamagedError");
    assert!(!home.project().join("copy.db").exists());
    home.ok("rebuild new.db");
    assert!(rows(&home.project().join("new.db")).iter().any(|(_, row)| row.contains("note 20 ")));
}
