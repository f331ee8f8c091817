//! A crew works on a tmux server that the user has set up, and leaves that set-up alone.

use super::fixtures::{assert_has, auth, each, run};
use crate::support::Home;

/// The plan `auth`, and a server of the user's that has run these tmux commands.
fn beside(commands: &str) -> Home {
    let home = auth();
    std::fs::write(home.root.join(".tmux.conf"), commands).unwrap();
    home.tmux(&["new-session", "-d", "-s", "own", "cat", "-"]);
    home
}

#[test]
fn numbering_from_one_and_a_split_window_misdirect_nothing() {
    let home = beside("set -g base-index 1\nset -g pane-base-index 1\nset -g renumber-windows on");
    let pane = home.spawn("auth/worker-1");
    assert_eq!(home.about_pane(&pane, "#I.#P"), "1.1");
    let other = home.tmux(&["split-window", "-bP", "-F", "#D", "-t", &pane, "echo mine; exec cat"]);
    assert_eq!(home.in_pane("auth/worker-1", "echo $TMUX_PANE").succeeded().trim(), pane);
    assert!(!home.ok("agent read auth/worker-1").contains("mine"));
    home.ok("agent close auth/worker-1");
    assert_eq!(home.tmux(&["capture-pane", "-p", "-t", other.trim()]).trim(), "mine");
}

#[test]
fn the_users_shell_has_no_part_in_a_launch() {
    let home = beside("");
    let folder = home.root.join("it's a folder");
    std::fs::create_dir(&folder).unwrap();
    for (n, shell) in
        [which::which("fish").unwrap(), home.script("broken", "sleep 1; exit 1")].iter().enumerate()
    {
        home.tmux(&["set", "-g", "default-shell", shell.to_str().unwrap()]);
        let mut spawn =
            home.mu(&format!("agent spawn auth/worker-{n} --command 'A=$((6 * 7)) exec sh' --cwd"));
        run(spawn.arg(&folder).env("SHELL", shell)).succeeded();
        let said = home.in_pane(&format!("auth/worker-{n}"), r#"echo "$A $PWD""#).succeeded();
        assert_eq!(said, format!("42 {}\n", folder.display()));
    }
}

#[test]
fn the_c_locale_garbles_no_listing_and_no_text() {
    let home = auth();
    let mu = |line: &str| run(home.mu(line).env_remove("LANG").env("LC_ALL", "C")).succeeded();
    mu("agent spawn auth/worker-1 --tab Обзор --command 'exec cat'");
    mu("agent send auth/worker-1 Привет");
    assert_has(&mu("agent read auth/worker-1"), &["Привет"]);
    mu("agent spawn auth/worker-2 --tab Обзор --cli sh");
    assert_eq!(home.tmux(&["list-windows", "-aF", "#W #{window_panes}"]), "Обзор 2\n");
    assert_has(&mu("agent list -w auth"), &["worker-1", "worker-2"]);
}

#[test]
fn an_agent_gets_the_spawners_variables_and_database_and_not_the_servers_or_a_parents() {
    let home = beside("setenv -g DEMO old\nsetenv -g STALE old\nsetenv -g MU_DB_PATH /nowhere/mu.db");
    let mu = |line: &str| {
        let mut command = home.mu(line);
        command.env_remove("MU_STATE_DIR").env("MU_DB_PATH", "play.db");
        command
    };
    run(&mut mu("task add play/first -t First")).succeeded();
    let of_a_parent =
        [("DEMO", "new"), ("CLAUDECODE", "1"), ("MU_AGENT_NAME", "parent"), ("MU_TASK", "other")];
    run(mu("agent spawn play/worker-1 --cli sh --cwd ..").envs(of_a_parent)).succeeded();
    let said =
        home.in_tmux("mu-play:", "echo $DEMO $MU_AGENT_NAME $STALE$CLAUDECODE$MU_TASK; mu task claim first");
    assert_has(&said.succeeded(), &["new worker-1\n", "Claimed first for worker-1"]);
    assert_has(&run(&mut mu("task owned-by play/worker-1")).succeeded(), &["First"]);
}

#[test]
fn a_crews_whole_life_changes_no_global_option_hook_or_key() {
    let home = beside("set -g status-right mine\nset -g pane-border-status off");
    let settings = || {
        let lists = ["show -g", "show -s", "show -gw", "show-hooks -g", "show-environment -g", "list-keys"];
        let own = ["show -t own", "show -w -t own:"];
        Vec::from_iter(lists.iter().chain(&own).map(|list| home.tmux(&Vec::from_iter(list.split(' ')))))
    };
    let before = settings();
    home.ok("workstream init auth");
    let pane = home.spawn("auth/worker-1 --tab Crew");
    assert_eq!(home.about_pane(&pane, "#{window_width}x#{window_height}"), "200x50");
    home.spawn("auth/worker-2 --tab Crew");
    home.in_pane("auth/worker-1", "mu agent report busy").succeeded();
    assert_eq!(each(&home.json("state -w auth")["agents"], "name"), ["worker-1", "worker-2"]);
    assert_eq!(settings(), before);
    home.ok("workstream teardown auth --yes");
    assert_eq!(settings(), before);
}
