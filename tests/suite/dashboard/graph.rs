//! The layered graph, read off the screen as a person would read it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use fastrand::Rng;
use mu::board::{Board, Overview, Plan};
use mu::model::graph::Toward;
use mu::model::{State, Substate, Task, TaskId, Time, Uid};
use mu::view::graph::{Kind, Light, Node, Picture, Point, Tracks, paint};
use mu::view::{Ids, Look, Scene, glyphs};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::json;

use super::fixture::{Fixture, dashboard, dashboard_after};

const TITLES: [&str; 5] =
    ["日本語のタイトルがとても長い場合", "e\u{301}mo👩\u{200d}💻ji", "x", "Plain words", "─▶ ┼ │"];

fn random_plan(rng: &mut Rng) -> Plan {
    let count = rng.choice([3, 8, 15, 40, 150]).unwrap();
    let task = |id: i64| Task {
        id: TaskId(id),
        uid: Uid(id),
        name: format!("t{id}{}", "x".repeat(rng.usize(..3) * rng.usize(..9))),
        title: rng.choice(TITLES).unwrap().into(),
        state: State {
            substate: rng.choice([Substate::Todo, Substate::Active, Substate::Done]).unwrap(),
            ..State::default()
        },
        impact: 50,
        effort_days: f64::from(rng.u8(1..5)),
        owner: rng.bool().then(|| "作業者-1".into()),
        created_at: Time(0),
        updated_at: Time(0),
    };
    let tasks = (0..count).map(task).collect();
    let (has_cycles, mut edges) = (rng.bool(), BTreeSet::new());
    for _ in 0..rng.i64(..=count * 2).max(count / 2) {
        let [from, to] = [(); 2].map(|()| rng.i64(0..count));
        // Some are phases, in which each of a few tasks blocks each of a few others.
        let side = if rng.u8(..12) == 0 { 3 } else { 1 };
        let pairs = (0..side * side).map(|n| (from + n / side, to + n % side));
        edges.extend(
            pairs.filter(|(from, to)| has_cycles || from < to).map(|(from, to)| (TaskId(from), TaskId(to))),
        );
    }
    Plan::of(tasks, &Vec::from_iter(edges))
}

/// Whether lines may leave a symbol up, right, down and left.
fn arms(symbol: &str) -> Option<[bool; 4]> {
    let symbol = match symbol {
        "▼" => "┴",
        "▲" => "┬",
        "■" => "┼",
        other => other,
    };
    let index = glyphs::UNICODE.lines.chars().position(|it| symbol.starts_with(it))?;
    Some([27, 9, 3, 1].map(|digit| index / digit % 3 > 0))
}

/// The arrowheads that a reader reaches from `start`, going right, up and down along the lines.
fn follow(buffer: &Buffer, start: Point) -> BTreeSet<Point> {
    let (mut heads, mut seen, mut waiting) = (BTreeSet::new(), HashSet::new(), vec![(start, (1, 0))]);
    while let Some(((x, y), way)) = waiting.pop() {
        let symbol = buffer[(x as u16, y as u16)].symbol();
        if symbol == "▶" {
            heads.insert((x, y));
            continue;
        }
        let [mut up, right, mut down, left] = arms(symbol).expect("a line runs into text");
        if symbol == "■" {
            let reaches = |y: i32, arm: usize| {
                buffer
                    .cell((x as u16, y as u16))
                    .and_then(|cell| arms(cell.symbol()))
                    .is_some_and(|it| it[arm])
            };
            (up, down) = (reaches(y - 1, 2), reaches(y + 1, 0));
        }
        let ways = match way {
            (1, 0) if up && down && !left && !right => [false, true, false],
            _ => {
                assert!([down, left, up][(way.1 + 1) as usize], "a line breaks off at {x}, {y}");
                [up && way.1 != 1, right, down && way.1 != -1]
            }
        };
        assert!(ways.contains(&true) || left, "a line leads nowhere at {x}, {y}");
        for (_, way) in ways.into_iter().zip([(0, -1), (1, 0), (0, 1)]).filter(|(is_open, _)| *is_open) {
            waiting.extend(Some(((x + way.0, y + way.1), way)).filter(|next| seen.insert(*next)));
        }
    }
    heads
}

fn check_picture(seed: u64) -> usize {
    let mut rng = Rng::with_seed(seed);
    let board = Board { plan: Arc::new(random_plan(&mut rng)), ..Board::absent("random") };
    let (plan, look, ids, overview) = (&*board.plan, Look::bare(), Ids::of(&board.plan), Overview::default());
    let scene = Scene { board: &board, overview: &overview, look: &look, ids: &ids, now: Time(0) };
    let centre = rng.usize(..plan.tasks.len());
    let drawn = Tracks::new(plan, vec![true; plan.tasks.len()]).around(plan, centre);
    let every_edge = rng.bool();
    let picture = Picture::new(scene, &drawn, |_| true, every_edge, (rng.i32(20..240), rng.i32(10..60)));
    let mut buffer = Buffer::empty(Rect::new(0, 0, picture.size.0 as u16 + 1, picture.size.1 as u16));
    let area = buffer.area;
    paint(&mut buffer, area, scene, &picture, (0, 0), &Light::new(scene, Some(centre)));
    assert!(picture.node_of(centre).is_some());

    let place =
        |node: &Node| Rect::new(node.at.0 as u16, node.at.1 as u16, node.width as u16, node.height() as u16);
    let names_below = |node: &Node| {
        let cells = place(node).positions().filter(|at| i32::from(at.y) >= node.at.1 + 2);
        let text: String = cells
            .flat_map(|at| {
                [" ".repeat(usize::from(i32::from(at.x) == node.at.0)), buffer[at].symbol().into()]
            })
            .collect();
        text.split_whitespace().skip(1).map(String::from).collect::<Vec<_>>()
    };
    let mut uprights = HashSet::new();
    for pair in picture.edges.iter().flat_map(|edge| edge.route.windows(2)) {
        let ((x, from), (_, to)) = (pair[0], pair[1]);
        uprights.extend((from.min(to)..from.max(to)).map(|y| (x, y, from < to)));
    }
    assert!(uprights.iter().all(|&(x, y, is_down)| !uprights.contains(&(x, y, !is_down))), "a two-way line");
    let (mut edges, mut shortcuts) = (0, 0);
    for (index, node) in picture.nodes.iter().enumerate() {
        assert!(
            picture.nodes[..index].iter().all(|other| !place(other).intersects(place(node))),
            "{node:?} overlaps"
        );
        let row: String =
            (node.at.0..picture.size.0 + 1).map(|x| buffer[(x as u16, node.at.1 as u16)].symbol()).collect();
        let words: Vec<_> = row.splitn(3, ' ').collect();
        let (shown, hidden): (Vec<usize>, Vec<usize>) = match node.kind {
            Kind::More(toward, count) => {
                let hidden =
                    plan.graph.next(node.task, toward).iter().filter(|&&it| picture.node_of(it).is_none());
                assert_eq!((words[0], count), (&*format!("+{}", hidden.clone().count()), hidden.count()));
                (Vec::from_iter((toward == Toward::Blockers).then_some(node.task)), Vec::new())
            }
            kind => {
                assert_eq!(words[1], plan.tasks[node.task].name);
                let next =
                    plan.graph.next(node.task, Toward::Dependents).iter().filter(|_| kind == Kind::Task);
                next.partition(|&&it| picture.node_of(it).is_some())
            }
        };
        let start = (node.at.0 + (words[0].chars().count() + words[1].len() + 2) as i32, node.at.1);
        let has_line = words.get(2).is_some_and(|rest| rest.starts_with(['─', '━']));
        let heads = if has_line && (!shown.is_empty() || !hidden.is_empty()) {
            follow(&buffer, start)
        } else {
            BTreeSet::new()
        };
        let reached =
            heads.iter().map(|&(x, y)| picture.nodes.iter().find(|node| node.at == (x + 2, y)).unwrap());
        let (more, tasks): (Vec<_>, Vec<_>) = reached.partition(|node| matches!(node.kind, Kind::More(..)));
        let mut tasks: Vec<_> = tasks.iter().map(|node| node.task).collect();
        tasks.sort_unstable();
        let (lined, named): (Vec<usize>, Vec<_>) = shown.iter().partition(|it| tasks.contains(it));
        assert_eq!(tasks, lined, "from {node:?}");
        for &task in &named {
            assert!(names_below(picture.node_of(task).unwrap()).contains(&plan.tasks[node.task].name));
            assert!(
                plan.graph
                    .reached(&lined, Toward::Dependents, |it| picture.node_of(it).is_some())
                    .contains(&task)
            );
        }
        shortcuts += named.len();
        assert_eq!(
            more.iter().map(|it| it.task).collect::<Vec<_>>(),
            hidden.first().map(|_| node.task).as_slice()
        );
        edges += lined.len();
    }
    assert_eq!(shortcuts, if every_edge { 0 } else { picture.shortcuts });
    edges
}

#[test]
fn no_nodes_overlap_and_the_lines_from_each_task_lead_to_exactly_those_that_it_blocks() {
    let checked =
        |seed| std::panic::catch_unwind(|| check_picture(seed)).unwrap_or_else(|_| panic!("seed {seed}"));
    assert!((0..300).map(checked).sum::<usize>() > 5000);
}

/// Each task is given with its blockers.
fn graph_of(tasks: impl Iterator<Item = (String, Vec<String>)>) -> Fixture {
    let line = |(id, blockers): (String, _)| {
        json!({ "title": format!("Do {id}"), "id": id, "blockedBy": blockers }).to_string()
    };
    let mut mu = dashboard_after("import -", &tasks.map(line).collect::<Vec<_>>().join("\n"));
    mu.resize(132, 40).after("g");
    mu
}

#[test]
fn nodes_keep_their_places_while_only_states_change() {
    let mut mu = dashboard();
    let places = |mu: &mut Fixture| {
        ["oauth_flow ", "migrate ", "pen_test ", "docs_api ", "lint"].map(|id| mu.place_of(id))
    };
    mu.resize(200, 50).after("g");
    let before = places(&mut mu);
    for line in
        ["close schema", "close migrate", "claim csrf --self", "park docs_api", "close lint", "open schema"]
    {
        mu.change(&format!("task {line}"));
        assert_eq!(places(&mut mu), before, "{line}");
    }
    mu.sees("✓ migrate").after("Esc g").lacks("Migrate existing").sees("6 finished folded away");
    mu.change("task open tls_pin").sees("○ tls_pin");
}

#[test]
fn the_selection_lights_what_is_upstream_and_downstream_and_the_critical_path_is_bold() {
    use ratatui::style::{Color, Modifier};
    let mut mu = dashboard();
    mu.resize(200, 50).after("g").find("logout").after("Esc").is_on("logout").sees("frees 2");
    let cell = |id: &str| mu.buffer[mu.place_of(id)].clone();
    let colours = ["oauth_flow ", "pen_test ", "csrf "].map(|id| cell(id).fg);
    assert_eq!(colours, [Color::Yellow, Color::Cyan, Color::Reset]);
    assert_eq!(["oauth_flow ", "csrf "].map(|id| cell(id).modifier.contains(Modifier::BOLD)), [true, false]);
    assert!(mu.shows("pen_test ━"), "{}", mu.screen());
}

#[test]
fn a_long_chain_opens_on_its_start_and_can_be_walked_to_its_end() {
    let mut mu =
        graph_of((0..100).map(|n| (format!("n{n}"), (n.max(1) - 1..n).map(|it| format!("n{it}")).collect())));
    mu.sees("28 of 100 tasks").is_on("n0");
    (1..100).for_each(|n| _ = mu.after("l").is_on(&format!("n{n}")).sees(&format!(" n{} ", n - 1)));
    mu.after("v").is_in("Forest").is_on("n99").after("v").is_in("Graph").is_on("n99");
}

#[test]
fn a_task_with_many_blockers_counts_those_that_it_does_not_draw() {
    let blockers = || (0..200).map(|n| format!("n{n}"));
    let mut mu =
        graph_of(blockers().map(|id| (id, Vec::new())).chain([("hub".into(), blockers().collect())]));
    mu.after("l").is_on("hub").sees("+188 more").after("h").is_on("n0");
    (1..40).for_each(|n| _ = mu.after("j").is_on(&format!("n{n}")));
    (0..39).rev().for_each(|n| _ = mu.after("k").is_on(&format!("n{n}")));
}

#[test]
fn the_arrows_reach_each_of_many_separate_tasks() {
    let mut mu = graph_of((0..450).map(|n| (format!("n{n}"), Vec::new())));
    mu.resize(40, 14).sees("400 of 450");
    (1..450).for_each(|n| _ = mu.after("j").is_on(&format!("n{n}")));
    mu.after("g").is_on("n0").after("G").is_on("n449");
}

#[test]
fn a_hidden_blocker_leaves_a_mark_and_an_exact_id_matches_nothing_else() {
    let mut mu = dashboard();
    mu.resize(200, 50).after("g").lacks("more").after("i").sees("4 hidden").sees("+2 more");
    mu.after("i").find("lint").sees("1 task");
}

#[test]
fn a_tangled_track_names_its_shortcuts_until_asked_to_draw_them() {
    let mut mu = graph_of((0..5).map(|n| (format!("n{n}"), (0..n).map(|it| format!("n{it}")).collect())));
    mu.sees("6 shortcuts only named").sees("← n0 n1 n2 n3");
    assert!(!mu.shows("▲─▶") && !mu.shows("▲━▶") && !mu.shows("▼━▶"), "{}", mu.screen());
    mu.after("e").lacks("shortcuts").sees("← n0 n1 n2 n3");
    assert!(mu.shows("▲━▶") || mu.shows("▼━▶"), "{}", mu.screen());
}

#[test]
fn find_moves_the_selection_of_the_graph_or_the_forest_that_it_was_opened_from() {
    let mut mu = dashboard();
    mu.after("g i : l i n t Enter").is_in("Graph").is_on("lint").lacks("hidden");
    mu.after("v : l o g o u t Enter").is_in("Forest").is_on("logout").after("Esc").sees("3 Ready");
}

#[test]
fn a_list_of_blockers_that_the_view_cuts_says_so() {
    let name = |n: usize| format!("step_number_{n}");
    let mut mu = graph_of((0..5).map(|n| (name(n), (0..n).map(name).collect())));
    mu.resize(200, 40).lacks("…").resize(200, 8).sees("← step_number_0…");
}
