//! An agent's life in herdr.

use serde_json::json;

use super::site;
use crate::headless::fixtures::{assert_has, run};
use crate::support::herdr::in_tmux;
use crate::support::{Home, eventually};

#[test]
fn a_workstream_is_a_workspace_known_by_its_marks_and_the_users_panes_outlast_it() {
    let mut home = Home::new();
    let herdr = home.use_herdr();
    let users = herdr.users_own("mu-auth");
    assert_has(&home.ok("workstream init auth"), &["(herdr workspace mu-auth-"]);
    home.ok("workstream rename auth login");
    assert_eq!(herdr.all("workspaces", "label"), ["mu-auth", "mu-login"]);
    for agent in ["one --tab pair", "two --tab pair", "three"] {
        home.spawn(&format!("{agent} -w login"));
    }
    assert_eq!(herdr.all("tabs", "label"), ["1", "shell", "pair", "three"]);
    assert_eq!(home.json("workstream list")["items"][0]["muxAlive"], true);
    let root = json!({ "type": "pane", "command": ["cat"] });
    let added =
        herdr.call("layout.apply", json!({ "workspace_id": "w2", "tab_label": "mine", "root": root }));
    home.ok("workstream teardown login --yes");
    let left = [&users["pane_id"], &added["layout"]["root"]["pane_id"]];
    assert_eq!(json!(herdr.all("panes", "pane_id")), json!(left));
    assert!(herdr.state().requests.iter().all(|request| request["params"]["focus"] != true));
}

#[test]
fn an_agent_gets_the_spawners_environment_which_herdr_never_sees_and_is_sent_to_read_and_closed() {
    let mut home = Home::new();
    let herdr = home.use_herdr();
    let mut spawn = home.mu("agent spawn scratch/w --cli sh");
    run(spawn.env("API_KEY", "sesame").env("HERDR_PANE_ID", "w9:p9")).succeeded();
    let [pane] = &herdr.all("panes", "pane_id")[..] else { panic!("the workspace's shell was left") };
    assert_eq!(
        home.in_pane("scratch/w", "echo $API_KEY $HERDR_PANE_ID").succeeded(),
        format!("sesame {pane}\n")
    );
    assert!(!json!(herdr.state().requests).to_string().contains("sesame"));

    home.ok(r#"agent send scratch/w 'printf "\033[31m%0300d\033[0m\n" 7'"#);
    let line = format!("{:0300}", 7);
    let text = eventually("the output", || {
        Some(home.ok("agent read scratch/w -n 2")).filter(|it| it.contains(&line))
    });
    assert_eq!(text.lines().next(), Some(&*line));

    home.ok("agent send scratch/w 'sleep 600'");
    eventually("a job to kick", || (home.run("agent kick scratch/w").code == Some(0)).then_some(()));
    assert_has(
        &home.in_pane("scratch/w", "env -u MU_AGENT_NAME -u MU_SESSION mu me").succeeded(),
        &["w in workstream scratch"],
    );
    home.ok("agent send scratch/w 'mu agent close w'");
    eventually("its pane to go", || home.panes().is_empty().then_some(()));
    assert_eq!(home.endings(), ["closed: by w"]);
}

#[test]
fn a_prompt_arrives_once_and_a_wait_sees_its_turn_end() {
    let (home, _herdr) = site();
    home.scripted("", "");
    home.ok("agent spawn auth/w --cli scripted");
    home.ok("agent send auth/w 'first $(of) two' --wait");
    home.ok("agent send auth/w second --wait");
    assert_eq!(home.heard(), ["first $(of) two", "second"]);
}

#[test]
fn an_agents_end_is_recorded_with_its_status_and_last_words() {
    let (home, herdr) = site();
    let refusal = home.run("agent spawn auth/brief --command 'echo no such model; exit 3'").failed(5);
    assert_has(&refusal, &["ended at once (exit 3)", "no such model"]);

    let ends = |arguments, end: &dyn Fn(&str)| {
        let pane = home.spawn(&format!("auth/w {arguments}"));
        home.ok("task claim auth/design --for w");
        end(&pane);
        eventually("the reaping", || home.agents("auth").is_empty().then_some(()));
        assert_eq!(home.standing("auth/design"), "OPEN/todo");
        eventually("only the shell", || (herdr.all("tabs", "label") == ["shell"]).then_some(()));
    };
    ends("", &|_| drop(home.ok("agent send auth/w 'echo good$?bye; exit 0'")));
    assert_has(&home.ok("agent read auth/w"), &["good0bye"]);
    ends("--command 'exec cat'", &|pane| {
        // Ctrl-Z must not leave it stopped, where Ctrl-C would not end it.
        herdr.call("pane.send_keys", json!({ "pane_id": pane, "keys": ["ctrl+z", "ctrl+c"] }));
    });
    ends("", &|pane| drop(herdr.call("pane.close", json!({ "pane_id": pane }))));
    assert_eq!(
        home.endings(),
        ["died: exit 3", "exited: exit 0", "died: signal 2", "died: its pane was closed"]
    );
}

#[test]
fn a_pane_is_adopted_and_followed_to_another_workspace() {
    let (home, herdr) = site();
    let pane = herdr.users_own("mine")["pane_id"].as_str().unwrap().to_owned();
    home.refused(&format!("agent adopt {pane} --name w -w auth"), 4, "AgentNotInWorkstreamError");
    home.ok(&format!("agent adopt {pane} --name w -w auth --force"));
    let destination = json!({ "type": "tab", "tab_id": herdr.all("tabs", "tab_id")[0], "split": "down" });
    herdr.call("pane.move", json!({ "pane_id": pane, "destination": destination }));
    assert!(!herdr.all("panes", "pane_id").contains(&pane));
    assert_eq!(home.in_pane("auth/w", "echo here").succeeded(), "here\n");
    home.ok("agent close auth/w");
    assert!(!home.panes().contains(&in_tmux(&pane)));
}

#[test]
fn a_shell_in_the_workspace_needs_no_flag_for_the_workstream_or_the_database() {
    let (home, herdr) = site();
    let shell = in_tmux(&herdr.all("panes", "pane_id")[0]);
    assert_has(&home.in_tmux(&shell, "mu task list").succeeded(), &["Design auth module"]);
}

#[test]
fn herdrs_view_of_a_program_counts_until_that_reports_and_no_prompt_goes_into_its_dialog() {
    let (home, herdr) = site();
    home.spawn("auth/w");
    herdr.state().status = Some("blocked");
    home.await_state("auth/w", "needs_permission");
    assert_eq!(home.json("agent send auth/w 'mu agent report error'")["delivery"], "queued");
    assert_eq!(herdr.asked("pane.send_input").len(), 0);
    herdr.state().status = Some("done");
    eventually("the prompt", || {
        home.agents("auth");
        (!herdr.asked("pane.send_keys").is_empty()).then_some(())
    });
    home.await_state("auth/w", "error");
    assert_eq!(home.json("agent list -w auth")["agents"][0]["state"], "error");
}

#[test]
fn the_executor_lands_a_tasks_work_and_clears_its_pane_away() {
    let mut home = Home::with_repository();
    let herdr = home.use_herdr();
    home.ok("workstream init auth");
    home.import("auth", r#"{"id":"a","title":"First","note":"Write a"}"#);
    let worker = home
        .script("worker", "touch a; git add a; git commit -qm a; mu task close a --evidence done; exec cat");
    home.configure(&format!("[cli.worker]\ncommand = 'exec {}'", worker.display()));
    home.ok("task auto auth/a --cli worker --land");
    home.ok("next --hold -w auth");
    assert_eq!(home.standing("auth/a"), "CLOSED/done");
    assert!(home.project().join("a").exists());
    assert_eq!(herdr.all("tabs", "label"), ["shell"]);
}
