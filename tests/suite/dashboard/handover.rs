//! Giving the terminal to another program, and jumping to an agent's pane.

use super::pty::{Pty, crew, planned, programs, script, until};
use super::tmux::{Client, greet};
use crate::support::Home;

/// The dashboard on its list of commits, with these scripts for other programs.
fn at_commits(home: &Home, stubs: &[(&str, &str)]) -> Pty {
    home.ok("workstream init auth");
    let folder = programs(home, &["git", "tmux", "stty", "head"]);
    stubs.iter().for_each(|(name, body)| script(home, &folder.join(name), body));
    let mu = Pty::showing_cards(home.mu("").env("PATH", folder));
    mu.sees("Start the project").types(")").sees("╭─ Commits");
    mu
}

#[test]
fn a_missing_program_gets_a_message_in_the_footer() {
    let home = planned();
    let mu = at_commits(&home, &[]);
    mu.types("l").sees("not started: lazygit").types("t").sees("not started: tuicr").is_taken();
}

#[test]
fn lazygit_gets_a_plain_terminal_and_every_key_and_then_the_dashboard_is_back() {
    let home = planned();
    let stub = "echo in $PWD; read -r line; stty raw -echo; echo typing; head -c 200 > typed; stty -raw echo";
    let mu = at_commits(&home, &[("lazygit", stub)]);
    mu.types("l").sees(&format!("in {}", home.project().display())).is_restored().types("\n").sees("typing");
    let keys = "qy1\x03jklmno".repeat(20);
    keys.chars().for_each(|key| _ = mu.types(&key.to_string()));
    mu.sees("╭─ Commits").is_taken().types("q").sees("1 Agents");
    assert_eq!(std::fs::read_to_string(home.project().join("typed")).unwrap(), keys);
}

#[test]
fn keys_typed_ahead_of_another_program_do_not_work_the_dashboard_behind_it() {
    let home = planned();
    let mu = at_commits(&home, &[("lazygit", "echo reviewing; read -r line")]);
    mu.types("lqq").sees("reviewing").types("\n").sees("╭─ Commits");
}

#[test]
fn a_program_that_dies_in_raw_mode_does_not_spoil_the_terminal_for_good() {
    let home = planned();
    let mut mu = at_commits(&home, &[("lazygit", "stty raw -echo; exit 1")]);
    mu.types("l").sees("failed: lazygit ended").types("qq");
    assert_eq!(mu.exit_code(), 0);
    mu.is_restored();
}

#[test]
fn tuicr_gets_the_commit_and_its_interruption_does_not_end_the_dashboard() {
    let home = planned();
    let mu = at_commits(&home, &[("tuicr", "echo reviewing $@; read -r line")]);
    let sha = home.git(&home.project(), &["rev-parse", "HEAD"]);
    mu.types("\rt").sees(&format!("reviewing -r {}", sha.trim())).types("\x03");
    mu.sees("failed: tuicr ended").is_taken().types("qq").sees("1 Agents");
}

#[test]
fn outside_tmux_a_jump_attaches_and_detaching_comes_back() {
    let home = crew();
    let greeting = greet(&home);
    let mu = Pty::dashboard(&home);
    mu.types("!a").sees("C-b d comes back").loses("╭─ Agents").sees(greeting);
    mu.types("\x02d").sees("╭─ Agents").is_taken();
}

#[test]
fn inside_the_agents_own_tmux_a_jump_switches_the_client_and_the_named_key_comes_back() {
    let home = crew();
    let greeting = greet(&home);
    let client = Client::attach(&home, "tmux", "mu");
    client.sees("3 Ready").types("!a").sees("C-b L comes back").loses("╭─ Agents").sees(greeting);
    assert_eq!(client.tmux(&["list-clients", "-F", "#{client_session}"]), "mu-auth\n");
    client.types("\x02L").sees("╭─ Agents");
}

#[test]
fn inside_another_tmux_a_jump_nests_a_client_and_the_named_keys_come_back() {
    let home = crew();
    let greeting = greet(&home);
    let client = Client::attach(&home, "outer", "mu");
    client.sees("3 Ready").types("!a").sees("C-b C-b d comes back").loses("╭─ Agents").sees(greeting);
    client.types("\x02\x02d").sees("╭─ Agents");
    until("the nested client to go", || home.tmux(&["list-clients"]), String::is_empty);
}
