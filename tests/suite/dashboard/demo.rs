//! `mu demo` on a terminal.

use std::path::PathBuf;

use mu::view::Card;
use rustix::process::Signal;

use super::pty::{Pty, nothing_is_left_running, processes, programs, until};
use crate::support::{DEADLINE, Home};

/// Lets the demo clean up even after a failure: with its socket removed, it could not end its server.
struct Stage(Home);

impl Drop for Stage {
    fn drop(&mut self) {
        mu::sys::process::wait_while(DEADLINE, || !processes(&self.0).is_empty());
    }
}

fn contents(home: &Home) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(&home.root).sort_by_file_name().into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).collect()
}

/// Runs the demo until an agent is at work, ends it, and looks for what it has left.
fn check_ending(end: impl FnOnce(&mut Pty)) {
    let Stage(home) = &Stage(Home::new());
    let before = contents(home);
    let mut demo = Pty::showing_cards(&home.mu("demo"));
    demo.sees(" busy");
    assert_ne!(contents(home), before);
    end(&mut demo);
    demo.exit_code();
    nothing_is_left_running(home);
    assert_eq!(contents(home), before);
}

#[test]
fn the_demo_fills_all_ten_cards_under_its_label_whatever_it_inherits() {
    let Stage(home) = &Stage(Home::new());
    let (before, mut command) = (contents(home), home.mu("demo"));
    command.envs(["MU_DB_PATH", "MU_CONFIG"].map(|name| (name, home.root.join(name))));
    command.envs([
        ("MU_SESSION", "theirs"),
        ("MU_AGENT_NAME", "me"),
        ("MU_NO_TUI", "1"),
        ("MU_SCRIPT_COMMAND", "false"),
    ]);
    let mut demo = Pty::showing_cards(&command);
    for card in Card::ALL {
        demo.sees(&format!("{} {}", card.digit(), card.title()));
    }
    demo.sees(" DEMO ")
        .sees(" busy")
        .sees("6 In-progress · ")
        .sees("5 Workspaces · ")
        .sees("0 Commits · main");
    demo.sees("9 Doctor · ").sees("8 Recent · ").sees("7 Blocked · ").sees("claimed");
    demo.types("T")
        .sees("✓ design")
        .sees("finish in")
        .types("qR")
        .sees("when you last looked")
        .sees("0/40 done");
    demo.types("qw").sees("is a script").types("qg").sees("critical path").types("q");
    assert!(!demo.screen().contains("theirs"));
    assert!(!home.socket().exists());
    assert!(!home.state().exists());
    demo.types("q");
    assert_eq!(demo.exit_code(), 0);
    demo.is_restored();
    assert_eq!(contents(home), before);
    nothing_is_left_running(home);
}

#[test]
fn the_demo_leaves_nothing_when_it_is_killed() {
    check_ending(|demo| demo.signal(Signal::KILL));
}

#[test]
fn the_demo_leaves_nothing_when_its_terminal_is_closed() {
    check_ending(Pty::close);
}

#[test]
fn the_demo_runs_without_tmux_or_git_and_says_which_is_missing() {
    for (installed, notice) in
        [(&["git"][..], "tmux is missing"), (&["tmux"], "git is missing"), (&[], "tmux and git are missing")]
    {
        let Stage(home) = &Stage(Home::new());
        let mut demo = Pty::showing_cards(home.mu("demo").env("PATH", programs(home, installed)));
        demo.sees(notice).sees("6 In-progress · ").types("q");
        assert_eq!(demo.exit_code(), 0);
        nothing_is_left_running(home);
        until("the folder to go", || format!("{:?}", contents(home)), |left| !left.contains("mu-demo"));
    }
}

#[test]
fn the_demo_offers_no_spawn() {
    let Stage(home) = &Stage(Home::new());
    let mut demo = Pty::showing_cards(&home.mu("demo"));
    demo.sees("3 Ready · ").types("#Y").sees("Do it yourself").sees("Park it").loses("Activity log");
    assert!(!demo.screen().contains("agent spawn"), "{}", demo.screen());
    demo.types("\x03");
    assert_eq!(demo.exit_code(), 0);
}
