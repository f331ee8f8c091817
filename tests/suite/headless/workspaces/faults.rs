//! The ways in which similar tools have lost work, and the verbs that clean up.

use mu::model::Vcs;

use super::{Site, follow, write};
use crate::headless::fixtures::{assert_has, each, read};

on_both! {
    no_verb_removes_the_users_own_checkout,
    commits_survive_a_restart_and_every_bulk_removal,
    a_lone_new_or_ignored_file_is_saved_even_if_git_is_told_to_hide_it,
    no_clean_up_removes_a_checkout_under_a_silent_agent,
    squash_merged_work_counts_as_landed_and_what_came_after_does_not,
    free_can_commit_first,
    the_trash_is_emptied_only_when_told_and_keeps_unlanded_commits,
    an_orphan_is_listed_and_goes_to_the_trash_whole,
}

fn no_verb_removes_the_users_own_checkout(site: &Site) {
    let project = site.project();
    site.either(&project, "git checkout -qb feature", "jj bookmark create feature");
    write(&project, "draft", "mine");
    site.spawn("auth/worker-1");
    site.run("workspace land auth/worker-1").failed(3);
    site.ok("agent close auth/worker-1 --discard-workspace");
    let up = "workspace free auth/../../../project";
    for line in [
        "workspace free auth/worker-1",
        up,
        "workspace free --landed -w auth",
        "workspace purge --yes",
        "workstream teardown auth --yes",
    ] {
        site.run(line);
        assert_eq!(read(project.join("draft")), "mine", "{line}");
    }
    assert_eq!(site.subjects_on_main().len(), 2);
}

fn commits_survive_a_restart_and_every_bulk_removal(site: &Site) {
    let path = site.hire("worker-1");
    site.commit(&path, "one", "1", "Unlanded work");
    site.ok("agent close auth/worker-1 --keep-workspace");
    site.hire("worker-1");
    site.refused("agent close auth/worker-1", 4, "WorkspacePreservedError");
    site.ok("agent close auth/worker-1 --keep-workspace");
    assert_has(&site.ok("workspace free --landed -w auth"), &["Freed 0", "1 unlanded commit"]);
    let said = site.ok("workstream teardown auth --yes");
    site.ok("workspace purge --yes");
    assert!(!path.exists());
    assert_has(&follow(site, &said), &["Unlanded work"]);
}

fn a_lone_new_or_ignored_file_is_saved_even_if_git_is_told_to_hide_it(site: &Site) {
    site.git(&site.project(), &["config", "status.showUntrackedFiles", "no"]);
    for (name, file) in [("worker-1", "src/new.rs"), ("worker-2", "notes.log")] {
        let path = site.desk(name);
        write(&path, file, "precious");
        let said = site.ok(&format!("workspace free auth/{name}"));
        assert!(!path.exists());
        follow(site, &said);
        assert_eq!(read(path.join(file)), "precious");
    }
}

fn no_clean_up_removes_a_checkout_under_a_silent_agent(site: &Site) {
    let path = site.hire("worker-1");
    for flags in ["", "--commit", "--landed"] {
        site.refused(&format!("workspace free auth/worker-1 {flags}"), 4, "WorkspaceInUseError");
    }
    assert_eq!(each(&site.json("workspace free --landed -w auth")["kept"], "name"), ["worker-1"]);
    assert!(path.join("README.md").exists());
}

fn squash_merged_work_counts_as_landed_and_what_came_after_does_not(site: &Site) {
    let [whole, part] = ["worker-1", "worker-2"].map(|name| site.desk(name));
    for (path, file) in [(&whole, "one"), (&part, "two")] {
        site.commit(path, file, "first\n", "Begin");
        site.commit(path, file, "second\n", "Finish");
        site.commit(&site.project(), file, "second\n", "Squash");
        site.commit(&site.project(), file, "changed since\n", "Go on");
    }
    site.commit(&part, "three", "3", "Later work");
    assert_eq!([&site.listed("worker-1")["commitsAhead"], &site.listed("worker-2")["commitsAhead"]], [0, 1]);
    assert_eq!(site.listed("worker-2")["conflicts"], serde_json::json!([]));
    site.refused("workspace free auth/worker-2 --landed", 4, "WorkspaceNotLandedError");
    let freed = site.json("workspace free --landed -w auth");
    assert_eq!([each(&freed["freed"], "name"), each(&freed["kept"], "name")], [["worker-1"], ["worker-2"]]);
    assert!(!whole.exists() && !site.state().join("trash").exists());
    site.ok("workspace land auth/worker-2");
    assert_eq!(site.subjects_on_main()[..2], ["Later work", "Go on"]);
    assert_eq!(read(site.project().join("two")), "changed since\n");
}

fn free_can_commit_first(site: &Site) {
    let path = site.desk("worker-1");
    write(&path, "README.md", "edited");
    write(&path, "new", "untracked");
    write(&path, ".env", "KEY=invented");
    let freed = site.json("workspace free auth/worker-1 --commit")["workspace"].take();
    let branch = freed["branches"][0].as_str().unwrap();
    let show = |file| {
        let jj = format!("jj file show -r '\"{branch}\"' {file}");
        site.either(&site.project(), &format!("git show {branch}:{file}"), &jj)
    };
    assert_eq!([show("README.md"), show("new")], ["edited", "untracked"]);
    assert!(!site.git(&site.project(), &["log", "--all", "-p"]).contains("KEY=invented"));
    assert_eq!(read(format!("{}/.env", freed["savedIn"].as_str().unwrap())), "KEY=invented");
}

fn the_trash_is_emptied_only_when_told_and_keeps_unlanded_commits(site: &Site) {
    let [with, without] = ["worker-1", "worker-2"].map(|name| site.desk(name));
    site.commit(&with, "one", "1", "Unlanded work");
    [&with, &without].iter().for_each(|path| write(path, ".env", "KEY=invented"));
    let said = site.ok("workspace free auth/worker-1");
    site.ok("workspace free auth/worker-2");
    assert_has(&site.ok("workspace purge"), &["holds 2 checkouts", "nothing was deleted"]);
    site.refused("workspace purge --yes -w other", 3, "WorkstreamNotFoundError");
    site.ok("task add other/a -t A");
    assert_eq!(site.json("workspace purge --yes -w other")["count"], 0);
    assert_eq!(site.json("workspace purge --yes")["count"], 2);
    assert_eq!(site.state().join("trash").read_dir().unwrap().count(), 0);
    assert_has(&site.sh(&site.root, said.split_once("unlanded commits : ").unwrap().1), &["Unlanded work"]);
    assert_eq!(site.either(&site.project(), "git worktree list", "jj workspace list").lines().count(), 1);
    assert!(!site.either(&site.project(), "git branch", "jj bookmark list").contains("worker-2"));
}

fn an_orphan_is_listed_and_goes_to_the_trash_whole(site: &Site) {
    let path = site.desk("worker-1");
    write(&path, "draft", "words");
    site.sh(&site.root, "sqlite3 state/mu.db 'DELETE FROM vcs_workspaces'");
    write(&site.state(), "workspaces/gone/old/notes", "stranded");
    assert_has(&site.ok("state -w auth"), &["Workspace orphans", path.to_str().unwrap()]);
    assert_eq!(each(&site.json("workspace orphans -w auth")["items"], "agentName"), ["worker-1"]);
    site.hire("worker-1");
    let said = site.ok("workspace orphans --all");
    assert_has(&said, &["free worker-1.1 ", "free old "]);
    assert_has(&site.ok("workspace free gone/old"), &["Freed workspace old"]);
    let said = site.ok("workspace free auth/worker-1.1");
    assert_eq!(site.json("workspace orphans --all")["count"], 0);
    follow(site, &said);
    assert_eq!(read(path.join("draft")), "words");
}

#[test]
fn a_removal_that_is_killed_once_the_folder_has_moved_still_says_where_it_went() {
    let site = Site::new(Vcs::Git);
    let path = site.desk("worker-1");
    write(&path, "draft", "words");
    let git =
        site.wrapper("git", r#"case "$*" in *"worktree repair"*) kill -9 $PPID; exit;; esac; real "$@""#);
    assert_eq!(site.mu_finding(&git, "workspace free auth/worker-1").status().unwrap().code(), None);
    follow(&site, &site.ok("workspace free auth/worker-1"));
    assert_eq!(site.git(&path, &["status", "--short"]), "?? draft\n");
}

#[test]
fn a_spawn_goes_round_what_a_killed_git_has_left_of_an_earlier_one() {
    let site = Site::new(Vcs::Git);
    let first = site.hire("worker-1");
    let branch = site.sh(&first, "git branch --show-current").trim().to_owned();
    site.ok("agent close auth/worker-1 --discard-workspace");
    write(&site.project(), &format!(".git/refs/heads/{branch}.lock"), "");
    let second = site.hire("worker-1");
    site.commit(&second, "file", "text", "Work");
    assert_eq!(site.sh(&second, "git branch --show-current").trim(), format!("{branch}.2"));
}
