//! The strip of what needs you, the bell and the notify command.

use mu::tui::Effect;

use super::fixture::{dashboard, dashboard_with};
use super::pty::{Pty, configure, crew, report};
use crate::support::eventually;

fn announced(effects: Vec<Effect>) -> Vec<String> {
    let needs = effects
        .into_iter()
        .flat_map(|effect| if let Effect::Announce(needs) = effect { needs } else { vec![] });
    needs.map(|need| format!("{} {}", need.name, need.headline)).collect()
}

#[test]
fn a_need_is_announced_once_each_time_that_it_arises() {
    let mut mu = dashboard();
    assert_eq!(mu.reload(), []);
    for _ in 0..2 {
        mu.pass(1000);
        assert_eq!(announced(mu.report("worker-1", "needs_permission")), ["worker-1 asks permission"]);
        assert_eq!([mu.reload(), mu.press("Tab Shift+Tab"), mu.report("worker-1", "busy")].concat(), []);
    }
}

#[test]
fn an_agent_that_is_only_quiet_is_listed_and_not_announced() {
    let mut mu = dashboard();
    assert_eq!(mu.pass(20 * 60_000).reload(), []);
    mu.after("n").find("worker-1").is_on("has gone quiet");
}

#[test]
fn the_popup_form_leaves_announcing_to_the_dashboard() {
    let mut mu = dashboard_with(|options| options.popup = true);
    assert_eq!(mu.report("worker-1", "error"), []);
    mu.sees("worker-1");
}

#[test]
fn the_strip_covers_other_workstreams_in_at_most_three_rows() {
    let mut mu = dashboard();
    assert!(mu.after("Tab").sees("auth/worker-2").place_of("1 Agents").1 <= 4);
}

#[test]
fn a_snooze_ends_after_half_an_hour_or_when_the_need_arises_anew() {
    let mut mu = dashboard();
    mu.after("n z Esc").pass(29 * 60_000).lacks("asks permission").pass(61_000).sees("asks permission");
    mu.after("n z Esc").lacks("asks permission");
    mu.report("worker-2", "needs_permission");
    mu.sees("asks permission");
}

#[test]
fn the_bell_rings_once_and_the_notify_command_gets_the_text_only_in_variables() {
    let home = crew();
    let line = r#"printf '%s|' "$#" "$MU_NOTIFY_KIND" "$MU_NOTIFY_WORKSTREAM" "$MU_NOTIFY_TASK" "$MU_NOTIFY_TITLE" "$MU_NOTIFY_TEXT" >> told"#;
    configure(&home, &format!("[dashboard]\nnotify = '''{line}'''"));
    let mu = Pty::dashboard(&home);
    let text = "'; touch ran; ' $(touch ran) \"`touch ran`\"";
    report(&home, "needs_permission", text);
    let expected = format!("0|permission|auth|schema|worker-1 asks permission|{text}|");
    let told = || std::fs::read_to_string(home.project().join("told")).unwrap_or_default();
    eventually("the notification", || (told() == expected).then_some(()));
    home.ok("log 'Some time later' -w auth");
    mu.sees("Some time later");
    assert_eq!((mu.output().matches('\x07').count(), told()), (1, expected));
    assert!(!home.project().join("ran").exists());
}

#[test]
fn the_bell_can_be_turned_off_and_a_failing_notify_command_is_reported() {
    let home = crew();
    configure(&home, "[dashboard]\nbell = false\nnotify = 'echo no daemon >&2; exit 3'");
    let mu = Pty::dashboard(&home);
    report(&home, "error", "out of credit");
    assert!(!mu.sees("notify failed").sees("no daemon").output().contains('\x07'));
}

#[test]
fn a_tools_dialog_yanks_its_own_answer_and_a_prompt_in_doubt_its_receipt() {
    let mut mu = dashboard();
    let changes = "UPDATE runs SET dialog = 255 WHERE name = 'worker-2';
        INSERT INTO prompts (id, run, text, mode, delivery, why, needs_you, sender, created_at)
        SELECT 17, token, 'Go on', 'plain', 'unknown', 'no receipt came', 1, 'you', started_at
        FROM runs WHERE name = 'worker-1'";
    mu.tables().execute_batch(changes).unwrap();
    assert_eq!(announced(mu.reload()), ["worker-1 may lack a prompt"]);
    let answer = mu.after("n").is_on("worker-2").copied("y");
    assert!(answer.ends_with("mu agent answer worker-2 allow --dialog 00000000000000ff -w auth"), "{answer}");
    let receipt = mu.find("receipt").is_on("worker-1").copied("y");
    assert!(receipt.ends_with("mu agent show worker-1 --receipt 0000000000000011 -w auth"), "{receipt}");
}
