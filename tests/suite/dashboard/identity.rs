//! What the user is looking at stays the same thing while the data changes beneath it.

use mu::tui::Message;

use super::fixture::{dashboard, dashboard_with};

#[test]
fn the_selection_stays_on_its_task_when_rows_come_and_go_above_it() {
    for page in ["#", "t", "g", "g v", "@ Enter"] {
        let mut mu = dashboard();
        mu.after(page).find("csrf").after("Esc").is_on("csrf");
        mu.change("task add hotfix --title Hotfix --impact 100 --effort-days 0.1").is_on("csrf");
        mu.change("task delete token_cache --yes").change("task update csrf --impact 1").is_on("csrf");
        assert!(mu.copied("y").contains(" csrf "));
    }
}

#[test]
fn the_selection_stays_on_its_agent_and_its_log_entry() {
    let mut mu = dashboard();
    mu.after("!").find("worker-1").after("Esc").is_on("worker-1");
    let before = mu.position();
    mu.report("worker-1", "needs_permission");
    assert_ne!(mu.is_on("worker-1").position(), before);
    mu.after("Esc $ j").is_on("Freeze on Friday");
    mu.change("log Thaw").sees("Thaw").is_on("Freeze on Friday");
}

#[test]
fn the_selection_stays_on_its_track_when_the_track_gets_a_new_goal() {
    let mut mu = dashboard();
    mu.after("@ j").is_on("docs_site");
    mu.change("task add a_lint --title A --blocked-by lint")
        .change("task add b_lint --title B --blocked-by lint");
    mu.change("task add c_lint --title C --blocked-by lint,ci_cache").is_on("docs_site");
    mu.home.ok("task add announce --title Announce --blocked-by docs_site -w auth");
    mu.change("task block launch --by lint").is_on("announce");
}

#[test]
fn the_selection_goes_to_the_next_row_when_its_own_leaves() {
    let mut mu = dashboard();
    mu.after("# j").is_on("error_pages");
    mu.change("task close error_pages").is_on("csrf");
}

#[test]
fn an_open_task_follows_its_changes_even_out_of_the_list_that_it_came_from() {
    let mut mu = dashboard();
    mu.after("# Enter").sees("Cache verified tokens");
    mu.change("task note token_cache 'Expire after a minute'").sees("Expire after a minute");
    mu.change("task close token_cache").sees("Cache verified tokens").sees("✓ done");
    mu.change("task delete token_cache --yes").lacks("Friendly 401");
    assert_eq!(mu.press("y"), []);
    mu.after("Esc").is_on("error_pages");
}

#[test]
fn a_scrolled_detail_stays_where_it_is_across_a_refresh() {
    let mut mu = dashboard();
    let before = mu.after("% Enter Enter PgDn").position();
    assert_eq!(mu.change("log Thaw").position(), before);
}

#[test]
fn the_chooser_copies_what_it_showed_though_the_list_has_changed() {
    let mut mu = dashboard();
    mu.press("# Y");
    assert!(
        mu.change("task add hotfix --title Hotfix --effort-days 0.1")
            .copied("Enter")
            .contains(" token_cache ")
    );
}

#[test]
fn a_torn_down_tab_stays_struck_out_until_its_name_is_used_again() {
    for only in [vec![], vec!["billing".into()]] {
        let mut mu = dashboard_with(|options| (options.first, options.only) = (Some("billing".into()), only));
        let is_struck = |mu: &super::driver::Driver| {
            mu.buffer[mu.place_of("billing")].modifier.contains(ratatui::style::Modifier::CROSSED_OUT)
        };
        mu.home.ok("workstream teardown billing --yes");
        mu.reload();
        assert!(is_struck(mu.sees("billing was torn down").lacks("invoices")));
        mu.home.ok("task add refunds --title Refunds -w billing");
        mu.reload();
        assert!(!is_struck(mu.sees("refunds").lacks("torn down")));
    }
}

#[test]
fn a_new_workstream_gets_a_tab_and_does_not_take_the_screen() {
    let mut mu = dashboard();
    mu.home.ok("task add logo --title Logo -w art");
    mu.reload();
    assert!(mu.sees("schema").rows()[0].contains("art"));
}

#[test]
fn a_board_that_cannot_be_read_stays_on_screen_marked_as_stale() {
    let mut mu = dashboard();
    mu.send(Message::Failure("disk I/O error".into()));
    mu.sees("stale  disk I/O error").sees("schema").reload();
    mu.lacks("disk I/O error");
}

#[test]
fn a_tab_follows_its_workstream_through_a_rename() {
    for only in [vec![], vec!["auth".into()]] {
        let mut mu = dashboard_with(|options| options.only = only);
        mu.after("# j").is_on("error_pages");
        mu.home.ok("sql \"UPDATE workstreams SET name = 'login' WHERE name = 'auth'\"");
        mu.reload();
        let tabs = mu.is_on("error_pages").lacks("torn down").rows().swap_remove(0);
        assert!(tabs.contains("▸ login") && !tabs.contains("auth"), "{tabs}");
        assert!(mu.copied("y").ends_with("-w login"));
    }
}
