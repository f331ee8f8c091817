//! git's patch output, coloured.

use super::Body;
use crate::view::{Look, Role, text};

pub fn body(look: &Look, patch: &str, room: usize) -> Body {
    let (mut body, mut in_hunk) = (Body::default(), false);
    for line in patch.lines() {
        let line = line.replace('\t', "    ");
        let shown = if let Some(paths) = line.strip_prefix("diff --") {
            in_hunk = false;
            body.lines.extend(body.lines.last().filter(|last| last.width() > 0).map(|_| Default::default()));
            body.files.push(body.lines.len());
            let name = paths.rsplit_once(" b/").map_or(paths, |(_, name)| name);
            let rule = look.glyphs.border.horizontal_top.repeat(room.saturating_sub(text::width(name) + 1));
            vec![look.span(Role::Heading, format!("{name} ")), look.span(Role::Border, rule)].into()
        } else if line.starts_with("@@") {
            in_hunk = true;
            body.hunks.push(body.lines.len());
            look.line(Role::Hunk, &line)
        } else if in_hunk {
            let role = match line.chars().next() {
                Some('+') => Role::Added,
                Some('-') => Role::Removed,
                _ => Role::Text,
            };
            look.line(role, &line)
        } else if body.files.is_empty() {
            preamble(look, &line)
        } else if ["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) {
            continue;
        } else {
            look.line(Role::Quiet, &line)
        };
        body.lines.extend(text::wrap(shown, room, &[text::spaces(2)]));
    }
    if body.lines.is_empty() {
        body.lines.push(look.line(Role::Quiet, "No changes."));
    }
    body
}

/// A line of the commit's header or message, or of the list of files.
fn preamble(look: &Look, line: &str) -> ratatui::text::Line<'static> {
    if line.starts_with("commit ") {
        return look.line(Role::Commit, line);
    }
    if !line.starts_with(' ') || line.starts_with("    ") || !line.contains(" | ") {
        return look.line(if line.starts_with("    ") { Role::Text } else { Role::Quiet }, line);
    }
    let before_removed = line.trim_end_matches('-');
    let name = before_removed.trim_end_matches('+');
    let parts = [
        (Role::Text, name),
        (Role::Added, &before_removed[name.len()..]),
        (Role::Removed, &line[before_removed.len()..]),
    ];
    parts.into_iter().map(|(role, part)| look.span(role, part)).collect()
}
