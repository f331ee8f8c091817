//! `mu state`, for scripts and pipes.

use serde_json::json;

use super::fixtures::{assert_has, assert_keys, auth, each};

#[test]
fn state_sorts_the_plan_into_its_lists_in_json_and_in_plain_text() {
    let home = auth();
    home.spawn("auth/worker-1");
    home.ok("task add auth/docs -t 'Write the docs'");
    home.ok("task close auth/design");
    home.ok("task claim auth/build --for worker-1");
    let state = home.json("state -w auth --events 2");
    assert_keys(&state, "workstreamName orphans workspaces remoteWorkers");
    assert_keys(&state["tracks"][0], "roots taskIds readyCount parked");
    assert_keys(
        &state["agents"][0],
        "name workstreamName cli paneId role tab createdAt updatedAt state source since",
    );
    let lists =
        ["agents", "ready", "inProgress", "blocked", "recentClosed"].map(|list| each(&state[list], "name"));
    assert_eq!(lists, [["worker-1"], ["docs"], ["build"], ["review"], ["design"]]);
    assert_eq!(state["tracks"][0]["taskIds"], json!(["build", "review"]));
    assert_eq!([&state["ready"][0]["frees"], &state["inProgress"][0]["frees"]], [0, 1]);
    assert_eq!(state["criticalPath"], json!(["build", "review"]));
    assert_eq!(each(&state["recent"], "intent"), ["task.close", "task.claim"]);

    let text = home.ok("state -w auth");
    assert_has(&text, &["worker-1", "Write the docs", "Build auth module", "review", "design"]);
    assert!(!text.contains(['\x1b', '│', '╭']), "{text}");
    home.refused("state -w auth --tui", 2, "UsageError");
}

#[test]
fn only_an_exact_remote_line_makes_a_remote_worker() {
    let home = auth();
    home.ok(r"task note auth/design 'Moved.\nREMOTE: devbox:/srv/auth'");
    home.ok(r"task note auth/build 'see REMOTE: other:/x\nREMOTE: nowhere'");
    let remote = json!([{ "taskName": "design", "host": "devbox", "path": "/srv/auth" }]);
    assert_eq!(home.json("state -w auth")["remoteWorkers"], remote);
    assert_has(&home.ok("state -w auth"), &["devbox:/srv/auth"]);
}

#[test]
fn several_workstreams_are_wrapped_in_json_and_stacked_in_text() {
    let home = auth();
    home.ok("task add billing/invoice -t 'Send invoices'");
    for scope in ["--all", "-w auth -w billing", "-w auth,billing"] {
        let states = home.json(&format!("state {scope}"))["workstreams"].take();
        assert_eq!(each(&states, "workstreamName"), ["auth", "billing"]);
        assert_eq!(each(&states[1]["ready"], "name"), ["invoice"]);
    }
    assert_has(&home.ok("state --all"), &["Design auth module", "Send invoices"]);
    home.refused("state -w auth -w nowhere", 3, "WorkstreamNotFoundError");
}

#[test]
fn state_takes_the_only_workstream_or_that_of_the_project_and_otherwise_asks() {
    let home = auth();
    assert_eq!(home.json("state")["workstreamName"], "auth");
    home.ok("task add billing/invoice -t Invoice");
    assert_has(&home.run("state").failed(2), &["mu state --all"]);
    home.git(&home.project(), &["init", "--quiet"]);
    home.ok("workstream init shop");
    assert_eq!(home.json("state")["workstreamName"], "shop");
}

#[test]
fn the_ascii_set_holds_in_a_pipe() {
    let text = auth().ok("state --ascii");
    assert!(text.is_ascii(), "{text}");
}
