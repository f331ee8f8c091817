//! The herdr backend, against the stand-in of `support::herdr`.

mod agents;
mod choice;
mod faults;

use serde_json::{Value, json};

use super::fixtures::{auth, each};
use crate::support::Home;
use crate::support::herdr::Herdr;

/// The plan `auth`, with its workspace in herdr.
fn site() -> (Home, Herdr) {
    let mut home = auth();
    let herdr = home.use_herdr();
    home.ok("workstream init auth");
    (home, herdr)
}

impl Herdr {
    /// Of the `workspaces`, `tabs` or `panes`, one field of each.
    fn all(&self, things: &str, field: &str) -> Vec<String> {
        let snapshot = self.call("session.snapshot", json!({}));
        each(&snapshot["snapshot"][things], field).into_iter().map(Into::into).collect()
    }

    /// A workspace of the user's own. Returns its shell.
    fn users_own(&self, label: &str) -> Value {
        self.call("workspace.create", json!({ "label": label }))["root_pane"].take()
    }
}

impl Home {
    /// How each run that has ended did so.
    fn endings(&self) -> Vec<String> {
        let sql =
            "SELECT end_cause || ': ' || exit AS how FROM runs WHERE ended_at NOTNULL ORDER BY started_at";
        each(&self.sql(sql), "how").into_iter().map(Into::into).collect()
    }
}
