//! What a server says about its panes.

use crate::model::{Socket, Uid};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub socket: Socket,
    /// `None` if it does not say: tmux with no panes, and herdr.
    pub server_pid: Option<i32>,
    pub panes: Vec<Listed>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub id: String,
    pub pid: i32,
    /// How its program ended, as in "signal 9", if it has.
    pub ended: Option<String>,
    /// The mark of the database that opened the pane, and the token that it gave it.
    pub owner: Option<(Uid, Uid)>,
    pub session_id: String,
    pub session: String,
    pub session_marks: Option<Marks>,
    pub window_id: String,
    pub window: String,
    pub command: String,
    pub title: String,
}

/// Which database made a session, and for which workstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marks {
    pub database: Uid,
    pub workstream: Uid,
}

impl Listing {
    pub fn pane_of(&self, database: Uid, token: Uid) -> Option<&Listed> {
        self.panes.iter().find(|pane| pane.owner == Some((database, token)))
    }

    /// A pane of the workstream's session.
    pub fn session_of(&self, marks: Marks) -> Option<&Listed> {
        self.panes.iter().find(|pane| pane.session_marks == Some(marks))
    }
}

impl Listed {
    pub fn ended_well(&self) -> bool {
        self.ended.as_deref() == Some("exit 0")
    }
}

impl Marks {
    pub(super) fn parse(text: &str) -> Option<Self> {
        unpair(text).map(|(database, workstream)| Self { database, workstream })
    }

    pub(super) fn text(self) -> String {
        pair(self.database, self.workstream)
    }
}

/// How an owner or marks are written on a pane or a session.
pub(super) fn pair(first: Uid, second: Uid) -> String {
    format!("{first}-{second}")
}

pub(super) fn unpair(text: &str) -> Option<(Uid, Uid)> {
    text.split_once('-').and_then(|(first, second)| first.parse().ok().zip(second.parse().ok()))
}
