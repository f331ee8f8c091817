//! A herdr that fails, forgets or refuses.

use serde_json::json;

use super::site;
use crate::headless::fixtures::assert_has;
use crate::support::herdr::in_tmux;
use crate::support::{eventually, finish};

#[test]
fn a_failed_query_is_no_death_and_closes_nothing() {
    let (home, herdr) = site();
    let pane = home.spawn("auth/w");
    home.ok("task claim auth/design --for w");
    let is_untouched = || {
        assert_has(&home.run("agent list -w auth").stderr, &["herdr", "cannot be told"]);
        home.run("agent close auth/w").failed(5);
        home.run("agent send auth/w exit").failed(5);
        assert_eq!(home.standing("auth/design"), "IN_PROGRESS/active");
        assert!(home.panes().contains(&in_tmux(&pane)));
    };
    let refusal = r#"{"id":"mu","error":{"code":"server_unavailable","message":"shutting down"}}"#;
    for answer in ["", "nonsense\n", r#"{"id":"mu","result":{"snapshot":{}}}"#, refusal] {
        herdr.state().answers.insert("*", answer);
        is_untouched();
    }
    std::fs::remove_file(&herdr.socket).unwrap();
    is_untouched();

    home.tmux(&["kill-server"]);
    eventually("the reaping", || home.agents("auth").is_empty().then_some(()));
    assert_eq!(home.standing("auth/design"), "OPEN/todo");
}

#[test]
fn a_pane_without_its_token_is_neither_touched_nor_taken_for_dead() {
    let (home, herdr) = site();
    let pane = home.spawn("auth/w");
    herdr.state().tokens.clear();
    assert_has(&home.run("agent send auth/w exit").failed(4), &["has ended"]);
    home.refused("agent read auth/w", 3, "PaneGoneError");
    assert_has(&home.run("agent close auth/w").failed(5), &["w still runs", &pane]);
    assert_eq!(home.agents("auth"), ["w"]);
    assert!(
        ["pane.send_input", "pane.send_keys", "pane.read", "pane.close"]
            .iter()
            .all(|it| herdr.asked(it).is_empty())
    );
    herdr.call("pane.close", json!({ "pane_id": pane }));
    eventually("the reaping", || home.agents("auth").is_empty().then_some(()));
}

#[test]
fn a_paste_whose_answer_is_lost_is_not_typed_again() {
    let (home, herdr) = site();
    home.spawn("auth/w --command 'exec cat >~/heard'");
    herdr.state().answers.insert("pane.send_input", "");
    assert_has(&home.run("agent send auth/w first").failed(1), &["will not be sent again"]);
    herdr.state().answers.clear();
    home.ok("agent send auth/w second");
    eventually("the second", || (home.heard() == ["second"]).then_some(()));
    assert_eq!(herdr.asked("pane.send_input").len(), 2);
}

#[test]
fn a_prompt_too_long_for_one_request_is_refused_and_holds_up_no_other() {
    let (home, herdr) = site();
    home.spawn("auth/w --command 'exec cat >~/heard'");
    let outcome = finish(&mut home.mu("agent send auth/w -"), &"\"\"\"\n".repeat(200_000));
    assert_has(&outcome.failed(4), &["1 MiB that herdr takes"]);
    assert_eq!(herdr.asked("pane.send_input").len(), 0);
    home.ok("agent send auth/w short");
    eventually("the short one", || (home.heard() == ["short"]).then_some(()));
}

#[test]
fn a_request_that_herdr_does_not_know_is_not_blamed_on_the_server() {
    let (home, herdr) = site();
    let refusal = r#"{"id":"mu","error":{"code":"invalid_request","message":"unknown variant"}}"#;
    herdr.state().answers.insert("layout.apply", refusal);
    let error = home.refused("agent spawn auth/w --cli sh --task design", 1, "HerdrSyntaxError");
    assert_has(&error.to_string(), &["layout.apply", "unknown variant"]);
    assert_eq!((home.agents("auth").len(), home.standing("auth/design")), (0, "OPEN/todo".into()));
}

#[test]
fn a_spawn_that_fails_half_way_leaves_no_pane_and_starts_nothing() {
    let (home, herdr) = site();
    for method in ["pane.get", "layout.apply"] {
        herdr.state().answers = [(method, "")].into();
        home.run("agent spawn auth/w --command 'touch ~/started'").failed(5);
        eventually("only the shell", || (herdr.all("tabs", "label") == ["shell"]).then_some(()));
    }
    assert!(home.agents("auth").is_empty() && !home.root.join("started").exists());
}
