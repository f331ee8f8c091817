//! The queue of prompts: each arrives at most once, and what mu says of it is true.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use super::fixtures::{assert_has, auth, run};
use crate::support::{Home, Outcome, eventually};

const EVERY_PROMPT: &str = "SELECT printf('%016x', id) AS msgId, * FROM prompts";
const SPAWN: &str = "agent spawn auth/worker-1 --cli scripted";

/// With a scripted `worker-1` that is ready. Its couriers wait this long for a receipt.
fn crew(on_line: &str, patience_ms: &str) -> Home {
    let home = auth();
    home.scripted("", on_line);
    run(home.mu(SPAWN).env("MU_SEND_ACK_MS", patience_ms)).succeeded();
    home.await_state("auth/worker-1", "needs_input");
    home
}

fn send(text: &str) -> String {
    format!("--json agent send auth/worker-1 '{text}'")
}

/// Has each sender send its share, side by side. Returns what `send` made of each text.
fn in_parallel<T: Send>(
    senders: usize,
    share: usize,
    send: impl Fn(&str) -> T + Sync,
) -> BTreeMap<String, T> {
    let sender = |sender| {
        let texts = (0..share).map(|number| format!("<{sender}.{number:02}>"));
        texts.map(|text| (text.clone(), send(&text))).collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        let running: Vec<_> = (0..senders).map(|number| scope.spawn(move || sender(number))).collect();
        running.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

fn reply(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_default()
}

fn drain(home: &Home) {
    let waiting = || {
        let rows = home.sql("SELECT count(*) AS n FROM prompts WHERE delivery IN ('queued', 'sending')");
        rows[0]["n"].as_u64().unwrap()
    };
    let mut left = waiting();
    while left > 0 {
        left = eventually("the queue to move", || Some(waiting()).filter(|&now| now < left));
    }
}

/// Nothing came twice or joined to another, and both the senders and the record told the truth.
#[track_caller]
fn assert_truthful(home: &Home, outcomes: &BTreeMap<String, Outcome>) {
    let (heard, rows) = (home.heard(), home.sql(EVERY_PROMPT));
    let rows = rows.as_array().unwrap();
    assert!(heard.iter().all(|line| outcomes.contains_key(line)), "{heard:?}");
    for (text, outcome) in outcomes {
        let (times, reply) = (heard.iter().filter(|line| *line == text).count(), reply(outcome));
        let row = rows.iter().find(|row| row["msgId"] == reply["msgId"] || row["text"] == **text);
        let was_turned_away = reply.is_null() && outcome.code.is_some();
        let claims = [reply["delivery"].as_str(), row.and_then(|row| row["delivery"].as_str())];
        assert!(times <= 1, "{text} came {times} times");
        assert!(times == 1 || !claims.contains(&Some("delivered")), "{text} never came: {outcome:?}");
        assert!(times == 0 || !(was_turned_away || claims.contains(&Some("refused"))), "{text}: {outcome:?}");
    }
}

/// Returns once the agent has taken in all that was typed before.
fn finish_with_a_last_prompt(home: &Home, outcomes: &mut BTreeMap<String, Outcome>) {
    outcomes.insert("last".into(), home.run(&send("last")));
    drain(home);
    eventually("the last prompt", || home.heard().last()?.ends_with("last").then_some(()));
}

fn prompts_in_attention(home: &Home) -> Vec<Value> {
    let state = home.json("state -w auth");
    let needs = state["attention"].as_array().unwrap().iter().filter(|need| need["kind"] == "prompt");
    needs.map(|need| need["msgId"].clone()).collect()
}

#[test]
fn two_hundred_prompts_from_eight_senders_reach_a_slow_agent_once_each() {
    let home = auth();
    let discard = "stty -icanon min 0 time 0; cat >/dev/null; stty icanon min 1";
    home.scripted(
        &format!(r#"until [ -e "$HOME/go" ]; do sleep 0.05; done; {discard}"#),
        &format!("case $line in *.?0*) sleep 0.1; {discard};; esac"),
    );
    run(home.mu(SPAWN).env("MU_SEND_DELAY_MS", "0")).succeeded();
    let outcomes = std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually("every sender", || (home.rows_in("prompts") >= 8).then_some(()));
            std::fs::write(home.root.join("go"), "").unwrap();
        });
        in_parallel(8, 25, |text| run(home.mu(&send(text)).env("MU_SEND_DELAY_MS", "0")).succeeded())
    });
    drain(&home);
    // The sort is stable, so this also shows that each sender's prompts kept their order.
    let mut heard = home.heard();
    heard.sort_by_key(|line| line.chars().nth(1));
    assert_eq!(heard, outcomes.into_keys().collect::<Vec<_>>());
    assert_eq!(
        home.sql("SELECT delivery, count(*) AS n FROM prompts GROUP BY 1"),
        json!([{ "delivery": "delivered", "n": 200 }])
    );
}

#[test]
fn senders_killed_at_random_moments_send_nothing_twice() {
    let home = crew("", "300");
    let mut outcomes = in_parallel(2, 15, |text| {
        let mut sender = home.mu(&send(text));
        sender.env("MU_SEND_ACK_MS", "300").stdout(Stdio::piped()).stderr(Stdio::null());
        let mut sender = sender.spawn().unwrap();
        std::thread::sleep(Duration::from_millis(fastrand::u64(..200)));
        sender.kill().unwrap();
        let output = sender.wait_with_output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        Outcome { code: output.status.code(), stdout, stderr: String::new() }
    });
    outcomes.insert("next".into(), run(home.mu(&send("next")).env("MU_SEND_ACK_MS", "300")));
    finish_with_a_last_prompt(&home, &mut outcomes);
    assert_truthful(&home, &outcomes);
}

#[test]
fn a_tmux_call_that_fails_before_or_after_acting_makes_no_result_false() {
    let home = crew("", "300");
    let tmux = home.wrapper(
        "tmux",
        r#"case "$*" in *"$FAIL_AT"*) ;; *) real "$@"; exit;; esac
        [ "$ACT" = true ] && real "$@"
        echo 'lost the connection' >&2; exit 1"#,
    );
    let mut outcomes = BTreeMap::new();
    for (call, delivery) in [
        ("list-panes", None),
        ("load-buffer", Some("queued")),
        ("paste-buffer", Some("unknown")),
        ("Enter", Some("unknown")),
    ] {
        for acts in ["false", "true"] {
            let text = format!("{call} {acts}");
            let mut sender = home.mu_finding(&tmux, &send(&text));
            sender.envs([("FAIL_AT", call), ("ACT", acts)]);
            let outcome = run(sender.envs([("MU_SEND_ACK_MS", "300"), ("MU_SEND_READINESS_MS", "0")]));
            assert_eq!(reply(&outcome)["delivery"].as_str(), delivery, "{text}: {outcome:?}");
            outcomes.insert(text, outcome);
            // Looking at the agent sends a courier for whatever is held up.
            eventually("the agent to rest", || {
                let agent = home.await_state("auth/worker-1", "needs_input");
                let is_level = agent["turns"] == home.heard().len();
                (agent["queued"] == 0 && is_level).then_some(())
            });
        }
    }
    finish_with_a_last_prompt(&home, &mut outcomes);
    assert_truthful(&home, &outcomes);
    assert_eq!(home.heard(), ["load-buffer false", "load-buffer true", "Enter true", "last"]);
}

#[test]
fn a_late_acknowledgement_is_not_taken_for_that_of_the_next_prompt() {
    let home = crew("sleep 0.5; mu agent report busy; exit 1", "15000");
    let tmux = home.wrapper("tmux", r#"real "$@"; case "$*" in *Enter*) kill -KILL $PPID;; esac"#);
    let first = run(&mut home.mu_finding(&tmux, &send("first")));
    assert_eq!(first.code, None);
    let outcomes = [("first".into(), first), ("second".into(), home.run(&send("second")))];
    eventually("the reaper", || home.agents("auth").is_empty().then_some(()));
    assert_eq!(home.heard(), ["first"]);
    assert_truthful(&home, &outcomes.into());
}

#[test]
fn the_prompts_of_an_agent_that_dies_are_all_accounted_for() {
    let home = crew(r#"[ $((n += 1)) = 5 ] && kill -KILL $$"#, "15000");
    let outcomes = in_parallel(4, 5, |text| home.run(&send(text)));
    eventually("the reaper", || home.agents("auth").is_empty().then_some(()));
    assert_truthful(&home, &outcomes);
    let count = |delivery| home.rows_in(&format!("prompts WHERE delivery = '{delivery}'"));
    assert_eq!((home.heard().len(), count("delivered"), count("unknown")), (5, 4, 1));
    assert_eq!(count("refused"), home.rows_in("prompts") - 5);
    // Whoever was told "queued" has gone, so a loss after that needs the user.
    let needs = prompts_in_attention(&home);
    for (text, reply) in outcomes.iter().map(|(text, outcome)| (text, reply(outcome))) {
        let is_lost = reply["delivery"] == "queued" && !home.heard().contains(text);
        assert!(!is_lost || needs.contains(&reply["msgId"]), "{reply}");
    }
}

#[test]
fn sending_to_panes_as_they_exit_leaves_the_server_up() {
    let home = auth();
    let keeper = home.spawn("auth/keeper-1");
    let server = home.about_pane(&keeper, "#{pid}");
    // The pane ends after mu has seen it alive, and just before the call that is named.
    let tmux = home.wrapper(
        "tmux",
        r#"case "$*" in *"$END_AT"*)
            real -S "$HOME/tmux" send-keys -t "$PANE" C-c
            until [ "$(real -S "$HOME/tmux" display -p -t "$PANE" '#{pane_dead}')" != 0 ]; do :; done;;
        esac; real "$@""#,
    );
    for (call, delivery) in [("load-buffer", "refused"), ("paste-buffer", "refused"), ("Enter", "unknown")] {
        let pane = home.spawn("auth/worker-1 --command 'exec cat'");
        let outcome = run(home.mu_finding(&tmux, &send("hello")).env("END_AT", call).env("PANE", pane));
        assert_eq!(reply(&outcome)["delivery"], delivery, "{call}: {outcome:?}");
    }
    for _ in 0..4 {
        home.spawn("auth/worker-1 --command 'read -r _'");
        let outcomes = in_parallel(4, 2, |text| home.run(&send(text)));
        assert!(
            outcomes.values().all(|outcome| matches!(outcome.code, Some(0 | 1 | 3 | 4))),
            "{outcomes:#?}"
        );
        eventually("the reaper", || (home.agents("auth") == ["keeper-1"]).then_some(()));
    }
    assert_eq!(home.about_pane(&keeper, "#{pid}"), server);
    assert_eq!(home.tmux(&["list-buffers"]), "");
}

#[test]
fn an_unknown_delivery_needs_the_user_until_its_receipt_is_read() {
    let home = crew("continue", "0");
    let outcome = run(home.mu(&send("hello")).env("MU_SEND_ACK_MS", "0"));
    let id = reply(&outcome)["msgId"].as_str().unwrap().to_owned();
    assert_has(&outcome.failed(1), &["DeliveryUnknownError", &format!("--receipt {id}")]);
    assert_eq!(prompts_in_attention(&home), [id.as_str()]);
    eventually("the prompt", || (home.heard() == ["hello"]).then_some(()));
    home.ok("agent close auth/worker-1");
    home.refused("agent show auth/worker-1 --receipt nonsense", 3, "PromptNotFoundError");
    assert_eq!(prompts_in_attention(&home), [id.as_str()]);
    let receipt = home.json(&format!("agent show auth/worker-1 --receipt {id}"));
    assert_eq!((&receipt["delivery"], &receipt["text"]), (&json!("unknown"), &json!("hello")));
    assert_eq!(prompts_in_attention(&home), [""; 0]);
}

#[test]
fn a_withdrawn_prompt_is_handed_back_and_never_typed() {
    let home = crew(
        r#"[ "$line" = hold ] && { mu agent report busy; until [ -e ~/go ]; do sleep 0.05; done; }"#,
        "15000",
    );
    let [held, one, two, three] = ["hold", "one", "two", "three"].map(|text| reply(&home.run(&send(text))));
    let withdraw =
        |prompt: &Value| format!("agent withdraw auth/worker-1 {}", prompt["msgId"].as_str().unwrap());
    assert_has(&home.ok(&withdraw(&two)), &["Withdrew 1 prompt", "\ntwo"]);
    for late in [&held, &two] {
        home.refused(&withdraw(late), 4, "PromptNotQueuedError");
    }
    home.spawn("auth/worker-2");
    home.refused(&withdraw(&one).replace("worker-1", "worker-2"), 3, "PromptNotFoundError");

    home.ok("msg send auth/worker-1 Mail");
    let rest = home.json("agent withdraw auth/worker-1")["withdrawn"].take();
    let found: Vec<_> =
        rest.as_array().unwrap().iter().map(|it| (&it["msgId"], it["text"].as_str())).collect();
    assert_eq!(found, [(&one["msgId"], Some("one")), (&three["msgId"], Some("three"))]);
    assert_has(&home.json("agent withdraw auth/worker-1")["warnings"].to_string(), &["mu msg ack"]);
    assert_eq!(prompts_in_attention(&home), [""; 0]);

    std::fs::write(home.root.join("go"), "").unwrap();
    eventually("the message", || home.heard().concat().contains("Mail").then_some(()));
    assert!(!home.heard().iter().any(|line| ["one", "two", "three"].contains(&line.as_str())));
}

#[test]
fn a_wait_for_a_withdrawn_prompt_fails_at_once_and_an_ended_agents_prompts_are_handed_back() {
    let home = crew("mu agent report busy; sleep 600", "15000");
    home.ok(&send("hold"));
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| home.run(&format!("{} --wait", send("one"))));
        eventually("the queue", || (home.rows_in("prompts WHERE delivery = 'queued'") == 1).then_some(()));
        home.ok("agent withdraw auth/worker-1");
        assert_has(&waiting.join().unwrap().failed(4), &["PromptRefusedError", "withdrew it"]);
    });
    home.ok(&send("two"));
    home.ok("agent close auth/worker-1");
    assert_eq!(prompts_in_attention(&home).len(), 1);
    assert_eq!(home.json("agent withdraw auth/worker-1")["withdrawn"][0]["text"], "two");
    assert_eq!(prompts_in_attention(&home), [""; 0]);
    home.refused("agent withdraw auth/worker-9", 3, "AgentNotFoundError");
}

#[test]
fn a_delivered_prompt_leaves_its_text_in_neither_the_queue_nor_the_log() {
    const SECRET: &str = "sk-invented-0123456789";
    let home = crew("", "15000");
    let sent = home.json(&format!("agent send auth/worker-1 {SECRET}"));
    assert_eq!((&sent["delivery"], home.heard()), (&json!("delivered"), vec![SECRET.to_owned()]));
    for kept in [home.sql(EVERY_PROMPT).to_string(), home.ok("log --all -n 0 --json")] {
        assert!(kept.contains(sent["msgId"].as_str().unwrap()) && !kept.contains(SECRET), "{kept}");
    }
}

#[test]
fn a_send_can_wait_for_the_answer_to_its_own_prompt() {
    let home =
        crew(r#"mu agent report busy; mu agent report needs_input --text "re $line"; continue"#, "15000");
    for text in ["one", "two"] {
        let data = reply(&home.run(&format!("{} --wait", send(text))))["data"].take();
        assert_eq!(data["sent"]["delivery"], "delivered");
        assert_has(&data["firing"].to_string(), &["settled", &format!("re {text}")]);
    }
}

#[test]
fn a_mode_that_a_cli_cannot_do_is_refused_with_the_reason() {
    let home = crew("", "15000");
    home.spawn("auth/shell-1");
    for agent in ["worker-1", "shell-1"] {
        for (rest, reason) in [
            ("hello --steer", "could approve a dialog"),
            ("hello --fresh", "new conversation"),
            ("hello --interrupt", "how to interrupt"),
            ("/new --fresh", "takes no mode"),
        ] {
            let refusal =
                home.refused(&format!("agent send auth/{agent} {rest}"), 4, "SendModeUnsupportedError");
            assert_has(&refusal.to_string(), &[reason]);
        }
    }
    assert_eq!((home.rows_in("prompts"), home.heard()), (0, vec![]));
}
