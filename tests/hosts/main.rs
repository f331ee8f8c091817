//! `tests/hosts/run` runs these, as root of private network and mount namespaces.
#![allow(clippy::unwrap_used)]

mod disks;
#[path = "../support/mod.rs"]
mod support;
mod syncthing;
