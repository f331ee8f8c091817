//! The screens in `snapshots/`. `INSTA_UPDATE=always cargo test` writes them again.

use mu::view::{Card, ansi, glyphs};

use super::fixture::{PAGES, dashboard, dashboard_after, dashboard_with};

pub fn check(name: &str, screen: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, screen));
}

#[test]
fn the_cards_fill_small_and_large_terminals() {
    for (width, height) in [(80, 24), (132, 40), (240, 60)] {
        let mut mu = dashboard();
        mu.resize(width, height)
            .sees("1 Agents")
            .sees("3 Ready")
            .sees("6 In-progress")
            .sees("asks permission");
        assert!(mu.rows().iter().all(|row| !row.is_empty()), "{}", mu.screen());
        assert!(width == 80 || Card::ALL.iter().all(|card| mu.shows(card.title())), "{}", mu.screen());
        check(&format!("dashboard-{width}x{height}"), &mu.screen());
    }
}

#[test]
fn an_empty_workstream_says_what_would_fill_each_card() {
    let mut mu = dashboard_after("workstream init", "");
    check("dashboard-empty", &mu.resize(132, 30).sees("No tasks yet").sees("No agents").screen());
}

#[test]
fn ids_with_a_long_shared_prefix_are_told_apart_and_copied_whole() {
    let id = |number: usize| format!("ledger_reconciliation_phase2_{:05}", number * 37);
    let line = |number| {
        let blockers: Vec<_> = (number > 3).then(|| id(number - 3)).into_iter().collect();
        serde_json::json!({"id": id(number), "title": format!("Reconcile month {number}"), "blockedBy": blockers})
            .to_string()
    };
    let mut mu = dashboard_after("import -", &(1..=12).map(line).collect::<Vec<_>>().join("\n"));
    check("dashboard-long-ids", &mu.resize(132, 30).sees("037").sees("074").screen());
    assert!(mu.copied("# y").contains(&id(1)));
}

#[test]
fn the_ascii_set_draws_every_page_in_ascii() {
    let ascii = || dashboard_with(|options| options.look.glyphs = &glyphs::ASCII);
    check("dashboard-ascii", &ascii().resize(132, 40).screen());
    for (name, keys) in PAGES.into_iter().chain([("cards", "")]) {
        let screen = ascii().resize(132, 20).after(keys).screen();
        assert!(screen.is_ascii(), "{name}\n{screen}");
    }
}

#[test]
fn the_default_theme_styles_the_cards() {
    let mut mu = dashboard();
    let styled = |span: &ratatui::text::Span| {
        let style = span.style;
        let colours = [("", style.fg), ("on ", style.bg)].into_iter().filter_map(|(lead, colour)| {
            colour
                .filter(|&colour| colour != ratatui::style::Color::Reset)
                .map(|colour| format!("{lead}{colour}"))
        });
        let words: Vec<_> =
            colours.chain(style.add_modifier.iter_names().map(|(name, _)| name.into())).collect();
        if words.is_empty() {
            span.to_string()
        } else {
            format!("«{}|{span}»", words.join(" ").to_lowercase())
        }
    };
    let rows = ansi::rows(&mu.resize(80, 24).after("Down").buffer);
    let rows: Vec<String> = rows.iter().map(|row| row.iter().map(styled).collect()).collect();
    check("dashboard-styled", &rows.join("\n"));
}

#[test]
fn every_popup_and_drill_has_its_screen() {
    for (name, keys) in PAGES {
        check(name, &dashboard().after(keys).screen());
    }
}

#[test]
fn a_wide_terminal_shows_the_detail_beside_the_list() {
    let mut mu = dashboard();
    mu.resize(160, 30).after("t").find("launch").is_in("All tasks").sees("Notes and history");
    check("all-tasks-wide", &mu.screen());
}

#[test]
fn short_cards_make_room_for_others_which_do_not_flicker() {
    for height in 20..30 {
        let mut mu = dashboard_after("import -", r#"{"id":"a","title":"A"}"#);
        mu.resize(80, height).sees("1 Agents").sees("3 Ready").sees("6 In-progress").sees("7 Blocked");
        let mut shown = Vec::new();
        for line in
            ["task add b -t B", "task park b", "task unpark b", "task park b", "task unpark b", "task park b"]
        {
            mu.home.ok(&format!("{line} -w ledger"));
            mu.reload();
            shown.push(Card::ALL.iter().filter(|card| mu.shows(card.title())).collect::<Vec<_>>());
        }
        assert!(shown[3..].iter().all(|cards| *cards == shown[3]), "{height}: {shown:?}");
    }
}

#[test]
fn the_blame_goes_to_a_task_that_can_be_acted_on_and_is_not_said_twice() {
    let plan =
        [("root", ""), ("hub", "root"), ("a", "hub"), ("b", "hub"), ("c", "hub")].map(|(id, blocker)| {
            let blockers: Vec<_> = blocker.split_whitespace().collect();
            serde_json::json!({"id": id, "title": format!("Task {id}"), "blockedBy": blockers}).to_string()
        });
    let mut mu = dashboard_after("import -", &plan.join("\n"));
    mu.resize(100, 50).sees("most by root");
    mu.after("& Enter").sees("Blocked by").lacks("Root cause").after("Esc j Enter").sees("Root cause");
}

#[test]
fn a_timeline_starts_with_the_adding_even_if_a_note_is_older() {
    let mut mu = dashboard_after("import -", r#"{"id":"a","title":"A","note":"Early"}"#);
    mu.tables().execute("UPDATE task_notes SET created_at = ?", [mu::model::Time(1)]).unwrap();
    mu.after("# Enter");
    assert!(mu.place_of("you added").1 < mu.place_of("noted").1, "{}", mu.screen());
}
