//! A pane that this database opened, on whichever backend.

use std::ops::Deref;

use super::listing::pair;
use super::{Herdr, Terminal, Tmux, herdr, tmux};
use crate::model::{Backend, Run, Socket, Uid};

pub struct Opened(Box<dyn Terminal>);

impl Opened {
    pub fn new(socket: &Socket, id: &str, database: Uid, token: Uid) -> Self {
        let (path, id, owner) = (socket.path.clone(), id.to_owned(), pair(database, token));
        Self(match socket.backend {
            Backend::Tmux => Box::new(tmux::Owned { tmux: Tmux::At(path), id, owner }),
            Backend::Herdr => Box::new(herdr::Owned { herdr: Herdr::at(path), id, owner }),
        })
    }

    pub fn of(run: &Run, database: Uid) -> Self {
        Self::new(&run.pane.server.socket, &run.pane.id, database, run.token)
    }
}

impl Deref for Opened {
    type Target = dyn Terminal;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}
