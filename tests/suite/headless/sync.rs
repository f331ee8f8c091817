//! Sync, as two machines that share a folder see it.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use mu::store::Db;
use serde_json::Value;

use super::fixtures::{AUTH, assert_has, each, read, run};
use crate::support::{Home, Outcome, eventually};

pub struct Machine {
    pub home: Home,
    pub folder: PathBuf,
}

impl Machine {
    /// The laptop has the workstream `auth`.
    pub fn pair() -> [Self; 2] {
        let homes = [Home::new(), Home::new()];
        homes[0].import("auth", AUTH);
        let folder = homes[0].root.join("Sync/mu");
        homes.map(|home| Self { home, folder: folder.clone() }).map(|it| (it.ok("workstream list"), it).1)
    }

    pub fn mu(&self, line: &str) -> Command {
        let mut command = self.home.mu(line);
        command.env("MU_SYNC_DIR", &self.folder);
        command
    }

    fn run(&self, line: &str) -> Outcome {
        run(&mut self.mu(line))
    }

    /// It has to succeed with no warning.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert!(!outcome.stderr.contains("sync"), "{outcome:?}");
        outcome.succeeded()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}"))).unwrap()
    }

    fn check(&self, name: &str) -> Value {
        let report: Value = serde_json::from_str(&self.run("doctor --json").stdout).unwrap();
        report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap().clone()
    }

    fn files(&self) -> Vec<PathBuf> {
        mu::sys::paths::entries(&self.folder)
    }

    #[track_caller]
    fn agrees_with(&self, other: &Self) {
        [self, other, self].into_iter().for_each(|it| _ = it.run("workstream list").succeeded());
        let [own, theirs] = [self, other].map(|it| Db::open(&it.home.db()).unwrap().plan_rows().unwrap());
        assert_eq!(own, theirs);
    }
}

#[test]
fn ordinary_commands_carry_the_plan_and_different_fields_both_survive() {
    let [laptop, server] = Machine::pair();
    laptop.ok("workstream init app");
    laptop.ok("task add auth_fix -w app -t 'Fix the auth redirect' -i 80 -e 2");
    assert_has(&server.ok("task list -w app"), &["auth_fix", "Fix the auth redirect"]);
    server.ok("task close auth_fix -w app --evidence 'shipped in #412'");
    assert_has(&laptop.ok("task show auth_fix -w app"), &["CLOSED", "CLOSE: shipped in #412"]);

    laptop.home.ok("task update auth/design --impact 95");
    server.home.ok("task close auth/design");
    laptop.agrees_with(&server);
    let task = server.json("task show auth/design")["task"].take();
    assert!(task["impact"] == 95 && task["status"] == "CLOSED");
    assert!(["sync", "sync-fields", "sync-claims"].iter().all(|name| laptop.check(name)["status"] == "ok"));
    let report = laptop.json("sync");
    assert!(
        report["flushed"] == 0
            && report["peers"].as_array().unwrap().len() == 1
            && report["peers"][0]["behind"] == 0
    );
    assert!(laptop.files().iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o77 == 0));
}

#[test]
fn doctor_names_a_field_that_both_changed_a_task_that_both_claimed_and_a_merged_cycle() {
    let [laptop, server] = Machine::pair();
    laptop.ok("task add auth/a -t A");
    laptop.ok("task add auth/b -t B");
    server.ok("task update auth/build --title Heard");
    laptop.ok("task update auth/build --title 'Heard too'");
    laptop.agrees_with(&server);
    for (machine, impact, who, edge) in [(&laptop, 7, "ann", "a --by b"), (&server, 9, "bo", "b --by a")] {
        machine.home.ok(&format!("task update auth/review --impact {impact}"));
        machine.home.ok(&format!("task claim auth/design --self --actor {who}"));
        machine.home.ok(&format!("task block auth/{edge}"));
    }
    laptop.agrees_with(&server);
    for machine in [&laptop, &server] {
        assert_eq!(machine.check("sync-fields")["detail"], r#"auth/review.impact: "9" won over "7""#);
        assert_has(&machine.check("sync-claims").to_string(), &["warn", "auth/design", "(bo on", "(ann on"]);
        assert_has(&machine.check("cycles").to_string(), &["fail", "mu task unblock"]);
    }
    laptop.ok("task update auth/review --impact 8");
    laptop.ok("task release auth/design");
    assert!(["sync-fields", "sync-claims"].iter().all(|name| server.check(name)["status"] == "ok"));
}

#[test]
fn a_damaged_line_holds_up_no_other_and_its_writer_mends_it() {
    let [laptop, server] = Machine::pair();
    laptop.ok("task add auth/lost -t Damaged");
    laptop.ok("task add auth/later -t Later");
    let file = &laptop.files()[0];
    std::fs::write(file, read(file).replace("Damaged", "Dammage")).unwrap();
    std::fs::write(laptop.folder.join("other.jsonl"), "the TypeScript mu's").unwrap();
    let said = server.run("task list -w auth");
    assert!(said.stdout.contains("later") && !said.stdout.contains("lost"));
    assert_has(&said.stderr, &["skipped 1 line"]);
    assert_has(&server.check("sync").to_string(), &["warn", "--repair"]);
    laptop.agrees_with(&server);
    assert_eq!(server.check("sync")["status"], "ok");
    let peer = server.json("sync")["peers"][0]["machine"].as_str().unwrap().to_owned();
    assert_eq!(server.json(&format!("sync --repair {}", &peer[..4]))["ingested"], 0);
    server.run("sync --repair zz").failed(3);
    assert_eq!(read(laptop.folder.join("other.jsonl")), "the TypeScript mu's");
}

#[test]
fn a_file_saved_with_crlf_a_bom_and_blank_lines_reads_the_same() {
    let [laptop, _] = Machine::pair();
    let third = Machine { home: Home::new(), folder: laptop.home.root.join("copy") };
    std::fs::create_dir(&third.folder).unwrap();
    let text = read(&laptop.files()[0]).replace('\n', "\r\n\r\n");
    std::fs::write(third.folder.join("LAPTOP.OPS"), format!("\u{feff}{}", text.trim_end())).unwrap();
    third.ok("task list -w auth");
    third.agrees_with(&laptop);
}

#[test]
fn a_file_of_the_first_format_still_reads() {
    let home = Home::new();
    let machine = Machine { folder: home.project(), home };
    std::fs::write(machine.folder.join("093adf067e12b4a8.ops"), include_str!("first-format.ops")).unwrap();
    let task = machine.json("task show auth/build");
    assert!(task["task"]["status"] == "IN_PROGRESS" && task["task"]["impact"] == 7, "{task}");
    assert_eq!(
        (each(&task["blockers"], "name"), each(&task["notes"], "content")),
        (vec!["design"], vec!["Ünï \"x\""])
    );
    assert_eq!(machine.files().len(), 1);
}

#[test]
fn a_copied_or_restored_database_writes_a_file_of_its_own_and_loses_nothing() {
    let [laptop, server] = Machine::pair();
    laptop.home.ok("task note auth/design 'Not yet sent'");
    let backup = laptop.home.root.join("backup.db");
    laptop.home.ok(&format!("db backup {}", backup.display()));
    let copy = Machine { home: Home::new(), folder: laptop.folder.clone() };
    std::fs::create_dir(copy.home.state()).unwrap();
    std::fs::copy(&backup, copy.home.db()).unwrap();
    copy.ok("task note auth/design 'From the copy'");
    laptop.ok("task note auth/design 'After the backup'");
    std::fs::copy(&backup, laptop.home.db()).unwrap();
    laptop.home.ok("task note auth/design 'After the restore'");
    laptop.agrees_with(&copy);
    laptop.agrees_with(&server);
    assert_eq!(server.json("task notes auth/design")["count"], 4);
    assert_eq!(laptop.files().len(), 3);
}

#[test]
fn a_folder_that_was_emptied_or_set_back_is_filled_again() {
    let [laptop, server] = Machine::pair();
    let (file, old) = (laptop.files()[0].clone(), read(&laptop.files()[0]));
    laptop.ok("task close auth/design");
    std::fs::write(&file, old).unwrap();
    laptop.agrees_with(&server);
    std::fs::remove_dir_all(&laptop.folder).unwrap();
    server.ok("workstream list");
    Machine { home: Home::new(), folder: laptop.folder.clone() }.agrees_with(&laptop);
}

#[test]
fn a_folder_that_fails_or_hangs_warns_and_the_changes_go_out_later() {
    let [laptop, server] = Machine::pair();
    let blocked = Machine { home: Home::new(), folder: laptop.files()[0].clone() };
    let said = blocked.run("task add auth/a -t A");
    assert_has(&said.stderr, &["warning: sync:", "Not a directory"]);
    said.succeeded();

    // Opening a pipe that nobody writes to never returns.
    let pipe = laptop.folder.join("stuck.ops");
    run(laptop.home.command("mkfifo").arg(&pipe)).succeeded();
    for line in ["task close auth/design", "task close auth/build"] {
        let said = laptop.run(line);
        assert_eq!(said.stderr.matches("did not answer within 2 s").count(), 1, "{said:?}");
        said.succeeded();
    }
    assert_has(&laptop.check("sync").to_string(), &["warn", "did not answer"]);
    std::fs::remove_file(pipe).unwrap();
    assert_eq!(laptop.json("sync")["flushed"], 2);
    assert_eq!(server.json("task show auth/build")["task"]["status"], "CLOSED");
}

#[test]
fn a_database_named_alone_joins_only_when_told_and_another_can_be_read_directly() {
    let [laptop, server] = Machine::pair();
    let scratch = |line: &str| {
        run(server.mu(line).env_remove("MU_STATE_DIR").env("MU_DB_PATH", server.home.root.join("try.db")))
    };
    assert_has(&scratch("task add litter/a -t A").stderr, &["stays out of MU_SYNC_DIR"]);
    assert!(!laptop.ok("workstream list").contains("litter"));
    assert_has(&scratch("sync").succeeded(), &["now syncs through"]);
    assert_has(&laptop.ok("workstream list"), &["litter"]);

    let alone = Home::new();
    alone.refused("sync", 2, "SyncNotConfiguredError");
    let before = mu::sys::paths::entries(&laptop.home.state());
    alone.ok(&format!("sync --from {}", laptop.home.db().display()));
    assert_eq!(mu::sys::paths::entries(&laptop.home.state()), before);
    assert_eq!(alone.json("task list -w auth")["count"], 3);
}

#[test]
fn a_teardown_elsewhere_strands_no_agent_here() {
    let [laptop, server] = Machine::pair();
    server.home.spawn("auth/worker-1");
    laptop.ok("workstream teardown auth --yes");
    assert_has(
        &server.run("agent show auth/worker-1").stderr,
        &["auth was torn down elsewhere, and is kept"],
    );
    assert_eq!(laptop.json("task list -w auth")["count"], 3);
    server.ok("workstream teardown auth --yes");
    assert_eq!(laptop.json("workstream list")["count"], 0);
}

#[test]
fn a_wait_and_a_tail_hear_of_another_machines_change() {
    let [laptop, server] = Machine::pair();
    let tail = laptop.home.root.join("tail");
    let mut log =
        laptop.mu("log --tail -n 1 -w auth").stdout(std::fs::File::create(&tail).unwrap()).spawn().unwrap();
    eventually("the tail to start", || (!read(&tail).is_empty()).then_some(()));
    server.ok("task note auth/design Heard");
    let heard =
        std::panic::catch_unwind(|| eventually("the note", || read(&tail).contains("Heard").then_some(())));
    log.kill().and_then(|()| log.wait()).unwrap();
    assert!(heard.is_ok());

    server.ok("task note auth/design Again");
    let mut wait = laptop.mu("task wait auth/design --timeout 60").stdout(Stdio::null()).spawn().unwrap();
    eventually("the wait to start", || {
        laptop.home.ok("task notes auth/design").contains("Again").then_some(())
    });
    server.ok("task close auth/design");
    assert!(wait.wait().unwrap().success());
}

#[test]
fn a_delete_spares_work_that_it_had_not_heard_of_and_no_other() {
    for (delete, gone) in
        [("task delete auth/design --yes", "deleted"), ("workstream teardown auth --yes", "torn down")]
    {
        let [laptop, desk] = Machine::pair();
        desk.home.ok("task note auth/design precious");
        laptop.ok(delete);
        let met = desk.run("task show auth/design");
        assert_has(&met.stderr, &[&format!("was {gone} elsewhere, and is kept since it has newer work")]);
        assert_has(&laptop.ok("task show auth/design"), &["precious"]);
        laptop.ok(delete);
        desk.run("task show auth/design").failed(3);
        laptop.agrees_with(&desk);
    }
}

#[test]
fn one_file_imported_on_two_machines_doubles_no_note_and_brings_back_nothing() {
    let [laptop, desk] = Machine::pair();
    let plan = r#"{"id": "a", "title": "A", "note": "once"}
        {"id": "b", "title": "B", "blockedBy": ["a"]}
        {"id": "c", "title": "C", "note": "goes"}"#;
    laptop.home.import("both", plan);
    laptop.home.ok("task delete both/c --yes");
    laptop.home.ok("task unblock both/b --by a");
    desk.home.import("both", plan);
    laptop.agrees_with(&desk);
    assert_eq!(each(&desk.json("task list -w both")["items"], "name"), ["a", "b"]);
    let shown = desk.json("task show both/a");
    assert_eq!(each(&shown["notes"], "content"), ["once"]);
    assert_eq!(shown["dependents"], serde_json::json!([]));
}

#[test]
fn doctor_fails_a_database_that_lies_in_the_sync_folder() {
    let [laptop, _] = Machine::pair();
    assert_eq!(laptop.check("db-vs-sync")["status"], "ok");
    let inside = Machine { folder: laptop.home.root.clone(), home: laptop.home };
    assert_eq!(inside.check("db-vs-sync")["status"], "fail");
    inside.run("doctor").failed(5);
}
