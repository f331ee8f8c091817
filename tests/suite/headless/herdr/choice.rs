//! Which backend a verb takes.

use serde_json::Value;

use super::site;
use crate::headless::fixtures::{assert_has, auth, run};
use crate::support::Home;
use crate::support::herdr::Herdr;

fn chosen(home: &Home, variables: &[(&str, &str)]) -> Value {
    let report = run(home.mu("doctor --json").envs(variables.iter().copied())).succeeded();
    let mut environment = serde_json::from_str::<Value>(&report).unwrap()["environment"].take();
    assert_eq!(environment["mux"], environment["tmux"]);
    environment["mux"].take()
}

#[test]
fn each_rung_of_the_ladder_outranks_those_below_it() {
    let home = auth();
    let folder = |program| home.script(program, "").parent().unwrap().to_str().unwrap().to_owned();
    let (herdr, tmux) = (folder("herdr"), folder("tmux"));
    let both = format!("{herdr}:{tmux}");
    for (variables, backend) in [
        (&[("MU_MUX", "tmux"), ("HERDR_ENV", "1")][..], "tmux"),
        (&[("MU_MUX", "herdr"), ("TMUX_PANE", "%1")], "herdr"),
        (&[("HERDR_ENV", "1"), ("TMUX_PANE", "%1")], "herdr"),
        (&[("HERDR_ENV", "true")], "tmux"),
        (&[("TMUX_PANE", "%1"), ("PATH", &herdr)], "tmux"),
        (&[("TMUX", "none,1,0"), ("PATH", &herdr)], "tmux"),
        (&[("PATH", &both)], "tmux"),
        (&[("PATH", &herdr)], "herdr"),
    ] {
        assert_eq!(chosen(&home, variables)["name"], backend, "{variables:?}");
    }
    let neither = run(home.mu("--json agent spawn auth/w --command true").env("PATH", home.project()));
    assert_has(&neither.failed(5), &["NoMultiplexerError", "tmux or herdr"]);
    assert_has(
        &run(home.mu("task list -w auth").env("MU_MUX", "nope")).failed(1),
        &["unknown mux backend: nope"],
    );
}

#[test]
fn the_socket_is_found_as_herdr_finds_it_unless_mu_is_told_a_session() {
    let home = auth();
    let herdr = Herdr::start(&home, "crew");
    let path = herdr.socket.to_str().unwrap();
    let version = |variables: &[(&str, &str)]| {
        chosen(&home, &[&[("MU_MUX", "herdr")], variables].concat())["version"].take()
    };
    assert_eq!(version(&[("HERDR_SESSION", "crew")]), "0.8.2");
    assert_eq!(version(&[("HERDR_SOCKET_PATH", path), ("HERDR_SESSION", "other")]), "0.8.2");
    assert_eq!(version(&[("HERDR_SOCKET_PATH", path), ("MU_HERDR_SESSION", "other")]), Value::Null);
    assert_eq!(version(&[]), Value::Null);
}

#[test]
fn with_no_server_planning_and_doctor_work_and_a_spawn_says_what_is_missing() {
    let home = auth();
    let mu = |line| run(home.mu(line).env("MU_MUX", "herdr"));
    let missing = format!("no herdr server is running at {}/.config/herdr/herdr.sock", home.root.display());
    assert_has(&mu("doctor").succeeded(), &[&missing]);
    mu("task claim auth/design --self").succeeded();
    assert_has(&mu("workstream init other").stderr, &[&missing, "planning works"]);
    assert_has(&mu("agent spawn auth/w --cli sh").failed(5), &[&missing]);
    assert_eq!((home.agents("auth").len(), home.panes().len()), (0, 0));
}

#[test]
fn a_crew_stays_on_its_backend_and_its_agents_are_reached_from_the_other() {
    let (home, herdr) = site();
    let plain = |line| {
        let mut mu = home.mu(line);
        run(mu::mux::CHOOSING.into_iter().fold(&mut mu, std::process::Command::env_remove)).succeeded()
    };
    assert_has(&plain("agent spawn auth/one --cli sh"), &["herdr workspace focus w1"]);
    run(home.mu("agent spawn auth/two --cli sh").env("MU_MUX", "tmux")).succeeded();
    assert_eq!(herdr.all("tabs", "label"), ["shell", "one"]);
    assert_eq!(home.sessions(), ["mu-auth", "w1"]);
    assert_eq!(home.in_pane("auth/two", "echo ${HERDR_ENV-no} ${TMUX:+yes}").succeeded(), "no yes\n");
    plain("workstream teardown auth --yes");
    assert_eq!(home.panes(), [""; 0]);
}
