//! mu with the real agent CLIs, which talk to a mock model. Run it with `tests/agents/run`.
#![allow(clippy::unwrap_used)]

mod cli;
mod executor;
mod mail;
mod mock;
mod rig;
mod scenarios;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod wire;

/// Makes a module for each CLI, with a test for each of these functions of `scenarios`.
macro_rules! for_each_cli {
    ($($scenario:ident),* $(,)?) => {
        for_each_cli!(pi = Pi: $($scenario)*);
        for_each_cli!(claude = Claude: $($scenario)*);
        for_each_cli!(codex = Codex: $($scenario)*);
        for_each_cli!(opencode = Opencode: $($scenario)*);
        for_each_cli!(gemini = Gemini: $($scenario)*);
    };
    ($module:ident = $cli:ident: $($scenario:ident)*) => {
        mod $module {
            $(
                #[test]
                fn $scenario() {
                    crate::scenarios::$scenario(&crate::rig::Rig::new(crate::cli::Cli::$cli));
                }
            )*
        }
    };
}

for_each_cli!(states, sends, workspaces, usage);

/// The sandbox has pids of its own, as a container has, and its session's leader is outside it.
#[test]
fn a_claim_works_with_no_terminal_and_no_visible_session() {
    assert_eq!(nix::unistd::getsid(None).unwrap().as_raw(), 0);
    let home = support::Home::new();
    home.import("auth", r#"{"id":"design","title":"Design"}"#);
    assert_eq!(home.json("task claim auth/design --self")["actorName"], "tester@session-0");
}
