//! `task wait`, `agent wait` and `wait`.

use std::fs::File;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::fixtures::{assert_has, assert_keys, auth, each, run};
use crate::support::{Home, Outcome, eventually};

/// Ends a wait that would otherwise go on, whatever the machine's speed.
const BRIEFLY: &str = "--timeout 0.05";

/// `worker-1` has `design` in progress.
fn at_work() -> Home {
    let home = auth();
    home.spawn("auth/worker-1");
    home.ok("task claim auth/design --for worker-1");
    home
}

struct Waiting(Child);

impl Waiting {
    fn end(self) -> Outcome {
        let output = self.0.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Home {
    /// Returns once the wait has taken its bearings, which it does before it first asks tmux.
    fn begin(&self, line: &str) -> Waiting {
        let asked = self.root.join("asked");
        let tmux =
            self.script("tmux", &format!(": >{asked:?}\nexec {:?} \"$@\"", which::which("tmux").unwrap()));
        let mut command = self.mu_finding(&tmux, &format!("{line} --timeout 30"));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the wait to begin", || std::fs::remove_file(&asked).ok());
        Waiting(child)
    }

    fn report(&self, agent: &str, reports: &[&str]) {
        for report in reports {
            run(self.mu(&format!("agent report {report}")).env("MU_AGENT_NAME", agent)).succeeded();
        }
    }

    fn turn(&self, agent: &str, answer: &str) {
        self.report(agent, &["busy", &format!("needs_input --text {answer}")]);
    }

    /// Returns once tmux knows. Nothing has reaped it.
    fn kill(&self, agent: &str) {
        let pane = self.sql(&format!("SELECT pane_id FROM agents WHERE name = '{agent}'"));
        self.tmux(&["kill-pane", "-t", pane[0]["pane_id"].as_str().unwrap()]);
    }

    /// Writes what `mu sql` may not.
    fn record(&self, sql: &str) {
        rusqlite::Connection::open(self.db()).unwrap().execute_batch(sql).unwrap();
    }

    /// Stands in for a sender in mid-delivery to the only agent, for as long as the file is kept.
    fn begin_sending(&self) -> File {
        let run = self.sql("SELECT printf('%016x', token) AS run FROM runs")[0]["run"].take();
        let turn = File::create(self.state().join(format!("locks/pane-{}", run.as_str().unwrap()))).unwrap();
        turn.lock().unwrap();
        self.record(
            "INSERT INTO prompts (seq, id, run, text, mode, delivery, why, needs_you, sender, created_at)
         SELECT 1, 1, token, 'Go', 'plain', 'sending', NULL, 0, 'tester', seen_at FROM runs",
        );
        turn
    }

    #[track_caller]
    fn event(&self, line: &str, code: i32) -> Value {
        document(self.run(line), code)
    }

    /// Runs a document's `resume` as printed.
    #[track_caller]
    fn resume(&self, from: &Value, code: i32) -> Value {
        document(run(self.command("sh").args(["-c", from["data"]["resume"].as_str().unwrap()])), code)
    }
}

#[track_caller]
fn document(outcome: Outcome, code: i32) -> Value {
    assert_eq!(outcome.code, Some(code), "{outcome:#?}");
    serde_json::from_str(&outcome.stdout).unwrap()
}

/// As in `settled agent:auth/worker-1 Done`.
fn firing(document: &Value) -> String {
    let words = ["kind", "ref", "text"].map(|key| document["data"]["firing"][key].as_str());
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_dispatch_loop_runs_with_a_scripted_worker() {
    let home = auth();
    home.ok("agent spawn worker-1 -w auth --cli sh");
    home.ok("task claim design -w auth --for worker-1");
    home.ok(r#"agent send worker-1 -w auth 'mu task close design --evidence "designed"'"#);
    let said = home.ok("task wait design -w auth --timeout 60 --on-stall exit");
    assert_has(&said, &["all-of 1 reached CLOSED in ", "  ✓ design (CLOSED)"]);
    assert_has(&home.ok("agent close worker-1 -w auth"), &["Closed worker-1"]);
}

#[test]
fn all_any_and_first_span_workstreams_and_a_timeout_says_how_far_it_got() {
    let home = at_work();
    home.ok("task add page --title Page -w docs");
    let waiting = home.begin("task wait design docs/page -w auth --first --json");
    home.ok("task close auth/design");
    let first = document(waiting.end(), 0);
    assert_keys(&first["firing"], "workstreamName name status substate reachedAt");
    assert_eq!([&first["firing"]["qualifiedId"], &first["firing"]["owner"]], ["auth/design", "worker-1"]);
    assert!(home.ok("task wait docs/page auth/design --first").starts_with("auth/design\n"));

    assert!(home.ok("task wait '' auth/design '' --first").starts_with("auth/design\n"));
    home.refused("task wait '' -w auth", 2, "UsageError");

    let any = home.json("task wait docs/page auth/design --any");
    assert_eq!((&any["firing"], &any["timedOut"]), (&Value::Null, &json!([])));
    let late = home.event(&format!("task wait docs/page auth/design --json {BRIEFLY}"), 5);
    assert_eq!([each(&late["all"], "name"), each(&late["timedOut"], "name")], [["design"], ["page"]]);
    assert_eq!(late["nextSteps"][0]["command"], "mu task show page -w docs");

    home.ok("task close docs/page");
    assert_eq!(
        each(&home.json("task wait docs/page auth/design --timeout 0")["all"], "name"),
        ["page", "design"]
    );
    home.refused("task wait auth/nothing", 3, "TaskNotFoundError");
    for flags in ["--timeout 10m", "--timeout=-1", "--stuck-after nan", "--any --all", "--status done"] {
        home.refused(&format!("task wait auth/design {flags}"), 2, "UsageError");
    }
}

#[test]
fn the_death_of_an_owner_in_any_workstream_is_exit_6_and_no_other_death_is() {
    let home = at_work();
    home.ok("task add page --title Page -w docs");
    home.spawn("auth/worker-2");
    home.ok("task claim docs/page --for auth/worker-2");
    let waiting = home.begin("task wait docs/page");
    home.kill("worker-1");
    eventually("the reap", || (home.standing("auth/design") == "OPEN/todo").then_some(()));
    home.kill("worker-2");
    assert_has(&waiting.end().failed(6), &["worker-2, the owner of docs/page, has died"]);
}

#[test]
fn a_death_before_the_wait_is_reported_once_whoever_reaped_it() {
    for is_reaped in [false, true] {
        let home = at_work();
        home.report("worker-1", &["needs_input"]);
        home.kill("worker-1");
        if is_reaped {
            home.ok("reap");
        }
        let line = "task wait auth/design --stuck-after 0.001 --on-stall exit";
        home.refused(line, 6, "ReaperDetectedDuringWaitError");
        home.run(&format!("{line} {BRIEFLY}")).failed(5);
    }
}

#[test]
fn a_reap_is_success_for_a_wait_until_open() {
    let home = at_work();
    home.kill("worker-1");
    home.ok("task wait auth/design --status open --timeout 30");
}

#[test]
fn a_release_a_closed_agent_and_a_delete_are_not_death() {
    let home = at_work();
    home.spawn("auth/worker-2");
    let waiting = home.begin("task wait auth/design");
    home.ok("task release auth/design");
    home.kill("worker-1");
    home.ok("task claim auth/design --for worker-2");
    home.ok("agent close auth/worker-2");
    home.ok("task delete auth/design --yes");
    assert_has(&waiting.end().failed(3), &["auth/design was deleted"]);
}

#[test]
fn a_stopped_owner_is_a_stall_and_a_busy_or_unknown_one_never_is() {
    let home = at_work();
    let line = "task wait auth/design --stuck-after 0.001 --on-stall exit";
    for state in ["unknown", "busy"] {
        home.report("worker-1", &[state]);
        home.run(&format!("{line} {BRIEFLY}")).failed(5);
    }
    for state in ["needs_permission", "error", "needs_input"] {
        home.report("worker-1", &[state]);
        let error = home.refused(line, 7, "StallDetectedDuringWaitError");
        assert_has(error["message"].as_str().unwrap(), &["worker-1", "auth/design", state]);
        assert_eq!(error["nextSteps"][0]["command"], "mu agent read worker-1 -n 80 -w auth");
    }
    assert_has(&home.ok("log -w auth --intent wait.stall"), &["stalled", "owns design"]);
    home.run(&format!("{line} --status OPEN {BRIEFLY}")).failed(5);
    home.run(&format!("task wait auth/design --stuck-after 0 --on-stall exit {BRIEFLY}")).failed(5);

    let warned = home.run(&format!("task wait auth/design --stuck-after 0.001 --json {BRIEFLY}"));
    assert_eq!(warned.stderr.matches("warning: ").count(), 1, "{warned:?}");
    let late = document(warned, 5);
    assert_eq!(late["timedOut"][0]["stuck"], true);
    assert_eq!(late["nextSteps"][0]["command"], "mu agent read worker-1 -n 80 -w auth");

    // Idling before the claim is no stall.
    home.record("UPDATE runs SET state_since = '2020-01-01T00:00:00.000Z'");
    home.run(&format!("task wait auth/design --stuck-after 3600 --on-stall exit {BRIEFLY}")).failed(5);
}

#[test]
fn a_turn_that_ends_before_the_wait_begins_is_reported_once() {
    let home = at_work();
    home.turn("worker-1", "Earlier");
    home.ok("agent send auth/worker-1 true");
    home.run(&format!("agent wait auth/worker-1 {BRIEFLY}")).failed(5);
    home.turn("worker-1", "Done");
    home.record("UPDATE runs SET last_message = 'All done'");
    let done = home.json("agent wait auth/worker-1 --first --timeout 30");
    assert_eq!([&done["firing"]["state"], &done["firing"]["lastMessage"]], ["needs_input", "All done"]);
    home.run(&format!("agent wait auth/worker-1 {BRIEFLY}")).failed(5);
}

#[test]
fn an_unprompted_agent_has_to_be_busy_first_however_briefly() {
    let home = at_work();
    home.report("worker-1", &["starting"]);
    let waiting = home.begin("agent wait auth/worker-1");
    home.report("worker-1", &["needs_input --text Ready"]);
    home.record(
        "BEGIN; UPDATE runs SET turns = 1, detail = 'Quick', last_message = 'Quick';
         INSERT INTO run_states SELECT token, seen_at, 'busy', NULL, NULL FROM runs;
         INSERT INTO run_states SELECT token, seen_at, 'needs_input', 'Quick', NULL FROM runs; COMMIT",
    );
    assert_has(&waiting.end().succeeded(), &["✓ worker-1 (needs_input): Quick"]);

    home.report("worker-1", &["busy"]);
    let waiting = home.begin("agent wait auth/worker-1");
    home.report("worker-1", &["unknown"]);
    home.kill("worker-1");
    waiting.end().failed(6);
    home.refused("agent wait auth/worker-1", 6, "AgentDiedDuringWaitError");
    home.refused("agent wait auth/nobody", 3, "AgentNotFoundError");
}

#[test]
fn an_agent_with_a_prompt_on_its_way_has_not_settled() {
    let home = at_work();
    home.report("worker-1", &["busy"]);
    let _sender = home.begin_sending();
    home.report("worker-1", &["needs_permission --text Allow"]);
    let dialog = home.event(&format!("wait agent:auth/worker-1 {BRIEFLY}"), 0);
    assert_eq!(firing(&dialog), "input agent:auth/worker-1 Allow");
    home.turn("worker-1", "First");
    let held = home.resume(&dialog, 0);
    assert_eq!(firing(&held), "heartbeat");
    home.record("UPDATE prompts SET delivery = 'delivered'; UPDATE runs SET prompted_turn = turns");
    assert_eq!(firing(&home.resume(&held, 0)), "heartbeat");
    home.turn("worker-1", "Second");
    let done = home.resume(&held, 0);
    assert_eq!((&*firing(&done), &done["next"]), ("settled agent:auth/worker-1 Second", &Value::Null));
}

#[test]
fn a_prompt_that_is_answered_before_its_delivery_is_on_record_is_not_missed() {
    let home = at_work();
    let _sender = home.begin_sending();
    home.turn("worker-1", "Done");
    let waiting = home.begin("agent wait auth/worker-1");
    home.record(
        "BEGIN; UPDATE prompts SET delivery = 'delivered'; UPDATE runs SET prompted_turn = 0; COMMIT",
    );
    assert_has(&waiting.end().succeeded(), &["(needs_input): Done"]);
}

#[test]
fn a_turn_that_says_nothing_is_not_given_the_answer_of_the_one_before() {
    let home = at_work();
    home.turn("worker-1", "First");
    home.report("worker-1", &["busy", "needs_input"]);
    assert_eq!(firing(&home.event("wait agent:auth/worker-1@1", 0)).trim(), "settled agent:auth/worker-1");
}

#[test]
fn resume_reports_every_event_once_and_in_order() {
    let home = at_work();
    home.spawn("auth/helper-1");
    let mut last =
        home.event(&format!("wait task:auth/design task:auth/build agent:auth/helper-1 {BRIEFLY}"), 0);
    assert_keys(&last["data"], "firing snapshots cursor resume timedOut");
    assert_eq!((&last["ok"], &last["data"]["timedOut"]), (&true.into(), &true.into()));
    assert_eq!(last["next"]["commands"], json!([last["data"]["resume"]]));

    home.turn("helper-1", "One");
    home.ok("task close auth/build");
    home.ok("task open auth/build");
    home.report("helper-1", &["busy", "needs_permission --text Allow"]);
    home.turn("helper-1", "Two");
    for agent in ["worker-1", "helper-1"] {
        home.kill(agent);
        home.ok("reap");
    }
    home.spawn("auth/helper-1");
    for (event, code) in [
        ("settled agent:auth/helper-1 One", 0),
        ("closed task:auth/build", 0),
        ("input agent:auth/helper-1 Allow", 0),
        ("settled agent:auth/helper-1 Two", 0),
        ("dead task:auth/design", 6),
        ("dead agent:auth/helper-1", 6),
        ("heartbeat", 0),
    ] {
        last = home.resume(&last, code);
        assert!(firing(&last).starts_with(event), "not {event}: {last:#}");
    }
    home.ok("task close auth/design");
    last = home.resume(&last, 0);
    assert_eq!(firing(&last), "closed task:auth/design");
    assert_eq!([&last["data"]["resume"], &last["next"]], [&Value::Null; 2]);
}

#[test]
fn each_stall_is_reported_once() {
    let home = at_work();
    home.turn("worker-1", "Which?");
    let stall = home.event(&format!("wait task:auth/design --stuck-after 0.001 {BRIEFLY}"), 7);
    assert_eq!(firing(&stall), "stall task:auth/design Which?");
    let quiet = home.resume(&stall, 0);
    assert_eq!((&*firing(&quiet), &quiet["data"]["snapshots"][0]["stuck"]), ("heartbeat", &true.into()));
    home.turn("worker-1", "And?");
    assert_eq!(firing(&home.resume(&quiet, 7)), "stall task:auth/design And?");
    home.event(&format!("wait task:auth/design --stuck-after 0.001 --on-stall warn {BRIEFLY}"), 0);
}

#[test]
fn all_keeps_what_is_left_and_no_refs_means_what_the_caller_handed_out() {
    let home = at_work();
    home.ok("task claim auth/build --for worker-1");
    run(home.mu("task claim auth/review --for worker-1").env("USER", "other")).succeeded();
    let start = home.event(&format!("wait --all {BRIEFLY}"), 0);
    assert_eq!(each(&start["data"]["snapshots"], "ref"), ["task:auth/build", "task:auth/design"]);
    home.ok("task close auth/design");
    let half = home.resume(&start, 0);
    assert_eq!(
        (&*firing(&half), each(&half["data"]["events"], "ref")),
        ("heartbeat", vec!["task:auth/design"])
    );
    home.ok("task close auth/build");
    assert_eq!(each(&home.resume(&half, 0)["data"]["events"], "ref"), ["task:auth/build"]);
    assert_eq!(home.event("wait", 3)["error"], "NothingToWaitForError");
    assert_eq!(home.event("wait auth/design", 2)["ok"], false);
}

#[test]
fn a_ref_can_name_a_turn_and_an_incarnation() {
    let home = at_work();
    ["One", "Two", "Three"].into_iter().for_each(|answer| home.turn("worker-1", answer));
    let second = home.event("wait agent:auth/worker-1@1 --timeout 30", 0);
    assert_eq!(firing(&second), "settled agent:auth/worker-1 Two");
    let token = second["data"]["cursor"]["agent:auth/worker-1"]["incarnation"].as_str().unwrap();
    let next = mu::model::suggest::wait_turn("auth", "worker-1", "3", token).command(&Default::default());
    let line = format!("{} {BRIEFLY}", next.strip_prefix("mu ").unwrap());
    let quiet = home.event(&line, 0);
    assert_eq!(firing(&quiet), "heartbeat");

    home.ok("agent close auth/worker-1");
    home.spawn("auth/worker-1");
    assert_eq!(home.event(&line, 4)["error"], "StalePinError");
    assert!(firing(&home.resume(&quiet, 0)).starts_with("closed agent:auth/worker-1"));
}

#[test]
fn a_signal_still_gets_the_document() {
    let home = at_work();
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let waiting = home.begin("wait task:auth/design");
        kill_process(Pid::from_child(&waiting.0), signal).unwrap();
        let cut = document(waiting.end(), code);
        assert_eq!(
            (&*firing(&cut), &cut["data"]["snapshots"][0]["owner"]),
            ("interrupted", &"worker-1".into())
        );
        assert!(cut["data"]["resume"].is_string());
    }
}
