//! Text from agents stays text.

use serde_json::json;

use super::fixtures::{assert_has, run};
use crate::support::Home;

const NASTY: &str = "start\x1b[2J\x1b]0;title\x07\u{9b}31m\x08\x7f\rend";

#[test]
fn no_control_code_from_an_agent_reaches_the_terminal() {
    let home = Home::with_repository();
    home.commit(&home.project(), "file", "text", NASTY);
    home.import(
        "auth",
        &json!({ "id": "a", "title": NASTY, "note": format!("REMOTE: host:/{NASTY}") }).to_string(),
    );
    home.spawn("auth/worker-1");
    let mut outputs = Vec::new();
    let mut mu = |line: &str, words: &[&str]| {
        let outcome =
            run(home.mu(line).args(words).env("MU_SESSION", "auth").env("MU_AGENT_NAME", "worker-1"));
        outputs.push((line.to_owned(), outcome.stdout.clone() + &outcome.stderr));
        outcome
    };
    mu("task add b --blocked-by a --title", &[NASTY]).succeeded();
    mu("task note a --author", &[NASTY, NASTY]).succeeded();
    mu("task claim --next --self --actor", &[NASTY, "--evidence", NASTY]).succeeded();
    mu("log --kind", &[NASTY, NASTY]).succeeded();
    mu("agent report error --text", &[NASTY]).succeeded();
    mu("task claim a", &[]).failed(4);
    mu("task show", &[NASTY]).failed(3);
    mu("task", &[NASTY]).failed(2);
    for form in ["", "--json"] {
        for line in [
            "task list",
            "task show a",
            "task notes a",
            "task tree b",
            "log",
            "state",
            "me",
            "agent list",
            "agent show worker-1",
            "sql 'SELECT title FROM tasks'",
        ] {
            assert_has(&mu(&format!("{form} {line}"), &[]).succeeded(), &["start"]);
        }
    }
    for (line, output) in outputs {
        assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{line}: {output:?}");
    }
    assert_eq!(home.task("auth/a")["title"], NASTY);
}

#[test]
fn a_line_break_in_a_files_name_starts_no_line_of_an_error() {
    let home = Home::with_repository();
    let name = "a\nNext:/b";
    for line in ["import -w auth", "db backup", "sync --from", "workstream init auth --root"] {
        let said = run(home.mu(line).arg(name)).stderr;
        assert!(said.contains("a Next:") && !said.contains("\nNext:/"), "{line}: {said}");
    }
    home.ok("workstream init auth");
    home.ok("agent spawn auth/worker-1 --cli sh --workspace");
    let checkout = home.ok("workspace path auth/worker-1");
    std::fs::write(format!("{}/a\nb", checkout.trim_end()), "").unwrap();
    assert_has(&home.run("workspace land auth/worker-1").failed(4), &["uncommitted changes: a b"]);
}
