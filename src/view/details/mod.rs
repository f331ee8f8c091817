//! One thing looked at closely. A detail has a head, made from the board for each frame, and a body,
//! made from what was read for it and kept until that or the width changes.

mod diff;
mod heads;
mod markdown;
mod pane;
mod thread;

use ratatui::text::{Line, Span};

pub use heads::{about, head};
pub use pane::safe;

use super::{Key, Look, Role, Scene, cards, text};
use crate::board::Event;
use crate::board::detail::{Content, Moment, Topic};
use crate::board::usage::Usage;
use crate::history::log::Entry;

#[derive(Default)]
pub struct Body {
    lines: Vec<Line<'static>>,
    /// Its rows follow `lines`.
    patch: diff::Patch,
    /// The lines at which the files and the hunks of a diff start.
    pub files: Vec<usize>,
    pub hunks: Vec<usize>,
    /// The line at which a pane starts, of which the end is what matters.
    pub live_from: Option<usize>,
}

/// Lines that are being laid out for one width.
struct Page<'a> {
    look: &'a Look,
    room: usize,
    lines: Vec<Line<'static>>,
}

const LABEL: usize = 11;

/// What has to be read to show `key` in full.
pub fn topic(scene: Scene, key: &Key) -> Option<Topic> {
    match key {
        Key::Task(id) => scene
            .board
            .plan
            .index_of(*id)
            .map(|task| Topic::Task(scene.board.plan.tasks[task].uid, scene.board.as_of)),
        Key::Agent(token) => Some(Topic::Run(*token)),
        Key::Need(id) => {
            let need = scene.need(id)?;
            let pane = need.run.as_ref().map(|run| Topic::Run(run.token));
            need.message.map(Topic::Thread).or(need.workspace.clone().map(Topic::Work)).or(pane).or_else(
                || {
                    let (plan, (ws, name)) = (&scene.board.plan, need.task.as_ref()?);
                    let task = plan
                        .tasks
                        .iter()
                        .find(|task| task.name == *name && *ws == scene.board.workstream.name)?;
                    Some(Topic::Task(task.uid, None))
                },
            )
        }
        Key::Message(id) => Some(Topic::Thread(*id)),
        Key::Event(seq) => Some(Topic::Entry(*seq)),
        Key::Workspace(name) => scene.desk(name).map(|desk| Topic::Work(desk.workspace.clone())),
        Key::Diff(folder, diff) => Some(Topic::Diff(folder.clone(), diff.clone())),
        Key::Track(_) | Key::Check(_) | Key::Fixed(_) => None,
    }
}

pub fn body(scene: Scene, content: &Content, room: usize) -> Body {
    let look = scene.look;
    let mut page = Page { look, room, lines: Vec::new() };
    match content {
        Content::Story(moments, usage) => {
            page.usage(usage);
            page.timeline(moments);
        }
        Content::Entry(entry) => page.entry(entry),
        Content::Run { turns, usage, screen } => {
            page.usage(usage);
            let live_from = Some(pane::write(&mut page, turns, screen));
            return Body { lines: page.lines, live_from, ..Body::default() };
        }
        Content::Work(workspace, work) => {
            page.heading("Since the fork");
            let table = cards::work(scene, workspace, work);
            page.lines.extend(super::canvas::body(&table, 0..table.len.min(500), room as u16, look));
        }
        Content::Diff(patch) => return diff::body(look, patch, room),
        Content::Thread(all) => thread::write(&mut page, all, scene.now),
        Content::Wall(_) | Content::Messages(_) | Content::Lanes(_) | Content::Hits(_) | Content::Past(_) => {
        }
        Content::Failure(why) => page.paragraph(look.line(Role::Warn, why)),
    }
    Body { lines: page.lines, ..Body::default() }
}

impl Body {
    pub fn height(&self) -> usize {
        self.lines.len() + self.patch.rows()
    }

    pub fn line(&self, look: &Look, row: usize) -> Line<'static> {
        self.lines.get(row).cloned().unwrap_or_else(|| self.patch.line(look, row - self.lines.len()))
    }
}

impl Page<'_> {
    fn paragraph(&mut self, line: Line<'static>) {
        self.lines.extend(text::wrap(line, self.room, &[]));
    }

    fn row(&mut self, spans: Vec<Span<'static>>) {
        self.lines.push(text::clip(spans.into(), self.room, self.look.glyphs.ellipsis));
    }

    fn field(&mut self, label: &str, value: Vec<Span<'static>>) {
        let line = [vec![self.look.quiet(format!("{label:LABEL$}"))], value].concat();
        self.lines.extend(text::wrap(line.into(), self.room, &[text::spaces(LABEL)]));
    }

    fn plain_field(&mut self, label: &str, value: impl AsRef<str>) {
        self.field(label, vec![self.look.span(Role::Text, value)]);
    }

    fn heading(&mut self, words: &str) {
        let rule =
            self.look.glyphs.border.horizontal_top.repeat(self.room.saturating_sub(text::width(words) + 1));
        self.lines.push(Line::default());
        self.row(vec![
            self.look.span(Role::Heading, words),
            text::spaces(1),
            self.look.span(Role::Border, rule),
        ]);
    }

    fn usage(&mut self, usage: &Usage) {
        let parts = self
            .look
            .dotted(super::usage::summary(usage).iter().map(|part| self.look.span(Role::Text, part)));
        if !parts.is_empty() {
            self.heading("Usage");
            self.paragraph(parts.into());
        }
    }

    fn timeline(&mut self, moments: &[Moment]) {
        let look = self.look;
        self.heading("Notes and history");
        for moment in moments {
            let when = look.quiet(format!("{}  ", look.date(moment.at())));
            match moment {
                Moment::Change(event) => {
                    let (verb, rest) = cards::event_words(look, event, "");
                    let who = look.span(Role::Agent, format!("{} ", event.actor));
                    self.row([vec![when, who], verb.spans, vec![text::spaces(1)], rest.spans].concat());
                }
                Moment::Note(note) => {
                    let who = note.author.as_ref().map(|author| look.span(Role::Agent, format!("{author} ")));
                    self.row(vec![when, who.unwrap_or_default(), look.span(Role::Text, "noted")]);
                    let margin = look.span(Role::Border, format!("  {} ", look.glyphs.border.vertical_left));
                    self.lines.extend(markdown::render(look, &note.content, self.room, margin));
                }
            }
        }
    }

    fn entry(&mut self, entry @ Entry { seq, op }: &Entry) {
        let (look, event) = (self.look, Event::of(entry));
        let (verb, _) = cards::event_words(look, &event, "");
        let who = look.span(Role::Agent, format!("{} ", op.actor));
        self.paragraph(
            [vec![who], verb.spans, vec![look.span(Role::Id, format!(" {}", event.subject))]].concat().into(),
        );
        self.lines.push(Line::default());
        self.plain_field("entry", format!("#{seq}"));
        self.plain_field("time", op.at.local(&look.zone, "%Y-%m-%d %H:%M:%S"));
        self.plain_field("intent", op.intent.as_deref().unwrap_or("none; written with mu log"));
        self.plain_field("key", &op.label);
        self.plain_field("group", op.group.to_string());
        if !event.words.is_empty() {
            self.heading("Text");
            event.words.lines().for_each(|line| self.paragraph(look.line(Role::Text, line)));
        }
        self.heading("Payload");
        self.paragraph(look.line(Role::Code, serde_json::to_string(&op.fields).unwrap_or_default()));
    }
}
