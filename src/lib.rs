//! mu, a terminal dashboard for a crew of coding agents. The library exists for the binary and its
//! tests; it is not a stable interface. `docs/architecture.md` describes the layers.

pub mod board;
pub mod cli;
pub mod crew;
pub mod demo;
pub mod harness;
pub mod history;
pub mod mcp;
pub mod model;
pub mod mux;
pub mod store;
pub mod sys;
pub mod tui;
pub mod vcs;
pub mod view;
