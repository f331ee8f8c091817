//! A copied command reaches a real clipboard by each route, and the footer names the route truthfully.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::pty::{Pty, nothing_is_left_running, planned, processes, until};
use super::tmux::Client;
use crate::support::{Home, eventually, finish};

struct Xvfb {
    server: Child,
    display: String,
}

impl Xvfb {
    fn start(home: &Home) -> Self {
        let mut command = home.command("Xvfb");
        command.args(["-displayfd", "1", "-screen", "0", "64x64x8", "-nolisten", "tcp", "-noreset"]);
        let server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed");
        let mut xvfb = Self { server, display: ":".into() };
        BufReader::new(xvfb.server.stdout.as_mut().unwrap()).read_line(&mut xvfb.display).unwrap();
        assert_eq!(xvfb.display.pop(), Some('\n'), "Xvfb did not start");
        xvfb
    }

    fn clipboard(&self, home: &Home) -> String {
        finish(home.command("xclip").args(["-o", "-selection", "clipboard", "-display", &self.display]), "")
            .stdout
    }
}

impl Drop for Xvfb {
    /// It removes its socket only when it is asked to end.
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::TERM);
        let _ = self.server.wait();
    }
}

fn claim(home: &Home, task: &str) -> String {
    format!("MU_DB_PATH='' MU_STATE_DIR={} mu task claim {task} --self -w auth", home.state().display())
}

/// What the terminal was last asked to put in its clipboard.
pub fn offered(home: &Home, terminal: &Pty) -> String {
    let encoded = eventually("OSC 52", || {
        let output = terminal.output();
        let (_, text) = output.rsplit_once("\x1b]52;")?.1.split_once(';')?;
        Some(text.split_once(['\x07', '\x1b'])?.0.to_owned())
    });
    assert!(!encoded.contains('\n'));
    finish(home.command("base64").arg("-d"), &encoded).succeeded()
}

#[test]
fn a_copy_is_in_the_x_clipboard_also_after_the_dashboard_and_its_terminal_have_gone() {
    let home = planned();
    let x = Xvfb::start(&home);
    let mut mu = Pty::showing_cards(home.mu("").env("DISPLAY", &x.display));
    mu.types("#y").sees("copied: ").sees("claim csrf");
    until("the first copy", || x.clipboard(&home), |text| *text == claim(&home, "csrf"));
    mu.types("jy").sees("claim schema");
    until("the second copy", || x.clipboard(&home), |text| *text == claim(&home, "schema"));
    assert!(!mu.output().contains("\x1b]52;"));
    mu.types("qq");
    assert_eq!(mu.exit_code(), 0);
    drop(mu);
    until("only Xvfb and one holder", || processes(&home).len(), |&count| count == 2);
    assert_eq!(x.clipboard(&home), claim(&home, "schema"));
    drop(x);
    nothing_is_left_running(&home);
}

#[test]
fn a_copy_inside_tmux_is_in_its_buffer_and_offered_to_the_terminal_outside() {
    let home = planned();
    let client = Client::attach(&home, "tmux", "mu");
    client.sees("3 Ready").types("#y").sees("copied to tmux's buffer");
    assert_eq!(client.tmux(&["show-buffer"]), claim(&home, "csrf"));
    assert_eq!(offered(&home, &client), claim(&home, "csrf"));
}

#[test]
fn a_copy_with_no_display_is_only_said_to_be_sent_and_runs_as_it_stands() {
    let home = planned();
    let mu = Pty::dashboard(&home);
    mu.types("#y").sees("sent to the terminal");
    let command = offered(&home, &mu);
    assert_eq!(command, claim(&home, "csrf"));
    finish(home.command("sh").env_remove("MU_STATE_DIR").args(["-c", &command]), "").succeeded();
    assert!(home.ok("task show csrf -w auth").contains("IN_PROGRESS"));
}

#[test]
fn a_display_that_is_not_there_falls_back_to_the_terminal() {
    let home = planned();
    let absent = home.root.join("no-display");
    let mu = Pty::showing_cards(home.mu("").env("WAYLAND_DISPLAY", absent));
    mu.types("#y").sees("sent to the terminal");
    assert_eq!(offered(&home, &mu), claim(&home, "csrf"));
}
