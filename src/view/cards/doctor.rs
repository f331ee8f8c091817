//! The Doctor card. The card lists only what is worth knowing; the popup lists every check.

use super::Size;
use crate::board::Check;
use crate::board::health::Level;
use crate::model::text::count;
use crate::view::table::{Column, Row};
use crate::view::{Key, Look, Role, Table};

pub fn doctor<'a>(look: &'a Look, checks: &'a [Check], size: Size) -> Table<'a> {
    let problems = checks.iter().filter(|check| check.is_problem()).count();
    let len = checks.iter().filter(|check| size == Size::Popup || check.level != Level::Ok).count();
    let row = move |index: usize| {
        let check = &checks[index];
        let (role, glyph) = look.check_mark(check.level);
        let detail = look.line(if check.is_problem() { Role::Text } else { Role::Quiet }, &check.detail);
        Row { cells: vec![look.line(role, glyph), look.line(Role::Id, check.name), detail], is_fresh: false }
    };
    let (summary, when_empty) = match checks.first() {
        None => (None, look.line(Role::Quiet, "Checking")),
        Some(worst) => {
            let passing = look.quiet(format!(" {} checks pass", checks.len()));
            let verdict = if problems == 0 {
                look.span(Role::Good, "healthy")
            } else {
                look.span(look.check_mark(worst.level).0, count(problems, "problem"))
            };
            (Some(verdict), vec![look.span(Role::Good, look.glyphs.done), passing].into())
        }
    };
    Table {
        len,
        summary: summary.into_iter().collect(),
        when_empty,
        columns: vec![
            Column::GLYPH,
            Column::left(checks[..len].iter().map(|check| check.name.len()).max().unwrap_or(0)),
            Column::REST,
        ],
        row: Box::new(row),
        key: Box::new(|index| Key::Check(checks[index].name)),
        words: Box::new(|index| {
            format!("{} {} {}", checks[index].name, checks[index].level, checks[index].detail)
        }),
    }
}
