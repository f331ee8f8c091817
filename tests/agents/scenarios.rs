//! What is tested with every CLI. `main.rs` lists these.

use std::time::Instant;

use crate::cli::Cli;
use crate::rig::{Rig, until};

const AGENT: &str = "worker-1";

pub fn a_pasted_prompt_arrives_once_and_its_command_runs(rig: &Rig) {
    let started = Instant::now();
    rig.start(AGENT);
    println!("{} started in {:.1?}", rig.cli, started.elapsed());

    rig.submit(AGENT, "Before [[run mkdir made]] after");
    rig.wait_for(AGENT, "The command is over");
    assert!(rig.home.project().join("made").is_dir());
    assert_eq!(rig.mock.times_received("Before [[run mkdir made]] after"), 1);
    assert!(rig.mock.in_conversation("mkdir made"));
    until("the user's own hook", || rig.user_hook_runs() == 1);
}

/// Other scenarios rely on each of the mock's markers having its effect on each CLI.
pub fn the_mock_can_stall_fail_and_open_a_dialog(rig: &Rig) {
    rig.start(AGENT);

    rig.submit(AGENT, "First [[slow]]");
    rig.wait_for(AGENT, "tick");
    rig.mock.release();
    rig.wait_for(AGENT, "The slow reply is over");

    rig.submit(AGENT, "Second [[hang]]");
    until("the second prompt", || rig.mock.times_received("Second") == 1);
    assert!(!rig.screen(AGENT).contains("The wait is over"));
    rig.mock.release();
    rig.wait_for(AGENT, "The wait is over");

    rig.submit(AGENT, "Third [[error 400]]");
    rig.wait_for(AGENT, "scripted failure");

    // The failed prompt is still in the conversation, and must not fail this one.
    rig.submit(AGENT, "Fourth");
    rig.wait_for(AGENT, "You said: Fourth");
    rig.submit(AGENT, "Fourth");
    until("the same prompt to count twice", || rig.mock.times_received("Fourth") == 2);
    until("the second echo", || rig.screen(AGENT).matches("You said: Fourth").count() == 2);

    rig.submit(AGENT, "Fifth [[run touch asked]]");
    rig.wait_for(AGENT, rig.cli.permission_words());
    let asked = rig.home.project().join("asked");
    assert!(!asked.exists());
    // A dialog can be on the screen before it takes keys.
    std::thread::sleep(std::time::Duration::from_secs(1));
    rig.keys(AGENT, &[if rig.cli == Cli::Codex { "y" } else { "Enter" }]);
    until("the allowed command", || asked.exists());

    for prompt in ["First [[", "Second [[", "Third [[", "Fifth [["] {
        assert_eq!(rig.mock.times_received(prompt), 1, "{prompt}");
    }
}
