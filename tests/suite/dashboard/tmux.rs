//! `mu state` and `mu --popup`, as they are used from tmux with a client attached.

use std::ops::Deref;
use std::process::Command;

use super::pty::{Pty, crew, planned, report, until};
use crate::support::{Home, finish};

/// A client on a terminal, attached to a session of its own.
pub struct Client<'a> {
    home: &'a Home,
    socket: &'a str,
    terminal: Pty,
}

impl<'a> Client<'a> {
    /// The socket `tmux` is that of the agents' server.
    pub fn attach(home: &'a Home, socket: &'a str, line: &str) -> Self {
        let mut command = tmux(home, socket);
        // A server that mu has started has none of mu's variables.
        command.args([
            "new-session",
            "-s",
            "desk",
            "-e",
            &format!("MU_STATE_DIR={}", home.state().display()),
            line,
        ]);
        let client = Self { home, socket, terminal: Pty::start(&command) };
        client.sees("[desk]");
        // Keys that arrive together would otherwise pass for a paste, and skip the bindings.
        client.tmux(&["set", "-g", "assume-paste-time", "0"]);
        client
    }

    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        finish(tmux(self.home, self.socket).args(args), "").succeeded()
    }

    fn pop_up(&self, line: &str) -> &Self {
        self.tmux(&["bind", "m", "display-popup", "-E", "-w", "90%", "-h", "90%", line]);
        self.types("\x02m");
        self
    }
}

impl Deref for Client<'_> {
    type Target = Pty;

    fn deref(&self) -> &Pty {
        &self.terminal
    }
}

fn tmux(home: &Home, socket: &str) -> Command {
    let mut command = home.command("tmux");
    command.arg("-uS").arg(home.root.join(socket));
    command
}

/// Puts words in the pane of `worker-1`, and returns them.
pub fn greet(home: &Home) -> &'static str {
    home.ok("agent send worker-1 'echo pane $((6 * 7))' -w auth");
    until("the greeting", || home.ok("agent read worker-1 -w auth"), |pane| pane.contains("pane 42"));
    "pane 42"
}

#[test]
fn the_state_popup_stays_until_a_key_is_pressed() {
    let home = crew();
    let client = Client::attach(&home, "tmux", "cat");
    client.pop_up("mu state --popup").sees("1 Agents").sees("worker-1").sees("Check the origin");
    client.types("x").loses("1 Agents").types("back\r").sees("back");
    assert_eq!(client.tmux(&["capture-pane", "-p", "-t", "desk:"]).trim(), "back\nback");
}

#[test]
fn the_live_popup_copies_and_closes() {
    let home = crew();
    report(&home, "needs_permission", "Bash rm -rf dist");
    let client = Client::attach(&home, "tmux", "cat");
    client.pop_up("mu --popup").sees("Needs you").sees("Bash rm -rf dist").types("y").loses("Needs you");
    let copied = client.tmux(&["show-buffer"]);
    assert!(copied.contains(&format!("tmux -S {} attach -t ", home.socket().display())), "{copied}");
}

#[test]
fn the_live_popup_jumps_and_closes() {
    let home = crew();
    let greeting = greet(&home);
    report(&home, "needs_permission", "Bash rm -rf dist");
    let client = Client::attach(&home, "tmux", "cat");
    client.pop_up("mu --popup").sees("Needs you").types("a").loses("Needs you").sees(greeting);
    assert_eq!(client.tmux(&["list-clients", "-F", "#{client_session}"]), "mu-auth\n");
}

#[test]
fn the_status_line_shows_in_tmux_and_follows_the_crew() {
    let home = crew();
    let client = Client::attach(&home, "outer", "cat");
    for (option, value) in
        [("status-right-length", "80"), ("status-interval", "1"), ("status-right", "#(mu state --line)")]
    {
        client.tmux(&["set", "-g", option, value]);
    }
    client.sees("1 ready · 0/2 done");
    report(&home, "needs_permission", "Bash rm -rf dist");
    client.sees("worker-1 asks permission");
}

#[test]
fn state_draws_cards_on_a_terminal_and_plain_text_in_a_pipe() {
    let home = planned();
    let mut mu = Pty::start(&home.mu("state -w auth"));
    assert_eq!(mu.exit_code(), 0);
    mu.sees("╭─ 3 Ready · 2").sees("0 Commits").sees("1 Agents").is_restored();
    let piped = home.ok("state -w auth");
    assert!(piped.contains("csrf") && !piped.contains(['╭', '\x1b']), "{piped}");
}

#[test]
fn a_popup_with_no_workstream_names_its_database() {
    let home = Home::new();
    for line in ["--popup", "state --popup"] {
        let mut mu = Pty::start(&home.mu(line));
        mu.sees(&format!("There is no workstream in {}", home.db().display())).types("q");
        assert_eq!(mu.exit_code(), 0);
    }
}

#[test]
fn state_on_the_whole_screen_ends_well_when_its_terminal_closes() {
    let home = planned();
    for line in ["state --popup", "state --tui"] {
        let mut mu = Pty::showing_cards(&home.mu(line));
        mu.close();
        assert_eq!(mu.exit_code(), 0, "{line}");
    }
}
