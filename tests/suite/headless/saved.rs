//! Config, theme and workflow files as editors save them.

use super::fixtures::{assert_has, auth, read};
use crate::support::{Home, eventually};

/// With a byte order mark, Windows line ends, and so many blank lines first.
fn save(home: &Home, name: &str, blank_lines: usize, text: &str) {
    let file = home.root.join(".config/mu-tui").join(name);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, format!("\u{feff}{}{text}\n", "\n".repeat(blank_lines)).replace('\n', "\r\n"))
        .unwrap();
}

#[test]
fn line_ends_a_byte_order_mark_and_the_case_of_a_choice_change_nothing() {
    let home = auth();
    let config = "theme = 'own'\nmcp = 'Off'\n[cli.worker]\nadapter = 'None'\n\
        command = '''\ncp \"$MU_BRIEF_FILE\" ~/brief\nmu task close \"$MU_TASK\"\n'''";
    save(&home, "config.toml", 2, config);
    save(&home, "themes/own.toml", 2, "id = 'Bright-Red BOLD'");
    save(&home, "workflows/own.toml", 2, "[[phase]]\nname = 'build'\nprompt = '''\nOne line.\nAnother.'''");
    home.ok("state -w auth");
    home.ok("task auto auth/design --cli worker --workflow own");
    home.ok("next --hold -w auth");
    eventually("the close", || (home.standing("auth/design") == "CLOSED/done").then_some(()));
    assert_has(&read(home.root.join("brief")), &["One line.\nAnother."]);
}

#[test]
fn a_mistake_in_such_a_file_is_named_with_its_true_line() {
    for (name, text, line, words) in [
        ("config.toml", "theme = 'drak'", "state -w auth", "no theme \"drak\""),
        ("config.toml", "Theme = 'dark'", "state -w auth", "unknown field `Theme`"),
        ("config.toml", "mcp = 'yes'", "state -w auth", "mcp is \"yes\""),
        ("config.toml", "workspace.build_output = ['[']", "state -w auth", "\"[\" is not a glob"),
        ("themes/own.toml", "id = 'blurple'", "state -w auth --theme own", "\"blurple\""),
        (
            "workflows/own.toml",
            "phase = [{ name = 'Build', prompt = 'x' }]",
            "task auto auth/design --workflow own",
            "invalid name",
        ),
    ] {
        let home = auth();
        save(&home, name, 30, text);
        assert_has(&home.run(line).failed(2), &[&format!("{name}: line 31: {words}")]);
    }
}

#[test]
fn another_encoding_and_a_mistyped_project_are_named() {
    let home = auth();
    save(&home, "config.toml", 0, "workspace.project.'~/rpeo'.verify = 'false'");
    assert_has(&home.ok("doctor"), &["names no folder: ~/rpeo"]);
    std::fs::write(home.root.join(".config/mu-tui/config.toml"), b"\n# caf\xe9\n").unwrap();
    assert_has(&home.run("state -w auth").failed(2), &["config.toml: line 2: the text is not UTF-8"]);
}
