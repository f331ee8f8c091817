//! Workstreams, tasks, edges, notes and closing, as the usage guide walks through them.

use serde_json::json;

use super::fixtures::{assert_has, assert_keys, auth, each, run};
use crate::support::{Home, finish};

#[test]
fn the_first_five_minutes_leave_one_task_ready_and_one_blocked() {
    let home = Home::new();
    assert_has(&home.ok("workstream init auth"), &["mu-auth", "Next:", "mu task add", "mu state"]);
    assert_eq!(home.sessions(), ["mu-auth"]);
    home.ok("task add design -w auth --title 'Design auth module' --impact 80 --effort-days 2");
    let added = home.ok(
        "task add build -w auth --title 'Build auth module' --impact 80 --effort-days 5 --blocked-by design",
    );
    assert_has(&added, &["blocked by: design"]);
    let next = home.ok("task next -w auth");
    assert_has(&next, &["design", "OPEN", "40.0"]);
    assert!(!next.contains("build"));
    assert_has(&home.ok("task tree build -w auth"), &["build  OPEN  Build", "└── design  OPEN  Design"]);

    let listed = &home.json("workstream list")["items"][0];
    assert_eq!(json!([listed["muxAlive"], listed["taskCount"], listed["edgeCount"]]), json!([true, 2, 1]));
    assert_eq!(home.json("workstream init auth")["created"], false);
    assert_eq!(home.json("task close design -w auth")["unblocked"], json!(["build"]));
    assert_eq!(home.names("task next -w auth"), ["build"]);
}

#[test]
fn the_demo_script_runs_on_a_database_of_its_own_and_cleans_up() {
    let home = Home::new();
    let script = r#"set -e
        unset MU_STATE_DIR
        export MU_DB_PATH=$HOME/mu-demo.db
        mu workstream init demo
        mu task add design --title "Design" -w demo --impact 80 --effort-days 2
        mu task add build  --title "Build"  -w demo --impact 80 --effort-days 5 --blocked-by design
        mu task add ship   --title "Ship"   -w demo --impact 90 --effort-days 1 --blocked-by build
        mu agent spawn worker-1 --workstream demo --cli sh
        mu agent spawn worker-2 --workstream demo --cli sh
        mu task claim design -w demo --for worker-1 --evidence "demo assignment"
        mu state -w demo >state.txt
        mu workstream teardown --workstream demo --yes
        mu workstream list --json"#;
    let said = run(home.command("sh").args(["-c", script])).succeeded();
    assert_has(&said, &["2 agents, 3 tasks, 2 edges", r#""count":0"#]);
    assert_has(
        &super::fixtures::read(home.project().join("state.txt")),
        &["worker-1", "worker-2", "design", "ship"],
    );
    assert_eq!(home.sessions(), [""; 0]);
    assert!(home.root.join("mu-demo.db.d").is_dir());
    assert!(!home.root.join(".local").exists() && !home.state().exists());
}

#[test]
fn a_task_and_its_first_note_land_together_or_not_at_all() {
    let home = auth();
    let added = home.json(
        r"task add bugfix -w auth -t Fix --note 'REPRO: login\nSCOPE: auth' --note-author orchestrator",
    );
    assert_keys(
        &added["task"],
        "name workstreamName title status substate impact effortDays ownerName createdAt updatedAt roi",
    );
    assert_eq!(json!([added["task"]["impact"], added["task"]["effortDays"]]), json!([50, 1]));
    assert_eq!(added["note"]["author"], "orchestrator");
    assert_eq!(home.notes("auth/bugfix"), ["REPRO: login\nSCOPE: auth"]);
    home.run("task add other -w auth -t Other --note ' '").failed(2);
    home.refused("task show auth/other", 3, "TaskNotFoundError");
}

#[test]
fn bad_ids_duplicates_cycles_and_foreign_blockers_are_refused_without_a_trace() {
    let home = auth();
    home.ok("task add invoice -w billing -t Invoice");
    let before = home.rows_in("ops");
    for (line, code, class) in [
        ("task add Design -t T", 2, "UsageError"),
        ("task add x -t T --impact 101", 2, "UsageError"),
        ("task add x -t T --effort-days 0", 2, "UsageError"),
        ("task add x -t T --effort-days NaN", 2, "UsageError"),
        ("task update design --effort-days -1", 2, "UsageError"),
        (&format!("task add x -t {}", "t".repeat(1001)), 2, "UsageError"),
        ("task add design -t T", 4, "TaskExistsError"),
        ("task add x -t T --blocked-by nothing", 3, "TaskNotFoundError"),
        ("task add x -t T --blocked-by billing/invoice", 4, "CrossWorkstreamEdgeError"),
        ("task block design --by review", 4, "CycleError"),
        ("task reparent design --blocked-by design", 4, "CycleError"),
    ] {
        home.refused(&format!("-w auth {line}"), code, class);
    }
    assert_eq!(home.rows_in("ops"), before);
}

#[test]
fn an_id_is_made_from_the_title_and_never_repeats() {
    let home = auth();
    for id in ["fix_the_login", "fix_the_login_2"] {
        assert_eq!(home.json("task add -w auth -t 'Fix the login!'")["task"]["name"], id);
    }
}

#[test]
fn ready_tasks_come_best_return_first_and_follow_an_update() {
    let home = auth();
    home.ok("task add upstream -w auth -t 'Wait for the vendor' --impact 30 --effort-days 0.1");
    assert_eq!(home.names("task next -w auth -n 0"), ["upstream", "design"]);
    assert_eq!(home.json("task update auth/upstream -e 3 -i 30")["changedFields"], json!(["effortDays"]));
    assert_eq!(home.names("task next -w auth"), ["design"]);
}

#[test]
fn a_tree_shows_a_shared_blocker_in_full_only_once() {
    let home = auth();
    home.ok("task add ship -w auth -t Ship --blocked-by build,review");
    let tree = home.json("task tree auth/ship");
    let children = &tree["root"]["children"];
    assert_eq!(children[0]["children"][0]["task"]["name"], "design");
    let repeat = &children[1]["children"][0];
    assert_eq!(
        json!([repeat["task"]["name"], repeat["recurrence"], repeat["children"]]),
        json!(["build", true, []])
    );
    assert_eq!(home.json("task tree auth/design --down")["direction"], "dependents");
}

#[test]
fn deleting_a_task_takes_a_yes_and_frees_its_dependents() {
    let home = auth();
    assert_eq!(home.json("task delete auth/design")["deleted"], false);
    assert_eq!(home.names("task next -w auth"), ["design"]);
    home.ok("task note auth/design old");
    home.ok("task delete auth/design --yes");
    assert_eq!(home.names("task next -w auth"), ["build"]);
    home.ok("task add auth/design -t Again");
    let again = home.json("task show auth/design");
    assert_eq!(json!([again["notes"], again["dependents"]]), json!([[], []]));
}

#[test]
fn notes_are_read_oldest_first_and_filtered_by_count_time_or_claim() {
    let home = auth();
    home.ok("task note auth/design 'SPEC: JWT'");
    assert_eq!(home.notes("auth/design --since-claim"), ["SPEC: JWT"]);
    home.ok("task claim auth/design --self");
    home.ok("task note auth/design --text 'FILES: src/auth.rs'");
    finish(&mut home.mu("task note auth/design -"), r"kept\nliterally").succeeded();
    let all = ["SPEC: JWT", "FILES: src/auth.rs", r"kept\nliterally"];
    assert_eq!(home.notes("auth/design"), all);
    assert_eq!(home.notes("auth/design --last 1"), all[2..]);
    assert_eq!(home.notes("auth/design --since 2020-01-01 --tail 2"), all[1..]);
    assert_eq!(home.notes("auth/design --since 2999-01-01"), all[..0]);
    home.run("task notes auth/design --since 2020-01-01 --since-claim").failed(2);
    finish(&mut home.mu("task note auth/design -"), &"n".repeat((1 << 20) + 1)).failed(2);
    for then in ["show", "close", "open", "release"] {
        home.ok(&format!("task {then} auth/design"));
        assert_eq!(home.notes("auth/design --since-claim"), all[1..], "after {then}");
    }
}

#[test]
fn a_close_that_is_not_done_needs_a_reason_and_survives_a_repeat() {
    let home = auth();
    home.run("task close auth/design --as wontfix").failed(2);
    home.run("task close auth/design --as parked --why no").failed(2);
    assert_has(&home.ok("task close auth/design --as wontfix --why 'see v2'"), &["build"]);
    assert_eq!(home.json("task close auth/design")["changed"], false);
    assert_eq!(home.standing("auth/design"), "CLOSED/wontfix");
    assert_eq!(home.notes("auth/design"), ["WONTFIX: see v2"]);
    assert_eq!(home.json("task show auth/build")["blockers"][0]["substate"], "wontfix");
    home.ok("task open auth/design");
    assert_eq!(home.standing("auth/design"), "OPEN/todo");
    assert_eq!(home.task("auth/design")["closedAt"], json!(null));
    assert_eq!(home.names("task next -w auth -n 0"), ["design"]);
}

#[test]
fn close_if_ready_waits_for_the_last_blocker_while_a_plain_close_only_warns() {
    let home = auth();
    let skipped = home.json("task close auth/review --if-ready");
    assert_eq!(
        json!([skipped["skipped"], skipped["changed"], skipped["blockingIds"]]),
        json!(["not_ready", false, ["build"]])
    );
    assert_has(&home.run("task close auth/build").failed(0), &["warning", "design"]);
    assert_eq!(home.json("task close auth/review --if-ready")["status"], "CLOSED");
}

#[test]
fn a_parked_task_is_not_ready_and_keeps_its_dependents_waiting() {
    let home = auth();
    home.ok("task park auth/design --why 'after the release'");
    assert_eq!(home.names("task next -w auth -n 0"), [""; 0]);
    assert_eq!(home.names("task list -w auth --substate parked"), ["design"]);
    home.refused("task claim auth/design --self", 4, "TaskParkedError");
    home.ok("task unpark auth/design");
    assert_eq!(home.names("task next -w auth"), ["design"]);
    home.ok("task park auth/design");
    home.ok("task claim auth/design --self --force");
    home.refused("task park auth/design", 4, "TaskParkStateError");
    home.ok("task close auth/design");
    home.refused("task park auth/design", 4, "TaskParkStateError");

    home.ok("task add auth/polish -t Polish");
    home.ok("task park auth/polish");
    assert_eq!(each(&home.sql("SELECT local_id FROM goals ORDER BY 1"), "local_id"), ["polish", "review"]);
    assert_eq!(home.json("state -w auth")["tracks"][1]["parked"], true);
}

#[test]
fn teardown_takes_a_yes_and_a_new_workstream_of_that_name_starts_empty() {
    let home = auth();
    home.ok("workstream init idle");
    assert_eq!(home.json("workstream teardown auth")["taskCount"], 3);
    assert_eq!(home.names("workstream teardown --empty"), ["idle"]);
    assert_eq!(home.names("workstream list"), ["auth", "idle"]);
    home.ok("workstream teardown --empty --yes");
    assert_eq!(home.names("workstream list"), ["auth"]);
    home.ok("workstream teardown auth --yes");
    assert_has(&home.ok("workstream teardown auth --yes"), &["nothing to tear down"]);
    home.ok("workstream init auth");
    assert_eq!(home.rows_in("tasks"), 0);
    home.assert_history_folds_to_the_plan();
}

#[test]
fn without_tmux_planning_works_and_only_a_spawn_fails() {
    let home = Home::new();
    let without = |line: &str| run(home.mu(line).env("PATH", home.project()));
    for line in
        ["workstream init auth", "task add auth/a -t A", "task claim auth/a --self", "agent list -w auth"]
    {
        without(line).succeeded();
    }
    assert_has(&without("state -w auth").succeeded(), &["auth"]);
    assert_has(&without("agent spawn auth/worker-1 --command true").failed(5), &["tmux"]);
    without("workstream teardown auth --yes").succeeded();
}

#[test]
fn the_graph_is_written_for_graphviz_and_mermaid_with_titles_as_text() {
    let (home, title) = (auth(), r#"Say "hi" \N &lt; <b>|`x`] #1;"#);
    home.ok(&format!("task add auth/end -t '{title}' --blocked-by design"));
    let dot = home.ok("task tree --format DOT -w auth");
    let drawn = crate::support::finish(home.command("dot").arg("-Tjson"), &dot).succeeded();
    let drawn: serde_json::Value = serde_json::from_str(&drawn).unwrap();
    assert_eq!(each(&drawn["objects"], "name"), ["design", "build", "review", "end"]);
    assert!(drawn["objects"][3]["_ldraw_"].as_array().unwrap().iter().any(|step| step["text"] == title));
    let edges = drawn["edges"].as_array().unwrap();
    assert_eq!((edges.len(), edges.iter().filter(|edge| edge["penwidth"] == "3").count()), (3, 2));

    let mermaid = home.ok("task tree auth/end --format mermaid");
    assert_has(
        &mermaid,
        &[
            "flowchart LR",
            "t0 --> t3",
            "Say #34;hi#34; #92;N #38;lt#59; #60;b#62;#124;#96;x#96;#93; #35;1#59;",
        ],
    );
    assert!(!mermaid.contains("build"));
    assert_has(&home.ok("task tree auth/build --down --format mermaid"), &["t1 ==> t2"]);
    home.run("task tree -w auth").failed(2);
}

#[test]
fn a_chain_of_forty_diamonds_is_walked_once_and_not_path_by_path() {
    let home = Home::new();
    let diamond = |n: usize| {
        let side = |side| json!({ "id": format!("{side}{n}"), "title": "Side", "blockedBy": [format!("join{}", n - 1)] });
        let join = json!({ "id": format!("join{n}"), "title": "Join", "blockedBy": [format!("left{n}"), format!("right{n}")] });
        format!("{}\n{}\n{join}\n", side("left"), side("right"))
    };
    home.import(
        "w",
        &format!(
            "{}\n{}",
            json!({ "id": "join0", "title": "Start" }),
            String::from_iter((1..=40).map(diamond))
        ),
    );
    home.ok("task block w/join40 --by join0");
    home.refused("task block w/join0 --by join40", 4, "CycleError");
    assert!(home.ok("task tree w/join40").lines().count() < 200);
    assert_eq!(home.json("state -w w")["criticalPath"].as_array().unwrap().len(), 81);
}

#[test]
fn a_cycle_is_refused_from_either_end_of_a_long_chain_and_the_end_of_an_id_leads_to_its_task() {
    let home = Home::new();
    let line = |n: usize| {
        let blockers = Vec::from_iter((n > 0).then(|| format!("long_step_{}", n - 1)));
        json!({ "id": format!("long_step_{n}"), "title": "Step", "blockedBy": blockers }).to_string() + "\n"
    };
    home.import("auth", &(0..1200).map(line).collect::<String>());
    for (early, late) in [(0, 1199), (0, 3), (1190, 1199), (590, 610)] {
        home.refused(&format!("task block auth/long_step_{early} --by long_step_{late}"), 4, "CycleError");
        home.ok(&format!("task block auth/long_step_{late} --by long_step_{early}"));
    }
    assert_has(&home.run("task show auth/step_1199").failed(3), &["mu task show long_step_1199"]);
}
