//! Undo and redo, and what goes with them: the list of teardowns, and renaming.

use std::collections::BTreeSet;

use mu::store::Db;
use serde_json::{Value, json};

use super::fixtures::{assert_has, auth, each};
use crate::support::Home;

/// An undo is an update too, so that time is left out.
fn plan(home: &Home) -> BTreeSet<(String, String)> {
    let timeless = |(label, json): (String, String)| {
        let mut row: Value = serde_json::from_str(&json).unwrap();
        row.as_object_mut().unwrap().remove("updated_at");
        (label, row.to_string())
    };
    Db::open(&home.db()).unwrap().plan_rows().unwrap().into_iter().map(timeless).collect()
}

fn latest(home: &Home) -> String {
    home.json("undo")["items"][0]["groupId"].as_str().unwrap()[..8].into()
}

/// Returns the undo's own id.
#[track_caller]
fn undo(home: &Home, id: &str) -> String {
    home.json(&format!("undo {id} --yes"))["undoGroupId"].as_str().unwrap().into()
}

#[test]
fn a_mistake_is_listed_previewed_undone_and_redone() {
    let home = auth();
    let impact = || home.json("task show auth/build")["task"]["impact"].clone();
    let before = impact();
    home.ok("task update build -w auth --impact 5");
    let id = latest(&home);
    assert_has(&home.ok("undo"), &[&id, "task.update", "1 op", "import", &format!("mu undo {id}")]);
    assert_has(
        &home.ok(&format!("undo {id}")),
        &[&format!("restore task auth/build impact={before}"), "--yes"],
    );
    assert_eq!(impact(), 5);
    let said = home.ok(&format!("undo {} --yes", id[..5].to_uppercase()));
    assert_eq!(impact(), before);
    assert_has(&said, &[&format!("Undid {id} (task.update)"), &format!("mu undo {} --yes", latest(&home))]);
    assert_eq!(home.json(&format!("undo {id} --yes"))["undoGroupId"], Value::Null);
    undo(&home, &latest(&home));
    assert_eq!(impact(), 5);
    for unknown in ["zzz", "''", "-- -1", "0123456789abcdef0"] {
        home.refused(&format!("undo {unknown}"), 3, "UndoGroupNotFoundError");
    }
    home.refused("undo --yes", 2, "UsageError");
}

#[test]
fn every_verb_that_changes_the_plan_is_undone_and_redone_and_so_is_their_whole_series() {
    let home = auth();
    home.spawn("auth/worker-1");
    let file = home.root.join("plan.jsonl");
    std::fs::write(&file, r#"{"id":"x","title":"X","blockedBy":["review"],"note":"Why"}"#).unwrap();
    let (import, import_anew) =
        (format!("import {} -w auth", file.display()), "task add other/first -t First");
    let lines = [
        "workstream init spare",
        "task add auth/docs -t Docs --blocked-by design --note Brief",
        import_anew,
        "task note auth/docs Found",
        "task update auth/docs --title Manual --impact 7 --effort-days 3",
        "task claim auth/design --for worker-1 --evidence mine",
        "task release auth/design",
        "task claim auth/design --self",
        "task close auth/design --evidence done",
        "task open auth/design",
        "task close auth/build --as wontfix --why no",
        "task park auth/docs --why later",
        "task unpark auth/docs",
        "task block auth/docs --by review",
        "task unblock auth/docs --by design",
        "task reparent auth/review --blocked-by design",
        &import,
        "task delete auth/review --yes",
        "sql \"UPDATE tasks SET local_id = local_id || '2', status = 'CLOSED'; UPDATE task_notes SET content = 'x', author = NULL\"",
        "sql \"UPDATE task_edges SET created_at = '2020-01-01'; DELETE FROM task_notes WHERE id % 2\"",
        "sql \"REPLACE INTO tasks (workstream_id, local_id, title) VALUES (1, 'docs2', 'New')\"",
        "workstream rename other third",
        "workstream teardown third --yes",
        "workstream teardown --empty --yes",
    ];
    let (start, mut series) = (plan(&home), Vec::new());
    for line in lines {
        let before = plan(&home);
        home.ok(line);
        let (id, after) = (latest(&home), plan(&home));
        assert_ne!(before, after, "{line}");
        let undone = undo(&home, &id);
        assert_eq!(plan(&home), before, "{line}");
        undo(&home, &undone);
        assert_eq!(plan(&home), after, "{line}");
        series.push(id);
    }
    series.iter().rev().for_each(|id| _ = undo(&home, id));
    assert_eq!(plan(&home), start);
    home.assert_history_folds_to_the_plan();
    assert_eq!(home.json(&import)["tasks"], 1, "an import that was undone can be made again");
}

#[test]
fn newer_work_is_discarded_only_by_force_and_other_fields_are_no_obstacle() {
    let home = auth();
    let [first, title, second] = ["--impact 5", "--title New", "--impact 6"].map(|change| {
        home.ok(&format!("task update auth/build {change}"));
        latest(&home)
    });
    let refusal = home.refused(&format!("undo {first} --yes"), 4, "UndoSupersededError");
    assert_has(
        &refusal.to_string(),
        &[&format!("auth/build: impact was changed since by {second} (task.update)"), "--force"],
    );
    assert_has(&home.ok(&format!("undo {first}")), &["would discard", &second]);
    undo(&home, &title);
    assert_has(&home.ok(&format!("undo {first} --yes --force")), &["has discarded"]);

    home.ok("task add auth/docs -t Docs");
    let added = latest(&home);
    home.ok("task note auth/docs 'Hours of work'");
    assert_has(
        &home.refused(&format!("undo {added} --yes"), 4, "UndoSupersededError").to_string(),
        &["a note was added"],
    );
}

#[test]
fn an_undo_makes_no_cycle_takes_no_name_and_strands_no_agent() {
    let home = auth();
    let import = latest(&home);
    home.ok("task unblock auth/build --by design");
    let unblock = latest(&home);
    home.ok("task block auth/design --by build");
    home.refused(&format!("undo {unblock} --yes --force"), 4, "CycleError");
    home.ok("task delete auth/review --yes");
    let deletion = latest(&home);
    home.ok("task add auth/review -t Another");
    assert_has(
        &home.refused(&format!("undo {deletion} --yes"), 4, "UndoSupersededError").to_string(),
        &["has that name"],
    );
    home.spawn("auth/worker-1");
    home.refused(&format!("undo {import} --yes --force"), 4, "WorkstreamInUseError");
    home.ok("task claim auth/build --for worker-1");
    home.ok("agent close auth/worker-1");
    assert_has(
        &home.json(&format!("undo {} --yes", latest(&home)))["warnings"].to_string(),
        &["worker-1, which has ended"],
    );
}

#[test]
fn a_teardown_of_a_thousand_tasks_with_notes_is_listed_and_comes_back_whole() {
    let home = Home::new();
    let line = |n: usize| {
        let blockers = Vec::from_iter((n > 0).then(|| format!("t{}", n / 2)));
        json!({ "id": format!("t{n}"), "title": "Task", "note": "The same words", "blockedBy": blockers })
            .to_string()
            + "\n"
    };
    home.import("big", &(0..1000).map(line).collect::<String>());
    home.ok("task close big/t0 --evidence done");
    home.ok("task delete big/t999 --yes");
    let before = Db::open(&home.db()).unwrap().plan_rows().unwrap();
    let id = home.json("workstream teardown big --yes")["groupId"].as_str().unwrap()[..8].to_owned();
    let torn = home.json("workstream list --torn-down")["items"][0].clone();
    assert_eq!([&torn["taskCount"], &torn["edgeCount"], &torn["noteCount"]], [999, 998, 1000]);
    assert_has(&home.ok("workstream list --torn-down"), &["big", &format!("mu undo {id} --yes")]);

    home.ok("task add big/new -t New");
    assert_has(&home.ok("workstream list --torn-down"), &["recreated since"]);
    home.refused(&format!("undo {id} --yes"), 4, "UndoSupersededError");
    undo(&home, &latest(&home));
    undo(&home, &id);
    assert_eq!(Db::open(&home.db()).unwrap().plan_rows().unwrap(), before);
    assert!(
        home.json("workstream list --torn-down")["items"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["restored"] == true)
    );
}

#[test]
fn a_renamed_workstream_keeps_its_tasks_its_agents_and_its_session() {
    let home = auth();
    home.spawn("auth/worker-1");
    home.ok("task add billing/a -t A");
    home.refused("workstream rename auth billing", 4, "WorkstreamExistsError");
    home.refused("workstream rename auth Login", 2, "UsageError");
    home.ok("workstream rename auth login");
    assert_eq!(each(&home.json("agent list -w login")["agents"], "name"), ["worker-1"]);
    assert_eq!(home.json("task list -w login")["count"], 3);
    assert_eq!(home.tmux(&["list-sessions", "-F", "#S"]).trim(), "mu-login");
}

#[test]
fn of_two_machines_imports_of_one_plan_the_first_can_be_undone() {
    let (first, second) = (auth(), auth());
    let id = |home: &Home| home.json("undo")["items"][0]["groupId"].as_str().unwrap().to_owned();
    let ids = [id(&first), id(&second)];
    first.ok(&format!("sync --from {}", second.db().display()));
    assert!(first.ok(&format!("undo {} --yes", ids[1])).contains("repeated an earlier import"));
    first.ok(&format!("undo {} --yes", ids[0]));
    assert_eq!(first.rows_in("workstreams"), 0);
}
