//! `mu log`.

use std::fs::File;

use serde_json::Value;

use super::fixtures::{assert_has, assert_keys, auth, each, read};
use crate::support::{Home, eventually};

#[test]
fn a_watcher_keeps_a_ledger_under_its_own_kind() {
    let home = Home::new();
    assert_eq!(home.json("log -w scratch --kind pr-state -n 1")["count"], 0);
    let first = home.json("log -w scratch --kind pr-state 'ci=red -> spawned fixer-1'")["seq"].take();
    home.ok("log -w scratch --kind queue-depth 7");
    home.ok("log -w scratch --kind pr-state ci=amber");
    home.ok("log -w scratch --kind pr-state ci=green");
    let latest = home.json("log -w scratch --kind pr-state -n 1");
    assert_eq!(each(&latest["items"], "payload"), ["ci=green"]);
    assert_keys(&latest["items"][0], "seq workstreamName source intent group op kind payload createdAt");
    assert_eq!(latest["items"][0]["intent"], Value::Null);
    let missed = home.json(&format!("log -w scratch --kind pr-state --since {first}"));
    assert_eq!(each(&missed["items"], "payload"), ["ci=amber", "ci=green"]);
    assert_has(&home.ok("log -w scratch"), &["ci=red -> spawned fixer-1"]);
    home.refused("log -w scratch --kind task prose", 2, "UsageError");
}

#[test]
fn the_log_is_filtered_by_intent_and_workstream_and_outlives_a_teardown() {
    let home = auth();
    home.ok("task add billing/invoice -t Invoice");
    home.ok("task close billing/invoice");
    home.ok("task close auth/design");
    let closes = |scope| home.json(&format!("log {scope} --intent task.close"))["items"].take();
    assert_eq!(each(&closes("-w auth"), "workstreamName"), ["auth/design"]);
    assert_eq!(each(&closes("-w auth"), "source"), ["tester"]);
    home.ok("workstream teardown billing --yes");
    assert_eq!(each(&closes("--all"), "workstreamName"), ["billing/invoice", "auth/design"]);
}

#[test]
fn a_tail_prints_each_new_entry_once_as_a_line_of_json() {
    let home = auth();
    let (seq, path) = (home.json("log -w auth before")["seq"].take(), home.root.join("tail"));
    let mut tail = home.mu(&format!("log -w auth --tail --json --since {seq}"));
    let mut tail = tail.stdout(File::create(&path).unwrap()).spawn().unwrap();
    let followed = std::panic::catch_unwind(|| {
        for (lines, words) in [(1, "one"), (2, "two"), (3, "three")] {
            home.ok("log -w scratch elsewhere");
            home.ok(&format!("log -w auth {words}"));
            eventually(words, || (read(&path).matches('\n').count() >= lines).then_some(()));
        }
    });
    tail.kill().unwrap();
    tail.wait().unwrap();
    followed.unwrap();
    let entries: Value =
        read(&path).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(each(&entries, "payload"), ["one", "two", "three"]);
}
