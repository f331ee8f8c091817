//! Removals that lose nothing, in the states that only git has.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{follow, write};
use crate::headless::fixtures::{AUTH, assert_has, each, read, run};
use crate::support::Home;

/// A crew of one, and its checkout.
fn crew() -> (Home, PathBuf) {
    let home = Home::with_repository();
    home.commit(&home.project(), ".gitignore", ".env\ntarget/\nnode_modules/\n*.log\n", "Ignore some files");
    home.import("auth", AUTH);
    home.spawn("auth/worker-1 --workspace");
    let path = home.ok("workspace path auth/worker-1").trim().into();
    (home, path)
}

#[test]
fn a_teardown_loses_no_kind_of_work_and_its_commands_bring_all_of_it_back() {
    let (home, path) = crew();
    home.commit(&path, "one", "1", "Unlanded work");
    home.git(&path, &["checkout", "--quiet", "--detach"]);
    home.commit(&path, "two", "2", "Detached work");
    write(&path, "staged", "first");
    home.git(&path, &["add", "staged"]);
    let files = [
        ("staged", "second"),
        ("README.md", "edited"),
        ("new/it's here", "untracked"),
        (".env", "KEY=invented"),
        ("logs/a.log", "log"),
    ];
    let output = ["target/CACHEDIR.TAG", "web/node_modules/x/index.js"];
    files.iter().for_each(|(file, contents)| write(&path, file, contents));
    let status = home.git(&path, &["status", "--porcelain"]);
    output.iter().for_each(|file| write(&path, file, "Signature: 8a477f597d28d172789f06886806bc55"));

    assert_has(&home.ok("workstream teardown auth"), &["would be saved"]);
    let said = home.ok("workstream teardown auth --yes");
    assert!(!path.exists());
    assert_has(&home.ok("doctor"), &["trash"]);
    home.git(&home.project(), &["worktree", "prune"]);
    home.git(&home.project(), &["reflog", "expire", "--expire=now", "--all"]);
    home.git(&home.project(), &["gc", "--quiet", "--prune=now"]);
    assert!(!home.git(&home.project(), &["log", "--all", "-p"]).contains("KEY=invented"));

    assert_has(&follow(&home, &said), &["Unlanded work", "Detached work"]);
    files.iter().for_each(|(file, contents)| assert_eq!(read(path.join(file)), *contents));
    assert_eq!(home.git(&path, &["show", ":staged"]), "first");
    assert_eq!(home.git(&path, &["status", "--porcelain"]), status);
    assert_eq!(output.map(|file| path.join(file).exists()), [false; 2]);

    home.ok("workstream init auth");
    home.spawn("auth/worker-1 --workspace");
    assert_eq!(home.in_pane("auth/worker-1", "cat .env").succeeded(), "KEY=invented");
}

#[test]
fn a_checkout_with_only_build_output_goes_with_its_agent_and_leaves_nothing() {
    let (home, path) = crew();
    write(&path, "target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    write(&path, "node_modules/x/index.js", "");
    assert_has(&home.ok("agent close auth/worker-1"), &["build output deleted (node_modules, target)"]);
    assert!(!path.exists() && !home.state().join("trash").exists());
    assert_eq!(home.git(&home.project(), &["branch"]), "* main\n");
    assert_eq!(home.git(&home.project(), &["worktree", "list"]).lines().count(), 1);
}

#[test]
fn work_that_git_status_does_not_show_is_saved_too() {
    for (file, hide) in [(".env", false), ("README.md", true)] {
        let (home, path) = crew();
        if hide {
            home.git(&path, &["update-index", "--assume-unchanged", file]);
        }
        write(&path, file, "precious");
        assert_has(&home.ok("workstream teardown auth"), &["workspace worker-1", "would be saved"]);
        let said = home.ok("agent close auth/worker-1");
        assert!(!path.exists());
        follow(&home, &said);
        assert_eq!(read(path.join(file)), "precious");
    }
}

#[test]
fn close_refuses_on_work_and_a_discard_still_saves_it() {
    let (home, path) = crew();
    write(&path, "draft", "words");
    home.refused("agent close auth/worker-1", 4, "WorkspacePreservedError");
    home.commit(&path, "draft", "words", "Unlanded work");
    home.refused("agent close auth/worker-1", 4, "WorkspacePreservedError");
    assert_eq!(home.agents("auth"), ["worker-1"]);
    assert_has(&follow(&home, &home.ok("agent close auth/worker-1 --discard-workspace")), &["Unlanded work"]);
    home.spawn("auth/worker-1 --workspace");
    home.in_pane("auth/worker-1", "test ! -e draft").succeeded();
}

#[test]
fn commits_on_a_branch_that_the_agent_made_itself_are_pointed_out() {
    let (home, path) = crew();
    home.git(&path, &["checkout", "--quiet", "-b", "my-feature"]);
    home.commit(&path, "one", "1", "Unlanded work");
    assert_has(&follow(&home, &home.ok("workstream teardown auth --yes")), &["Unlanded work"]);
}

#[test]
fn free_refuses_under_any_live_agent() {
    let (home, path) = crew();
    home.refused("workspace free auth/worker-1", 4, "WorkspaceInUseError");
    home.spawn(&format!("scratch/reviewer-1 --cwd {}", path.display()));
    home.refused("workstream teardown auth --yes", 4, "WorkspaceInUseError");
    assert_eq!(home.json("agent close auth/worker-1")["workspaceFreed"], false);
    home.refused("workspace free auth/worker-1", 4, "WorkspaceInUseError");
    home.ok("agent close scratch/reviewer-1");
    assert_eq!(home.json("workspace free auth/worker-1")["removed"], true);
    assert_eq!(home.json("workspace free auth/worker-1")["removed"], false);
    assert!(!path.exists());
}

#[test]
fn a_workspace_outlives_its_agent_and_its_commits_are_not_inherited_silently() {
    let (home, path) = crew();
    home.ok("task claim auth/design --for worker-1");
    home.commit(&path, "one", "1", "Unlanded work");
    home.commit(&home.project(), "other", "2", "Move the base");
    write(&path, "draft", "words");
    home.ok("agent close auth/worker-1 --keep-workspace");
    let listed = &home.json("workspace list -w auth")["items"][0];
    let facts = ["inUse", "dirty", "commitsAhead", "commitsBehindMain"].map(|key| &listed[key]);
    assert_eq!(json!(facts), json!([false, true, 1, 1]));
    assert_has(&home.run("agent spawn auth/worker-1 --cli sh --worktree").failed(0), &["1 unlanded commit"]);
    assert_eq!(home.in_pane("auth/worker-1", "cat draft").succeeded(), "words");
    assert_has(
        &home.run("task claim auth/review --for worker-1").failed(0),
        &["unlanded commit from task design"],
    );
}

#[test]
fn if_saving_fails_nothing_is_removed() {
    let (home, path) = crew();
    write(&path, "draft", "words");
    write(&home.state(), "trash", "a file where the folder should be");
    home.run("workstream teardown auth --yes").failed(5);
    assert_eq!(read(path.join("draft")), "words");
    assert_eq!(each(&home.json("workspace list -w auth")["items"], "agentName"), ["worker-1"]);
    assert_eq!(home.rows_in("tasks"), 3);
}

#[test]
fn a_checkout_whose_repository_is_gone_is_saved_whole() {
    let (home, path) = crew();
    write(&path, "draft", "words");
    std::fs::remove_dir_all(home.project().join(".git")).unwrap();
    home.refused("agent close auth/worker-1", 4, "WorkspacePreservedError");
    let saved = home.json("workstream teardown auth --yes")["workspaces"][0]["savedIn"].take();
    assert_eq!(read(Path::new(saved.as_str().unwrap()).join("draft")), "words");
}

#[test]
fn a_checkout_that_was_deleted_by_hand_can_be_freed_and_keeps_its_commits() {
    let (home, path) = crew();
    home.commit(&path, "one", "1", "Unlanded work");
    home.ok("agent close auth/worker-1 --keep-workspace");
    std::fs::remove_dir_all(&path).unwrap();
    assert_has(
        &follow(&home, &home.run("agent spawn auth/worker-1 --cli sh --workspace").failed(5)),
        &["commits kept"],
    );
    home.spawn("auth/worker-1 --workspace");
    assert_has(&home.git(&home.project(), &["log", "--branches", "--oneline"]), &["Unlanded work"]);
}

#[test]
fn a_checkout_in_the_trash_frees_the_users_branch_and_comes_back_quietly() {
    let (home, path) = crew();
    home.git(&path, &["checkout", "--quiet", "-b", "feature"]);
    write(&path, "staged", "first");
    home.git(&path, &["add", "staged"]);
    write(&path, "staged", "second");
    let said = home.ok("agent close auth/worker-1 --discard-workspace");
    home.git(&home.project(), &["checkout", "--quiet", "feature"]);
    assert_has(&said, &["to free the branch feature"]);
    let restore = said.split_once("Restore the checkout : ").unwrap().1;
    assert_eq!(run(home.command("sh").args(["-c", restore])).failed(0), "");
    assert_eq!([home.git(&path, &["show", ":staged"]), read(path.join("staged"))], ["first", "second"]);
}

#[test]
fn a_repository_inside_build_output_is_work() {
    let (home, path) = crew();
    write(&path, "node_modules/patched/fix.js", "precious");
    home.git(&path.join("node_modules/patched"), &["init", "--quiet"]);
    assert_eq!(home.json("agent close auth/worker-1")["workspaceFreed"], true);
    let saved = home.sql("SELECT saved FROM workspace_trash")[0]["saved"].take();
    let path = Path::new(saved.as_str().unwrap());
    assert_eq!(read(path.join("node_modules/patched/fix.js")), "precious");
}

#[test]
fn a_missing_base_branch_is_a_warning_and_hides_no_path() {
    let (home, path) = crew();
    home.git(&home.project(), &["branch", "-m", "trunk"]);
    assert_has(&home.run("doctor -w auth").stdout, &["the base branch main is missing"]);
    let listed = home.run("workspace list -w auth");
    assert_has(&listed.stdout, &[path.to_str().unwrap()]);
    assert_has(&listed.failed(0), &["warning: workspace worker-1: the base branch main is missing"]);
}
