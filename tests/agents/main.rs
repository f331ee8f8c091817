//! mu with the real agent CLIs, which talk to a mock model. Run it with `tests/agents/run`.
#![allow(clippy::unwrap_used)]

mod cli;
mod mock;
mod rig;
mod scenarios;
#[path = "../support/mod.rs"]
mod support;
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

for_each_cli!(states, sends, workspaces);
