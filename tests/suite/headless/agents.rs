//! Spawning, prompting, reading and reaping agents.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::fixtures::{assert_has, auth, each, read, run};
use crate::support::{Home, eventually, finish};

#[test]
fn a_scratch_helper_needs_no_init_and_no_flag() {
    let home = Home::new();
    assert_has(&home.run("workstream init scratch").failed(2), &["reserved"]);
    assert_has(&home.run("agent spawn helper -w scratch --cli sh").failed(0), &["hint"]);
    assert_eq!(home.sessions(), ["mu-scratch"]);
    home.ok("agent send helper 'seq 101 200; exec cat'");
    eventually("the last lines", || (home.ok("agent read helper -n 2") == "199\n200\n").then_some(()));
    assert_has(&home.ok("agent read helper"), &["101\n102\n"]);
    assert_eq!(home.json("agent close helper -w scratch")["closed"], true);
    assert_eq!(home.json("agent close helper -w scratch")["closed"], false);
    assert_eq!(home.sessions(), [""; 0]);
    home.ok("workstream teardown scratch --yes");
}

#[test]
fn agents_share_a_tab_and_start_where_they_are_told() {
    let home = auth();
    let folder = home.root.join("a #{b} c;");
    std::fs::create_dir(&folder).unwrap();
    let first = home
        .spawn(&format!("auth/reviewer-1 --tab 'Review #S;' --role read-only --cwd '{}'", folder.display()));
    let second = home.spawn("auth/reviewer-2 --tab 'Review #S;'");
    assert_eq!(home.about_pane(&first, "#{window_id}"), home.about_pane(&second, "#{window_id}"));
    assert_eq!(home.about_pane(&first, "#W"), "Review #S;");
    assert_eq!(home.in_pane("auth/reviewer-1", "pwd").succeeded().trim(), folder.to_str().unwrap());
    assert_eq!(home.json("agent show auth/reviewer-1")["agent"]["role"], "read-only");
}

#[test]
fn a_spawn_that_cannot_work_leaves_no_agent() {
    let home = auth();
    home.refused("agent spawn auth/worker-1 --cli no-such-cli", 5, "CliNotFoundError");
    home.refused("agent spawn nowhere/worker-1 --cli sh", 3, "WorkstreamNotFoundError");
    home.refused("agent spawn auth/Worker --cli sh", 2, "UsageError");
    home.refused("agent spawn auth/worker-1 --cli sh --workspace", 4, "NoProjectError");
    assert_eq!((home.agents("auth"), home.sessions()), (vec![], vec![]));
}

#[test]
fn listing_reaps_a_killed_agent_reopens_its_task_and_keeps_its_last_words() {
    let home = auth();
    let pane = home.spawn("auth/worker-1");
    home.spawn("auth/worker-2");
    home.ok("task claim auth/design --for worker-1");
    home.ok("task claim auth/build --for worker-2");
    home.ok("agent send auth/worker-1 'echo last $((6 * 7))'");
    eventually("the echo", || home.ok("agent read auth/worker-1").contains("last 42").then_some(()));
    let pid = Pid::from_raw(home.about_pane(&pane, "#{pane_pid}").parse().unwrap()).unwrap();
    kill_process(pid, Signal::KILL).unwrap();
    eventually("the reaper", || (home.agents("auth") == ["worker-2"]).then_some(()));
    assert_eq!(home.names("task next -w auth"), ["design"]);
    assert_eq!(home.task("auth/design")["ownerName"], json!(null));
    assert_has(&home.notes("auth/design").concat(), &["reaper", "worker-1"]);
    assert_eq!(home.standing("auth/build"), "IN_PROGRESS/active");
    assert_has(&home.ok("agent read auth/worker-1 -n 3"), &["last 42"]);
    home.refused("agent send auth/worker-1 hello", 3, "AgentNotFoundError");
    home.assert_history_folds_to_the_plan();
}

#[test]
fn an_agent_whose_pane_was_closed_is_reaped_but_its_closed_task_stays_closed() {
    let home = auth();
    home.ok("workstream init auth");
    let pane = home.spawn("auth/worker-1");
    home.ok("task claim auth/design --for worker-1");
    home.ok("task close auth/design");
    home.tmux(&["kill-pane", "-t", &pane]);
    assert_eq!(home.agents("auth"), [""; 0]);
    assert_eq!(home.standing("auth/design"), "CLOSED/done");
}

#[test]
fn a_failing_tmux_call_reaps_nobody() {
    let home = auth();
    home.spawn("auth/worker-1");
    home.ok("task claim auth/design --for worker-1");
    for body in [
        "echo 'Permission denied' >&2; exit 1",
        "echo 'no server running on x' >&2; exit 1",
        "echo garbage",
        "exit 0",
    ] {
        let broken = home.script("tmux", body);
        assert_has(&run(&mut home.mu_finding(&broken, "agent list -w auth")).succeeded(), &["worker-1"]);
        run(&mut home.mu_finding(&broken, "state -w auth")).succeeded();
        assert_ne!(
            run(&mut home.mu_finding(&broken, "agent send auth/worker-1 true")).code,
            Some(0),
            "{body}"
        );
        assert_eq!(home.standing("auth/design"), "IN_PROGRESS/active", "{body}");
    }
    let broken = home.script("tmux", "exit 1");
    for line in ["agent close auth/worker-1", "workstream teardown auth --yes"] {
        run(&mut home.mu_finding(&broken, line)).failed(5);
    }
    let moved = home.root.join("moved");
    std::fs::rename(home.socket(), &moved).unwrap();
    assert_eq!(home.agents("auth"), ["worker-1"]);
    home.run("workstream teardown auth --yes").failed(5);
    std::fs::rename(&moved, home.socket()).unwrap();
    home.in_pane("auth/worker-1", "mu task close design").succeeded();
}

#[test]
fn a_known_agent_cli_is_never_pasted_into_blindly() {
    let home = auth();
    let claude = home.script(
        "claude",
        r#"echo trust this folder?; while read -r line; do echo "$line" >>"$HOME/answers"; done"#,
    );
    run(&mut home.mu_finding(&claude, "agent spawn auth/direct-1 --cli claude")).succeeded();
    home.spawn(&format!("auth/wrapped-1 --command 'env A=1 {}'", claude.display()));
    home.spawn(&format!("auth/unwired-1 --command '{}; true'", claude.display()));
    home.spawn("auth/typed-1");
    home.ok(&format!("agent send auth/typed-1 {}", claude.display()));
    for agent in ["direct-1", "wrapped-1", "unwired-1", "typed-1"] {
        eventually("the dialog", || {
            home.ok(&format!("agent read auth/{agent}")).contains("trust this").then_some(())
        });
    }
    for agent in ["direct-1", "wrapped-1"] {
        let mut send = home.mu(&format!("agent send auth/{agent} yes"));
        assert_has(&run(send.env("MU_SEND_READINESS_MS", "0")).succeeded(), &["Queued"]);
    }
    for agent in ["unwired-1", "typed-1"] {
        home.refused(&format!("agent send auth/{agent} yes"), 4, "UnsafeSendError");
    }
    assert!(!home.root.join("answers").exists());
}

#[test]
fn a_prompt_waits_while_its_agent_asks_for_permission() {
    let home = auth();
    let pane = home.spawn("auth/worker-1");
    home.in_tmux(&pane, "mu agent report needs_permission --text 'May I push?'").succeeded();
    assert_eq!(each(&home.json("agent list -w auth")["agents"], "state"), ["needs_permission"]);
    assert_has(&home.ok("agent send auth/worker-1 'touch arrived'"), &["Queued", "dialog"]);
    assert!(!home.ok("agent read auth/worker-1").contains("arrived"));
    home.in_tmux(&pane, "mu agent report busy").succeeded();
    eventually("the prompt", || home.project().join("arrived").exists().then_some(()));
}

#[test]
fn a_prompt_arrives_literally_even_in_copy_mode() {
    let home = auth();
    let pane = home.spawn("auth/worker-1 --command 'exec cat >heard'");
    let mut expected = String::new();
    for prompt in [
        r#"it's "quoted" $(echo no) `echo no` $HOME \n"#,
        "#(echo no) #{pane_id} ## ~ ;",
        "one\n\n\ttwo é 日本",
        "C-c",
        "- a list",
    ] {
        home.tmux(&["copy-mode", "-t", &pane]);
        run(home.mu("agent send auth/worker-1").arg(prompt)).succeeded();
        finish(&mut home.mu("agent send auth/worker-1 -"), &format!("{prompt}\n")).succeeded();
        expected += &format!("{prompt}\n{prompt}\n");
    }
    let heard = || std::fs::read_to_string(home.project().join("heard")).ok();
    assert_eq!(eventually("the prompts", || heard().filter(|heard| heard.len() >= expected.len())), expected);
    assert_eq!(home.tmux(&["list-buffers"]), "");
}

#[test]
fn a_secret_of_the_spawner_reaches_its_pane_and_no_file_of_mus() {
    const SECRET: &str = "sk-invented-0123456789";
    let home = auth();
    home.ok("workstream init auth");
    let mut spawn = home.mu("agent spawn auth/worker-1 --cli sh");
    run(spawn.env("API_KEY", SECRET).env("MU_SH_COMMAND", format!("OTHER_KEY={SECRET} exec sh"))).succeeded();
    assert_eq!(
        home.in_pane("auth/worker-1", "echo $API_KEY $OTHER_KEY").succeeded(),
        format!("{SECRET} {SECRET}\n")
    );
    assert!(!home.ok("log --all -n 0 --json").contains(SECRET));
    assert!(
        !home
            .tmux(&["list-panes", "-a", "-F", "#{pane_start_command}", ";", "show-environment"])
            .contains(SECRET)
    );
    let files = walkdir::WalkDir::new(home.state()).into_iter().map(Result::unwrap);
    let files: Vec<_> =
        files.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect();
    assert!(files.contains(&home.db()));
    for file in files {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(SECRET), "{file:?}");
    }
}

#[test]
fn an_agent_can_close_itself() {
    let home = auth();
    home.spawn("auth/worker-1");
    home.ok("task claim auth/design --for worker-1");
    home.spawn(
        "auth/worker-2 --command 'read -r _; mu task claim build; mu agent close worker-2 >said; cat'",
    );
    home.ok("agent send auth/worker-2 go");
    eventually("the pane to go", || (home.tmux(&["list-panes", "-a"]).lines().count() == 1).then_some(()));
    assert_has(&read(home.project().join("said")), &["Closed worker-2", "reopened: build"]);
    assert_eq!(home.names("task list -w auth --status IN_PROGRESS"), ["design"]);
}

#[test]
fn a_reaper_that_looked_before_a_respawn_leaves_the_new_agent_its_task() {
    let home = auth();
    home.ok("workstream init auth");
    let pane = home.spawn("auth/worker-1");
    home.ok("task claim auth/design --for worker-1");
    home.tmux(&["kill-pane", "-t", &pane]);
    let slow = home.wrapper(
        "tmux",
        r#"real "$@"; code=$?; touch ~/looked; until [ -e ~/go ]; do sleep 0.01; done; exit $code"#,
    );
    std::thread::scope(|scope| {
        let late = scope.spawn(|| run(&mut home.mu_finding(&slow, "agent list -w auth")));
        eventually("its look", || home.root.join("looked").exists().then_some(()));
        home.spawn("auth/worker-1");
        home.ok("task claim auth/design --for worker-1");
        std::fs::write(home.root.join("go"), "").unwrap();
        late.join().unwrap().succeeded();
    });
    assert_eq!(home.agents("auth"), ["worker-1"]);
    assert_eq!(home.standing("auth/design"), "IN_PROGRESS/active");
    assert_eq!(home.notes("auth/design").len(), 1);
}

#[test]
fn eight_reapers_at_once_reopen_a_task_once() {
    let home = auth();
    home.ok("workstream init auth");
    let pane = home.spawn("auth/worker-1");
    home.ok("task claim auth/design --for worker-1");
    home.tmux(&["kill-pane", "-t", &pane]);
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| home.ok("reap")))));
    assert_eq!((&*home.standing("auth/design"), home.notes("auth/design").len()), ("OPEN/todo", 1));
}

#[test]
fn a_first_prompt_waits_for_an_agent_that_discards_early_input() {
    let home = auth();
    home.scripted("stty -icanon min 0 time 10; cat >/dev/null; stty min 1 time 0", "");
    let prompt = "word ".repeat(1600) + "end";
    run(home.mu("agent spawn auth/worker-1 --cli scripted --send").arg(&prompt)).succeeded();
    assert_eq!(eventually("the prompt", || Some(home.heard()).filter(|heard| !heard.is_empty())), [prompt]);
}

#[test]
fn words_that_tmux_reads_as_its_own_and_a_prompt_of_100_kb_arrive_whole() {
    let home = auth();
    home.spawn("auth/worker-1 --command 'exec cat >heard'");
    let prompts = ["abc;", "-x y", "Enter", &("Grüße, 日本語 and more\n".repeat(4000) + "end")];
    for prompt in prompts {
        finish(&mut home.mu("agent send auth/worker-1 -"), prompt).succeeded();
    }
    let expected = prompts.join("\n") + "\n";
    let heard = || Some(read(home.project().join("heard"))).filter(|heard| heard.len() >= expected.len());
    assert!(eventually("the prompts", heard) == expected);
}
