//! Whatever is done to a plan, its history, its `ready` view and a board that follows it all agree.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use mu::board::detail::{Content, Topic};
use mu::board::past::Cue;
use mu::board::{Facts, Loader, Plan};
use mu::crew::{Claim, Claimant, Closing, Crew, NewTask, Ref};
use mu::history::replay::Reel;
use mu::history::{self, Fields, log};
use mu::model::graph::Toward;
use mu::model::{Kind, Result, Substate, Task, TaskId};
use mu::store::{Db, Writer};
use mu::sys::{self, Paths};

use crate::support::Home;

const SEEDS: u64 = 10;
const STEPS: usize = 250;
const WORKSTREAMS: [&str; 2] = ["north", "south"];
const TASKS: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];

#[test]
fn after_random_writes_the_shuffled_ops_fold_to_the_live_tables() {
    for seed in 0..SEEDS {
        let (home, mut rng) = (Home::new(), Rng::with_seed(seed));
        let mut crew = Crew::open(Paths::in_folder(home.state()), None).unwrap();
        for round in 0..2 {
            play(&mut crew, &mut rng, STEPS / 2, |db, story| {
                let view = db.all("SELECT id FROM ready ORDER BY id", [], |row| row.get::<_, i64>(0));
                assert_eq!(view.unwrap(), ready(db), "seed {seed}: {story}");
            });
            let entries = log::entries(crew.db(), &log::Query::default()).unwrap();
            let mut ops: Vec<_> = entries.into_iter().map(|entry| entry.op).collect();
            ops.extend_from_within(..ops.len() / 4);
            rng.shuffle(&mut ops);
            let mut copy = Writer::open(&home.root.join(format!("copy-{round}.db"))).unwrap();
            let mut rest = &ops[..];
            while !rest.is_empty() {
                let batch = rest.split_off(..rng.usize(1..=rest.len().min(30))).unwrap();
                history::merge(&mut copy, batch).unwrap();
            }
            let (live, folded) = (crew.db().plan_rows().unwrap(), copy.plan_rows().unwrap());
            let only = |one: &BTreeSet<_>, other| one.difference(other).cloned().collect::<Vec<_>>();
            assert_eq!((only(&live, &folded), only(&folded, &live)), (vec![], vec![]), "seed {seed}");
        }
    }
}

#[test]
fn a_board_that_follows_random_writes_equals_one_that_is_loaded_afresh() {
    for seed in SEEDS..SEEDS + SEEDS / 2 {
        let (home, mut rng, facts) = (Home::new(), Rng::with_seed(seed), Facts::default());
        let mut crew = Crew::open(Paths::in_folder(home.state()), None).unwrap();
        let (reader, mut loaders) = (Db::open(&home.db()).unwrap(), BTreeMap::new());
        let mut steps = 0;
        play(&mut crew, &mut rng, STEPS, |_, story| {
            steps += 1;
            // A dashboard sees some commits one by one, and others several at a time.
            for (ws, every) in reader.workstreams().unwrap().iter().flat_map(|ws| [(ws, 1), (ws, 3)]) {
                if steps % every != 0 {
                    continue;
                }
                let loader =
                    loaders.entry((ws.name.clone(), every)).or_insert_with(|| Loader::new(&reader).unwrap());
                let overview = loader.overview(&reader, &facts, sys::now()).unwrap();
                let followed = loader.board(&reader, ws, &overview, &facts).unwrap().plan;
                let fresh = Plan::load(&reader, ws).unwrap();
                let lists = |plan: &Plan| {
                    [&plan.ready, &plan.in_progress, &plan.blocked, &plan.closed].map(Clone::clone)
                };
                assert_eq!(followed.tasks, fresh.tasks, "seed {seed}: {story}");
                assert_eq!(followed.graph, fresh.graph, "seed {seed}: {story}");
                assert_eq!(lists(&followed), lists(&fresh), "seed {seed}: {story}");
            }
        });
    }
}

#[test]
fn a_replay_of_any_step_equals_what_was_recorded_then() {
    // Row ids differ for a task that has since been deleted, and an owner is a live agent.
    let facts = |plan: &Plan| {
        let task = |(at, task): (usize, &Task)| {
            let blockers = plan.graph.next(at, Toward::Blockers).iter().map(|&it| plan.tasks[it].uid);
            (
                task.uid,
                (Task { id: TaskId(0), owner: None, ..task.clone() }, blockers.collect::<BTreeSet<_>>()),
            )
        };
        plan.tasks.iter().enumerate().map(task).collect::<BTreeMap<_, _>>()
    };
    for seed in 0..SEEDS {
        let (homes, mut rng) = ([Home::new(), Home::new()], Rng::with_seed(100 + seed));
        let [mut crew, mut peer] =
            [0, 1].map(|at| Crew::open(Paths::in_folder(homes[at].state()), None).unwrap());
        let mut recorded = BTreeMap::new();
        let mut record = |db: &Db, _: &str| {
            for ws in db.workstreams().unwrap() {
                let (seq, plan) = (log::newest(db, ws.uid).unwrap(), Plan::load(db, &ws).unwrap());
                recorded.insert((ws.uid, seq), (ws, facts(&plan)));
            }
        };
        play(&mut crew, &mut rng, STEPS / 2, &mut record);
        // Another machine's ops arrive out of order, with names and claims that clash.
        play(&mut peer, &mut rng, STEPS / 2, |_, _| {});
        let theirs = log::entries(peer.db(), &log::Query::default()).unwrap();
        let mut actions: Vec<Vec<_>> = theirs
            .chunk_by(|a, b| a.op.group == b.op.group)
            .map(|all| all.iter().map(|it| it.op.clone()).collect())
            .collect();
        rng.shuffle(&mut actions);
        let mut writer = Writer::open(&homes[0].db()).unwrap();
        for ops in actions {
            history::merge(&mut writer, &ops).unwrap();
            record(&writer, "");
        }
        play(&mut crew, &mut rng, STEPS / 2, &mut record);

        let (paths, mut reel, mut steps) =
            (Paths::in_folder(homes[0].state()), None, Vec::from_iter(recorded));
        assert!(steps.len() > 60);
        rng.shuffle(&mut steps);
        steps.sort_by_key(|((ws, _), _)| *ws);
        for ((uid, seq), (ws, then)) in steps {
            let mut index = Reel::new(uid);
            index.extend(crew.db()).unwrap();
            let step = Some(index.steps.iter().position(|step| step.seq == seq).unwrap());
            let read = Topic::Past(ws, Cue { step, last_looked: None }).read(crew.db(), &paths, &mut reel);
            let Content::Past(past) = read else { panic!("{read:?}") };
            assert_eq!(facts(&past.board.plan), then, "seed {seed}, op {seq}");
        }
    }
}

/// Takes random steps, and after each calls `check` with what the step was.
fn play(crew: &mut Crew, rng: &mut Rng, steps: usize, mut check: impl FnMut(&Db, &str)) {
    let mut changes = 0;
    for _ in 0..steps {
        let head = log::head(crew.db()).unwrap();
        let (story, outcome) = step(crew, rng);
        let changed = log::head(crew.db()).unwrap() != head;
        if let Err(error) = outcome {
            // One call's statements can add up to a status and a substate that do not go together.
            let is_refusal =
                matches!(error.kind, Kind::NotFound | Kind::Conflict) || error.message.contains("belongs to");
            assert!(is_refusal && !changed, "{story}: {error:?}");
        }
        changes += usize::from(changed);
        check(crew.db(), &story);
    }
    assert!(changes > steps / 4, "only {changes} of {steps} steps changed anything");
}

pub fn step(crew: &mut Crew, rng: &mut Rng) -> (String, Result<()>) {
    let ws = WORKSTREAMS[usize::from(rng.u8(..4) == 0)];
    let [name, other] = [(); 2].map(|()| rng.choice(TASKS).unwrap());
    let (task, others, number) =
        (Ref { workstream: ws.into(), name: name.into() }, [other.to_owned()], rng.u8(1..=100));
    // A plan that is nearly empty would refuse most steps.
    let is_sparse = crew.db().count("SELECT count(*) FROM tasks", []).unwrap() < TASKS.len() - 2;
    let choice = if is_sparse && rng.bool() { 0 } else { rng.u8(10..100) };
    let outcome = match choice {
        0..18 => {
            let new = NewTask {
                id: Some(name.into()),
                title: format!("Task {number}"),
                impact: number,
                effort_days: 0.1 * f64::from(number),
                blocked_by: others[..rng.usize(..2)].into(),
                note: rng.bool().then(|| "first".into()),
                note_author: None,
            };
            crew.add_task(ws, new).map(drop)
        }
        18..25 => crew.block(&task, &others).map(drop),
        25..27 => crew.unblock(&task, &others).map(drop),
        27..29 => crew.reparent(&task, &others).map(drop),
        29..35 => {
            let (task, claimant) = (rng.bool().then(|| name.into()), Claimant::Actor(Some(other.into())));
            crew.claim(Claim { workstream: ws.into(), task, claimant, force: rng.bool(), evidence: None })
                .map(drop)
        }
        35..38 => crew.release(&task, rng.bool(), None).map(drop),
        38..43 => {
            let substate = rng.bool().then_some(Substate::Wontfix);
            crew.close(&task, Closing { substate, why: Some("because".into()), ..Closing::default() })
                .map(drop)
        }
        43..46 => crew.reopen(&task, None).map(drop),
        46..48 => crew.park(&task, None).map(drop),
        48..50 => crew.unpark(&task).map(drop),
        50..53 => crew.add_note(&task, "the same words".into(), None).map(drop),
        53..55 => crew.update_task(&task, Fields { impact: Some(number), ..Fields::default() }).map(drop),
        55..57 => crew.delete_task(&task, true).map(drop),
        57 if rng.bool() => crew.teardown(ws, true).map(drop),
        57..61 => {
            let plan =
                format!("{{\"id\":\"{name}\",\"title\":\"In\",\"note\":\"n\",\"blockedBy\":[\"{other}\"]}}");
            crew.import(ws, plan.as_bytes(), false).map(drop)
        }
        _ => {
            let statements: Vec<_> = (0..rng.usize(1..=3)).map(|_| statement(rng, ws)).collect();
            let sql = statements.join(";\n");
            let outcome = crew.sql(&sql).map(drop);
            return (sql, outcome);
        }
    };
    (format!("verb {choice} on {ws}/{name} with {other}"), outcome)
}

fn statement(rng: &mut Rng, ws: &str) -> String {
    let [name, other] = [(); 2].map(|()| rng.choice(TASKS).unwrap());
    let home = format!("(SELECT id FROM workstreams WHERE name = '{ws}')");
    let [this, that] = [name, other]
        .map(|name| format!("(SELECT id FROM tasks WHERE workstream_id = {home} AND local_id = '{name}')"));
    let (status, number) = (rng.choice(["OPEN", "IN_PROGRESS", "CLOSED"]).unwrap(), rng.u8(1..=28));
    let or = rng.choice(["", "OR REPLACE", "OR IGNORE"]).unwrap();
    let rename = |id: &str, to: &str| format!("UPDATE {or} tasks SET local_id = '{to}' WHERE id = {id}");
    match rng.u8(..38) {
        0..4 => format!("INSERT {or} INTO tasks (workstream_id, local_id, title, status) VALUES ({home}, '{name}', 'SQL', '{status}')"),
        4..6 => format!("REPLACE INTO tasks (id, workstream_id, local_id, title) VALUES ({this}, {home}, '{other}', 'Same row')"),
        6..11 => format!("UPDATE tasks SET status = '{status}' WHERE id IN ({this}, {that})"),
        11 => format!("UPDATE tasks SET status = 'OPEN', substate = 'parked' WHERE id = {this}"),
        12 => format!("UPDATE tasks SET impact = {number}, title = title || '!' WHERE workstream_id = {home}"),
        13 => format!("UPDATE tasks SET created_at = '2020-01-{number:02}', updated_at = NULL WHERE id = {this}"),
        14 => format!("UPDATE tasks SET updated_at = '2021-01-{number:02}T10:00:00Z' WHERE id = {this}"),
        15..18 => rename(&this, other),
        18..20 => {
            let spare = format!("(SELECT id FROM tasks WHERE workstream_id = {home} AND local_id = 'spare')");
            [rename(&this, "spare"), rename(&that, name), rename(&spare, other)].join("; ")
        }
        20 => format!("DELETE FROM tasks WHERE id = {this}"),
        21..26 => format!("INSERT {or} INTO task_edges (from_task_id, to_task_id) VALUES ({this}, {that})"),
        26 => format!("DELETE FROM task_edges WHERE to_task_id = {this}"),
        27..29 => format!("UPDATE {or} task_edges SET from_task_id = {that} WHERE to_task_id = {this}"),
        29..31 => format!("INSERT INTO task_notes (task_id, content) VALUES ({this}, 'by SQL')"),
        31 => format!("REPLACE INTO task_notes (id, task_id, content) VALUES ((SELECT max(id) FROM task_notes WHERE task_id = {that}), {this}, 'replaced')"),
        32 => format!("UPDATE task_notes SET content = 'edited', author = NULL WHERE task_id = {this}"),
        33 => format!("DELETE FROM task_notes WHERE task_id = {this}"),
        34 => "UPDATE workstreams SET name = name || '_' WHERE name IN ('north', 'south');
            UPDATE workstreams SET name = iif(name = 'north_', 'south', 'north') WHERE name IN ('north_', 'south_')".into(),
        35 if rng.bool() => format!("INSERT {or} INTO workstreams (name) VALUES ('{ws}')"),
        36 if rng.bool() => format!("DELETE FROM workstreams WHERE name = '{ws}'"),
        _ => format!("UPDATE tasks SET title = title WHERE id = {this}"),
    }
}

/// The ids of the ready tasks, from nothing but statuses and edges.
fn ready(db: &Db) -> Vec<i64> {
    let tasks: Vec<(i64, String, String)> =
        db.all("SELECT id, status, substate FROM tasks ORDER BY id", [], |row| row.try_into()).unwrap();
    let edges: Vec<(i64, i64)> =
        db.all("SELECT from_task_id, to_task_id FROM task_edges", [], |row| row.try_into()).unwrap();
    let is_closed = |id| tasks.iter().any(|task| task.0 == id && task.1 == "CLOSED");
    let is_free = |id| edges.iter().all(|&(from, to)| to != id || is_closed(from));
    let ready = tasks
        .iter()
        .filter(|(id, status, substate)| status == "OPEN" && substate != "parked" && is_free(*id));
    ready.map(|task| task.0).collect()
}
