//! With nothing but the dashboard running, a dead agent's task comes back.

use rustix::process::{Pid, Signal, kill_process};

use super::pty::{Pty, crew};
use crate::support::Home;

/// No mu command runs after the kill, since most of them reap.
fn check(kill: impl FnOnce(&Home, &str)) {
    let home = crew();
    let pane: String = mu::store::Db::open(&home.db()).unwrap().agents().unwrap().remove(0).run.pane.id;
    let mu = Pty::dashboard(&home);
    mu.sees("3 Ready · 1 ").sees("6 In-progress · 1 ");
    kill(&home, &pane);
    mu.sees("3 Ready · 2 ").sees("schema reopened").sees("No agents");
    assert_eq!(mu.output().matches('\x07').count(), 1);
    mu.types("#").sees("╭─ Ready").sees("Add the sessions table");
}

#[test]
fn the_task_of_an_agent_killed_by_a_signal_is_ready_again() {
    check(|home, pane| {
        let pid = home.tmux(&["display", "-p", "-t", pane, "#{pane_pid}"]).trim().parse().unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    });
}

#[test]
fn the_task_of_an_agent_whose_pane_is_killed_is_ready_again() {
    check(|home, pane| drop(home.tmux(&["kill-pane", "-t", pane])));
}

#[test]
fn the_task_of_an_agent_whose_server_is_killed_is_ready_again() {
    check(|home, _| drop(home.tmux(&["kill-server"])));
}
