//! Going to what was found.

use super::{App, Effect};
use crate::board::find::Found;
use crate::tui::pages::{Choice, Page};
use crate::view::Key;

impl App {
    /// `Enter` may come before the results do, and a task's tab before its board. This is tried again
    /// after each message until it has got there.
    pub(super) fn go_to_found(&mut self) -> Option<Effect> {
        self.is_going = false;
        let Some(chosen) = self.pages.last()?.find()?.chosen() else {
            self.is_going = true;
            return None;
        };
        let chosen = chosen?;
        // What is found is of the present.
        if self.world.replay.is_some() {
            self.end_replay();
        }
        let hit = match chosen {
            Choice::Hit(hit) => hit,
            Choice::Action(action) => {
                self.pages.clear();
                return self.act(action);
            }
        };
        if hit.workstream != self.world.snapshot.board.workstream.name {
            // The pages beneath are of the tab that is being left.
            self.pages.drain(..self.pages.len() - 1);
            self.tabs.extend((!self.tabs.contains(&hit.workstream)).then(|| hit.workstream.clone()));
            (self.wanted, self.is_going) = (hit.workstream, true);
            return None;
        }
        if let (Found::Task { id, .. }, [.., beneath, _]) = (&hit.found, &mut self.pages[..])
            && beneath.shows_the_plan()
        {
            beneath.go_to(*id, self.world.env());
            self.pages.pop();
            return None;
        }
        match hit.found {
            Found::Workstream => self.pages.clear(),
            Found::Agent(run) => self.pages.push(Page::detail(Key::Agent(run))),
            Found::Task { id, .. } | Found::Note(_, id) => self.pages.push(Page::detail(Key::Task(id))),
        }
        None
    }
}
