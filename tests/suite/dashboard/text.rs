//! Text from agents and files neither moves a border nor works the terminal.

use unicode_width::UnicodeWidthStr;

use super::pty::{Pty, report, until};
use crate::support::{Home, finish};

const WIDE: &str = "日本語 ♻\u{fe0f} 👩\u{200d}💻 👍🏽 🇯🇵 e\u{301}\u{302} 1\u{fe0f}\u{20e3} ｶﾞ नमस्ते a\u{ad}b";
const CONTROLS: &str = "\t\x1b]2;title\x07\x1b[5;41m\u{9b}7m\x08\u{202e}";
const COLUMNS: usize = 132;

/// Each piece starts with a word of its own to wait for.
fn hard(word: &str) -> String {
    format!("{word}{CONTROLS} {}", [WIDE; 4].join(" "))
}

fn project() -> Home {
    let home = Home::with_repository();
    home.commit(&home.project(), "日本\t\x1b[5;41m.txt", &hard("InDiff"), &hard("InSubject"));
    home.ok("workstream init auth");
    let task = serde_json::json!({"id": "schema", "title": hard("InTitle"), "note": hard("InNote")});
    home.import("auth", &task.to_string());
    std::fs::write(home.root.join("shown"), hard("InPane")).unwrap();
    home.ok("agent spawn worker-1 --cli sh --workspace --command 'cat ~/shown -' -w auth");
    std::fs::write(
        home.ok("workspace path worker-1 -w auth").trim().to_owned() + "/InName\t\x1b[5;41m♻\u{fe0f}",
        hard("InFile"),
    )
    .unwrap();
    home.ok("task claim schema --for worker-1 -w auth");
    report(&home, "needs_permission", &hard("InReport"));
    finish(&mut home.mu("log - -w auth"), &hard("InLog")).succeeded();
    home
}

#[track_caller]
fn has_no_control(output: &str) {
    for control in
        ["\t", "\x1b]2;", "\x07", "\x1b[5;41m", "\u{9b}", "\x08", "\u{202e}", "\u{fe0f}", "\u{200d}"]
    {
        assert!(!output.contains(control), "{control:?} reached the terminal");
    }
}

/// Whether each row of a frame ends at the last column, by tmux's measure as by ours.
fn is_square(home: &Home, screen: &str) -> bool {
    let rows: Vec<_> = screen.lines().filter(|row| row.starts_with(['╭', '│', '╰'])).collect();
    let measure =
        rows.iter().flat_map(|row| ["set", "-g", "@row", row, ";", "display", "-p", "#{w:@row}", ";"]);
    rows.len() > 30
        && rows.iter().all(|row| row.ends_with(['╮', '│', '╯']) && row.width() == COLUMNS)
        && home.tmux(&measure.collect::<Vec<_>>()).lines().all(|width| width.parse() == Ok(COLUMNS))
}

#[test]
fn hard_text_on_every_page_keeps_the_borders_in_real_tmux_and_sends_it_no_control() {
    let home = project();
    let (state, raw) = (format!("MU_STATE_DIR={}", home.state().display()), home.root.join("raw"));
    home.tmux(&["new-session", "-d", "-s", "desk", "-x", "132", "-y", "40", "-e", &state, "read line; mu"]);
    home.tmux(&["pipe-pane", "-t", "desk:", &format!("cat > {}", raw.display())]);
    for (keys, words) in [
        ("Enter", "1 Agents|InTitle|InReport|InLog|InSubject"),
        ("t", "All tasks|InTitle|InNote"),
        ("Enter", "All tasks › |InNote"),
        ("q q g", "Graph|InTitle"),
        ("v", "Forest|InTitle"),
        ("q w", "Wall|InPane"),
        ("q T", "Timeline|Burn-up"),
        ("q : I n N o t e", "Find|note "),
        ("Escape", "1 Agents"),
        ("@", "╭─ Tracks|InTitle"),
        ("q n", "Needs you|InReport|InPane"),
        ("q ! Enter", "Agents › |InReport|InPane"),
        ("q q $", "╭─ Activity log|InLog"),
        ("j", "╭─ Activity log|2/"),
        ("k Enter", "Activity log › |InLog"),
        ("q q )", "╭─ Commits|InSubject|InDiff"),
        ("Enter", "Commits › |InDiff"),
        ("q q % Enter", "Workspaces › |InName|InFile"),
        ("G y", "copied|InName"),
        ("q q t / 日 Space ♻\u{fe0f}", "/ 日 ♻|InTitle"),
    ] {
        home.tmux(&[vec!["send-keys", "-t", "desk:"], keys.split(' ').collect()].concat());
        let screen = || home.tmux(&["capture-pane", "-p", "-t", "desk:"]);
        until((keys, words), screen, |screen| {
            words.split('|').all(|word| screen.contains(word)) && is_square(&home, screen)
        });
    }
    home.tmux(&["send-keys", "-t", "desk:", "C-c"]);
    let output = || String::from_utf8_lossy(&std::fs::read(&raw).unwrap()).into_owned();
    has_no_control(&until("all of the output", output, |output| output.contains("\x1b[?1049l")));
}

#[test]
fn state_on_a_terminal_sends_it_no_control() {
    let home = project();
    let mut mu = Pty::start(&home.mu("state -w auth"));
    assert_eq!(mu.exit_code(), 0);
    has_no_control(&mu.sees("InTitle").sees("InReport").sees("InLog").sees("InSubject").output());
}
