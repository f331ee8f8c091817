//! Clicks and the wheel.

use crossterm::event::MouseEventKind::{ScrollDown, ScrollUp};
use mu::view::Card;

use super::driver::{Driver, mouse};
use super::fixture::dashboard;

fn double_click<'a>(mu: &'a mut Driver, words: &str) -> &'a mut Driver {
    let at = mu.pass(1000).place_of(words);
    mu.click(at);
    mu.pass(100).click(at);
    mu
}

#[test]
fn a_double_click_opens_each_card_and_the_strip() {
    let mut mu = dashboard();
    mu.resize(132, 40);
    for card in Card::ALL {
        double_click(&mut mu, &format!("{} {}", card.digit(), card.title())).is_in(card.title()).press("Esc");
    }
    double_click(&mut mu, "asks permission").is_in("Needs you");
}

#[test]
fn clicks_that_are_apart_in_time_or_place_only_move_the_focus() {
    let mut mu = dashboard();
    let (left, y) = mu.resize(132, 40).place_of("1 Agents");
    mu.click((left + 70, y));
    mu.click((left, y));
    mu.is_at_the_cards().pass(1000).click((left, y));
    mu.is_at_the_cards().after("Enter").is_in("Agents");
}

#[test]
fn a_click_selects_a_row_and_a_double_click_drills_one_level() {
    for page in ["t", "g", "g v"] {
        let mut mu = dashboard();
        let at = mu.after(page).place_of("migrate");
        mu.click(at);
        double_click(mu.is_on("migrate"), "schema").sees("DECISION: keep UUID keys");
        let detail = mu.screen();
        assert_eq!(double_click(&mut mu, "DECISION").screen(), detail);
    }
}

#[test]
fn a_double_click_below_the_last_row_opens_nothing() {
    for page in ["t", "g", "g v"] {
        let mut mu = dashboard();
        let before = mu.resize(100, 45).after(page).screen();
        mu.click((10, 41));
        mu.click((10, 41));
        assert_eq!(mu.screen(), before);
    }
}

#[test]
fn a_click_where_the_forest_had_rows_selects_nothing() {
    let mut mu = dashboard();
    let at = mu.after("g v").place_of("schema");
    mu.find("zzz").click(at);
    assert_eq!(mu.press("Down y"), []);
    mu.sees("No task to show");
}

#[test]
fn the_wheel_moves_the_list_or_scrolls_the_detail_under_the_pointer() {
    let mut mu = dashboard();
    mu.resize(160, 20).press(")");
    for notch in [ScrollDown, ScrollDown, ScrollUp] {
        mu.input(mouse(notch, (10, 5)));
    }
    mu.is_on("Split the router").sees("Author: Ada");
    for _ in 0..3 {
        mu.input(mouse(ScrollDown, (140, 5)));
    }
    mu.is_on("Split the router").lacks("Author: Ada");
    let (top, _) = mu.after("Enter").position();
    mu.input(mouse(ScrollDown, (0, 0)));
    assert_eq!(mu.position().0, top + 3);
}

#[test]
fn a_click_on_a_tab_goes_to_its_workstream() {
    let mut mu = dashboard();
    let at = mu.place_of("billing");
    mu.click(at);
    mu.sees("Send invoices as PDF");
}
