//! Which databases mu accepts, and what the doctor finds in one.

use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;

use super::fixtures::{assert_has, auth};
use crate::support::Home;

/// Returns the message.
#[track_caller]
fn assert_refused_untouched(home: &Home, class: &str) -> String {
    let files = || {
        let files = home.state().read_dir().unwrap().map(|entry| entry.unwrap().path());
        files.map(|path| (std::fs::read(&path).ok(), path)).collect::<std::collections::BTreeSet<_>>()
    };
    let before = files();
    let refusals =
        ["task add auth/x -t X", "workstream list", "doctor"].map(|line| home.refused(line, 4, class));
    assert!(files() == before, "the state folder changed");
    refusals[0]["message"].to_string()
}

#[test]
fn a_database_of_another_program_is_refused_untouched() {
    for (schema, hint) in
        [("CREATE TABLE recipes (x)", "not a mu database"), ("CREATE TABLE task_edges (x)", "mu import")]
    {
        let home = Home::new();
        std::fs::create_dir(home.state()).unwrap();
        Connection::open(home.db()).unwrap().execute_batch(schema).unwrap();
        assert_has(&assert_refused_untouched(&home, "ForeignDatabaseError"), &[hint]);
        std::fs::write(home.db(), "These are my notes, and not a database at all.\n").unwrap();
        assert_refused_untouched(&home, "ForeignDatabaseError");
    }
}

#[test]
fn a_newer_database_is_refused_untouched() {
    let home = auth();
    Connection::open(home.db()).unwrap().pragma_update(None, "user_version", 999).unwrap();
    assert_has(&assert_refused_untouched(&home, "SchemaTooNewError"), &["upgrade"]);
}

#[test]
fn the_state_folder_is_private() {
    assert_eq!(auth().state().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn the_deep_check_finds_a_write_made_behind_mus_back_and_its_remedy_works() {
    let home = auth();
    assert_eq!(home.json("doctor --deep")["ok"], true);
    let sql = "UPDATE tasks SET title = 'Smuggled' WHERE local_id = 'build'";
    Connection::open(home.db()).unwrap().execute_batch(sql).unwrap();
    let found = home.run("doctor --deep");
    assert_has(&found.stdout, &["auth/build", "mu sql"]);
    found.failed(5);
    home.sql(sql);
    assert_eq!(home.json("doctor --deep")["ok"], true);
}
