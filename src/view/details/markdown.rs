//! A note's Markdown as styled lines. Line breaks are kept, since notes are mostly `KEY: value` lines.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use crate::view::{Look, Role, text};

struct Writer<'a> {
    look: &'a Look,
    room: usize,
    lines: Vec<Line<'static>>,
    /// What starts each line: the margin, then one span for each quote or list item it is within.
    margins: Vec<Span<'static>>,
    /// Takes the place of the last margin on an item's first line.
    marker: Option<Span<'static>>,
    current: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// The next number of each open list, if it is numbered.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    wants_gap: bool,
}

/// Deeper nesting is not indented further.
const DEEPEST: usize = 8;

pub fn render(look: &Look, source: &str, room: usize, margin: Span<'static>) -> Vec<Line<'static>> {
    let mut writer = Writer {
        look,
        room,
        lines: Vec::new(),
        margins: vec![margin],
        marker: None,
        current: Vec::new(),
        styles: Vec::new(),
        lists: Vec::new(),
        links: Vec::new(),
        wants_gap: false,
    };
    let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        writer.take(event, source[range].starts_with('_'));
    }
    writer.end_line();
    writer.lines
}

impl Writer<'_> {
    fn take(&mut self, event: Event, underscored: bool) {
        let look = self.look;
        match event {
            // In a programmer's note, __init__.py is a name and not emphasis.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if underscored => self.write("__"),
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => self.write(&words),
            Event::Code(words) => self.current.push(look.span(Role::Code, &*words)),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.current.push(look.span(Role::Border, look.glyphs.border.horizontal_top.repeat(12)));
                self.end_block();
            }
            Event::TaskListMarker(true) => self.current.push(look.span(Role::Good, "[x] ")),
            Event::TaskListMarker(false) => self.current.push(look.quiet("[ ] ")),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let look = self.look;
        match tag {
            Tag::Heading { .. } => {
                self.styles.push(look.style(Role::Heading).add_modifier(Modifier::UNDERLINED))
            }
            Tag::CodeBlock(_) => {
                self.end_line();
                self.styles.push(look.style(Role::Code));
            }
            Tag::Strong => self.styles.push(look.style(Role::Strong)),
            Tag::Emphasis => self.styles.push(Modifier::ITALIC.into()),
            Tag::Strikethrough => self.styles.push(Modifier::CROSSED_OUT.into()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.links.push(dest_url.to_string()),
            Tag::BlockQuote(_) => {
                self.end_line();
                self.margins.push(look.quiet("> "));
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| std::mem::replace(next, *next + 1));
                let marker = look
                    .quiet(number.map_or(format!("{} ", look.glyphs.bullet), |number| format!("{number}. ")));
                self.margins.push(text::spaces(marker.width()));
                self.marker = Some(marker);
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        if matches!(
            tag,
            TagEnd::Heading(_)
                | TagEnd::CodeBlock
                | TagEnd::Strong
                | TagEnd::Emphasis
                | TagEnd::Strikethrough
        ) {
            self.styles.pop();
        }
        match tag {
            TagEnd::Link | TagEnd::Image => {
                let shown =
                    |target: &String| self.current.last().is_some_and(|span| span.content == **target);
                let target = self.links.pop().filter(|target| !shown(target));
                self.current.extend(target.map(|target| self.look.quiet(format!(" ({target})"))));
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap = self.lists.is_empty();
            }
            TagEnd::Heading(_) => self.end_line(),
            TagEnd::Paragraph | TagEnd::CodeBlock | TagEnd::HtmlBlock => self.end_block(),
            _ => {}
        }
    }

    fn write(&mut self, words: &str) {
        let style = self
            .styles
            .iter()
            .rev()
            .take(DEEPEST)
            .rev()
            .fold(Style::new(), |outer, inner| outer.patch(*inner));
        for part in words.split_inclusive('\n') {
            let line = part.trim_end_matches(['\r', '\n']).replace('\t', "    ");
            let is_key = |key: &str| key.len() > 1 && key.chars().all(|c| c.is_ascii_uppercase() || c == '_');
            let key = line
                .split_once(':')
                .map(|(key, _)| key)
                .filter(|key| self.current.is_empty() && self.styles.is_empty() && is_key(key));
            let (key, rest) = line.split_at(key.map_or(0, |key| key.len() + 1));
            self.current.extend((!key.is_empty()).then(|| self.look.span(Role::Strong, key)));
            self.current.push(self.look.span(Role::Text, rest).style(style));
            if part.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.wants_gap = true;
    }

    fn end_line(&mut self) {
        if self.current.is_empty() {
            return;
        }
        if std::mem::take(&mut self.wants_gap) {
            self.lines.push(self.margins[0].clone().into());
        }
        let margins = &self.margins[..self.margins.len().min(DEEPEST)];
        let mut spans = margins.to_vec();
        if let Some((last, marker)) = spans.last_mut().zip(self.marker.take()) {
            *last = marker;
        }
        spans.append(&mut self.current);
        self.lines.extend(text::wrap(spans.into(), self.room, margins));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structure_is_shown_and_no_text_is_lost() {
        let note = "# Plan\nFILES: __init__.py\nNEXT: see [the RFC](https://x.test) and Vec<T>\n\n1. one **bold**\n   - inner `code` that is long enough to wrap\n\n```\na\n\n\tb\n```";
        let lines: Vec<_> = render(&Look::bare(), note, 36, "| ".into())
            .iter()
            .map(|line| line.to_string().trim_end().to_owned())
            .collect();
        let expected = [
            "| Plan",
            "| FILES: __init__.py",
            "| NEXT: see the RFC (https://x.test)",
            "| and Vec<T>",
            "|",
            "| 1. one bold",
            "|    • inner code that is long",
            "|      enough to wrap",
            "|",
            "| a",
            "|",
            "|     b",
        ];
        assert_eq!(lines, expected);
    }
}
