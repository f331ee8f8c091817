//! The dashboard. Most tests drive its pure `App`; the rest run the real binary on a terminal.

mod driver;
mod fixture;
pub mod pty;

mod attention;
mod clipboard;
mod config;
mod deaths;
mod demo;
mod graph;
mod handover;
mod herdr;
mod identity;
mod keys;
mod messages;
mod mouse;
mod picture;
mod random;
mod screens;
mod terminal;
mod text;
mod tmux;
mod views;
mod workspaces;
mod yanks;
