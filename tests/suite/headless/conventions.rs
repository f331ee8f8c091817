//! What all verbs have in common: errors, flags, and finding the workstream.

use serde_json::json;

use super::fixtures::{assert_has, assert_keys, auth, each, run};
use crate::support::MU;

#[test]
fn every_kind_of_misuse_exits_2_with_the_help_of_its_verb() {
    let home = auth();
    for (line, verb) in [
        ("task add x -w auth", "mu task add"),
        ("task list -w auth --nonsense", "mu task list"),
        ("task nonsense", "mu task"),
        ("task", "mu task"),
        ("task show -w auth", "mu task show"),
        ("task add x -w auth -t T --impact high", "mu task add"),
        ("task add x -w auth -t T --impact 0", "mu task add"),
        ("-w auth task claim design --self --for worker-1", "mu task claim"),
        ("task note auth/design one --text two", "mu task note"),
        ("task note auth/design --txet", "mu task note"),
        ("workstream teardown auth -w other --yes", "mu workstream teardown"),
        ("-w auth workstream teardown --empty --yes", "mu workstream teardown"),
        ("-w auth state --all", "mu state"),
        ("-w auth log --all", "mu log"),
        ("-w auth workspace list --all", "mu workspace list"),
        ("-w auth task owned-by worker-1 --all", "mu task owned-by"),
        ("-w auth sql 'DELETE FROM tasks'", "mu sql"),
    ] {
        let said = home.run(line).failed(2);
        assert!(said.starts_with("error: "), "{said}");
        assert_has(&said, &[&format!("Usage: {verb}")]);
        assert_eq!(home.refused(line, 2, "UsageError")["usage"]["command"], verb);
    }
    assert_eq!(home.rows_in("tasks"), 3);
}

#[test]
fn the_envelope_of_a_usage_error_describes_the_arguments() {
    let envelope = auth().refused("task add", 2, "UsageError");
    assert_keys(&envelope, "message nextSteps");
    assert_keys(&envelope["usage"], "synopsis description");
    assert_keys(&envelope["usage"]["args"][0], "name required variadic description");
    let options = envelope["usage"]["options"].as_array().unwrap();
    let needs = |flag| {
        let option = options.iter().find(|option| option["flags"].as_str().unwrap().contains(flag)).unwrap();
        json!([option["mandatory"], option["valueRequired"]])
    };
    assert_eq!(
        ["--title", "--impact", "--json"].map(needs),
        [json!([true, true]), json!([false, true]), json!([false, false])]
    );
}

#[test]
fn a_flag_with_many_values_takes_repeats_and_commas_but_no_blanks() {
    let home = auth();
    let added =
        home.json("task add auth/ship -t Ship --blocked-by design,,build --blocked-by auth/review,design");
    assert_eq!(added["blockers"], json!(["design", "build", "review"]));
    assert_eq!(home.json("task unblock auth/ship --by design,build")["blockers"], json!(["review"]));
    assert_eq!(home.json("task block auth/ship --by review --by build")["added"], json!(["build"]));
    assert_eq!(home.json("task reparent auth/ship --blocked-by ''")["blockers"], json!([]));
    home.ok("task close auth/design");
    home.ok("task claim auth/build --self");
    assert_eq!(home.names("task list -w auth --status OPEN,"), ["review", "ship"]);
    assert_eq!(home.names("task list -w auth --status closed --status IN_PROGRESS"), ["build", "design"]);
    for (line, flag) in [
        ("task list -w auth --status 'OPEN, '", "--status"),
        ("task list -w auth --status DONE", "--status"),
        ("task block auth/ship --by ' '", "--by"),
        ("task reparent auth/ship --blocked-by ' '", "--blocked-by"),
        ("task list -w ' '", "--workstream"),
    ] {
        assert_has(home.refused(line, 2, "UsageError")["message"].as_str().unwrap(), &[flag]);
    }
}

#[test]
fn the_workstream_comes_from_the_reference_then_the_flag_then_the_variable() {
    let home = auth();
    home.ok("task add billing/design -t 'Design invoices'");
    let title = |line: &str| run(home.mu(line).env("MU_SESSION", "billing")).succeeded();
    assert_has(&title("task show design"), &["Design invoices"]);
    for line in [
        "task show design -w auth",
        "-w auth task show design",
        "task -w auth show design",
        "task show auth/design",
    ] {
        assert_has(&title(line), &["Design auth module"]);
    }
    home.refused("task show auth/design -w billing", 2, "UsageError");
    home.refused("task list", 2, "WorkstreamRequiredError");
    home.refused("task list -w nowhere", 3, "WorkstreamNotFoundError");
    title("-w auth workstream teardown --yes");
    title("-w docs workstream init");
    assert_eq!(home.names("workstream list"), ["billing", "docs"]);
}

#[test]
fn two_workstream_flags_around_the_verb_are_never_settled_by_picking_one() {
    let home = auth();
    home.ok("task add billing/design -t 'Design invoices'");
    home.refused("-w auth workstream teardown -w billing --yes", 2, "UsageError");
    home.refused("task --workstream=auth list -wbilling", 2, "UsageError");
    assert_eq!(
        each(&home.json("-w auth state -w billing")["workstreams"], "workstreamName"),
        ["auth", "billing"]
    );
}

#[test]
fn a_shell_in_the_workstreams_session_needs_no_flag() {
    let home = auth();
    home.ok("workstream init auth");
    home.ok("task add billing/invoice -t Invoice");
    let next = |start: &str| home.in_tmux("=mu-auth:", &format!("{start} {MU} task next")).succeeded();
    assert_has(&next(""), &["design"]);
    assert_has(&next("MU_SESSION=billing"), &["invoice"]);
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let home = auth();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home.mu("task list -w auth").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_bad_value_gets_advice_that_works_and_is_named_again_after_the_help() {
    let home = auth();
    assert_has(&home.run("task add auth/q -t --dash").failed(2), &["write --title=--dash"]);
    home.ok("task add auth/q --title=--dash");
    assert_eq!(home.task("auth/q")["title"], "--dash");
    assert_has(&home.run("task note auth/q --dash").failed(2), &["put -- before it"]);
    home.ok("task note auth/q -- --dash");
    let said = home.run("task add auth/r -t R -e 1e300").failed(2);
    assert!(said.ends_with("not 1e300\n") && said.lines().next() == said.lines().last(), "{said}");
}
