//! Landing and refreshing.

use std::process::Stdio;

use mu::model::Vcs;

use super::{Site, write};
use crate::headless::fixtures::{assert_has, each, read, run};
use crate::support::eventually;

on_both! {
    the_check_runs_on_the_rebased_work_and_the_users_other_changes_stay,
    a_conflict_changes_nothing_and_a_refresh_leaves_it_to_be_resolved,
    a_failed_check_lands_nothing_and_shows_why,
    what_lands_is_what_was_checked,
    the_users_changes_in_the_way_stop_a_landing,
    uncommitted_or_ignored_work_is_never_rebased_over,
    four_at_once_give_a_linear_history,
    a_landing_killed_at_any_step_loses_nothing_and_runs_again,
    a_base_that_the_user_is_not_on_moves_alone,
    an_agent_at_work_is_not_landed_by_others,
    commits_taken_off_the_base_stay_off,
    a_workspace_started_from_one_that_lands_keeps_its_files,
    a_renamed_base_is_found_again,
    an_unresolved_conflict_keeps_its_commits_in_view,
}

fn the_check_runs_on_the_rebased_work_and_the_users_other_changes_stay(site: &Site) {
    let (path, project) = (site.hire("worker-1"), site.project());
    site.commit(&path, "one", "1", "First");
    site.commit(&path, "two", "2", "Second");
    site.commit(&project, "base", "0", "Move the base");
    write(&project, "README.md", "mine");
    assert_eq!(each(&site.json("workspace commits auth/worker-1")["items"], "subject"), ["First", "Second"]);
    let landed = site.json("workspace land auth/worker-1 --verify 'echo noise; test -e base -a -e two'");
    assert_eq!(each(&landed["commits"], "subject"), ["First", "Second"]);
    assert_eq!(site.subjects_on_main()[..3], ["Second", "First", "Move the base"]);
    assert_eq!([read(project.join("two")), read(project.join("README.md"))], ["2", "mine"]);
    assert_eq!(site.json("workspace land auth/worker-1 --verify false")["landed"], false);
    assert_has(&site.ok("log -w auth"), &["landed", "2 commits on main"]);

    site.commit(&path, "three", "3", "Third");
    site.ok("workspace land auth/worker-1");
    assert_eq!(site.subjects_on_main()[..2], ["Third", "Second"]);
    assert_has(&site.ok("agent close auth/worker-1"), &["it held nothing"]);
}

fn a_conflict_changes_nothing_and_a_refresh_leaves_it_to_be_resolved(site: &Site) {
    let path = site.desk("worker-1");
    site.commit(&path, "README.md", "theirs\n", "Theirs");
    site.commit(&site.project(), "README.md", "mine\n", "Mine");
    let refusal = site.refused("workspace land auth/worker-1", 5, "WorkspaceConflictError");
    assert_has(&refusal.to_string(), &["README.md", "mu workspace refresh worker-1"]);
    assert_eq!(
        [read(path.join("README.md")), read(site.project().join("README.md"))],
        ["theirs\n", "mine\n"]
    );
    assert_eq!((&site.subjects_on_main()[0][..], &site.listed("worker-1")["dirty"]), ("Mine", &false.into()));

    assert_has(&site.run("workspace refresh auth/worker-1").failed(5), &["README.md", "cd "]);
    assert_has(&read(path.join("README.md")), &["<<<<<<<", "theirs", "mine"]);
    assert!(site.listed("worker-1")["unfinished"].is_string());
    site.refused("workspace land auth/worker-1", 4, "WorkspaceDirtyError");
    write(&path, "README.md", "both\n");
    site.either(&path, "git add -A; GIT_EDITOR=true git rebase --continue", "jj squash");
    site.ok("workspace land auth/worker-1");
    assert_eq!(read(site.project().join("README.md")), "both\n");
}

fn a_failed_check_lands_nothing_and_shows_why(site: &Site) {
    site.commit(&site.desk("worker-1"), "one", "1", "Work");
    site.configure("[workspace]\nverify = 'printf \"2 tests \\033[31mfailed\"; exit 3'");
    let said = site.run("workspace land auth/worker-1").failed(1);
    assert_has(&said, &["2 tests", "nothing has landed"]);
    assert!(!said.contains('\x1b') && !site.project().join("one").exists());
    assert_eq!(site.json("workspace land auth/worker-1 --verify true")["verified"], true);
}

fn what_lands_is_what_was_checked(site: &Site) {
    let path = site.desk("worker-1");
    site.commit(&path, "one", "1", "Work");
    site.refused("workspace land auth/worker-1 --verify 'echo fixed >one'", 4, "WorkspaceDirtyError");
    site.commit_all(&path, "Fix");
    let commit = if site.vcs == Vcs::Git {
        "git add -A; git commit -qm Late"
    } else {
        "jj commit -m Late; jj bookmark set main -r @-"
    };
    let check = site.script(
        "check",
        &format!("ls >>$HOME/seen; cd $MU_PROJECT_ROOT; test -e late && exit; touch late; {commit}"),
    );
    site.ok(&format!("workspace land auth/worker-1 --verify {}", check.display()));
    assert_eq!(site.subjects_on_main()[..3], ["Fix", "Work", "Late"]);
    assert_has(&read(site.root.join("seen")), &["late"]);
}

fn the_users_changes_in_the_way_stop_a_landing(site: &Site) {
    let (path, project) = (site.desk("worker-1"), site.project());
    ["README.md", "new", "kept.log"].iter().for_each(|file| write(&path, file, "theirs"));
    site.commit(&path, ".gitignore", "", "Work");
    for file in ["README.md", "new", "kept.log"] {
        let before = std::fs::read(project.join(file));
        write(&project, file, "mine");
        assert_has(
            &site.refused("workspace land auth/worker-1", 4, "CheckoutInTheWayError").to_string(),
            &[file],
        );
        assert_eq!((read(project.join(file)), site.subjects_on_main().len()), ("mine".into(), 2));
        before.map_or_else(
            |_| std::fs::remove_file(project.join(file)).unwrap(),
            |bytes| write(&project, file, bytes),
        );
    }
    site.ok("workspace land auth/worker-1");
}

fn uncommitted_or_ignored_work_is_never_rebased_over(site: &Site) {
    let path = site.desk("worker-1");
    site.commit(&path, "one", "1", "Work");
    write(&site.project(), ".gitignore", "");
    site.commit(&site.project(), ".env", "shared", "Track it");
    for file in ["draft", ".env"] {
        write(&path, file, "precious");
        for verb in ["land", "refresh"] {
            site.refused(&format!("workspace {verb} auth/worker-1"), 4, "WorkspaceDirtyError");
        }
        assert_eq!(read(path.join(file)), "precious");
        std::fs::remove_file(path.join(file)).unwrap();
    }
    assert_eq!(each(&site.json("workspace refresh auth/worker-1")["replayed"], "subject"), ["Work"]);
    assert_eq!(site.json("workspace refresh auth/worker-1")["changed"], false);
}

fn four_at_once_give_a_linear_history(site: &Site) {
    let names = ["worker-1", "worker-2", "worker-3", "worker-4"];
    names.iter().for_each(|name| site.commit(&site.desk(name), name, name, name));
    let alone = "mkdir $HOME/busy && sleep 0.1 && rmdir $HOME/busy";
    std::thread::scope(|scope| {
        for name in names {
            scope.spawn(move || site.ok(&format!("workspace land auth/{name} --verify '{alone}'")));
        }
    });
    let mut subjects = site.subjects_on_main();
    subjects[..4].sort();
    assert_eq!((&subjects[..4], subjects.len()), (&names.map(String::from)[..], 6));
    assert_eq!(site.git(&site.project(), &["rev-list", "--merges", "main"]), "");
    names.iter().for_each(|name| assert_eq!(read(site.project().join(name)), *name));
}

/// The nth call of the program, or the check, kills mu: in turn before it runs and once it has.
fn a_landing_killed_at_any_step_loses_nothing_and_runs_again(site: &Site) {
    let (path, project) = (site.desk("worker-1"), site.project());
    let count = r#"echo >>$HOME/calls; n=$(wc -l <$HOME/calls); end() { [ $n -ne $AT ] || kill -9 $(cat $HOME/pid); }"#;
    let body =
        format!(r#"{count}; [ $WHEN = after ] || end; real "$@"; code=$?; end 2>/dev/null; exit $code"#);
    let (program, check) =
        (site.wrapper(&site.vcs.to_string(), &body), site.script("check", &format!("{count}; end")));
    let mu = site.script("noted", "echo $$ >$HOME/pid; exec mu \"$@\"");
    let path_variable = site
        .mu_finding(&program, "")
        .get_envs()
        .find(|(name, _)| *name == "PATH")
        .unwrap()
        .1
        .unwrap()
        .to_owned();
    for round in 0.. {
        let (own, theirs) = (format!("own-{round}"), format!("base-{round}"));
        site.commit(&path, &own, "work", &own);
        site.commit(&project, &theirs, "base", &theirs);
        write(&project, "README.md", &own);
        write(&site.root, "calls", "");
        let mut land = site.command(&mu);
        land.args(["workspace", "land", "auth/worker-1", "--verify"]).arg(&check).env("PATH", &path_variable);
        let (at, when) = if site.vcs == Vcs::Git { (round / 2, round % 2) } else { (round, round % 2) };
        land.env("AT", (at + 1).to_string()).env("WHEN", ["before", "after"][when]);
        let code = land.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().code();
        site.ok("workspace land auth/worker-1");
        assert_eq!(site.subjects_on_main()[..2], [own.clone(), theirs], "round {round}");
        assert_eq!(
            [read(project.join(&own)), read(project.join("README.md"))],
            ["work", &own],
            "round {round}"
        );
        if code.is_some() {
            return assert!(code == Some(0) && at > 10, "round {round} ended with {code:?}");
        }
    }
}

fn a_base_that_the_user_is_not_on_moves_alone(site: &Site) {
    let project = site.project();
    site.commit(&site.desk("worker-1"), "one", "1", "Work");
    site.either(
        &project,
        "git checkout -qb feature; git commit -q --allow-empty -m Mine",
        "jj commit -m Mine",
    );
    write(&project, "one", "mine");
    site.ok("workspace land auth/worker-1");
    assert_eq!((&site.subjects_on_main()[0][..], &read(project.join("one"))[..]), ("Work", "mine"));
}

fn an_agent_at_work_is_not_landed_by_others(site: &Site) {
    site.commit(&site.hire("worker-1"), "one", "1", "Work");
    site.ok("task claim auth/design --for worker-1");
    let own = |line| run(site.mu(line).env("MU_AGENT_NAME", "worker-1")).succeeded();
    own("agent report busy");
    site.refused("workspace land auth/worker-1", 4, "WorkspaceInUseError");
    own("workspace land auth/worker-1");
}

#[test]
fn a_workspace_cannot_be_removed_while_its_check_runs() {
    let site = Site::new(Vcs::Git);
    site.commit(&site.desk("worker-1"), "one", "1", "Work");
    let check = "touch $HOME/began; until test -e $HOME/go; do sleep 0.02; done";
    std::thread::scope(|scope| {
        scope.spawn(|| site.ok(&format!("workspace land auth/worker-1 --verify '{check}'")));
        eventually("the check", || site.root.join("began").exists().then_some(()));
        let outcomes =
            ["workspace free auth/worker-1", "workstream teardown auth --yes"].map(|line| site.run(line));
        write(&site.root, "go", "");
        outcomes.into_iter().for_each(|outcome| assert_has(&outcome.failed(4), &["another mu"]));
    });
}

fn commits_taken_off_the_base_stay_off(site: &Site) {
    let project = site.project();
    site.commit(&project, "secret", "key", "Add a secret");
    let [idle, first, second] = ["idle", "first", "second"].map(|name| site.desk(name));
    site.commit(&first, "one", "1", "First");
    site.commit(&second, "two", "2", "Second");
    site.either(&project, "git reset -q --hard HEAD~", "jj bookmark set -B main -r main-; jj new main");
    assert_eq!(["idle", "first"].map(|name| site.listed(name)["commitsAhead"].clone()), [0, 1]);
    assert_eq!(site.json("workspace land auth/idle")["landed"], false);
    site.ok("workspace land auth/first");
    site.ok("workspace land auth/second");
    assert_eq!(site.subjects_on_main()[..3], ["Second", "First", "Ignore some files"]);
    assert_eq!(site.json("workspace refresh auth/idle")["changed"], true);
    assert!(!project.join("secret").exists() && !idle.join("secret").exists());

    site.either(&project, "git reset -q --hard HEAD~", "jj bookmark set -B main -r main-; jj new main");
    assert_eq!(each(&site.json("workspace land auth/second")["commits"], "subject"), ["Second"]);
}

fn a_workspace_started_from_one_that_lands_keeps_its_files(site: &Site) {
    site.commit(&site.desk("parent"), "one", "1", "First");
    site.ok("agent spawn auth/child --cli sh --workspace --from parent");
    let child = std::path::PathBuf::from(site.listed("child")["path"].as_str().unwrap());
    site.commit(&child, "two", "2", "Second");
    write(&child, "draft", "mine");
    site.commit(&site.project(), "base", "0", "Move the base");
    site.ok("workspace land auth/parent");
    assert_eq!(site.listed("child")["conflicts"], serde_json::json!([]));
    site.commit_all(&child, "Third");
    site.ok("workspace land auth/child");
    assert_eq!(site.subjects_on_main()[..4], ["Third", "Second", "First", "Move the base"]);
    assert_eq!(read(site.project().join("draft")), "mine");
}

fn a_renamed_base_is_found_again(site: &Site) {
    site.commit(&site.desk("worker-1"), "one", "1", "First");
    site.either(&site.project(), "git branch -m main trunk", "jj bookmark rename main trunk");
    let refusal = site.refused("workspace land auth/worker-1", 5, "VcsError");
    assert_has(&refusal.to_string(), &["main is missing", "workstream init auth --root ."]);
    site.ok("workstream init auth --root .");
    assert_eq!(site.json("workspace land auth/worker-1")["base"], "trunk");
}

fn an_unresolved_conflict_keeps_its_commits_in_view(site: &Site) {
    site.commit(&site.desk("worker-1"), "README.md", "theirs\n", "Theirs");
    site.commit(&site.project(), "README.md", "mine\n", "Mine");
    site.refused("workspace land auth/worker-1 --verify ''", 2, "UsageError");
    site.refused("workspace refresh auth/worker-1", 5, "WorkspaceConflictError");
    assert_eq!(site.listed("worker-1")["commitsAhead"], 1);
    assert_has(&site.ok("workspace commits auth/worker-1"), &["Theirs"]);
    assert_has(
        &site.ok("workspace list -w auth"),
        &[if site.vcs == Vcs::Git { "rebase" } else { "unresolved" }],
    );
}

#[test]
fn a_check_of_several_lines_runs_from_a_config_with_crlf() {
    let site = Site::new(Vcs::Git);
    site.commit(&site.desk("worker-1"), "one", "1", "First");
    write(
        &site.root,
        "config.toml",
        "\u{feff}[workspace]\r\nverify = \"\"\"\r\ntrue\r\ntest -f one\r\n\"\"\"\r\n",
    );
    let said = run(site.mu("workspace land auth/worker-1").env("MU_CONFIG", site.root.join("config.toml")));
    assert_has(&said.succeeded(), &["the check passed"]);
}
