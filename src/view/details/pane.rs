//! An agent's latest turns, and its pane in the pane's own colours.

use ansi_to_tui::IntoText;
use ratatui::style::Color;
use ratatui::text::{Line, Span};

use super::Page;
use crate::board::detail::Turn;
use crate::view::{Role, text};

/// Returns the line at which the pane starts.
pub fn write(page: &mut Page, turns: &[Turn], screen: &Result<String, String>) -> usize {
    let look = page.look;
    if !turns.is_empty() {
        page.heading("Recent turns");
    }
    for Turn { since, state, detail } in turns {
        let (role, glyph) = look.agent_mark(*state);
        let when = look.quiet(since.local(&look.zone, "%H:%M:%S  "));
        let state = look.span(role, format!("{glyph} {:17}", state.to_string().replace('_', " ")));
        page.row(vec![when, state, look.quiet(detail.as_deref().unwrap_or_default())]);
    }
    page.heading("Pane");
    let start = page.lines.len();
    match screen {
        Err(why) => page.paragraph(look.line(Role::Warn, why)),
        Ok(screen) if screen.trim().is_empty() => {
            page.paragraph(look.line(Role::Quiet, "The pane is blank."))
        }
        Ok(screen) => screen.into_text().into_iter().flatten().for_each(|line| page.paragraph(safe(&line))),
    }
    start
}

pub fn safe(line: &Line) -> Line<'static> {
    let span = |span: &Span| {
        // The pane's default colours are the theme's.
        let mut style = span.style;
        (style.fg, style.bg) =
            (style.fg.filter(|&fg| fg != Color::Reset), style.bg.filter(|&bg| bg != Color::Reset));
        Span::styled(text::displayable(&span.content).into_owned(), style)
    };
    line.spans.iter().map(span).collect()
}
