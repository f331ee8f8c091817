//! The one integration binary: the real `mu`, with real tmux, git and SQLite.
#![allow(clippy::unwrap_used)]

mod dashboard;
mod generated;
mod headless;
#[path = "../support/mod.rs"]
mod support;
