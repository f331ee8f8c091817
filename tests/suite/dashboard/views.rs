//! The wall, the timeline, replay and find.

use std::os::unix::fs::PermissionsExt;

use mu::model::Time;
use mu::tui::{Memory, Message};

use super::driver::key;
use super::fixture::{NOW, dashboard, dashboard_after, dashboard_with};
use super::pty::{Pty, crew, until};

#[test]
fn the_wall_reads_24_busy_panes_with_one_call_a_refresh_and_none_once_closed() {
    let home = crew();
    home.ok("agent close worker-1 -w auth");
    let printer =
        r#"i=0; while sleep 0.2; do i=$((i+1)); printf "\033[31m$MU_AGENT_NAME says $i\033[0m\n"; done"#;
    (1..=24).for_each(|number| {
        drop(home.ok(&format!("agent spawn auth/w{number} --cli sh --command '{printer}'")))
    });
    let (calls, shim) = (home.root.join("calls"), home.root.join("shim"));
    std::fs::create_dir(&shim).unwrap();
    let script =
        format!("#!/bin/sh\necho \"$*\" >>{}\nPATH=${{PATH#*:}} exec tmux \"$@\"\n", calls.display());
    std::fs::write(shim.join("tmux"), script).unwrap();
    std::fs::set_permissions(shim.join("tmux"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", shim.display(), std::env::var("PATH").unwrap());
    let mu = Pty::showing_cards(home.mu("").env("PATH", path));
    let count = |word: &str| {
        let log = std::fs::read_to_string(&calls).unwrap_or_default();
        log.lines().map(|call| call.matches(word).count()).filter(|&times| times > 0).collect::<Vec<_>>()
    };

    mu.types("w");
    (1..=24).for_each(|number| _ = mu.sees(&format!("w{number} says")));
    let first = mu.screen();
    until("new output", || mu.screen(), |screen| *screen != first && count("capture-pane").len() >= 3);
    assert!(count("capture-pane").iter().all(|&panes| panes == 24));

    // Each `r` has the panes listed again, and would have any wish for their screens met again too.
    let list_again = || {
        let before = count("list-panes").len();
        mu.types("r");
        until("another listing", || count("list-panes").len(), |&now| now > before);
    };
    mu.types("q").sees("3 Ready");
    list_again();
    let when_closed = count("capture-pane").len();
    (0..3).for_each(|_| list_again());
    assert_eq!(count("capture-pane").len(), when_closed);
}

#[test]
fn the_wall_keeps_its_order_shows_states_on_borders_and_turns_pages() {
    use ratatui::style::Color;
    let mut mu = dashboard();
    let (x, y) = mu.resize(132, 40).after("w").sees("9 agents").place_of("worker-1");
    let border = |mu: &super::driver::Driver| mu.buffer[(x - 5, y + 1)].fg;
    assert_eq!(border(&mu), Color::Green);
    mu.report("worker-1", "needs_permission");
    assert_eq!((mu.place_of("worker-1"), border(&mu)), ((x, y), Color::Yellow));
    assert_eq!(mu.buffer[mu.place_of("error dist")].fg, Color::Red);
    mu.resize(64, 16).sees("page 1 of 3").lacks("worker-8").after("G").sees("page 3 of 3").sees("worker-8");
    assert_eq!(mu.copied("y"), "mu agent read worker-8 -n 80 -w auth");
}

#[test]
fn the_timeline_says_who_held_what_and_where_they_waited() {
    let mut mu = dashboard();
    let states =
        "INSERT INTO run_states (run, since, state) VALUES (2, ?1, 'busy'), (2, ?2, 'needs_permission')";
    mu.tables().execute(states, [31, 12].map(|minutes| Time(NOW.0 - minutes * 60_000))).unwrap();
    mu.resize(160, 40).after("T").find("worker-2").after("Esc").sees("✓ design").sees("─▲▲▲");
    mu.sees("oauth_flow · ● in progress · 31m from 13:29 · 12m asking")
        .after("h")
        .sees("router · ✓ done · 25m from 12:00");
    mu.find("worker-5")
        .sees("token_cache · ↻ left unfinished · 21m")
        .sees("4 of 22 closed")
        .sees("no estimate until");
}

#[test]
fn a_steady_pace_gives_a_range_until_it_stops() {
    let issue = |number: i64| {
        let closed = (number < 10).then(|| Time(NOW.0 - (10 - number) * 3_600_000));
        let status = if closed.is_some() { "closed" } else { "open" };
        let created = Time(NOW.0 - 12 * 3_600_000);
        serde_json::json!({"id": format!("t-{number}"), "title": "Work", "status": status, "priority": 2, "issue_type": "task", "created_at": created, "closed_at": closed})
    };
    let mut mu = dashboard_after(
        "import -",
        &(0..20).map(|number| format!("{}\n", issue(number))).collect::<String>(),
    );
    mu.resize(132, 30).after("T").sees("10 of 20 closed · finish in 5h to 24h").sees("the last 9 tasks");
    mu.pass(24 * 3_600_000).sees("no task has been done lately");
}

#[test]
fn a_replay_starts_where_the_user_last_looked_and_every_page_shows_that_past() {
    let looked = Time(NOW.0 - 100 * 60_000);
    let mut mu = dashboard_with(|options| Memory::keep_last_look(&options.paths, looked).unwrap());
    mu.resize(132, 40)
        .after("R")
        .sees("THE PAST")
        .sees("when you last looked")
        .sees("worker-2 claimed router");
    mu.sees("2/22 done")
        .lacks("1 Agents")
        .after("g")
        .sees("THE PAST")
        .sees("● router")
        .after(".")
        .sees("✓ router");
    mu.find("schema").after("Enter").sees("○ ready").lacks("UUID").after("]").sees("UUID");
    assert!(!mu.copied("Esc Esc Esc y").contains("claim"));
    mu.after("!").sees("no part of the history").after("Esc").is_at_the_cards().lacks("THE PAST");
}

#[test]
fn a_pause_at_an_open_dashboard_counts_as_being_away() {
    let mut mu = dashboard();
    mu.now.0 -= 50 * 60_000;
    mu.after("c").pass(50 * 60_000).after("R").sees("when you last looked").sees("parked passkeys");
}

#[test]
fn a_replay_holds_its_step_while_the_history_grows_and_shows_a_deleted_task() {
    let mut mu = dashboard();
    mu.resize(132, 40).after("R").sees("step 17 of 17");
    mu.change("task delete csrf --yes").sees("step 17 of 18");
    mu.sees("  csrf  ").after("l").sees("deleted csrf").sees("4/21 done").click((1, 2));
    mu.sees("step  1 of 18");
}

#[test]
fn the_last_look_outlives_the_dashboard() {
    let home = crew();
    let mut first = Pty::dashboard(&home);
    first.types("q");
    first.exit_code();
    home.ok("task add auth/later -t 'Added meanwhile'");
    Pty::dashboard(&home)
        .sees("Added meanwhile")
        .types("R")
        .sees("when you last looked")
        .loses("Added meanwhile");
}

#[test]
fn find_reaches_tasks_notes_agents_workstreams_and_actions_in_any_tab() {
    for (typed, then) in [
        ("INVOICES pdf", "Find › invoices"),
        ("uuid keys", "DECISION: keep UUID keys"),
        ("reviewer", "Recent turns"),
        ("support", "▸ support"),
        ("graph", "╭─ Graph"),
        ("billing/inv", "Find › invoices"),
        ("burn-up", "╭─ Timeline"),
        ("oauthflw", "OAuth device flow"),
    ] {
        let mut mu = dashboard();
        mu.after(":").input(crossterm::event::Event::Paste(typed.into()));
        mu.after("Enter").sees(then).lacks("Enter go");
    }
    dashboard().change("task note lint 'tests pass → deploy'").after(": d e p l o y").sees("pass → deploy");
    dashboard().after("R [ : Esc").sees("step  1 of");
    dashboard().after(": z z z q").sees("Nothing matches").after("Enter").is_in("Find");
}

#[test]
fn an_enter_that_comes_before_the_results_waits_for_them() {
    let mut mu = dashboard();
    mu.press(":");
    ["t", "a", "x", "Enter"].into_iter().for_each(|it| drop(mu.app.update(Message::Input(key(it)), NOW)));
    mu.pass(0).sees("▸ support").is_in("Find › tax");
}

#[test]
fn the_dashboard_takes_in_another_machines_changes_and_sends_out_those_made_with_sync_off() {
    let [laptop, server] = crate::headless::sync::Machine::pair();
    let mu = Pty::showing_cards(&laptop.mu(""));
    server.ok("task add auth/far -t 'From far away'");
    mu.sees("From far away");
    laptop.home.ok("task add auth/near -t Near");
    until("the new task", || server.ok("task list -w auth"), |list| list.contains("Near"));
}
