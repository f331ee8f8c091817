//! The workflow `reviewed`, with claude building and pi checking.

use serde_json::json;

use crate::cli::Cli;
use crate::rig::Rig;

/// What both run as their tool call. The first review of `c` rejects it.
const WORK: &str = r#"set -e
if grep -q '## The change' "$MU_BRIEF_FILE"; then
  if [ "$MU_TASK" = c ] && mkdir ~/rejected; then exec mu task close c --as rejected --why 'Once more'; fi
else
  for blocker in "$@"; do test -e "$blocker"; done
  echo work >>"$MU_TASK"; git add -A; git commit -qm "$MU_TASK"
fi
mu task close "$MU_TASK" --evidence Seen"#;

#[test]
fn claude_builds_and_pi_checks_five_tasks() {
    let rig = Rig::new(Cli::Claude);
    let script = rig.home.root.join("work.sh");
    std::fs::write(&script, WORK).unwrap();
    let plan: [(_, &[&str]); 5] = [("a", &[]), ("b", &["a"]), ("c", &["a"]), ("d", &["b", "c"]), ("e", &[])];
    let line = |(id, blockers): (&str, &[&str])| {
        let note = format!("[[run sh {} {}]]", script.display(), blockers.join(" "));
        json!({ "id": id, "title": "Task", "blockedBy": blockers, "note": note }).to_string()
    };
    rig.home.import("auth", &plan.map(line).join("\n"));
    rig.ok("task auto --all --cli claude,review=pi --workflow reviewed --land -w auth");
    let mut executor = rig.mu("next --hold --workers 2 --budget-minutes 5 -w auth");
    assert!(executor.stdout(std::io::stderr()).status().unwrap().success());

    assert_eq!(rig.json("task list --status CLOSED -w auth")["count"], 5);
    assert_eq!(rig.home.git(&rig.home.project(), &["log", "--format=%s", "--", "c", "d"]), "d\nc\nc\n");
    let briefs =
        |api| rig.mock.turns().iter().filter(|turn| turn.path.ends_with(api) && turn.is_a_call()).count();
    assert_eq!([briefs("messages"), briefs("completions")], [6, 6]);
    let usage = rig.json("usage -w auth");
    assert_eq!(
        (&usage["count"], &usage["total"]["totalTokens"]),
        (&json!(5), &json!(rig.mock.tokens())),
        "{usage}"
    );
    assert_eq!(rig.json("state -w auth")["workspaces"], json!([]));
}
