//! `mu completions`, in a real fish and a real bash.

use super::fixtures::{auth, run};

#[test]
fn shells_complete_verbs_flags_and_live_names() {
    let home = auth();
    home.spawn("auth/worker-1");
    let fish = |line: &str| {
        let script = format!("mu completions fish | source; complete -C '{line}' | cut -f1");
        run(home.command("fish").args(["-c", &script])).succeeded()
    };
    for (line, completed) in [
        ("mu task unp", "unpark"),
        ("mu next --wat", "--watch"),
        ("mu task list --status IN", "IN_PROGRESS"),
        ("mu task close build --as w", "wontfix"),
        ("mu agent spawn x --cli cl", "claude"),
        ("mu task auto --workflow r", "reviewed"),
        ("mu --theme mo", "mono"),
        ("mu state -w a", "auth"),
        ("mu task show auth/d", "auth/design"),
        ("mu task claim -w auth build --for w", "worker-1"),
        ("mu agent read auth/", "auth/worker-1"),
    ] {
        assert_eq!(fish(line).trim(), completed, "{line}");
    }
    let bash = r#"source <(mu completions bash); COMP_WORDS=(mu task close -w auth re); COMP_CWORD=5; COMP_TYPE=9
        $(complete -p mu | sed 's/.*-F \([^ ]*\).*/\1/') mu re auth 2>/dev/null; echo "${COMPREPLY[@]}""#;
    assert_eq!(run(home.command("bash").args(["-c", bash])).succeeded(), "review\n");
    home.refused("completions csh", 2, "UsageError");
}
