//! What each key does, and the page that lists them.

use std::time::Duration;

use mu::tui::keymap::{Action, Keymap};
use mu::tui::{Effect, Message};
use mu::view::{Card, Role};

use super::driver::Driver;
use super::fixture::{NEWEST_COMMIT, ROOT, dashboard, dashboard_with};

/// The match has no catch-all, so a new action does not compile until it has a check.
fn check(action: Action, key: &str) {
    let mut mu = dashboard();
    let tick = |mu: &mut Driver| mu.app.wish().tick.as_millis();
    let row = |mu: &mut Driver| mu.position().0;
    // Fewer than half of the tasks fit.
    let short_list = |mu: &mut Driver| drop(mu.resize(100, 11).press("t"));
    let toggles = |mu: &mut Driver, hidden: &str, kept: &str| {
        for (page, width) in [("t", 100), ("Esc g v", 100), ("Esc g f", 240)] {
            // The graph names the selection's neighbours below it, hidden or not.
            mu.resize(width, 50).after(page).after(if width == 240 { "/ l i n t Esc" } else { "" });
            mu.sees(hidden).after(key).lacks(hidden).sees(kept).after(key).sees(hidden);
        }
    };
    match action {
        Action::Toggle(card) => {
            let title = format!("{} {}", card.digit(), card.title());
            assert_eq!(mu.resize(132, 40).sees(&title).press(key), [Effect::Remember(vec![card])]);
            assert_eq!(mu.lacks(&title).press(key), [Effect::Remember(Vec::new())]);
            mu.sees(&title);
        }
        Action::Popup(card) => _ = mu.after(key).is_in(card.title()),
        Action::Needs => _ = mu.after(key).is_in("Needs you").is_on("asks permission"),
        Action::Graph => _ = mu.after(key).is_in("Graph").is_on("oauth_flow"),
        Action::Wall => _ = mu.after(key).is_in("Wall").sees("dist is not empty"),
        Action::Messages => _ = mu.after(key).is_in("Messages").sees("No messages yet"),
        Action::Timeline => _ = mu.after(key).is_in("Timeline").sees("Burn-up"),
        Action::Replay => _ = mu.after(key).sees("THE PAST").sees("step 17 of 17"),
        Action::Find => _ = mu.after(key).is_in("Find").after("Esc t").after(key).is_in("All tasks › Find"),
        Action::Go => _ = mu.after(": c s r f").after(key).is_in("Find › csrf"),
        Action::Left => _ = mu.after("g").find("pen_test").after("Esc").after(key).is_on("logout"),
        Action::Right => _ = mu.after("g").after(key).is_on("logout").after(key).is_on("pen_test"),
        Action::Forest => _ = mu.after("g l").after(key).is_in("Forest").is_on("logout"),
        Action::ShowInGraph => _ = mu.after("*").after(key).is_in("Recent › Graph").is_on("tls_pin"),
        Action::EveryEdge => {
            for id in ["csrf", "lint", "docs_api", "pen_test"] {
                mu.change(&format!("task block {id} --by schema,oauth_flow,logout"));
            }
            mu.after("g").sees("shortcuts").after(key).lacks("shortcuts");
        }
        Action::ShowFinished => {
            mu.after("g")
                .sees("18 tasks")
                .after(key)
                .sees("22 tasks")
                .after(key)
                .sees("4 finished folded")
                .lacks("Split the");
        }
        Action::PanLeft | Action::PanRight | Action::PanUp | Action::PanDown => {
            let there = match action {
                Action::PanLeft => "L",
                Action::PanUp => "J",
                _ => "",
            };
            let before = mu.resize(60, 20).after("g K K K").after(there).place_of("logout ");
            let after = mu.after(key).place_of("logout ");
            assert_eq!(after > before, !there.is_empty(), "{}", mu.screen());
            assert_eq!(after.0 == before.0, matches!(action, Action::PanUp | Action::PanDown));
        }
        Action::ZoomIn => _ = mu.after("T").sees("3h up to now").after(key).sees("85m up to now"),
        Action::ZoomOut => _ = mu.after("T").after(key).sees("6h up to now"),
        Action::Earlier | Action::StepBack => _ = mu.after("R").after(key).sees("step 16 ").sees("Freeze"),
        Action::Later | Action::StepOn => {
            _ = mu.after("R [").after(key).sees("step  2 ").sees("claimed design")
        }
        Action::ScrubBack => _ = mu.after("R").after(key).sees("step 12 "),
        Action::ScrubOn => _ = mu.after("R [").after(key).sees("step  6 "),
        Action::FirstStep => _ = mu.after("R").after(key).sees("step  1 ").sees("0/22 done"),
        Action::LastStep => _ = mu.after("R [").after(key).sees("step 17 "),
        Action::LastLooked => {
            mu.after("R")
                .after(key)
                .sees("first look")
                .after("Esc")
                .pass(-3_600_000)
                .after("c")
                .pass(3_600_000);
            mu.after("R ]").lacks("last looked").after(key).sees("when you last looked");
        }
        Action::EndReplay => _ = mu.after("R").after(key).is_at_the_cards(),
        Action::AllTasks => assert_eq!(mu.after(key).is_in("All tasks").position(), (1, 22)),
        Action::FocusDown => _ = mu.resize(132, 40).after(key).after(key).after("Enter").is_in("Tracks"),
        Action::FocusUp => _ = mu.after("Down Down").after(key).after("Enter").is_in("Agents"),
        Action::FocusRight => {
            mu.resize(132, 40).after("Down Down Down Down Down").after(key).after("Enter").is_in("Commits");
        }
        Action::FocusLeft => {
            mu.resize(132, 40).after("Down Right").after(key).after("Enter").is_in("Agents");
        }
        Action::Open => _ = mu.after(key).is_at_the_cards().after(key).is_in("Agents"),
        Action::Unfocus => {
            let unfocused = mu.buffer.clone();
            assert_ne!(mu.after("Down").buffer, unfocused);
            assert_eq!(mu.after(key).buffer, unfocused);
        }
        Action::NextTab => {
            _ = mu.after(key).sees("invoices").after(key).sees("tax").after(key).sees("schema")
        }
        Action::PreviousTab => _ = mu.after(key).sees("Charge tax").after(key).sees("invoices"),
        Action::ClearFooter => {
            mu.send(Message::Say(Role::Good, "copied:".into(), "mu me".into()));
            mu.sees("copied: mu me").after(key).lacks("copied");
        }
        Action::Quit => assert_eq!(mu.press(key), [Effect::Quit]),
        Action::Down => assert_eq!(row(mu.after("t").after(key)), 2),
        Action::Up => assert_eq!(row(mu.after("t End").after(key)), 21),
        Action::Top => assert_eq!(row(mu.after("t End").after(key)), 1),
        Action::Bottom => assert_eq!(row(mu.after("t").after(key)), 22),
        Action::HalfDown | Action::PageDown => {
            short_list(&mut mu);
            assert_eq!(row(mu.after(key)), if action == Action::HalfDown { 4 } else { 7 });
        }
        Action::HalfUp | Action::PageUp => {
            short_list(&mut mu);
            assert_eq!(row(mu.after("End").after(key)), if action == Action::HalfUp { 19 } else { 16 });
        }
        Action::Drill => {
            _ = mu.after("@").after(key).find("schema").after(key).sees("DECISION: keep UUID keys")
        }
        Action::Back => {
            assert_eq!(mu.after("@ Enter Enter").press(&[key; 2].join(" ")), []);
            mu.is_in("Tracks ·").after(key).is_at_the_cards();
        }
        Action::Yank => {
            assert_eq!(mu.after("#").copied(key), "mu task claim token_cache --for reviewer-1 -w auth")
        }
        Action::ChooseYank => {
            mu.after("#").after(key).sees("agent spawn").find("park");
            assert_eq!(mu.copied("Enter"), "mu task park token_cache -w auth");
            mu.is_in("Ready");
        }
        Action::Filter => {
            assert_eq!(mu.after("t").after(key).press("O A U T H Space q Backspace"), []);
            mu.is_on("oauth_flow").lacks("schema");
        }
        Action::Accept => {
            assert_eq!(mu.after("t / d o c s _").after(key).after("j").position(), (2, 3));
            assert_eq!(mu.after("/ a p i").is_on("docs_api").position(), (1, 1));
        }
        Action::Cancel => assert_eq!(mu.after("t / d o c s").after(key).position().1, 22),
        Action::Erase => {
            _ = mu.after("t / c s r f z z").sees("Nothing matches").after(key).after(key).is_on("csrf")
        }
        Action::EraseAll => _ = mu.after("t / z z z").after(key).after("l i n t").is_on("lint"),
        Action::NextMatch => assert_eq!(mu.after("t / d o c s _").after(key).position(), (2, 3)),
        Action::PreviousMatch => {
            assert_eq!(mu.after("t / d o c s _ Down Down").after(key).position(), (2, 3))
        }
        Action::ShowOpen => toggles(&mut mu, "token_cache", "schema"),
        Action::ShowInProgress => toggles(&mut mu, "schema", "token_cache"),
        Action::ShowClosed => toggles(&mut mu, "router", "schema"),
        Action::ShowParked => toggles(&mut mu, "passkeys", "token_cache"),
        Action::ShowDropped => toggles(&mut mu, "spike", "router"),
        Action::CycleBlocked => {
            assert_eq!(mu.after("t").after(key).is_on("launch").position().1, 8);
            assert_eq!([mu.after(key).lacks("◌ blocked").position().1, mu.after(key).position().1], [14, 22]);
        }
        Action::CycleSort => {
            mu.change("task add backup --title 'Back up'").after("t").is_on("launch");
            for (order, first) in
                [("recency", "backup"), ("age", "audit_log"), ("id", "audit_log"), ("roi", "launch")]
            {
                mu.after(key).sees(&format!("s {order}")).after("Home").is_on(first);
                assert_eq!(mu.after("End").selected().contains("backup"), order == "age");
            }
        }
        Action::Fold => {
            mu.after("g v g Down")
                .is_on("spike")
                .after(key)
                .is_on("design")
                .sees("oauth_flow")
                .after(key)
                .lacks("oauth_flow");
        }
        Action::Unfold => _ = mu.after("g v g Left").lacks("oauth_flow").after(key).sees("oauth_flow"),
        Action::Attach => {
            for page in ["!", "Enter", "Esc Esc n", "Esc ^ Down"] {
                let effects = mu.after(page).press(key);
                assert!(
                    matches!(&effects[..], [Effect::Attach(run)] if run.name == "worker-2"),
                    "{page} {effects:?}"
                );
            }
        }
        Action::YankClose => assert_eq!(mu.after("!").copied(key), "mu agent close worker-2 -w auth"),
        Action::Snooze => {
            mu.after("n").after(key).is_on("snoozed").after("Esc").lacks("asks permission");
            mu.after("n").after(key).after("Esc").sees("asks permission");
        }
        Action::Lazygit => {
            assert_eq!(mu.after(")").press(key), [Effect::Launch(vec!["lazygit".into()], ROOT.into())])
        }
        Action::Tuicr => {
            let review = Effect::Launch(["tuicr", "-r", NEWEST_COMMIT].map(Into::into).into(), ROOT.into());
            assert_eq!(mu.after(") Enter").press(key), [review]);
            let effects = mu.after("Esc Esc % Enter").find("Give users").after("Enter").press(key);
            assert!(
                matches!(&effects[..], [Effect::Launch(_, folder)] if folder.ends_with("worker-1")),
                "{effects:?}"
            );
        }
        Action::NextFile => _ = mu.after("% Enter Enter").after(key).lacks("sign_out").sees("7_sessions.sql"),
        Action::PreviousFile => {
            _ = mu.after("% Enter Enter End").after(key).after(key).sees("pub struct User")
        }
        Action::NextHunk => {
            _ = mu.after("% Enter Enter").after(key).after(key).lacks("pub struct").sees("sign_out")
        }
        Action::PreviousHunk => {
            mu.after("% Enter Enter End")
                .after(key)
                .lacks("sign_out")
                .after(key)
                .sees("sign_out")
                .lacks("pub struct");
        }
        Action::Faster => assert_eq!([tick(mu.after(key).sees("25 ms")), tick(mu.after(key))], [25, 25]),
        Action::Slower => {
            assert_eq!([tick(mu.after(key)), tick(mu.after(&[key; 9].join(" ")))], [100, 10_000])
        }
        Action::DefaultTick => {
            let wish = mu.after("- - Space").after(key).app.wish();
            assert_eq!((wish.tick, wish.paused), (Duration::from_millis(50), false));
        }
        Action::Pause => {
            assert!(mu.after(key).sees("paused").app.wish().paused);
            assert!(!mu.after(key).lacks("paused").app.wish().paused);
        }
        Action::Refresh => assert_eq!(mu.press(key), [Effect::Refresh]),
        Action::Help => {
            let (_, rows) = mu.after(key).is_in("Keys").after("j").position();
            assert!(rows > Keymap::default().bindings.len());
            mu.find("snooze").is_on("30 minutes").after(key).is_at_the_cards();
        }
        Action::Suspend => assert_eq!(mu.after("t /").press(key), [Effect::Suspend]),
        Action::Redraw => assert_eq!(mu.after("t /").press(key), [Effect::Redraw]),
        Action::Exit => assert_eq!(mu.after("t /").press(key), [Effect::Quit]),
    }
}

#[test]
fn every_key_of_every_binding_has_its_effect() {
    let mut failed = Vec::new();
    for binding in Keymap::default().bindings {
        assert!(!binding.keys.is_empty(), "{}", binding.name());
        for key in binding.key_names() {
            if std::panic::catch_unwind(|| check(binding.action, &key)).is_err() {
                failed.push(format!("{} ({key})", binding.name()));
            }
        }
    }
    assert_eq!(failed, [""; 0]);
}

#[test]
fn the_keys_that_users_of_the_typescript_mu_know_stay_where_they_were() {
    let known = "toggle-0 0, toggle-9 9, popup-0 Shift+0, popup-1 !, graph g, all-tasks t, next-tab Tab, \
        previous-tab Shift+Tab, faster +, slower -, default-tick =, refresh r, refresh F5, clear-footer c, help ?, \
        help F1, quit q, exit Ctrl+C, down j, up k, top g, bottom G, half-down Ctrl+D, half-up Ctrl+U, \
        page-down PgDn, page-up PgUp, drill Enter, back Esc, back q, yank y, filter /, attach a, lazygit l, \
        erase Backspace, cancel Esc, accept Enter, show-open o, show-in-progress i, show-closed c, show-parked p, \
        show-dropped w, cycle-blocked b, cycle-sort s, tuicr t";
    let bindings = Keymap::default().bindings;
    for (name, key) in known.split(", ").map(|pair| pair.split_once(' ').unwrap()) {
        let binding = bindings.iter().find(|binding| binding.name() == name).unwrap();
        assert!(binding.keys.contains(&key.parse().unwrap()), "{name} {key}");
    }
}

#[test]
fn each_list_copies_the_command_that_suits_it() {
    for (keys, command) in [
        ("^ y", "mu task close schema -w auth"),
        ("* y", "mu task open tls_pin -w auth"),
        ("t y", "mu task show launch -w auth"),
        ("g y", "mu task tree oauth_flow -w auth"),
        ("^ Enter y", "mu task notes schema -w auth"),
        ("! y", "mu agent read worker-2 -n 80 -w auth"),
        (") y", &format!("git -C {ROOT} show {NEWEST_COMMIT}")),
    ] {
        assert_eq!(dashboard().copied(keys), command);
    }
    let mut mu = dashboard();
    assert_eq!(mu.copied("Tab # y"), "mu task claim invoices --self -w billing");
    assert_eq!(mu.press("Esc ! y"), []);
    mu.sees("nothing to copy");
}

#[test]
fn the_movement_keys_scroll_a_detail_and_move_in_the_forest() {
    let mut mu = dashboard();
    let (top, lines) = mu.resize(100, 15).after("% Enter Enter").position();
    let ends = ["j", "Ctrl+D", "PgDn", "k", "Ctrl+U", "PgUp"].map(|key| mu.after(key).position().0 - top);
    assert_eq!(ends, [1, 6, 17, 16, 11, 0]);
    assert_eq!([mu.after("G").position().0, mu.after("g").position().0], [lines, top]);
    mu.after("Esc Esc Esc g v G").is_on("tls_pin").after("g").is_on("design").after("j k").is_on("design");
}

#[test]
fn arrows_and_enter_reach_every_card_at_every_width() {
    for (width, height) in [(100, 60), (132, 40), (180, 40), (240, 60)] {
        let (mut mu, mut reached) = (dashboard(), Vec::new());
        mu.resize(width, height).press("Down");
        for _column in 0..4 {
            let mut last = None;
            loop {
                let title = mu.after("Enter").rows().swap_remove(1);
                let card = Card::ALL.iter().find(|card| title.starts_with(&format!("╭─ {}", card.title())));
                mu.press("Esc Down");
                if std::mem::replace(&mut last, card) == card {
                    break;
                }
                reached.extend(card);
            }
            if Card::ALL.iter().all(|card| reached.contains(card)) {
                break;
            }
            mu.press("Right Up Up Up Up Up");
        }
        let missed: Vec<_> = Card::ALL.iter().filter(|card| !reached.contains(*card)).collect();
        assert!(missed.is_empty(), "{missed:?}\n{}", mu.screen());
    }
}

#[test]
fn a_popup_leaves_the_toggles_and_the_tick_as_they_were_and_forgets_its_filter() {
    let mut mu = dashboard();
    let before = mu.after("2 -").screen();
    assert_eq!(mu.after("t").find("csrf").after("Esc Esc").screen(), before);
    assert_eq!(mu.after("t").position(), (1, 22));
}

#[test]
fn pasted_text_goes_into_a_filter_and_is_never_taken_as_keys() {
    let paste = |text: &str| crossterm::event::Event::Paste(text.into());
    for keys in ["", "t", "t Enter", "# Y"] {
        let mut mu = dashboard();
        let before = mu.after(keys).screen();
        assert_eq!(mu.input(paste("q")), []);
        assert_eq!(mu.input(paste("y\n1\rq\x03")), []);
        assert_eq!(mu.screen(), before);
    }
    let mut mu = dashboard();
    assert_eq!(mu.after("t /").input(paste("device\nflow")), []);
    mu.sees("/ device flow_").is_on("oauth_flow");
}

#[test]
fn the_popup_form_opens_on_needs_you_and_ends_when_that_is_left() {
    let mut mu = dashboard_with(|options| options.popup = true);
    assert_eq!(mu.is_in("Needs you").press("Enter Esc"), []);
    assert_eq!(mu.press("Esc"), [Effect::Quit]);
}

#[test]
fn the_page_of_keys_is_current() {
    const MARK: &str = "<!-- Made from the keymap by `INSTA_UPDATE=always cargo test`. -->\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    let page = std::fs::read_to_string(path).unwrap();
    let mut bindings = Keymap::default().bindings;
    bindings.sort_by_key(|binding| binding.place as usize);
    let mut current = format!("{}{MARK}\n", page.split_once(MARK).unwrap().0);
    current += "| Where | Keys | Action | Does |\n| --- | --- | --- | --- |\n";
    for binding in bindings {
        let keys: Vec<_> =
            binding.key_names().iter().map(|key| format!("`{}`", key.replace('|', "\\|"))).collect();
        let place = <&str>::from(binding.place);
        current += &format!("| {place} | {} | `{}` | {} |\n", keys.join(" "), binding.name(), binding.help);
    }
    crate::generated::check("docs/keys.md", &current);
}

#[test]
fn a_yank_at_the_cards_takes_the_first_row_of_the_focused_one_or_of_ready() {
    assert_eq!(dashboard().copied("y"), dashboard().copied("# y"));
    assert_eq!(dashboard().copied("Down y"), "mu agent read worker-2 -n 80 -w auth");
    dashboard().after("Tab Down y").sees("nothing to copy");
}

#[test]
fn the_help_leads_with_the_main_keys_and_a_legend_and_enter_does_what_applies() {
    let mut mu = dashboard();
    mu.after("F1").is_on("Open the focused card").sees("Impact divided by").sees("frees").sees("◆");
    assert_eq!(mu.copied("Down Enter"), dashboard().copied("y"));
    mu.after("F1 Down Down").is_on("Filter the rows").after("Enter").is_in("Keys");
    mu.after("Down Down Enter").is_in("All tasks");
    mu.after("F1 Down Down Enter c s r f").is_on("csrf").after("Esc Esc").is_at_the_cards();
}

#[test]
fn a_narrow_footer_leaves_remarks_out_and_cuts_none() {
    let mut mu = dashboard();
    let footer = mu.resize(80, 24).after("2 8 9 0").rows().pop().unwrap();
    assert!(footer.contains("cards hidden") && !footer.contains('…'), "{footer}");
}

#[test]
fn the_footers_message_goes_after_half_a_minute() {
    let mut mu = dashboard();
    mu.send(Message::Say(Role::Good, "copied:".into(), "mu me".into()));
    mu.pass(29_000).sees("copied: mu me").pass(1000).lacks("copied");
}
