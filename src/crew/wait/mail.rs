//! Watching a mailbox. Its cursor is the id of a message.

use super::{Cursor, Event, Happening, Sight, Target, Watch};
use crate::model::Result;
use crate::store::{Db, Only, Selection};

/// A message that was neither pushed nor acknowledged counts even if it came first.
pub(super) fn begin(db: &Db, target: Target) -> Result<Watch> {
    let mailbox = db.mailbox(&target.at.workstream, &target.at.name)?;
    let one = |only, after| {
        let found = db.inbox(&mailbox, Selection { only, after, most: Some(1) });
        found.map(|mut found| found.pop().map(|posted| posted.message.id))
    };
    let position = match target.cursor {
        Some(cursor) => Some(cursor.position),
        None => one(Only::Unpushed, Some(0))?.map(|id| id - 1).or(one(Only::Any, None)?),
    };
    let cursor = Cursor { position: position.unwrap_or(0), stall: None };
    Ok(Watch::new(target, mailbox.workstream.child(&format!("mail:{}", mailbox.name), 0), cursor))
}

pub(super) fn look(db: &Db, watch: &Watch) -> Result<Sight> {
    let mailbox = db.mailbox(&watch.target.at.workstream, &watch.target.at.name)?;
    let next = Selection { only: Only::Unacked, after: Some(watch.cursor.position), most: Some(1) };
    let event = db.inbox(&mailbox, next)?.pop().map(|posted| {
        let (message, after) = (&posted.message, Cursor { position: posted.message.id, stall: None });
        Event {
            agent: Some(message.sender.clone()),
            text: Some(message.body.clone()),
            ..Event::new(Happening::Mail(message.id), message.at, after)
        }
    });
    Ok(Sight { event, is_owed: watch.taken.is_none(), ..Sight::default() })
}
