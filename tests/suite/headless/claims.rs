//! Who may claim a task, and who they are taken for.

use serde_json::{Value, json};

use super::fixtures::{assert_has, auth, each, run};

#[test]
fn an_agent_claims_from_its_own_pane_whatever_its_title_and_a_second_is_refused() {
    let home = auth();
    let pane = home.spawn("auth/worker-1");
    home.spawn("auth/worker-2");
    home.tmux(&["select-pane", "-t", &pane, "-T", "worker-2"]);
    assert_has(
        &home.in_pane("auth/worker-1", "mu task claim design").succeeded(),
        &["worker-1", "IN_PROGRESS"],
    );
    home.in_pane("auth/worker-1", "mu task claim design").succeeded();
    assert_has(
        &home.in_pane("auth/worker-2", "mu task claim design").failed(4),
        &["already owned by worker-1"],
    );
    home.in_pane("auth/worker-2", "mu task claim nothing").failed(3);
    home.in_pane("auth/worker-2", "mu task claim --next").failed(3);
    assert_eq!(home.names("task owned-by auth/worker-1"), ["design"]);

    home.in_pane("auth/worker-1", "mu task note design done && mu task close design").succeeded();
    let shown = home.json("task show auth/design");
    assert_eq!(
        json!([shown["task"]["ownerName"], shown["notes"][0]["author"]]),
        json!(["worker-1", "worker-1"])
    );
    assert_eq!(home.names("task owned-by auth/worker-1"), [""; 0]);
    assert_eq!(home.names("task owned-by auth/worker-1 --include-closed"), ["design"]);
}

#[test]
fn me_knows_the_agent_by_its_pane_even_without_its_variables() {
    let home = auth();
    home.spawn("auth/worker-1");
    let ask = |line: &str| -> Value {
        let line = format!("unset MU_AGENT_NAME MU_AGENT_RUN MU_SESSION; mu --json {line}");
        serde_json::from_str(&home.in_pane("auth/worker-1", &line).succeeded()).unwrap()
    };
    assert_eq!(each(&ask("me next")["items"], "name"), ["design"]);
    assert_eq!(ask("task claim --next")["ownerName"], "worker-1");
    let me = ask("me");
    assert_eq!(json!([me["agent"]["name"], me["tasks"][0]["name"]]), json!(["worker-1", "design"]));
    assert_eq!(ask("me tasks")["count"], 1);
    home.refused("me", 3, "AgentNotFoundError");
}

#[test]
fn a_task_can_be_assigned_to_an_agent_of_another_workstream() {
    let home = auth();
    home.ok("workstream init roadmap");
    home.spawn("roadmap/worker-1");
    home.refused("task claim auth/design --for worker-1", 3, "AgentNotFoundError");
    home.refused("task claim auth/design --for nowhere/worker-1", 3, "WorkstreamNotFoundError");
    assert_eq!(home.standing("auth/design"), "OPEN/todo");
    assert_eq!(home.json("task claim auth/design --for roadmap/worker-1")["ownerName"], "worker-1");
    assert_eq!(home.names("task owned-by worker-1 --all"), ["design"]);
    home.ok("workstream teardown roadmap --yes");
    assert_eq!(home.standing("auth/design"), "OPEN/todo");
}

#[test]
fn someone_who_is_no_agent_claims_with_self_and_that_claim_is_exclusive() {
    let home = auth();
    let refusal = home.refused("task claim auth/design", 4, "ClaimerNotRegisteredError");
    assert_has(each(&refusal["nextSteps"], "command")[0], &["--self"]);
    home.ok("task claim auth/design --self --actor deploy-bot --evidence 'prod release'");
    home.ok("task claim auth/design --self --actor deploy-bot");
    home.refused("task claim auth/design --self", 4, "TaskAlreadyOwnedError");
    let shown = home.json("task show auth/design");
    assert_eq!(json!([shown["task"]["ownerName"], shown["lastClaimActor"]]), json!([null, "deploy-bot"]));
    assert_has(&home.ok("task show auth/design"), &["(self: deploy-bot)"]);
    assert_eq!(each(&home.sql("SELECT actor FROM ops WHERE intent = 'task.claim'"), "actor"), ["deploy-bot"]);
    assert_has(&home.ok("log -w auth --intent task.claim"), &["prod release"]);
}

#[test]
fn one_user_in_two_panes_is_two_actors() {
    let home = auth();
    let claim = |pane| run(home.mu("task claim auth/design --self").env("TMUX_PANE", pane));
    claim("%1").succeeded();
    claim("%1").succeeded();
    claim("%2").failed(4);
}

#[test]
fn claiming_a_blocked_task_warns_and_claiming_a_closed_one_fails() {
    let home = auth();
    assert_has(&home.run("task claim auth/build --self").failed(0), &["warning", "design"]);
    home.ok("task close auth/build");
    home.refused("task claim auth/build --self", 4, "TaskClosedError");
}

#[test]
fn release_clears_the_owner_and_reopens_a_closed_task_only_when_asked() {
    let home = auth();
    home.spawn("auth/worker-1");
    home.ok("task claim auth/design --for worker-1");
    let released = home.json("task release auth/design");
    assert_eq!(json!([released["status"], released["ownerName"]]), json!(["OPEN", null]));
    home.ok("task claim auth/design --for worker-1");
    home.ok("task close auth/design");
    let released = home.json("task release auth/design");
    assert_eq!(json!([released["status"], released["ownerName"]]), json!(["CLOSED", null]));
    home.ok("task release auth/design --reopen");
    assert_eq!(home.names("task next -w auth"), ["design"]);
    home.assert_history_folds_to_the_plan();
}
