//! Three machines with skewed clocks, whose files arrive in every wrong way, all end up the same.

use std::collections::BTreeSet;
use std::path::PathBuf;

use fastrand::Rng;
use mu::board::health::Level;
use mu::crew::{Crew, Undoing};
use mu::history::sync::Folder;
use mu::history::{Entity, log};
use mu::sys::{Paths, paths};

use super::history::step;
use crate::support::Home;

struct Machine {
    home: Home,
    crew: Crew,
    folder: Folder,
}

impl Machine {
    /// A clock that runs ahead leaves its mark in the stamps, which is all that orders ops.
    fn new(hours_ahead: i64) -> Self {
        let home = Home::new();
        let crew = Crew::open(Paths::in_folder(home.state()), None).unwrap();
        let machine = Self { folder: Folder::at(crew.db(), &home.root.join("sync")).unwrap(), crew, home };
        machine.run_ahead(hours_ahead * 3_600_000);
        std::fs::create_dir(&machine.folder.path).unwrap();
        machine
    }

    fn run_ahead(&self, milliseconds: i64) {
        let sql = "UPDATE machine_identity SET clock = max(clock, ?)";
        rusqlite::Connection::open(self.home.db())
            .unwrap()
            .execute(sql, [(mu::sys::now().0 + milliseconds) << 16])
            .unwrap();
    }

    fn sync(&mut self) {
        self.crew.sync(&self.folder, None).unwrap();
    }

    fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let read = |file: PathBuf| (file.file_name().unwrap().into(), std::fs::read(&file).unwrap());
        paths::entries(&self.folder.path).into_iter().map(read).collect()
    }

    fn own_files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let marks = self.crew.db().sync_progress(self.folder.key).unwrap().unwrap().marks;
        self.files()
            .into_iter()
            .filter(|(name, _)| marks.iter().any(|it| it.is_own && *name == *it.name))
            .collect()
    }

    fn notes_written(&self) -> BTreeSet<mu::model::Uid> {
        let entries = log::entries(self.crew.db(), &log::Query::default()).unwrap().into_iter();
        entries.filter(|entry| entry.op.entity == Entity::Note).map(|entry| entry.op.key).collect()
    }
}

fn simulate(seed: u64) {
    let (mut rng, skews) = (Rng::with_seed(seed), [0, 3, 50]);
    let (mut machines, mut in_flight) = (skews.map(Machine::new), Vec::new());
    // Nothing else touches this workstream, so each of its notes has to show everywhere in the end.
    machines.iter().for_each(|machine| _ = machine.home.ok("task add kept/notes -t Notes"));
    let (diary, mut written) =
        (mu::crew::Ref { workstream: "kept".into(), name: "notes".into() }, BTreeSet::new());
    for turn in 0..400 {
        let at = rng.usize(..3);
        let machine = &mut machines[at];
        match rng.u8(..100) {
            0..40 => {
                machine.run_ahead(skews[at] * 3_600_000);
                let (story, outcome) = step(&mut machine.crew, &mut rng);
                assert!(
                    outcome.as_ref().err().is_none_or(|error| error.kind != mu::model::Kind::Substrate),
                    "{story}: {outcome:?}"
                );
            }
            40..46 => {
                machine.crew.add_note(&diary, format!("note {turn}"), None).unwrap();
                written.insert(format!("note {turn}"));
            }
            46..54 => {
                let mut recent = log::changes_to_plans(machine.crew.db(), None, 6).unwrap();
                recent.retain(|(entry, _)| !entry.op.label.starts_with("kept"));
                if let Some((entry, _)) = rng.choice(recent) {
                    let outcome = machine.crew.undo(
                        &entry.op.group.to_string(),
                        rng.choice([Undoing::Safely, Undoing::ByForce]).unwrap(),
                    );
                    assert!(
                        outcome.as_ref().err().is_none_or(|error| error.kind == mu::model::Kind::Conflict),
                        "{:?}",
                        outcome.err()
                    );
                }
            }
            54..56 => {
                _ = machine.crew.rename("south", "north").or_else(|_| machine.crew.rename("north", "south"))
            }
            56..75 => {
                machine.sync();
                in_flight.extend(rng.choice(machine.files()));
            }
            _ if in_flight.is_empty() => {}
            _ => {
                // It stays in flight, and so can arrive again, after a newer one, or back at its writer.
                let (name, bytes): &(PathBuf, Vec<u8>) = rng.choice(&in_flight).unwrap();
                let length = if rng.u8(..4) == 0 { rng.usize(..=bytes.len()) } else { bytes.len() };
                let copy = name.with_extension(format!("sync-conflict-20270105-{turn:06}-ABCDEFG.ops"));
                std::fs::write(
                    machine.folder.path.join(if rng.u8(..6) == 0 { &copy } else { name }),
                    &bytes[..length],
                )
                .unwrap();
            }
        }
    }
    let notes: BTreeSet<_> = machines.iter().flat_map(Machine::notes_written).collect();
    machines.iter_mut().for_each(Machine::sync);
    // The second exchange carries the answers to deletes that had not heard of some work.
    for _ in 0..2 {
        for (name, bytes) in machines.iter().flat_map(Machine::own_files).collect::<Vec<_>>() {
            machines
                .iter()
                .for_each(|machine| std::fs::write(machine.folder.path.join(&name), &bytes).unwrap());
        }
        machines.iter_mut().for_each(Machine::sync);
    }
    for machine in &machines {
        let db = machine.crew.db();
        let [own, first] = [db, machines[0].crew.db()].map(|db| db.plan_rows().unwrap());
        assert_eq!(own.symmetric_difference(&first).next(), None);
        assert_eq!(machine.notes_written(), notes);
        let shown = db.notes(db.task(&db.workstream("kept").unwrap(), "notes").unwrap().id).unwrap();
        assert_eq!(shown.into_iter().map(|note| note.content).collect::<BTreeSet<_>>(), written);
        assert!(machine.crew.verify().unwrap().iter().all(|check| check.level == Level::Ok));
    }

    // A merge can close a cycle, which Doctor rightly fails until the edge that it names is removed.
    while let Some(command) = machines[0]
        .home
        .run("doctor --deep")
        .stdout
        .lines()
        .find_map(|line| line.split_once(": mu task unblock"))
    {
        machines[0].home.ok(&format!("task unblock{}", command.1));
    }
    machines[0].sync();
    for (name, bytes) in machines[0].own_files() {
        machines[1..]
            .iter()
            .for_each(|machine| std::fs::write(machine.folder.path.join(&name), &bytes).unwrap());
    }
    for machine in &mut machines {
        machine.sync();
        machine.home.ok("doctor --deep");
    }
}

/// `MU_TEST_SEEDS` asks for more.
#[test]
fn all_end_equal_with_every_note_and_a_clean_deep_check() {
    let seeds = std::env::var("MU_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    let failed: Vec<_> =
        (0..seeds).filter(|&seed| std::panic::catch_unwind(|| simulate(seed)).is_err()).collect();
    assert_eq!(failed, [0; 0], "these seeds failed");
}
