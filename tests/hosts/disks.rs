//! A disk that is full or read-only gives a message with the way out, and nothing gets worse.

use std::ops::Deref;

use mu::store::Db;

use crate::support::{Home, finish};

/// A home whose state folder is a small disk of its own.
struct OnDisk(Home);

impl OnDisk {
    fn new() -> Self {
        let home = Self(Home::new());
        home.sh("mkdir state; mount -t tmpfs -o size=1m none state");
        home.ok("task add auth/design -t Design --note Brief");
        home
    }

    fn sh(&self, line: &str) {
        finish(self.command("sh").args(["-ec", line]).current_dir(&self.root), "").succeeded();
    }

    fn rows(&self) -> std::collections::BTreeSet<(String, String)> {
        Db::look_at(&self.db(), Db::plan_rows).unwrap()
    }

    #[track_caller]
    fn refuses(&self, line: &str, cause: &str, way_out: &str) {
        let said = self.run(line).failed(5);
        assert!(said.contains(cause) && said.contains(way_out), "{line}: {said}");
    }
}

impl Deref for OnDisk {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.0
    }
}

impl Drop for OnDisk {
    fn drop(&mut self) {
        let _ = self.command("umount").arg("--lazy").arg(self.state()).status();
    }
}

#[test]
fn a_full_disk_loses_nothing_and_works_again_once_it_has_room() {
    let home = OnDisk::new();
    let before = home.rows();
    let long = "x".repeat(100_000);
    // First there is too little room for the change, and then none at all.
    for spare in ["64K", "0"] {
        home.sh(&format!("cat /dev/zero >>state/filler || truncate -s -{spare} state/filler"));
        home.refuses(&format!("task note auth/design {long}"), "disk is full", "free some space");
    }
    home.ok("db backup elsewhere.db");
    assert!(
        home.run(&format!("db backup {}/copy.db", home.state().display()))
            .failed(5)
            .contains("free some space")
    );
    home.sh("test ! -e state/copy.db; rm state/filler");
    assert_eq!(home.rows(), before);
    home.ok("task note auth/design Again");
    home.ok("doctor --deep");
}

#[test]
fn a_read_only_folder_can_still_be_backed_up_and_rebuilt() {
    let home = OnDisk::new();
    home.sh("mount -o remount,ro state");
    for line in ["task list -w auth", "task close auth/design"] {
        home.refuses(line, "read-only", "mu db backup");
    }
    for line in ["db backup copy.db", "rebuild copy.db"] {
        home.ok(line);
        let copy = home.project().join("copy.db");
        assert_eq!(Db::look_at(&copy, Db::plan_rows).unwrap(), home.rows());
        std::fs::remove_file(copy).unwrap();
    }
}

#[test]
fn a_sync_folder_that_is_full_or_read_only_fails_no_command() {
    let (disk, home, peer) = (OnDisk::new(), Home::new(), Home::new());
    let synced =
        |home: &Home, line: &str| finish(home.mu(line).env("MU_SYNC_DIR", disk.state().join("sync")), "");
    synced(&home, "task add app/a -t A").succeeded();
    for (trouble, end, words) in [
        ("cat /dev/zero >state/filler || true", "rm state/filler", "No space left"),
        ("mount -o remount,ro state", "mount -o remount,rw state", "Read-only"),
    ] {
        disk.sh(trouble);
        let said = synced(&home, &format!("task note app/a {}", "x".repeat(20_000)));
        assert!(said.stderr.contains(words) && said.code == Some(0), "{}", said.stderr);
        disk.sh(end);
        assert_eq!(synced(&home, "task next -w app").stderr, "");
    }
    assert!(synced(&peer, "task notes app/a --json").succeeded().contains(r#""count":2"#));
    assert_eq!(synced(&peer, "task next -w app").stderr, "");
}
