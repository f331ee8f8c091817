//! `config.toml`, and what is remembered between runs.

use mu::sys::config::parse_toml;
use mu::tui::Effect;

use super::fixture::dashboard_with;
use super::pty::{Pty, configure, planned};

#[test]
fn a_rebound_key_replaces_the_default_in_dispatch_the_footer_and_the_help() {
    let toml = "[keys]\nall-tasks = ['е', 'F2']\nyank = 'Ctrl+Y'\nquit = []";
    let mut mu = dashboard_with(|options| options.config = parse_toml(toml).unwrap());
    assert_eq!(mu.resize(132, 40).sees("е tasks").lacks("q quit").press("t q"), []);
    assert_eq!(mu.is_at_the_cards().after("е").is_in("All tasks").sees("Ctrl+Y copy").press("y"), []);
    assert_eq!(mu.copied("Ctrl+Y"), "mu task show launch -w auth");
    assert_eq!(mu.after("?").find("all-tasks").is_on("е  F2").press("Ctrl+C"), [Effect::Quit]);
}

#[test]
fn the_example_on_the_page_of_keys_works_from_the_config_file() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md")).unwrap();
    let home = planned();
    configure(&home, page.split_once("```toml").unwrap().1.split_once("```").unwrap().0);
    Pty::dashboard(&home).types("т").sees("Nothing needs you").types("q\"").sees("╭─ Tracks");
}

#[test]
fn a_mistake_in_the_config_names_its_key_and_line_and_leaves_the_terminal_alone() {
    let home = planned();
    for (toml, line, words) in [
        ("[keys]\n\nyonk = 'y'", 3, "yonk"),
        ("[keys]\nyank = ['y', 'Hyper+Y']", 2, "Hyper+Y"),
        ("[keys]\nback = 'e'\nyank = 'e'", 3, "both back and yank"),
        ("[keys]\nyank = 7", 2, "a list of keys"),
        ("[dashboard]\nbel = false", 2, "bel"),
        ("\ntheme = 'drak'", 2, "drak"),
    ] {
        configure(&home, toml);
        let mut mu = Pty::start(&home.mu(""));
        assert_eq!(mu.exit_code(), 2, "{toml}");
        mu.sees(&format!("config.toml: line {line}: ")).sees(words);
        assert!(!mu.output().contains("\x1b[?1049h"));
    }
}

#[test]
fn hidden_cards_stay_hidden_in_the_next_run() {
    let home = planned();
    let mut mu = Pty::dashboard(&home);
    mu.sees("2 Tracks").types("29q");
    assert_eq!(mu.exit_code(), 0);
    let mu = Pty::dashboard(&home);
    let screen = mu.sees("toggled off: 2 9").screen();
    assert!(!screen.contains("2 Tracks") && !screen.contains("9 Doctor"), "{screen}");
    mu.types("2").sees("2 Tracks");
}

#[test]
fn the_mouse_is_read_from_the_terminal_unless_it_is_turned_off() {
    let home = planned();
    Pty::dashboard(&home).types(&"\x1b[<0;5;3M\x1b[<0;5;3m".repeat(2)).sees("╭─ Agents");
    configure(&home, "[dashboard]\nmouse = false");
    assert_eq!(Pty::dashboard(&home).changes(), "termios alternate-screen cursor paste wrap");
}

#[test]
fn a_setting_that_has_lost_its_key_is_not_shown() {
    dashboard_with(|_| {}).after("t").sees("c closed");
    let mut mu = dashboard_with(|options| options.config = parse_toml("[keys]\nyank = 'c'").unwrap());
    assert!(!mu.after("t").rows()[2].contains("closed"), "{}", mu.screen());
}

#[test]
fn no_color_draws_in_no_colour_and_the_default_theme_paints_no_ground() {
    let home = planned();
    let colours = |mu: Pty| {
        let mut screen = vt100::Parser::new(40.try_into().unwrap(), 132.try_into().unwrap(), 0);
        screen.process(mu.sees("csrf").output().as_bytes());
        let cells = (0..40).flat_map(|row| (0..132).map(move |column| (row, column)));
        let cells: Vec<_> = cells.map(|(row, column)| screen.screen().cell(row, column).unwrap()).collect();
        [vt100::Cell::fgcolor, vt100::Cell::bgcolor]
            .map(|colour| cells.iter().any(|cell| colour(cell) != vt100::Color::Default))
    };
    assert_eq!(colours(Pty::dashboard(&home)), [true, false]);
    assert_eq!(colours(Pty::showing_cards(home.mu("").env("NO_COLOR", "1"))), [false, false]);
}
