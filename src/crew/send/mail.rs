//! Pushing messages. They wait in a run's queue as one empty prompt, which is filled just before it goes
//! in. So all that came during a turn take one turn, and none that was acknowledged meanwhile is pushed.

use crate::model::message::{self, Message};
use crate::model::prompt::{Mode, Prompt};
use crate::model::{Result, Run};
use crate::store::{Only, Selection, Tx};
use crate::sys;

/// The bounds of one prompt. The rest go into the next.
const MESSAGES: usize = 50;
const BYTES: usize = 32_000;

/// Queues what waits under the run's name.
pub fn queue_rest(tx: &Tx, run: &Run) -> Result<()> {
    if run.adapter.is_some() && !unpushed(tx, run, 1)?.is_empty() {
        tx.queue_mail(&[run.token], sys::now())?;
    }
    Ok(())
}

/// The prompt as it is to be typed, or `None` if there is nothing left to say.
pub(super) fn fill(tx: &Tx, run: &Run, prompt: &Prompt) -> Result<Option<Prompt>> {
    if prompt.mode != Mode::Mail || !prompt.text.is_empty() {
        return Ok(Some(prompt.clone()));
    }
    let (mut messages, mut bytes) = (unpushed(tx, run, MESSAGES)?, 0);
    if messages.is_empty() {
        return tx.unqueue_mail(&run.mailbox(), run.token).map(|()| None);
    }
    let is_over = |message: &Message| {
        bytes += message.quoted().concat().len();
        bytes > BYTES
    };
    messages.truncate(messages.iter().position(is_over).map_or(MESSAGES, |first| first.max(1)));
    let text = message::pushed(&messages);
    tx.fill_mail(prompt.id, &text, &run.mailbox(), &messages)?;
    queue_rest(tx, run).map(|()| Some(Prompt { text, ..prompt.clone() }))
}

fn unpushed(tx: &Tx, run: &Run, most: usize) -> Result<Vec<Message>> {
    let oldest = Selection { only: Only::Unpushed, after: Some(0), most: Some(most) };
    Ok(tx.inbox(&run.mailbox(), oldest)?.into_iter().map(|posted| posted.message).collect())
}
