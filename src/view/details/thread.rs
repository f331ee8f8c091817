//! A thread of messages in full.

use ratatui::text::Line;

use super::{Page, markdown};
use crate::model::Time;
use crate::model::message::Posted;
use crate::model::text::some_of;
use crate::view::{Role, text};

pub(super) fn write(page: &mut Page, thread: &[Posted], now: Time) {
    let look = page.look;
    for (position, posted @ Posted { message, .. }) in thread.iter().enumerate() {
        page.lines.extend((position > 0).then(Line::default));
        let mut head = vec![
            look.span(Role::Id, format!("#{} ", message.id)),
            look.span(Role::Agent, &message.sender),
            look.quiet(format!(" {} ", look.glyphs.after)),
            look.span(Role::Agent, &message.to),
            text::spaces(2),
        ];
        let asides = [look.moment(message.at, now)].into_iter().chain(message.circumstances());
        head.extend(look.dotted(asides.map(|aside| look.quiet(aside))));
        page.paragraph(head.into());
        message.subject.iter().for_each(|subject| page.paragraph(look.line(Role::Strong, subject)));
        let margin = look.span(Role::Border, format!("{} ", look.glyphs.border.vertical_left));
        page.lines.extend(markdown::render(look, &message.body, page.room, margin));
        if let Some(artifact) = &message.artifact {
            page.paragraph(vec![look.quiet("artifact "), look.span(Role::Code, artifact)].into());
        }
        for (stage, names) in posted.stages() {
            let (role, glyph) = look.message_mark(stage);
            let mark = look.span(role, format!("{glyph} {stage} "));
            page.paragraph(vec![mark, look.quiet(some_of(&names, 12))].into());
        }
    }
}
