//! git's patch output, coloured. It is cut into rows at once, and only the rows in view are made into lines.

use std::ops::Range;

use ratatui::text::Line;

use super::Body;
use crate::view::{Look, Role, text};

#[derive(Default)]
pub struct Patch {
    text: String,
    rows: Vec<Row>,
    room: usize,
}

struct Row {
    bytes: Range<usize>,
    kind: Kind,
    /// It goes on with the line of the row before.
    is_wrapped: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    Plain(Role),
    File,
    /// A line of the list of files, which ends in its pluses and minuses.
    Tally,
}

const INDENT: usize = 2;

pub fn body(look: &Look, patch: &str, room: usize) -> Body {
    let (text, room) = (patch.replace('\t', "    "), room.max(INDENT + 2));
    let (mut body, mut rows, mut in_hunk, mut next) = (Body::default(), Vec::<Row>::new(), false, 0);
    for whole in text.split_inclusive('\n') {
        let (mut line, mut start) = (whole.trim_end_matches(['\n', '\r']), next);
        next += whole.len();
        let kind = if let Some(paths) = line.strip_prefix("diff --") {
            in_hunk = false;
            if rows.last().is_some_and(|last| !last.bytes.is_empty()) {
                rows.push(Row { bytes: 0..0, kind: Kind::Plain(Role::Text), is_wrapped: false });
            }
            body.files.push(rows.len());
            let name = paths.rsplit_once(" b/").map_or(paths, |(_, name)| name);
            (line, start) = (name, start + line.len() - name.len());
            Kind::File
        } else if line.starts_with("@@") {
            in_hunk = true;
            body.hunks.push(rows.len());
            Kind::Plain(Role::Hunk)
        } else if in_hunk {
            Kind::Plain(match line.as_bytes().first() {
                Some(b'+') => Role::Added,
                Some(b'-') => Role::Removed,
                _ => Role::Text,
            })
        } else if body.files.is_empty() {
            preamble(line)
        } else if ["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) {
            continue;
        } else {
            Kind::Plain(Role::Quiet)
        };
        let mut is_wrapped = false;
        while !is_wrapped || !line.is_empty() {
            let end = first_row(line, room - INDENT * usize::from(is_wrapped));
            rows.push(Row { bytes: start..start + end, kind, is_wrapped });
            (line, start, is_wrapped) = (&line[end..], start + end, true);
        }
    }
    body.lines.extend(rows.is_empty().then(|| look.line(Role::Quiet, "No changes.")));
    Body { patch: Patch { text, rows, room }, ..body }
}

impl Patch {
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn line(&self, look: &Look, row: usize) -> Line<'static> {
        let Row { bytes, kind, is_wrapped } = &self.rows[row];
        let (words, indent) = (&self.text[bytes.clone()], INDENT * usize::from(*is_wrapped));
        let spans = match *kind {
            Kind::Plain(role) => vec![look.span(role, words)],
            Kind::File => {
                let left = self.room.saturating_sub(indent + text::width(words) + 1);
                let rule = look.glyphs.border.horizontal_top.repeat(left);
                vec![look.span(Role::Heading, format!("{words} ")), look.span(Role::Border, rule)]
            }
            Kind::Tally => {
                let before_removed = words.trim_end_matches('-');
                let name = before_removed.trim_end_matches('+');
                vec![
                    look.span(Role::Text, name),
                    look.span(Role::Added, &before_removed[name.len()..]),
                    look.span(Role::Removed, &words[before_removed.len()..]),
                ]
            }
        };
        [text::spaces(indent)].into_iter().chain(spans).collect()
    }
}

/// How many bytes of a line fill one row, ending at a space where that wastes little.
fn first_row(line: &str, room: usize) -> usize {
    if line.len() <= room {
        return line.len();
    }
    // Measuring all that is left of a very long line, for each of its rows, would take for ever.
    let fitting = text::head(&line[..line.floor_char_boundary(room * 32)], room);
    let space = fitting.rfind(' ').filter(|&at| fitting.len() < line.len() && at > fitting.len() / 2);
    space.map_or(fitting.len(), |at| at + 1).max(line.ceil_char_boundary(1))
}

/// A line of the commit's header or message, or of the list of files.
fn preamble(line: &str) -> Kind {
    match line {
        _ if line.starts_with("commit ") => Kind::Plain(Role::Commit),
        _ if line.starts_with("    ") => Kind::Plain(Role::Text),
        _ if line.starts_with(' ') && line.contains('|') => Kind::Tally,
        _ => Kind::Plain(Role::Quiet),
    }
}
