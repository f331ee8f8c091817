//! What the adapters make of a screen. `tests/agents` shows them the real CLIs.

use mu::harness::{self, Sight};
use mu::mux::Screen;

/// The cursor's column and row, and the styled rows.
type Capture = ((usize, usize), String);

pub fn screen(((x, y), rows): Capture) -> Screen {
    Screen { cursor: Some((x, y)), ..Screen::new("title", &rows) }
}

/// Under `above`, the CLI's input box with `typed` in it and the cursor after that.
pub fn input_box(cli: &str, above: &str, typed: &str) -> Capture {
    let (rule, top, length) = ("─".repeat(40), above.lines().count(), typed.chars().count());
    let or = |placeholder| if typed.is_empty() { placeholder } else { typed };
    let (x, rows) = match cli {
        "claude" => (2, format!("{rule}\n❯ {}\n{rule}", or("\x1b[2mTry \"fix the tests\"\x1b[0m"))),
        "codex" => (2, format!("{rule}\n› {}\n{rule}", or("\x1b[2mAsk Codex\x1b[0m"))),
        "opencode" => (3, format!("┃\n┃  {}\n┃\n┃  Build\n╹{}", or("Ask anything"), "▀".repeat(40))),
        _ => (3, format!("▄▄▄▄\n > {}\n▀▀▀▀", or("  Type your message"))),
    };
    ((x + length, top + 1), format!("{above}{rows}\n"))
}

pub const PASTED_INTO: [&str; 4] = ["claude", "codex", "opencode", "gemini"];

fn sight(cli: &str, capture: Capture) -> Sight {
    (harness::named(cli).unwrap().look)(&screen(capture))
}

#[test]
fn a_menu_that_mu_has_never_seen_is_not_taken_for_an_input_box() {
    for menu in [
        "Resume which session?\n❯ 1. Yesterday\n  2. Today",
        "A new version is out\n› Update now\n  Later",
        "Continue? [y/N]\n > ",
        "────────\n  Pick a colour\n❯ Red\n────────",
        "",
    ] {
        for adapter in harness::KNOWN {
            for (x, y) in (0..5).flat_map(|x| (0..5).map(move |y| (x, y))) {
                let seen = sight(adapter.name, ((x, y), format!("{menu}\n")));
                assert_ne!(seen, Sight::Ready, "{} at {x},{y} in {menu}", adapter.name);
            }
        }
    }
}

#[test]
fn a_dialogs_words_in_the_transcript_are_no_dialog_and_a_placeholder_is_no_draft() {
    let prose = "Do you want to proceed? Trust this folder? Allow execution of\n\
        Permission required. Would you like to run the following command? (esc) esc to cancel\n";
    for cli in PASTED_INTO {
        assert_eq!(sight(cli, input_box(cli, prose, "")), Sight::Ready, "{cli}");
        assert_eq!(sight(cli, input_box(cli, prose, "half a li")), Sight::Draft, "{cli}");
        assert!(matches!(sight(cli, ((0, 2), prose.into())), Sight::Dialog(_)), "{cli}");
    }
}

#[test]
fn with_no_cursor_a_past_prompt_above_a_dialog_is_not_taken_for_the_box() {
    let asks = |question: &str| Sight::Dialog(question.into());
    let boxed = "  ┃\n  ┃\n  ┃\n  ┃  Build\n  ╹▀▀▀▀▀▀▀▀";
    for (cli, rows, sight) in [
        ("claude", "❯ past\n────\n❯ \x1b[2mTry this\x1b[0m\n────", Sight::Ready),
        ("claude", "────\n❯ a\n────", Sight::Draft),
        ("claude", "────\n❯\n  second line\n────", Sight::Draft),
        ("claude", "────\n❯ past\n● Answer\n────\n ❯ 1. Yes\n Esc to cancel", asks("a menu is open")),
        ("gemini", " > past\n╰──╯\n >   Type your message", Sight::Ready),
        ("gemini", "▄▄▄▄\n > half\n▀▀▀▀", Sight::Draft),
        ("gemini", " > past\n╭──╮\n│ Apply this change? │\n╰──╯", asks("Apply this change?")),
        ("opencode", boxed, Sight::Ready),
        ("opencode", &boxed.replacen("┃\n  ┃\n", "┃\n  ┃  half\n", 1), Sight::Draft),
        ("opencode", &format!("    Commands    esc\n\n    Search\n{boxed}"), asks("a menu is open")),
    ] {
        assert_eq!((harness::named(cli).unwrap().look)(&Screen::new("", rows)), sight, "{cli}:\n{rows}");
    }
}
