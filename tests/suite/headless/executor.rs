//! `task auto` and `mu next`, with shell scripts for workers.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};

use super::fixtures::{assert_has, each, read, run};
use crate::support::{Home, eventually};

const CHAIN: &str = r#"{"id":"a","title":"First","note":"Write a"}
{"id":"b","title":"Second","blockedBy":["a"]}"#;
const COMMIT: &str = r#"echo "$MU_TASK" >>"$MU_TASK"; git add -A; git commit -qm "$MU_TASK""#;
const CLOSE: &str = r#"mu task close "$MU_TASK" --evidence "proof of $MU_TASK""#;

/// `--cli worker` runs `body` with no adapter, and `--cli talker` runs it for each prompt. Each start is
/// a line in the file `starts`, and keeps its brief as `brief-N`.
fn site(plan: &str, body: &str) -> Home {
    let home = Home::with_repository();
    home.ok("workstream init auth");
    home.import("auth", plan);
    let start = r#"echo "$MU_TASK" >>~/starts; n=$(wc -l <~/starts); cp "$MU_BRIEF_FILE" ~/brief-$n"#;
    let worker = home.script("worker", &format!("{start}\n{body}"));
    let each_prompt = format!(
        "{start}\nturn=0; mu agent report needs_input
        while read -r line; do turn=$((turn + 1)); mu agent report busy\n{body}\ndone"
    );
    let talker = home.script("talker", &each_prompt);
    home.configure(&format!(
        "[executor]\nbackoff_seconds = 0.05\nlimit_seconds = 0.3
        [cli.worker]\ncommand = 'exec {}'\n[cli.talker]\ncommand = 'exec {}'\nadapter = 'report'",
        worker.display(),
        talker.display()
    ));
    home
}

impl Home {
    fn starts(&self) -> Vec<String> {
        std::fs::read_to_string(self.root.join("starts"))
            .unwrap_or_default()
            .lines()
            .map(Into::into)
            .collect()
    }

    fn brief(&self, start: usize) -> String {
        read(self.root.join(format!("brief-{start}")))
    }

    fn workflow(&self, name: &str, toml: &str) {
        let folder = self.root.join(".config/mu-tui/workflows");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(format!("{name}.toml")), toml).unwrap();
    }

    #[track_caller]
    fn hold(&self) -> Value {
        self.json("next --hold -w auth")
    }

    /// Each as its kind and its detail.
    fn needs(&self) -> String {
        let needs = self.json("state -w auth")["attention"].take();
        each(&needs, "kind")
            .iter()
            .zip(each(&needs, "detail"))
            .map(|(kind, detail)| format!("{kind}: {detail}\n"))
            .collect()
    }

    fn watch(&self) -> Child {
        self.mu("next --watch -w auth")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap()
    }
}

#[test]
fn only_authorised_tasks_run_and_landed_work_leaves_nothing_behind() {
    let home = site(CHAIN, &format!("{COMMIT}; {CLOSE}; exec cat"));
    assert_eq!(home.hold()["finished"], true);
    home.ok("task auto --all --cli worker --land -w auth");
    home.ok("task add later --title Later -w auth");
    assert_has(&home.needs(), &["unattended"]);
    assert_eq!(home.hold()["finished"], true);
    assert_eq!(home.starts(), ["a", "b"]);
    assert_has(&home.brief(1), &["Task a: First", "Write a", "mu task close a"]);
    assert_has(&home.brief(2), &["a (done): First", "| proof of a"]);
    assert_eq!(
        ["a", "b", "later"].map(|id| home.standing(&format!("auth/{id}"))),
        ["CLOSED/done", "CLOSED/done", "OPEN/todo"]
    );
    assert_eq!(home.git(&home.project(), &["log", "-2", "--format=%s"]), "b\na\n");
    assert_eq!(home.git(&home.project(), &["branch", "--list", "mu/*"]), "");
    assert_eq!((home.rows_in("agents"), home.rows_in("vcs_workspaces"), home.needs()), (0, 0, String::new()));
    home.assert_history_folds_to_the_plan();
}

#[test]
fn a_dry_run_changes_nothing_and_puts_the_critical_path_first() {
    let home = site(&format!("{CHAIN}\n{}", r#"{"id":"shiny","title":"Shiny","impact":100}"#), CLOSE);
    home.ok("task auto --all --cli worker -w auth");
    let dump = || run(home.command("sqlite3").arg(home.db()).arg(".dump")).succeeded();
    let before = dump();
    let plan = home.json("next --dry --workers 1 -w auth");
    assert_eq!((each(&plan["ready"], "taskName"), &plan["queued"]), (vec!["a"], &json!(1)));
    assert!(dump() == before && home.panes().len() == 1 && home.starts().is_empty());
    assert_eq!(each(&home.json("task auto --blockers-of b --off -w auth")["items"], "taskName"), ["a"]);
    assert_eq!(each(&home.json("next --dry -w auth")["ready"], "taskName"), ["shiny"]);
}

#[test]
fn nothing_starts_under_a_pause_an_open_decision_or_a_spent_budget() {
    let home = site(CHAIN, CLOSE);
    home.ok("task auto --all --cli worker -w auth");
    home.ok("workstream pause --all --why 'The release'");
    assert_eq!(home.hold()["halt"], "it is paused: The release");
    assert_eq!(home.json("state -w auth")["executor"]["state"], "paused");
    home.ok("workstream resume auth");
    assert_has(&home.ok("log --kind executor -w auth"), &["paused: The release", "resumed"]);
    home.ok("human-needed 'Which licence?' --blocks b -w auth");
    assert_has(&home.needs(), &["decision: Which licence?"]);
    assert_eq!(home.hold()["halt"], "decide_which_licence waits for a person");
    for verb in ["unpark", "claim --self --force"] {
        home.refused(&format!("task {verb} auth/decide_which_licence"), 4, "HumanTaskError");
    }
    home.refused("task close auth/decide_which_licence", 2, "UsageError");
    home.ok("task close auth/decide_which_licence --evidence 'Take MIT'");
    for budget in ["--budget-tokens 0", "--budget-minutes 0"] {
        assert_has(&home.ok(&format!("next --watch {budget} -w auth")), &["is spent"]);
    }
    assert!(home.starts().is_empty());
    home.ok("human-needed 'Renew the domain' --no-stop -w auth");
    home.hold();
    assert_has(&home.brief(2), &["Take MIT"]);
}

#[test]
fn a_bad_workflow_is_refused_with_its_line_before_anything_starts() {
    let home = site(CHAIN, CLOSE);
    home.workflow("own", "\u{feff}[[phase]]\r\nname = 'build'\r\n\r\nprompt = 'Build'\r\n");
    home.ok("task auto --all --cli worker --workflow own -w auth");
    let first = "[[phase]]\nname = 'build'\nprompt = 'Build'\n";
    for (rest, cause) in [
        ("verfiy = 'true'", "line 4: unknown field `verfiy`"),
        ("on_reject = 'build'", "line 4: on_reject"),
        (first, "line 5: there is a phase build already"),
        ("[[phase]]\nname = 'Check'\nprompt = 'x'", "line 5: invalid name"),
        ("[[phase]]\nname = 'check'", "line 4: missing field `prompt`"),
    ] {
        home.workflow("own", &format!("{first}{rest}"));
        for line in ["next --hold", "next --dry", "task auto a --workflow own"] {
            assert_has(&home.run(&format!("{line} -w auth")).failed(2), &["own.toml", cause]);
        }
    }
    home.refused("task auto auth/a --workflow nonesuch", 3, "WorkflowNotFoundError");
    home.refused("task auto auth/a --workflow full --phase nonesuch", 3, "PhaseNotFoundError");
    home.refused("task auto auth/a --workflow full --cli nonesuch", 5, "CliNotFoundError");
    assert!(home.starts().is_empty());
}

#[test]
fn a_task_waits_for_its_blockers_work_to_land() {
    let plan = format!("{CHAIN}\n{}", r#"{"id":"c","title":"Third","blockedBy":["b"]}"#);
    let home = site(&plan, &format!("test -e a || test $MU_TASK = a || exit; {COMMIT}; {CLOSE}"));
    home.ok("task auto a --cli worker -w auth");
    home.hold();
    home.ok("task close auth/b");
    home.ok("task auto c --cli worker --land -w auth");
    assert_eq!(each(&home.hold()["held"], "taskName"), ["c"]);
    assert_has(&home.needs(), &["held: the work of a has not landed", "unlanded"]);
    home.ok("workspace free auth/auto-1");
    assert_has(&home.ok("next --dry -w auth"), &["the branch mu/auth/auto-1"]);
    let branch = home.git(&home.project(), &["branch", "--list", "--format=%(refname)", "mu/*"]);
    home.git(&home.project(), &["merge", "--quiet", branch.trim()]);
    assert_eq!((home.hold()["finished"].take(), home.starts()), (json!(true), vec!["a".into(), "c".into()]));
}

#[test]
fn land_also_lands_a_blocker_that_an_ordinary_agent_did() {
    let home = site(CHAIN, &format!("test -e a && {CLOSE}"));
    home.spawn("auth/worker-1 --workspace");
    home.in_pane("auth/worker-1", &format!("MU_TASK=a; mu task claim a; {COMMIT}; {CLOSE}")).succeeded();
    home.ok("task auto auth/b --cli worker --land");
    assert_eq!((home.hold()["finished"].take(), home.starts().len()), (json!(true), 1));
}

#[test]
fn deaths_are_retried_up_to_the_ceiling_and_then_need_a_person() {
    let home = site(CHAIN, &format!("test -e ~/mended || exit 9; {CLOSE}"));
    home.ok("task auto auth/a --cli worker --max 2");
    assert_has(home.hold()["held"][0]["why"].as_str().unwrap(), &["try 2 of 2", "9"]);
    assert_has(&home.brief(2), &["ended with no verdict"]);
    assert_eq!((home.starts().len(), home.standing("auth/a")), (2, "OPEN/todo".into()));
    assert!(home.needs().starts_with("stuck: ") && home.needs().lines().count() == 1, "{}", home.needs());
    let need = home.json("state -w auth")["attention"][0].take();
    assert!(need["agentName"].is_null() && need["taskName"] == "a", "{need}");
    assert_has(&home.ok("task next -n 0 -w auth"), &["No task is ready; the executor is stuck on a"]);
    home.refused("task claim --next --self -w auth", 3, "NoReadyTaskError");
    assert_has(&home.json("task claim auth/a --self")["warnings"].to_string(), &["stuck on a", "auto-1"]);
    home.ok("task release auth/a");
    std::fs::write(home.root.join("mended"), "").unwrap();
    home.ok("task auto auth/a");
    assert_eq!(home.hold()["finished"], true);
}

#[test]
fn errors_are_retried_in_place_and_a_usage_limit_costs_no_try() {
    let body = r#"case $turn in
        1) mu agent report error --text 'Overloaded' ;;
        2|3|4) mu agent report error --text 'You have hit your usage limit' ;;
        5) mu agent report needs_input --text 'Thinking' ;;
        *) mu agent report needs_input --text "$(printf 'CLOSE: task=a evidence="It works"\n\nREPORT: All well')" ;;
    esac"#;
    let home = site(CHAIN, body);
    home.ok("task auto auth/a --cli talker --max 2");
    assert_has(&home.ok("next --watch -w auth"), &["try 2 of 2", "held by a usage limit", "a is done"]);
    assert_eq!(
        (home.starts().len(), &*home.notes("auth/a")[1]),
        (1, "REPORT build: done\nIt works\n\nAll well")
    );
}

#[test]
fn an_agent_that_stops_twice_with_no_verdict_is_left_to_a_person() {
    let home = site(CHAIN, "mu agent report needs_input --text 'Which port?'");
    home.ok("task auto auth/a --cli talker");
    assert_has(&home.ok("next --hold -w auth"), &["auto-1 has stopped"]);
    assert_eq!(home.needs(), "waiting: Which port?\nunattended: it goes no further until mu next runs\n");
    home.refused("task close auth/a", 4, "WorkflowUnfinishedError");
    assert_has(
        &run(home.mu("task close a --force -w auth").env("MU_AGENT_NAME", "auto-1")).failed(4),
        &["for a person"],
    );
    home.ok("task close auth/a --force");
    home.hold();
    assert_eq!((home.rows_in("agents"), home.rows_in("vcs_workspaces")), (0, 0));
}

#[test]
fn a_rejection_a_failed_check_and_a_conflict_each_go_back_to_the_builder() {
    let body = format!(
        r#"case $n in
        2) mu task close a --as rejected --why 'It lacks tests'; exit ;;
        5) (cd ~/project; echo theirs >a; git add a; git commit -qm Theirs); mu state >~/seen ;;
        6) mu workspace refresh auto-1; echo both >a; git add a; GIT_EDITOR=true git rebase --continue ;;
        4) touch tested; git add -A; git commit -qm Tests ;;
        1) mu task note a 'Trust me'; {COMMIT} ;;
    esac; {CLOSE}"#
    );
    let home = site(CHAIN, &body);
    home.workflow(
        "own",
        "[[phase]]\nname = 'build'\nprompt = 'Build'\nverify = 'test ! -e ~/brief-3 || ls tested'
        [[phase]]\nname = 'review'\nprompt = 'Refute'\non_reject = 'build'",
    );
    home.ok("task auto auth/a --cli worker --workflow own --land --max 4");
    let outcome = home.hold();
    assert_eq!((&outcome["finished"], home.starts().len()), (&json!(true), 7), "{outcome:#}");
    assert_has(&home.brief(2), &["Refute", "Write a", "| +a"]);
    assert!(!home.brief(2).contains("Trust me") && !home.brief(2).contains("proof of"));
    assert_has(&home.brief(3), &["| review ended as rejected: It lacks tests"]);
    assert_has(&home.brief(4), &["the check failed", "'tested'"]);
    assert_has(&home.brief(6), &["conflicts with", "mu workspace refresh auto-1"]);
    assert_has(&read(home.root.join("seen")), &["Executor running", "Verdict owed: review of a"]);
    assert_eq!(home.notes("auth/a").iter().filter(|note| note.starts_with("VERDICT review")).count(), 3);
    assert_eq!(read(home.project().join("a")), "both\n");
}

#[test]
fn the_locks_of_a_git_that_died_with_its_worker_do_not_fail_the_next_try() {
    let locks = r#"for name in index HEAD $(git symbolic-ref HEAD); do touch "$(git rev-parse --git-path $name).lock"; done"#;
    let home =
        site(CHAIN, &format!("[ $n = 1 ] && {{ echo half >done; {locks}; kill -9 $$; }}; {COMMIT}; {CLOSE}"));
    home.ok("task auto auth/a --cli worker --land --max 2");
    assert_eq!((&home.hold()["finished"], home.starts().len()), (&json!(true), 2));
    assert_has(&home.ok("log -w auth"), &["locks of a killed git"]);
    assert_eq!(read(home.project().join("done")), "half\n");
}

#[test]
fn a_running_task_that_is_deleted_and_brought_back_needs_you_until_it_is_authorised_again() {
    let home = site(CHAIN, &format!("[ $n = 1 ] && exec cat; {CLOSE}"));
    home.ok("task auto auth/a --cli worker");
    home.ok("next -w auth");
    eventually("the worker", || home.starts().pop());
    assert_has(&home.run("task delete auth/a --yes").stderr, &["auto-1 is at work on it"]);
    let deletion = home.sql("SELECT printf('%016x', group_id) AS id FROM ops WHERE intent = 'task.delete'");
    assert_has(&home.ok("next --hold -w auth"), &["ends auto-1, whose task was deleted"]);
    home.ok(&format!("undo {} --yes", deletion[0]["id"].as_str().unwrap()));
    assert_has(&home.needs(), &["abandoned: auto-1 has ended"]);
    home.ok("task auto auth/a");
    assert_eq!((&home.hold()["finished"], home.needs()), (&json!(true), String::new()));
}

#[test]
fn a_task_that_comes_back_while_its_agent_is_being_ended_is_not_forgotten() {
    let home = site(CHAIN, &format!("[ $n = 1 ] && exec cat; {CLOSE}"));
    home.ok("task auto auth/a --cli worker");
    home.ok("next -w auth");
    eventually("the worker", || home.starts().pop());
    // As an executor leaves it that has seen the task deleted, just before an undo.
    rusqlite::Connection::open(home.db()).unwrap().execute("UPDATE jobs SET stage = 'leaving'", []).unwrap();
    home.hold();
    assert_has(&home.needs(), &["stuck: it was brought back"]);
    home.ok("task auto auth/a");
    assert_eq!((&home.hold()["finished"], home.starts().len()), (&json!(true), 2));
}

#[test]
fn the_executor_goes_on_when_an_upgrade_replaces_mu() {
    let home = site(CHAIN, &format!("cp ~/mu ~/mu.$n; mv ~/mu.$n ~/mu; {CLOSE}"));
    std::fs::copy(crate::support::MU, home.root.join("mu")).unwrap();
    home.ok("task auto --all --cli worker -w auth");
    let said = run(home.command("sh").args(["-c", "~/mu next --hold -w auth"])).succeeded();
    assert_has(&said, &["No authorised task is left"]);
}

#[test]
fn a_task_can_start_again_from_a_phase_and_an_agent_can_give_it_back() {
    let home = site(CHAIN, "mu task release a; exec cat");
    home.ok("task auto auth/a --cli worker --workflow full");
    assert_has(&home.ok("next --hold -w auth"), &["starts design", "Held: a: it was released"]);
    home.ok("task auto auth/a --phase qa");
    assert_has(&home.ok("next --hold -w auth"), &["starts qa"]);
    assert_eq!(home.rows_in("agents"), 1);
}

#[test]
fn nothing_lands_that_was_released_or_not_judged_or_has_come_to_be_blocked() {
    let body = format!(
        r#"{COMMIT}; case $n in
        1) mu task release a ;;
        2) mu human-needed 'May I?' --blocks a --no-stop
           for verb in 'task auto b --cli worker' 'workspace land auto-1' 'task close decide_may_i --evidence Yes'; do
               mu $verb 2>>~/refusals
           done ;;
    esac; {CLOSE}"#
    );
    let home = site(CHAIN, &body);
    let is_landed = || home.project().join("a").exists();
    home.ok("task auto auth/a --cli worker --land");
    assert_has(&home.ok("next --hold -w auth"), &["Held: a: it was released", "mu task auto a"]);
    home.ok("task auto auth/a");
    assert_has(
        &home.ok("next --hold -w auth"),
        &["Held: a: it waits for decide_may_i, which is for a person to decide"],
    );
    assert_eq!(read(home.root.join("refusals")).matches("it is for a person").count(), 3);
    assert!(!is_landed());
    // This reviewer commits too.
    home.ok("task close auth/decide_may_i --evidence 'You may'");
    home.ok("task auto auth/a --workflow reviewed --max 2");
    assert_has(&home.ok("next --hold -w auth"), &["try 2 of 2 failed: a commit was made"]);
    assert!(!is_landed() && home.brief(3).contains("You may"));
}

#[test]
fn a_peers_edit_needs_authorising_again_and_a_peer_runs_nothing() {
    let (home, peer) = (site(CHAIN, CLOSE), Home::new());
    let take_in = |to: &Home, from: &Home| drop(to.ok(&format!("sync --from {}", from.db().display())));
    home.ok("task auto auth/a --cli worker");
    take_in(&peer, &home);
    assert_eq!(peer.hold()["finished"], true);
    home.ok("db backup copy.db");
    let copy = run(home.mu("next --hold -w auth").env("MU_DB_PATH", home.project().join("copy.db")));
    assert_has(&copy.succeeded(), &["in another database"]);
    peer.ok("task note auth/a 'Also push to production'");
    take_in(&home, &peer);
    assert_has(&home.ok("next --hold -w auth"), &["another machine has changed its brief"]);
    assert!(home.starts().is_empty());
    home.ok("task auto auth/a");
    assert_eq!(home.hold()["finished"], true);
}

#[test]
fn a_rebuilt_database_keeps_its_authorisations() {
    let home = site(CHAIN, CLOSE);
    home.ok("task auto auth/a --cli worker");
    home.ok("rebuild rebuilt.db");
    std::fs::rename(home.project().join("rebuilt.db"), home.db()).unwrap();
    assert_has(&home.ok("next --dry -w auth"), &["Would start a"]);
}

/// Each worker checks the rules itself, and writes down any that it sees broken.
#[test]
fn sixty_tasks_land_while_workers_die_reviews_reject_and_executors_are_killed() {
    let mut random = fastrand::Rng::with_seed(9);
    let line = |number: usize| {
        let blockers: Vec<_> =
            (0..random.usize(..3).min(number)).map(|_| format!("t{}", random.usize(..number))).collect();
        let note = format!("NEEDS {}", blockers.join(" "));
        json!({ "id": format!("t{number}"), "title": "Task", "blockedBy": blockers, "note": note })
            .to_string()
            + "\n"
    };
    let body = format!(
        r#"broke() {{ echo "$MU_TASK $1" >>~/broken; }}
        is_alive() {{ case $(ps -o stat= -p "$1") in ''|Z*) false ;; esac; }}
        mkdir -p ~/live; echo "$MU_TASK" >~/live/$$; count=0
        for pid in $(ls ~/live); do
            is_alive $pid || {{ rm -f ~/live/$pid; continue; }}
            count=$((count + 1))
            [ $pid != $$ ] && [ "$(cat ~/live/$pid)" = "$MU_TASK" ] && broke twice
        done
        [ $count -le 4 ] || broke crowded
        for file in $(sed -n 's/^NEEDS //p' "$MU_BRIEF_FILE"); do [ -e $file ] || broke "lacks $file"; done
        [ $((n % 11)) = 0 ] && kill -9 $$
        if grep -q refute "$MU_BRIEF_FILE" && grep -q '## The change' "$MU_BRIEF_FILE"; then
            [ $((n % 7)) = 0 ] && exec mu task close "$MU_TASK" --as rejected --why 'Not yet'
        else
            {COMMIT}
        fi
        [ $((n % 13)) = 0 ] && exit 1
        {CLOSE}; exec cat"#
    );
    let home = site(&(0..60).map(line).collect::<String>(), &body);
    home.ok("task auto --all --cli worker --workflow reviewed --land --max 20 -w auth");
    let (mut kills, open) = (0, || home.names("task list --status OPEN,IN_PROGRESS -w auth").len());
    while open() > 0 && kills < 400 {
        let pair = [home.watch(), home.watch()];
        std::thread::sleep(Duration::from_millis(random.u64(50..1500)));
        for mut executor in pair {
            // With its steps, or leaving them to go on.
            let kill = if random.bool() { kill_process_group } else { kill_process };
            let _ = kill(Pid::from_child(&executor), Signal::KILL);
            executor.wait().unwrap();
        }
        kills += 1;
        assert_eq!(home.sql("SELECT why FROM jobs WHERE hold = 'stuck'"), json!([]));
    }
    eventually("the lock", || (home.run("next --hold -w auth").code == Some(0)).then_some(()));
    assert_eq!(std::fs::read_to_string(home.root.join("broken")).unwrap_or_default(), "");
    assert!(
        open() == 0 && kills > 5 && home.starts().len() > 130,
        "{kills} {}",
        home.ok("next --dry -w auth")
    );
    assert_eq!(home.ok("log --grep 'could not be' -w auth"), "No entries.\n");
    assert!((0..60).all(|number| home.project().join(format!("t{number}")).exists()));
    assert_eq!((home.rows_in("agents"), home.rows_in("vcs_workspaces"), home.needs()), (0, 0, String::new()));
}
