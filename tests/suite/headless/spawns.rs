//! Spawning for a task, choosing what to run, adopting a pane, and reaching into one.

use std::path::Path;

use serde_json::{Value, json};

use super::fixtures::{AUTH, assert_has, auth, each, run};
use crate::support::{Home, MU, eventually};

const FOR_DESIGN: &str = "agent spawn auth/worker-1 --cli scripted --task design --send begin";

fn in_a_repository() -> Home {
    let home = Home::with_repository();
    home.import("auth", AUTH);
    home.scripted("", "");
    home
}

#[test]
fn a_task_of_another_workstream_is_not_taken_for_its_namesake() {
    let home = in_a_repository();
    home.import("billing", AUTH);
    home.refused("agent spawn auth/worker-1 --cli scripted --task billing/design", 2, "UsageError");
    assert_eq!(home.task("auth/design")["status"], "OPEN");
}

/// Kills a spawn at its first call of `program`, then another at its second, until one runs through.
fn kill_at_each_call(program: &str, before_the_kill: &str) {
    let line = format!("--json {FOR_DESIGN} --workspace");
    for fatal in 1.. {
        let home = in_a_repository();
        // The agent inherits the wrapper, and its own calls do not count.
        let wrapper = home.wrapper(
            program,
            &format!(
                r#"[ $PPID = "$(cat "$HOME/victim")" ] && echo >>"$HOME/calls" &&
                    [ $(wc -l <"$HOME/calls") = {fatal} ] || {{ real "$@"; exit; }}
                {before_the_kill}
                kill -KILL $PPID"#
            ),
        );
        let mut first = home.command("sh");
        first.envs(home.mu_finding(&wrapper, "").get_envs().map(|(name, value)| (name, value.unwrap())));
        let first = run(first.args(["-c", &format!(r#"echo $$ >"$HOME/victim"; exec "$0" {line}"#), MU]));
        let again = run(home.mu(&line).env("MU_SEND_ACK_MS", "200"));
        let spawned: Value = serde_json::from_str(&again.stdout).expect(&again.stderr);
        let context = format!("at call {fatal} of {program}: {spawned}");
        eventually("one pane", || (home.panes() == [spawned["agent"]["paneId"].clone()]).then_some(()));
        assert_eq!(home.agents("auth"), ["worker-1"], "{context}");
        assert_eq!(home.task("auth/design")["ownerName"], "worker-1", "{context}");
        assert_eq!(home.ok("log --all -n 0 --json").matches("spawned scripted").count(), 1, "{context}");
        assert_eq!(home.rows_in("prompts"), 1, "{context}");
        assert_eq!(home.git(&home.project(), &["worktree", "list"]).lines().count(), 2, "{context}");
        home.run("agent send auth/worker-1 last");
        let heard = eventually("the last prompt", || {
            Some(home.heard()).filter(|heard| heard.last().is_some_and(|line| line.ends_with("last")))
        });
        let may_be_lost = spawned["sent"]["delivery"] == "unknown";
        assert!(heard == ["begin", "last"] || may_be_lost && heard == ["last"], "{heard:?} {context}");
        if first.code.is_some() {
            first.succeeded();
            assert!(fatal > 3 && spawned["replay"] == true, "{context}");
            return;
        }
    }
}

#[test]
fn a_spawn_killed_before_any_tmux_call_can_be_run_again() {
    kill_at_each_call("tmux", "");
}

#[test]
fn a_spawn_killed_after_any_tmux_call_can_be_run_again() {
    kill_at_each_call("tmux", r#"real "$@""#);
}

#[test]
fn a_spawn_killed_before_any_git_call_can_be_run_again() {
    kill_at_each_call("git", "");
}

#[test]
fn a_spawn_killed_after_any_git_call_can_be_run_again() {
    kill_at_each_call("git", r#"real "$@""#);
}

#[test]
fn a_server_with_no_sessions_takes_a_spawn_and_lets_it_be_reaped() {
    let home = auth();
    home.tmux(&["start-server", ";", "set", "-s", "exit-empty", "off"]);
    let pane = home.spawn("auth/worker-1");
    home.tmux(&["kill-pane", "-t", &pane]);
    eventually("the reaper", || home.agents("auth").is_empty().then_some(()));
}

#[test]
fn an_attempt_is_replayed_and_never_changed_or_repeated() {
    let home = in_a_repository();
    let (first, again) = (home.json(FOR_DESIGN), home.json(&format!("{FOR_DESIGN} --next-free")));
    assert_eq!((&first["replay"], &again["replay"]), (&json!(false), &json!(true)));
    assert_eq!((&again["sent"], &again["sent"]["delivery"]), (&first["sent"], &json!("delivered")));
    for changed in [FOR_DESIGN.replace("begin", "other"), FOR_DESIGN.replace("worker-1", "worker-2")] {
        home.refused(&changed, 4, "SpawnAttemptChangedError");
    }
    home.refused(&format!("{FOR_DESIGN} --next-free --attempt other"), 4, "TaskAlreadyOwnedError");
    assert_eq!((home.panes().len(), home.heard().len()), (1, 1));
    for next in ["--attempt design-2", "--attempt design-3"] {
        home.ok("agent close auth/worker-1");
        assert_has(&home.refused(FOR_DESIGN, 4, "SpawnAttemptEndedError").to_string(), &[next]);
        assert_eq!(home.json(&format!("{FOR_DESIGN} {next}"))["replay"], false);
    }
    assert_eq!(home.heard(), ["begin"; 3]);
}

#[test]
fn a_command_that_dies_at_once_leaves_no_pane_claim_or_workspace() {
    let home = in_a_repository();
    let dying = format!("{FOR_DESIGN} --workspace --command 'echo no API key; exit 3'");
    assert_has(&home.refused(&dying, 5, "AgentDiedOnSpawnError").to_string(), &["exit 3", "no API key"]);
    assert_eq!((home.agents("auth"), home.panes()), (vec![], vec![]));
    assert_eq!(home.standing("auth/design"), "OPEN/todo");
    assert_eq!(home.json("workspace list -w auth")["count"], 0);
    assert_eq!(home.git(&home.project(), &["worktree", "list"]).lines().count(), 1);
    assert_eq!(home.git(&home.project(), &["branch"]), "* main\n");
    assert_eq!(home.json(FOR_DESIGN)["sent"]["delivery"], "delivered");
    assert_eq!(home.heard(), ["begin"]);
}

#[test]
fn next_free_and_count_take_the_names_that_follow() {
    let home = in_a_repository();
    home.spawn("auth/worker-2");
    home.refused("agent spawn auth/worker-2 --cli sh", 4, "AgentExistsError");
    assert_eq!(home.json("agent spawn auth/worker-2 --cli sh --next-free")["agent"]["name"], "worker-3");
    let several = home.json("agent spawn auth/worker-1 --cli scripted --count 2 --send hello");
    let names = several["items"].as_array().unwrap().iter().map(|item| &item["agent"]["name"]);
    assert_eq!(names.collect::<Vec<_>>(), ["worker-1", "worker-4"]);
    assert_eq!(home.heard(), ["hello"; 2]);
}

#[test]
fn a_count_stops_at_a_prompt_in_doubt_and_says_who_was_started() {
    let home = auth();
    home.scripted("", "continue");
    let mut spawn = home.mu("--json agent spawn auth/worker-1 --cli scripted --count 2 --send hello");
    let outcome = run(spawn.env("MU_SEND_ACK_MS", "0"));
    assert_has(&outcome.stdout, &["worker-1"]);
    assert_has(&outcome.failed(1), &["DeliveryUnknownError"]);
    assert_eq!(home.agents("auth"), ["worker-1"]);
}

#[test]
fn a_preset_gives_the_command_its_arguments_and_environment() {
    let home = auth();
    let tool = home.script("tool", r#"echo "$COLOUR" $# "$@" >>"$HOME/heard"; exec cat"#);
    let tool = tool.display();
    home.configure(&format!(
        "[cli.my-tool]\ncommand = '{tool} preset'\nargs = ['a  b', '$HOME']\nenv = {{ COLOUR = 'teal' }}\n\
         [cli.odd]\ncommand = 'cat'\nadapter = 'nonesuch'"
    ));
    for (at, (variable, flag, expected)) in [
        (false, String::new(), "teal 3 preset a  b $HOME"),
        (true, String::new(), "teal 3 variable a  b $HOME"),
        (true, format!("--command '{tool} flag'"), "teal 3 flag a  b $HOME"),
    ]
    .into_iter()
    .enumerate()
    {
        let mut spawn = home.mu(&format!("agent spawn auth/worker-1 --next-free --cli my-tool {flag}"));
        run(spawn.envs(variable.then(|| ("MU_MY_TOOL_COMMAND", format!("{tool} variable"))))).succeeded();
        assert_eq!(eventually("the tool", || home.heard().get(at).cloned()), expected);
    }
    assert_has(&home.run("agent spawn auth/odd-1 --cli odd").stderr, &["cli.odd.adapter", "nonesuch"]);
}

#[test]
fn the_default_cli_is_the_configured_one_else_pi_else_the_only_one() {
    let home = auth();
    let (stub, path) = (home.script("stub", "read -r _"), home.root.join("path"));
    std::fs::create_dir(&path).unwrap();
    let install = |name, program: &Path| std::os::unix::fs::symlink(program, path.join(name)).unwrap();
    install("tmux", &which::which("tmux").unwrap());
    let spawn = || run(home.mu("agent spawn auth/worker-1 --next-free").env("PATH", &path));
    assert_has(&spawn().failed(5), &["none of pi"]);
    install("claude", &stub);
    assert_has(&spawn().succeeded(), &["worker-1 (claude)"]);
    install("codex", &stub);
    assert_has(&spawn().failed(5), &["claude and codex", "default_cli"]);
    install("pi", &stub);
    assert_has(&spawn().succeeded(), &["worker-2 (pi)"]);
    home.configure("default_cli = 'codex'");
    assert_has(&spawn().succeeded(), &["worker-3 (codex)"]);
    assert_eq!(each(&home.json("agent list -w auth")["agents"], "adapter"), ["claude", "pi", "codex"]);
}

/// Opens a pane as the user would, and returns its id.
fn open(home: &Home, how: &[&str], title: &str, command: &str) -> String {
    let pane = home.tmux(&[how, &["-dPF", "#D", command]].concat()).trim().to_owned();
    home.tmux(&["select-pane", "-t", &pane, "-T", title]);
    pane
}

const IN_THE_SESSION: [&str; 3] = ["new-window", "-t", "mu-auth:"];

#[test]
fn a_pane_is_adopted_by_id_or_title_and_only_once() {
    let home = auth();
    home.spawn("auth/worker-1");
    let [a, b, c] =
        ["helper-1", "helper-2", "No Name"].map(|title| open(&home, &IN_THE_SESSION, title, "sh"));
    let adopt = |rest: &str| format!("agent adopt -w auth {rest}");
    assert_eq!(home.json(&adopt(&a))["agent"]["name"], "helper-1");
    assert_eq!(home.json(&adopt("helper-2"))["agent"]["paneId"], b);
    assert_eq!(home.json(&adopt(&a))["adopted"], false);
    home.refused(&adopt(&format!("{a} --name other-1")), 4, "AgentExistsError");
    home.refused(&adopt(&format!("{c} --name worker-1")), 4, "AgentExistsError");
    home.refused(&adopt("%99"), 3, "PaneNotFoundError");
    assert_has(&home.run(&adopt(&c)).failed(2), &["--name"]);
    home.ok(&adopt(&format!("{c} --name helper-3")));
    assert_eq!(home.agents("auth"), ["helper-1", "helper-2", "helper-3", "worker-1"]);
    home.in_pane("auth/helper-3", "mu task claim auth/design").succeeded();
    assert_eq!(home.task("auth/design")["ownerName"], "helper-3");
}

#[test]
fn a_pane_of_another_session_is_adopted_only_by_force_and_stays_there() {
    let home = auth();
    let pane = open(&home, &["new-session", "-s", "mine"], "helper-1", "sh");
    home.refused(&format!("agent adopt -w auth {pane}"), 4, "AgentNotInWorkstreamError");
    home.refused("agent adopt -w auth helper-1", 3, "PaneNotFoundError");
    assert_has(&home.run("agent adopt -w auth helper-1 --force").failed(0), &["cannot be known"]);
    assert_eq!(home.about_pane(&pane, "#S #{pane-border-status}"), "mine off");
    assert_eq!(home.in_pane("auth/helper-1", "echo here").succeeded(), "here\n");
    home.tmux(&["kill-pane", "-t", &pane]);
    eventually("the reaper", || home.agents("auth").is_empty().then_some(()));
}

#[test]
fn an_agent_cli_in_the_session_is_an_orphan_until_it_is_adopted() {
    let home = auth();
    home.spawn("auth/worker-1");
    let claude = home.root.join("claude");
    std::os::unix::fs::symlink("/bin/sh", &claude).unwrap();
    open(&home, &IN_THE_SESSION, "shell", "sh");
    let pane = open(&home, &IN_THE_SESSION, "stray-1", &format!("exec {}", claude.display()));
    let orphans = || home.json("agent list -w auth")["orphans"].take();
    let found = eventually("the orphan", || Some(orphans()).filter(|found| *found != json!([])));
    assert_eq!(each(&found, "paneId"), [&pane]);
    assert_has(&home.run("agent adopt -w auth stray-1").failed(0), &["none of mu's hooks"]);
    assert_eq!(orphans(), json!([]));
    home.refused("agent send auth/stray-1 hello", 4, "UnsafeSendError");
}

#[test]
fn a_kick_ends_the_foreground_job_and_never_the_agent() {
    let home = auth();
    let pane = home.spawn("auth/worker-1");
    home.refused("agent kick auth/worker-1", 4, "NoForegroundProcessError");
    home.refused("agent kick auth/worker-1 --signal HUP", 2, "UsageError");
    for (signal, status) in [("", "130\n"), ("--signal kill", "137\n")] {
        home.ok("agent send auth/worker-1 'sleep 600'");
        let runs = || home.about_pane(&pane, "#{pane_current_command}");
        eventually("the job", || (runs() == "sleep").then_some(()));
        home.ok(&format!("agent kick auth/worker-1 {signal}"));
        assert_eq!(home.in_pane("auth/worker-1", "echo $?").succeeded(), status);
    }
}

#[test]
fn an_agent_cannot_answer_its_own_dialog() {
    let home = auth();
    let pane = home.spawn("auth/worker-1");
    home.refused("agent answer auth/worker-1 allow", 4, "NoDialogError");
    let own = home.in_tmux(&pane, "mu agent report needs_permission; mu --json agent answer worker-1 allow");
    assert_has(&own.failed(4), &["OwnDialogError"]);
    home.refused("agent answer auth/worker-1 allow", 4, "DialogUnanswerableError");
}

#[test]
fn the_border_of_a_pane_shows_its_agents_name_and_state() {
    let home = auth();
    let pane = home.spawn("auth/worker-1");
    let border = || home.about_pane(&pane, "#{pane-border-status}#{E:pane-border-format}");
    assert_eq!(border(), "top worker-1");
    for (state, shown) in [("busy", "top worker-1: busy"), ("needs_input", "top worker-1: needs input")] {
        home.in_tmux(&pane, &format!("mu agent report {state}")).succeeded();
        eventually(shown, || (border() == shown).then_some(()));
    }
}
