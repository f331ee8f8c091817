//! A new checkout is ready to use, in every kind of repository.

use std::os::unix::fs::symlink;

use mu::model::Vcs;

use super::{Site, write};
use crate::headless::fixtures::{assert_has, each, read, run};
use crate::support::{Home, eventually};

on_both! {
    included_files_are_copied_and_never_from_outside,
    the_set_up_runs_once_and_a_failure_leaves_nothing,
    it_can_start_from_another_commit_or_workspace,
    eight_spawns_at_once_all_succeed,
}

fn included_files_are_copied_and_never_from_outside(site: &Site) {
    let project = site.project();
    site.commit(
        &project,
        ".worktreeinclude",
        "\u{feff}.env\r\n\r\n# logs\r\n*.log\r\n../secret\r\n/../secret\r\n",
        "Include",
    );
    [".env", "deep/a.log", "target/built"].iter().for_each(|file| write(&project, file, *file));
    write(&site.root, "secret", "outside");
    symlink(site.root.join("secret"), project.join("link.log")).unwrap();
    let spawned = site.json("agent spawn auth/worker-1 --cli sh --workspace");
    assert_has(&spawned["warnings"].to_string(), &["link.log"]);
    let path = site.state().join("workspaces/auth/worker-1");
    assert_eq!([read(path.join(".env")), read(path.join("deep/a.log"))], [".env", "deep/a.log"]);
    assert!(
        ["target", "link.log", "../secret"].iter().all(|file| path.join(file).symlink_metadata().is_err())
    );
    assert_has(&site.ok("agent close auth/worker-1"), &["it held nothing"]);
    write(&site.hire("worker-2"), ".env", ".ENV");
    assert_has(&site.ok("agent close auth/worker-2"), &["files saved"]);
}

fn the_set_up_runs_once_and_a_failure_leaves_nothing(site: &Site) {
    site.configure("[workspace]\nsetup = 'echo no such package; exit 1'");
    let said = site.run("agent spawn auth/worker-1 --cli sh --workspace --task design").failed(5);
    assert_has(&said, &["no such package", "no agent was started"]);
    assert_eq!((site.rows_in("vcs_workspaces"), site.standing("auth/design")), (0, "OPEN/todo".into()));

    site.configure("[workspace]\nsetup = 'false'\n[workspace.project.'~/project']\nsetup = 'echo $MU_WORKSPACE >>set.log'");
    let path = site.desk("worker-1");
    site.hire("worker-1");
    assert_eq!(read(path.join("set.log")), "worker-1\n");
}

fn it_can_start_from_another_commit_or_workspace(site: &Site) {
    site.commit(&site.desk("worker-1"), "one", "1", "Work");
    site.refused("agent spawn auth/worker-2 --cli sh --workspace --from nowhere", 3, "RevisionNotFoundError");
    site.refused("agent spawn auth/worker-1 --cli sh --workspace --from main", 4, "WorkspaceExistsError");
    site.spawn("auth/worker-2 --workspace --from worker-1");
    site.in_pane("auth/worker-2", "test -e one").succeeded();
    assert_eq!(site.json("workspace commits auth/worker-2")["count"], 0);
    assert_eq!(site.json("workspace commits auth/worker-2 --since main")["count"], 1);
    site.ok("agent close auth/worker-2");
    let path = site.desk("worker-3");
    site.ok("workspace refresh auth/worker-3 --from worker-1");
    assert_eq!(read(path.join("one")), "1");
}

fn eight_spawns_at_once_all_succeed(site: &Site) {
    site.configure("[workspace]\nsetup = 'touch $HOME/$MU_WORKSPACE.began; until [ $(ls $HOME | grep -c began) = 8 ]; do sleep 0.05; done'");
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| site.spawn("auth/worker-1 --workspace --next-free"));
        }
    });
    let listed = site.json("workspace list -w auth")["items"].take();
    assert_eq!(
        each(&listed, "agentName"),
        (1..=8).map(|number| format!("worker-{number}")).collect::<Vec<_>>()
    );
    assert!(
        listed
            .as_array()
            .unwrap()
            .iter()
            .all(|item| item["inUse"] == true && item["dirty"] == false && item["ready"] == true)
    );
}

#[test]
fn a_set_up_that_was_cut_short_runs_again() {
    let site = Site::new(Vcs::Git);
    site.configure(
        "[workspace]\nsetup = 'test -e $HOME/again || kill -9 $(ps -o ppid= -p $PPID); touch $HOME/done'",
    );
    assert_eq!(site.run("agent spawn auth/worker-1 --cli sh --workspace").code, None);
    eventually("the first to end", || std::fs::remove_file(site.root.join("done")).ok());
    write(&site.root, "again", "");
    // The workspace is busy until the shell that ran the set-up has gone.
    eventually("the next spawn", || {
        (site.run("agent spawn auth/worker-1 --cli sh --workspace").code == Some(0)).then_some(())
    });
    assert!(site.root.join("done").exists());
}

/// Makes a workstream in `folder`, and lands a commit there. Returns the checkout.
fn round_trip(home: &Home, folder: &str, commit: &str) -> std::path::PathBuf {
    run(home.mu("workstream init auth").current_dir(home.root.join(folder))).succeeded();
    home.spawn("auth/worker-1 --workspace");
    home.in_pane("auth/worker-1", &format!("echo 1 >one && {commit}")).succeeded();
    home.ok("workspace land auth/worker-1");
    assert_eq!(read(home.root.join(folder).join("one")), "1\n");
    home.ok("workspace path auth/worker-1").trim().into()
}

const COMMIT: &str = "git add -A && git commit -m Work";

#[test]
fn a_linked_worktree_on_a_branch_of_any_name_can_be_the_root() {
    let home = Home::with_repository();
    home.git(&home.project(), &["branch", "-m", "trunk"]);
    home.git(&home.project(), &["worktree", "add", "-qb", "release/2.0", "../linked"]);
    round_trip(&home, "linked", COMMIT);
    assert!(!home.project().join("one").exists());
}

#[test]
fn a_jj_repository_need_not_share_its_folder_with_git() {
    let home = Home::new();
    let line = "jj git init --no-colocate; echo 0 >zero; jj commit -m Start; jj bookmark create trunk -r @-";
    run(home.command("sh").args(["-ec", line])).succeeded();
    round_trip(&home, "project", "jj describe -m Work");
    assert_has(&home.ok("state -w auth"), &["trunk", "Work", "Start"]);
}

#[test]
fn submodules_are_there_with_no_network_and_their_commits_land_too() {
    let home = Home::with_repository();
    let line = "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Lib; rm -rf ../lib";
    run(home.command("sh").args(["-ec", line])).succeeded();
    let path = round_trip(&home, "project", &format!("(cd lib && echo 2 >two && {COMMIT}) && {COMMIT}"));
    assert_eq!(read(path.join("lib/README.md")), "A project\n");
    home.ok("agent close auth/worker-1");
    home.ok("workspace purge --yes");
    home.git(&home.project(), &["submodule", "update", "--no-fetch"]);
    assert_eq!(read(home.project().join("lib/two")), "2\n");
}

#[test]
fn a_folder_without_version_control_says_so() {
    let home = Home::new();
    home.ok("workstream init auth");
    let refusal = home.refused("agent spawn auth/worker-1 --cli sh --workspace", 4, "NoProjectError");
    assert_has(&refusal.to_string(), &["needs a git or jj repository"]);
}

/// The stand-in answers as Sapling's documentation says that the program does.
#[test]
fn a_sapling_repository_has_its_commits_and_no_workspaces() {
    let home = Home::new();
    std::fs::create_dir(home.project().join(".sl")).unwrap();
    let sl =
        home.script("sl", &format!(r"printf '{}\n1700000000 0\ntester\nFrom Sapling\0'", "ab".repeat(20)));
    home.ok("workstream init auth");
    assert_has(&run(&mut home.mu_finding(&sl, "state -w auth")).succeeded(), &["abababa", "From Sapling"]);
    assert_has(&home.run("agent spawn auth/worker-1 --cli sh --workspace").failed(4), &["Sapling"]);
}
