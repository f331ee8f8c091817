//! The live dashboard beside agents that edit and commit.

use mu::model::Vcs;

use super::pty::Pty;
use crate::headless::workspaces::{Site, write};

fn edits_and_conflicts_show_by_themselves(vcs: Vcs) {
    let site = Site::new(vcs);
    let [one, two] = ["worker-1", "worker-2"].map(|name| site.hire(name));
    let mu = Pty::dashboard(&site);
    mu.sees("clean").sees("Ignore some files");
    write(&one, "d/e/f", "one\n");
    mu.sees("1 file dirty");
    write(&one, "d/e/g", "one\n");
    mu.sees("2 files dirty");
    write(&two, "d/e/f", "two\n");
    mu.sees("1 conflict").sees("will conflict").sees("with worker-2: d/e/f").sees("conflicts with worker-1");
    mu.types("%\r").sees("d/e/f  conflicts with worker-2").types("\r").sees("+one").types("qqq");
    mu.types("%/worker-2\r\r").sees("d/e/f  conflicts with worker-1").types("qqq");
    let since = || site.json("state -w auth")["attention"][0]["since"].as_str().unwrap()[..19].to_owned();
    for file in [&one, &two].map(|side| std::fs::File::open(side.join("d/e/f")).unwrap()) {
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_millis(86_400_500)).unwrap();
    }
    assert_eq!(since(), "1970-01-02T00:00:00");
    write(&two, "d/e/f", "one\n");
    mu.loses("conflict").sees("dirty · overlaps");
    site.commit_all(&one, "Add two files");
    mu.loses("2 files dirty");
    site.ok("workspace land auth/worker-1");
    mu.sees("Add two files").loses("unlanded");
}

#[test]
fn edits_and_conflicts_show_by_themselves_with_git() {
    edits_and_conflicts_show_by_themselves(Vcs::Git);
}

#[test]
fn edits_and_conflicts_show_by_themselves_with_jj() {
    edits_and_conflicts_show_by_themselves(Vcs::Jj);
}

#[test]
fn three_hundred_commits_meet_no_lock() {
    let site = Site::new(Vcs::Git);
    let [one, two] = ["worker-1", "worker-2"].map(|name| site.hire(name));
    write(&two, "file", "so that the radar merges too");
    let mu = Pty::dashboard(&site);
    mu.sees("1 file dirty");
    site.sh(&one, "for n in $(seq 300); do echo $n >file; git add file; git commit -qm $n; done");
    mu.sees("↑300");
}

/// If mu recorded the working copy meanwhile, jj would have two operations to reconcile.
#[test]
fn watching_adds_nothing_to_jjs_operation_log() {
    let site = Site::new(Vcs::Jj);
    let (path, mu) = (site.hire("worker-1"), Pty::dashboard(&site));
    let operations =
        || site.sh(&path, "jj op log --ignore-working-copy --no-graph -T 'description ++ \"\\n\"'");
    mu.sees("clean");
    site.sh(&path, "for n in $(seq 40); do echo $n >file; jj commit --quiet -m $n; done");
    let before = operations();
    write(&path, "file", "more");
    mu.sees("↑40").sees("1 file dirty");
    assert!(operations() == before && !before.contains("reconcile"));
}
