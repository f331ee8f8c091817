//! What other verbs say about a workspace.

use mu::model::Vcs;
use serde_json::json;

use super::{Site, write};
use crate::headless::fixtures::{assert_has, each, read, run};

on_both! {
    a_stale_workspace_warns_and_is_refused_only_if_asked,
    the_hints_of_a_close_and_a_wait_bring_the_work_home,
}

fn a_stale_workspace_warns_and_is_refused_only_if_asked(site: &Site) {
    site.hire("worker-1");
    site.spawn("auth/reviewer-1");
    (1..10).for_each(|number| site.commit(&site.project(), "file", &number.to_string(), "Move"));
    let fresh =
        json!({"agentName": "worker-1", "workstreamName": "auth", "commitsBehindMain": 9, "isStale": false});
    assert_eq!(site.json("agent send auth/worker-1 true --strict-staleness")["staleness"], fresh);
    site.commit(&site.project(), "file", "10", "Move");
    for line in ["task claim auth/design --for worker-1", "agent send auth/worker-1 true"] {
        site.refused(&format!("{line} --strict-staleness"), 4, "TaskClaimStaleWorkspaceError");
        assert_eq!(site.standing("auth/design") == "OPEN/todo", line.starts_with("task"));
        let outcome = site.run(line);
        assert_has(&outcome.stdout, &["Refresh first", "mu workspace refresh worker-1 -w auth"]);
        assert_has(&outcome.failed(0), &["10 commits behind main"]);
    }
    assert_eq!(
        site.json("agent send auth/reviewer-1 true --strict-staleness").get("staleness"),
        Some(&json!(null))
    );
    site.ok("workspace refresh auth/worker-1");
    site.ok("agent send auth/worker-1 true --strict-staleness");
}

fn the_hints_of_a_close_and_a_wait_bring_the_work_home(site: &Site) {
    let path = site.hire("worker-1");
    site.ok("task update auth/design --title=\"-it's \\$(odd)\"");
    site.ok("task claim auth/design --for worker-1");
    write(&path, "new", "work");
    let closed = run(site.mu("task close auth/design --json").env("MU_AGENT_NAME", "worker-1")).succeeded();
    let first = |reply: serde_json::Value| reply["nextSteps"][0].clone();
    let waited = || first(site.json("task wait auth/design --first"));
    assert_eq!(waited()["intent"], "It closed without committing");
    site.sh(&site.root, first(serde_json::from_str(&closed).unwrap())["command"].as_str().unwrap());
    site.commit(&path, "more", "work", "More");
    assert_eq!(each(&site.json("state -w auth")["attention"], "headline"), ["waits to land"]);

    let apply = waited()["command"].as_str().unwrap().to_owned();
    assert_eq!(apply.starts_with("git cherry-pick "), site.vcs == Vcs::Git);
    site.commit(&site.project(), "base", "0", "Move the base");
    site.sh(&site.project(), &apply);
    assert_eq!(site.subjects_on_main()[..2], ["More", "-it's $(odd)"]);
    assert_eq!(read(site.project().join("new")), "work");
    assert_eq!(site.json("state -w auth")["attention"], json!([]));
    assert_eq!(site.json("workspace refresh auth/worker-1")["replayed"], json!([]));
}
