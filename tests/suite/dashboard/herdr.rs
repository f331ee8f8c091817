//! The dashboard on a crew in the stand-in for herdr.

use serde_json::json;

use super::pty::{Pty, planned, programs, script};
use crate::support::Home;
use crate::support::herdr::Herdr;

/// With the id of `worker-1`'s pane.
fn crew() -> (Home, Herdr, String) {
    let mut home = planned();
    let herdr = home.use_herdr();
    let pane = home.spawn("auth/worker-1 --command 'echo hello from $MU_AGENT_NAME; exec cat'");
    home.ok("task claim schema --for worker-1 -w auth");
    (home, herdr, pane)
}

#[test]
fn the_wall_and_the_detail_show_a_pane_and_its_death_frees_its_task() {
    let (home, herdr, pane) = crew();
    herdr.state().is_scrolled = true;
    let mu = Pty::dashboard(&home);
    mu.types("w").sees("hello from worker-1").types("q").sees("3 Ready · 1 ").loses("hello from");
    mu.types("!\r").sees("hello from worker-1").types("qq").sees("3 Ready · 1 ");
    herdr.call("pane.send_keys", json!({ "pane_id": pane, "keys": ["ctrl+c"] }));
    mu.sees("3 Ready · 2 ").sees("schema reopened");
}

#[test]
fn a_jump_focuses_the_pane_and_from_outside_lends_the_terminal_to_herdr() {
    let (home, herdr, pane) = crew();
    let folder = programs(&home, &["git"]);
    script(&home, &folder.join("herdr"), "echo attached to $HERDR_SOCKET_PATH; read -r line");
    let mu = Pty::showing_cards(home.mu("").env("PATH", &folder));
    mu.sees("worker-1").types("!a").sees(&format!("attached to {}", herdr.socket.display()));
    mu.types("\n").sees("╭─ Agents");

    let mut inside = home.mu("");
    inside.env("PATH", folder).env("HERDR_SOCKET_PATH", &herdr.socket).env("HERDR_PANE_ID", "w9:p9");
    Pty::showing_cards(&inside).sees("worker-1").types("!a").sees("jumped; herdr's sidebar");
    assert_eq!(json!(herdr.asked("pane.focus")), json!([{ "pane_id": pane }, { "pane_id": pane }]));
}
