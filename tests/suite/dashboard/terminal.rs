//! However the dashboard ends or pauses, the terminal is left as it was.

use mu::sys::{Paths, process};
use rustix::process::{Pid, Signal, kill_process};

use super::driver::options;
use super::pty::{Pty, nothing_is_left_running, planned, until};
use crate::support::eventually;

#[test]
fn quitting_restores_the_terminal_and_what_was_on_it() {
    let home = planned();
    for (line, keys) in [("mu", "q"), ("mu state --tui", "t/\x03"), ("mu state --popup", "x")] {
        let mut mu =
            Pty::showing_cards(home.command("sh").args(["-c", &format!("echo earlier; exec {line}")]));
        mu.types(keys);
        assert_eq!(mu.exit_code(), 0);
        assert_eq!(mu.is_restored().screen().trim(), "earlier");
    }
}

#[test]
fn a_signal_to_end_restores_the_terminal() {
    let home = planned();
    for signal in [Signal::TERM, Signal::INT, Signal::QUIT, Signal::HUP] {
        let mut mu = Pty::dashboard(&home);
        mu.is_taken().signal(signal);
        mu.exit_code();
        mu.is_restored();
    }
}

#[test]
fn suspending_restores_the_terminal_and_continuing_takes_it_again() {
    let home = planned();
    let mu = Pty::dashboard(&home);
    let stat = || std::fs::read_to_string(format!("/proc/{}/stat", mu.pid())).unwrap();
    let ways: [&dyn Fn(); 2] = [&|| _ = mu.types("\x1a"), &|| mu.signal(Signal::TSTP)];
    for suspend in ways {
        mu.is_taken();
        suspend();
        until("mu to stop", stat, |stat| stat.contains(") T "));
        mu.is_restored().signal(Signal::CONT);
        mu.is_taken().sees("3 Ready").types("t").sees("All tasks").types("q").sees("3 Ready");
    }
}

/// It runs this test again on a terminal, where the dashboard opens beside a thread that panics on cue.
#[test]
fn under_a_shell_it_comes_back_from_any_stop_and_can_be_killed_while_suspended() {
    let home = planned();
    let mut bash = home.command("bash");
    let shell = Pty::start(bash.args(["--norc", "-i"]));
    shell.types("sh -c 'echo $$ >~/pid; exec mu'\r").sees("1 Agents");
    let pid: i32 = std::fs::read_to_string(home.root.join("pid")).unwrap().trim().parse().unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::STOP).unwrap();
    shell.sees("Stopped").types("fg\r").loses("Stopped").types("t").sees("All tasks");
    shell.types("\x1a").loses("All tasks").sees("Stopped").types("bg; sleep 0.3; fg\r").sees("All tasks");
    shell.types("\x1a").loses("All tasks").types("kill %1\r");
    eventually("the end", || (!process::is_running(pid)).then_some(()));
}

#[test]
fn a_panic_restores_the_terminal_and_shows_its_message() {
    if let Some(cue) = std::env::var_os("PANIC_CUE") {
        std::thread::spawn(move || {
            eventually("the cue", || std::fs::metadata(&cue).ok());
            panic!("a thread gave up");
        });
        return mu::tui::run(options(Paths::from_env().unwrap(), "auth")).unwrap();
    }
    let home = planned();
    let (cue, mut again) = (home.root.join("cue"), home.command(std::env::current_exe().unwrap()));
    again.args(["--nocapture", "a_panic_restores_the_terminal_and_shows_its_message"]).env("PANIC_CUE", &cue);
    let mut mu = Pty::showing_cards(&again);
    mu.is_taken();
    std::fs::write(cue, "").unwrap();
    assert_eq!(mu.exit_code(), 101);
    mu.is_restored().sees("a thread gave up");
}

#[test]
fn closing_the_terminal_ends_mu_with_or_without_a_hang_up_signal() {
    let home = planned();
    // The signal goes to the session's leader alone, so under a shell that ignores it mu gets none.
    for line in [
        "exec mu",
        "trap '' HUP; exec mu",
        "trap '' HUP; mu; exit $?",
        "trap '' HUP; mu state --popup; exit $?",
    ] {
        let mut mu = Pty::showing_cards(home.command("sh").args(["-c", line]));
        assert!(process::is_running(mu.pid()));
        mu.close();
        assert!(matches!(mu.exit_code(), 0 | 5), "{line} crashed");
        nothing_is_left_running(&home);
    }
}

#[test]
fn a_key_that_arrives_with_a_resize_is_not_lost() {
    let home = planned();
    let mu = Pty::dashboard(&home);
    for round in 0..40 {
        mu.resize(131 + round % 2, 40);
        if round % 2 == 0 {
            mu.types("t").sees("All tasks")
        } else {
            mu.types("q").sees("3 Ready")
        };
    }
    mu.types(&format!("{}t", "c".repeat(3000))).sees("All tasks");
}

#[test]
fn a_paste_on_a_real_terminal_works_no_key() {
    let home = planned();
    let mu = Pty::dashboard(&home);
    mu.types("\x1b[200~q\r3\x03\x1b[201~2").sees("toggled off: 2 ").sees("3 Ready");
}

#[test]
fn a_key_or_paste_that_comes_with_an_esc_is_taken_as_itself() {
    let home = planned();
    let mu = Pty::dashboard(&home);
    mu.types("t").sees("All tasks").types("\x1b\x1b[200~a quick note\x1b[201~").loses("All tasks");
    mu.types("t?").sees("› Keys").types("\x1b\x1b").sees("1 Agents").sees("2 Tracks");
    mu.types("t").sees("All tasks").types("\x1b2").sees("toggled off: 2 ");
}

#[test]
fn a_paused_dashboard_shows_a_change_only_when_asked() {
    let home = planned();
    let mu = Pty::dashboard(&home);
    mu.sees("9 Doctor · ").types(" ").sees("paused").types("2").sees("toggled off");
    home.ok("task add hotfix --title Hotfix -w auth");
    assert!(!mu.types("2").loses("toggled off").screen().contains("hotfix"));
    mu.types("r").sees("hotfix").sees("paused");
}

#[test]
fn keys_and_the_plan_stay_live_while_tmux_does_not_answer() {
    let home = super::pty::crew();
    let hung = home.wrapper("tmux", r#"while [ -e ~/hang ]; do touch ~/asked; sleep 0.05; done; real "$@""#);
    let mu = Pty::showing_cards(&home.mu_finding(&hung, ""));
    std::fs::write(home.root.join("hang"), "").unwrap();
    crate::support::eventually("a call that hangs", || {
        mu.types("r");
        home.root.join("asked").exists().then_some(())
    });
    let started = std::time::Instant::now();
    home.ok("task add auth/meanwhile -t Meanwhile");
    mu.types("t").sees("All tasks").sees("Meanwhile");
    assert!(started.elapsed().as_secs() < 4, "the screen waited for the call's deadline of 5 s");
}
