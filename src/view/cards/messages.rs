//! The Messages view: the latest messages, thread by thread.

use crate::model::message::{Posted, Stage};
use crate::view::table::{Column, Row};
use crate::view::{Key, Role, Scene, Table, text};

pub fn messages<'a>(scene: Scene<'a>, all: &'a [Posted]) -> Table<'a> {
    let look = scene.look;
    let starts_a_thread =
        |index: usize| index == 0 || all[index - 1].message.thread != all[index].message.thread;
    let row = move |index: usize| {
        let (message, (stage, words)) = (&all[index].message, standing(&all[index]));
        let (role, glyph) = look.message_mark(stage);
        let is_last = index + 1 == all.len() || starts_a_thread(index + 1);
        let gist = if starts_a_thread(index) {
            look.line(Role::Strong, message.gist())
        } else {
            vec![look.quiet(look.glyphs.tree[usize::from(is_last)]), look.span(Role::Text, message.gist())]
                .into()
        };
        let cells = vec![
            look.line(role, glyph),
            look.line(Role::Quiet, format!("#{}", message.id)),
            look.line(role, words),
            look.age(message.at, scene.now),
            look.line(Role::Agent, &message.sender),
            look.line(Role::Quiet, look.glyphs.after),
            look.line(Role::Agent, &message.to),
            gist,
        ];
        Row { cells, is_fresh: scene.is_fresh(message.at) }
    };
    let threads = (0..all.len()).filter(|&index| starts_a_thread(index)).count();
    let widest = |width: &dyn Fn(&Posted) -> usize| all.iter().map(width).max().unwrap_or(0);
    Table {
        len: all.len(),
        summary: Vec::from_iter(
            (threads > 0).then(|| look.span(Role::Text, crate::model::text::count(threads, "thread"))),
        ),
        when_empty: look
            .line(Role::Quiet, "No messages yet. Agents send them with mu msg send, and so can you"),
        columns: vec![
            Column::GLYPH,
            Column::left(widest(&|posted| posted.message.id.to_string().len() + 1)).close(),
            Column::left(12).optional(),
            Column::AGE,
            Column::names(widest(&|posted| text::width(&posted.message.sender)).min(20)).close(),
            Column::GLYPH,
            Column::names(widest(&|posted| posted.message.to.len()).min(14)),
            Column::REST,
        ],
        row: Box::new(row),
        key: Box::new(|index| Key::Message(all[index].message.id)),
        words: Box::new(|index| {
            let message = &all[index].message;
            let body = crate::model::text::excerpt(&message.body, 400);
            format!(
                "{} {} {} {body}",
                message.sender,
                message.to,
                message.subject.as_deref().unwrap_or_default()
            )
        }),
    }
}

/// The stage of the recipient that is furthest behind, and that or how many have acknowledged.
fn standing(posted: &Posted) -> (Stage, String) {
    let stage = posted.marks.iter().map(|mark| mark.stage()).min().unwrap_or(Stage::Queued);
    let (acked, all) =
        (posted.marks.iter().filter(|mark| mark.acked_at.is_some()).count(), posted.marks.len());
    (stage, if (1..all).contains(&acked) { format!("{acked}/{all} acked") } else { stage.to_string() })
}
