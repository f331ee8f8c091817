//! Each stated limit, with input at it and with endless input, under a cap on memory and on CPU time.

use super::fixtures::assert_has;
use crate::support::{Home, Outcome, finish};

/// `line` is for a shell.
fn capped(home: &Home, mebibytes: usize, line: &str) -> Outcome {
    let script = format!("ulimit -v {}; ulimit -t 20; {line}", mebibytes * 1024);
    finish(home.command("sh").args(["-c", &script]).env("MU_SESSION", "auth"), "")
}

#[test]
fn text_at_its_limit_is_kept_whole_and_endless_text_is_refused() {
    let home = Home::new();
    home.ok("task add auth/a --title A");
    home.spawn("auth/worker-1");
    let text = |bytes: usize| format!("yes | tr -d '\\n' | head -c {bytes}");
    capped(&home, 400, &format!("{} | mu task add b --title -", text(1000))).succeeded();
    capped(&home, 400, &format!("{} | mu task note a -", text(1 << 20))).succeeded();
    assert_has(
        &capped(&home, 400, &format!("{} | mu task add c --title -", text(1001))).failed(2),
        &["limit of 1000 characters"],
    );
    for verb in [
        "task add c --title",
        "task note a",
        "task close a --evidence",
        "agent send worker-1",
        "msg send worker-1",
        "log",
    ] {
        assert_has(&capped(&home, 400, &format!("yes | mu {verb} -")).failed(2), &["limit of 1 MiB"]);
    }
    assert_eq!(home.notes("auth/a").iter().map(String::len).collect::<Vec<_>>(), [1 << 20]);
    assert_eq!(home.names("task list --status OPEN -w auth"), ["a", "b"]);
}

#[test]
fn an_import_past_its_limit_is_refused() {
    let home = Home::new();
    std::fs::File::create(home.project().join("huge")).unwrap().set_len((512 << 20) + 1).unwrap();
    // The size of a pipe is not known until that much has been read.
    for (mebibytes, line) in [(400, "mu import huge"), (1500, "mu import - </dev/zero")] {
        assert_has(&capped(&home, mebibytes, line).failed(2), &["limit of 512 MiB"]);
    }
    assert!(home.names("workstream list").is_empty());
}
