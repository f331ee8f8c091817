//! No input, size or change of the data makes the dashboard panic or write.

use crossterm::event::{Event, MouseButton, MouseEventKind};
use fastrand::Rng;
use mu::board::detail::Content;
use mu::store::Db;
use mu::tui::Message;
use mu::tui::keymap::Keymap;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::driver::{key, mouse};
use super::fixture::{Fixture, PAGES, dashboard};
use super::pty::{Pty, crew, programs};

const STEPS: usize = 500;

fn size(rng: &mut Rng) -> (u16, u16) {
    let (widest, tallest) = rng.choice([(4, 4), (40, 12), (100, 20), (150, 30), (250, 50)]).unwrap();
    (rng.u16(1..=widest), rng.u16(1..=tallest))
}

/// Some of these are rightly refused.
fn change_data(mu: &mut Fixture, rng: &mut Rng) {
    let names: Vec<String> =
        Db::open(&mu.home.db()).unwrap().all("SELECT local_id FROM tasks", [], |row| row.get(0)).unwrap();
    let [one, other] = [(); 2].map(|()| rng.choice(&names).map_or("none", String::as_str));
    let sql = |sql: &str| mu.tables().execute_batch(sql).unwrap();
    let line = match rng.u8(..24) {
        0..4 => format!("task close {one} -w auth"),
        4..8 => format!("task delete {one} --yes -w auth"),
        8..11 => format!("task add t{} --title '日本語 ♻\u{fe0f}' --blocked-by {one} -w auth", rng.u16(..)),
        11..13 => format!("task block {one} --by {other} -w auth"),
        13..15 => format!("task open {one} -w auth"),
        15 => format!("task note {one} '# 見出し\\n> - `a`\\n\\n    b' -w auth"),
        16 => "workstream teardown billing --yes".into(),
        17 => format!("task add --title Another -w {}", rng.choice(["billing", "art", "scratch"]).unwrap()),
        18 => r#"sql "DELETE FROM tasks WHERE id % 3 > 0""#.into(),
        19 => return sql("DELETE FROM agents WHERE id = (SELECT min(id) FROM agents)"),
        20 => return sql("DELETE FROM vcs_workspaces WHERE id = (SELECT min(id) FROM vcs_workspaces)"),
        21 => {
            return mu
                .sources
                .facts
                .commits
                .values_mut()
                .for_each(|log| _ = log.value.as_mut().map(Vec::pop));
        }
        _ => return sql(&format!("UPDATE runs SET state = 'error' WHERE token = {}", rng.u8(..10))),
    };
    let outcome = mu.home.run(&line);
    assert!(matches!(outcome.code, Some(0 | 2..=4)), "{line}: {outcome:?}");
}

/// Boards and details arrive late or not at all, and frames are skipped, as they are under load.
fn play(seed: u64) {
    let (mut mu, mut rng, mut late) = (dashboard(), Rng::with_seed(seed), Vec::new());
    let bindings = Keymap::default().bindings;
    let keys: Vec<_> = bindings.iter().flat_map(|binding| binding.key_names()).collect();
    for _ in 0..STEPS {
        let (wish, area, now) = (mu.app.wish(), mu.buffer.area, mu.now);
        let at = (rng.u16(..area.width + 2), rng.u16(..area.height + 2));
        let click = mouse(MouseEventKind::Down(MouseButton::Left), at);
        let events = match rng.u8(..100) {
            0..40 => vec![key(rng.choice(&keys).unwrap())],
            40..48 => vec![key(rng.choice(["Enter", "Down", "End", "н", "Tab"]).unwrap())],
            48..54 => {
                ["Esc"; 4].into_iter().chain(rng.choice(PAGES).unwrap().1.split(' ')).map(key).collect()
            }
            54..60 => vec![click; rng.usize(1..3)],
            60..64 => {
                vec![mouse(rng.choice([MouseEventKind::ScrollDown, MouseEventKind::ScrollUp]).unwrap(), at)]
            }
            64..67 => vec![
                key("/"),
                Event::Paste(rng.choice(["e", "日本", "e\u{301} \\", "\x1b\n", "'!^$"]).unwrap().into()),
            ],
            67..75 => {
                let (width, height) = size(&mut rng);
                mu.buffer = Buffer::empty(Rect::new(0, 0, width, height));
                vec![Event::Resize(width, height)]
            }
            75..79 => {
                change_data(&mut mu, &mut rng);
                late.push(Message::Snapshot(mu.sources.snapshot(&wish.tab, now).into()));
                Vec::new()
            }
            _ => {
                late.extend(
                    rng.bool().then(|| Message::Snapshot(mu.sources.snapshot(&wish.tab, now).into())),
                );
                for topic in wish.topics {
                    let content = if rng.u8(..8) == 0 {
                        Content::Failure("no".into())
                    } else {
                        mu.sources.read(&topic)
                    };
                    late.push(Message::Detail(topic.into(), content.into()));
                }
                Vec::new()
            }
        };
        let arrived = late.drain(..rng.usize(..=late.len()));
        mu.now.0 += rng.choice([0, 10, 1000, 600_000, -5000]).unwrap();
        for message in events.into_iter().map(Message::Input).chain(arrived) {
            let now = mu.now;
            mu.app.update(message, now);
        }
        if rng.u8(..4) > 0 {
            mu.draw();
            assert!(mu.buffer.content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
        }
    }
}

/// `MU_TEST_SEEDS` asks for more.
#[test]
fn random_keys_clicks_sizes_and_changes_never_panic() {
    let seeds = std::env::var("MU_TEST_SEEDS").map_or(10, |count| count.parse().unwrap());
    let failed: Vec<_> =
        (0..seeds).filter(|&seed| std::panic::catch_unwind(|| play(seed)).is_err()).collect();
    assert_eq!(failed, [0; 0], "these seeds failed");
}

#[test]
fn every_page_draws_at_every_small_size() {
    for (name, keys) in PAGES.into_iter().chain([("cards", ""), ("filter", "t / e")]) {
        let mut mu = dashboard();
        mu.press(keys);
        for (width, height) in (0..=40).flat_map(|width| (0..=12).map(move |height| (width, height))) {
            mu.buffer = Buffer::empty(Rect::new(0, 0, width, height));
            mu.draw();
        }
        assert!(mu.shows("╭─ ") && mu.shows("╯"), "{name}\n{}", mu.screen());
    }
}

#[test]
fn a_real_dashboard_under_random_keys_commits_nothing_to_the_database() {
    let home = crew();
    home.ok("agent spawn worker-2 --cli sh --workspace -w auth");
    let db = Db::open(&home.db()).unwrap();
    let (before, mut rng) = (db.data_version().unwrap(), Rng::with_seed(7));
    let mut mu = Pty::showing_cards(home.mu("").env("PATH", programs(&home, &["git", "tmux"])));
    // All but the keys that quit, suspend or hand the terminal over.
    let keys: Vec<_> = "T:vHJKL0123456789ngthjklcxzfF/yYGoipwbs+=r?\r\r\r\r\t\x04\x15\x0c".chars().collect();
    for round in 0..30 {
        let (width, height) = size(&mut rng);
        mu.resize(width.min(132), height.min(40));
        mu.types(&")!@#$%^&*("[round % 10..][..1]);
        mu.types(&(0..20).map(|_| rng.choice(&keys).unwrap()).collect::<String>());
        mu.resize(132, 40);
        // Esc as the kitty protocol sends it, which cannot be taken for Alt.
        mu.types(&"\x1b[27u".repeat(24)).types(&format!("?/round{round}.")).sees(&format!("round{round}."));
        mu.types("\x1b[27uq");
    }
    mu.types("q");
    assert_eq!(mu.exit_code(), 0);
    assert_eq!(db.data_version().unwrap(), before);
}
