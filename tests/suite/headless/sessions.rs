//! mu touches only the sessions and panes that its own database made.

use super::fixtures::{assert_has, auth, run};
use crate::support::{Home, eventually};

#[test]
fn a_pane_id_reused_by_a_restarted_server_is_never_read_sent_to_or_killed() {
    for (line, code) in [
        ("agent read auth/worker-1", 3),
        ("agent show auth/worker-1", 3),
        ("agent send auth/worker-1 intruder", 3),
        ("agent close auth/worker-1", 0),
        ("agent list -w auth", 0),
        ("workstream teardown auth --yes", 0),
    ] {
        let home = auth();
        let pane = home.spawn("auth/worker-1");
        let server = home.about_pane(&pane, "#{pid}").parse().unwrap();
        home.tmux(&["kill-server"]);
        eventually("the server to end", || (!mu::sys::process::is_running(server)).then_some(()));
        let new =
            ["new-session", "-dP", "-F", "#D", "-s", "mu-auth", "-n", "worker-1", "echo private; exec sh"];
        assert_eq!(home.tmux(&new).trim(), pane);
        let screen = || home.tmux(&["capture-pane", "-p", "-t", &pane]);
        eventually("the stranger", || screen().contains("private").then_some(()));

        let outcome = home.run(line);
        assert!(!outcome.stdout.contains("private"), "{line}");
        outcome.failed(code);
        assert_eq!(home.rows_in("agents"), 0, "{line}");
        home.in_tmux(&pane, "true").succeeded();
        assert!(!screen().contains("intruder"), "{line}");
    }
}

#[test]
fn auth_never_matches_the_session_of_auth_refactor() {
    let home = auth();
    home.ok("workstream init auth-refactor");
    home.spawn("auth-refactor/worker-1");
    assert_eq!(home.json("workstream list")["items"][0]["muxAlive"], false);
    home.ok("workstream teardown auth --yes");
    home.ok("task add auth/again -t Again");
    let pane = home.spawn("auth/worker-1");
    assert_eq!(home.about_pane(&pane, "#S"), "mu-auth");
    home.ok("workstream teardown auth --yes");
    assert_eq!(home.sessions(), ["mu-auth-refactor"]);
    assert_eq!(home.agents("auth-refactor"), ["worker-1"]);
}

#[test]
fn the_users_session_of_the_same_name_is_neither_reused_nor_killed() {
    let home = Home::new();
    home.tmux(&["new-session", "-d", "-s", "mu-auth"]);
    home.ok("workstream init auth");
    let pane = home.spawn("auth/worker-1");
    assert_ne!(home.about_pane(&pane, "#S"), "mu-auth");
    assert_has(&home.in_pane("auth/worker-1", "mu me").succeeded(), &["workstream auth"]);
    home.ok("workstream teardown auth --yes");
    home.ok("workstream teardown --empty --yes");
    assert_eq!(home.sessions(), ["mu-auth"]);
}

#[test]
fn another_databases_crew_is_left_alone_even_by_a_copy_of_that_database() {
    let home = auth();
    let pane = home.spawn("auth/worker-1");
    std::fs::create_dir(home.root.join("copy")).unwrap();
    std::fs::copy(home.db(), home.root.join("copy/mu.db")).unwrap();
    for folder in ["fresh", "copy"] {
        let other = |line: &str| run(home.mu(line).env("MU_STATE_DIR", home.root.join(folder))).succeeded();
        other("workstream init auth");
        other("agent spawn auth/worker-2 --cli sh");
        assert_eq!(home.sessions().len(), 2);
        assert_eq!(home.about_pane(&pane, "#{session_windows}"), "1");
        other("workstream teardown auth --yes");
        assert_eq!(home.sessions(), ["mu-auth"]);
    }
    home.in_pane("auth/worker-1", "mu task claim design").succeeded();
}

#[test]
fn a_window_that_the_user_opened_outlives_the_teardown() {
    let home = auth();
    home.spawn("auth/worker-1");
    let own = home.tmux(&["new-window", "-dP", "-F", "#D", "-t", "=mu-auth:"]);
    assert_has(&home.ok("workstream teardown auth --yes"), &["left alone: 1 pane"]);
    assert_eq!(home.tmux(&["list-panes", "-a", "-F", "#D"]), own);
    assert_eq!(home.json("workstream init auth")["muxSession"], "mu-auth");
}

#[test]
fn a_server_that_mu_starts_keeps_no_secret_and_the_agent_still_gets_it() {
    let home = super::fixtures::auth();
    let mut spawn = home.mu("agent spawn auth/worker-1 --cli sh");
    crate::support::finish(spawn.env("SOME_API_KEY", "invented").env("LC_TIME", "C"), "").succeeded();
    let global = home.tmux(&["show-environment", "-g"]);
    assert!(
        !global.contains("invented") && global.contains("LC_TIME=C") && global.contains("HOME="),
        "{global}"
    );
    assert_eq!(home.in_pane("auth/worker-1", "echo $SOME_API_KEY").succeeded(), "invented\n");
}
