//! The ten cards, and the other lists that popups show. Each is a [`Table`].

mod activity;
mod agents;
mod commits;
mod doctor;
mod messages;
mod needs;
mod tasks;
mod tracks;
mod workspaces;

pub use activity::event_words;
pub use agents::doing;
pub use commits::commit_cells;
pub use messages::messages;
pub use needs::needs;
pub use tasks::{all_tasks, holder};
pub use workspaces::work;

use super::{Scene, Table};

/// The discriminant is the card's digit.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::VariantArray, strum::IntoStaticStr,
)]
pub enum Card {
    Commits,
    Agents,
    Tracks,
    Ready,
    #[strum(serialize = "Activity log")]
    Activity,
    Workspaces,
    #[strum(serialize = "In-progress")]
    InProgress,
    Blocked,
    Recent,
    Doctor,
}

/// A popup has room for more columns than a card.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Card,
    Popup,
}

impl Card {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn digit(self) -> usize {
        self as usize
    }

    /// Whether it shows only what the history records, and so can be replayed.
    pub fn is_of_the_plan(self) -> bool {
        !matches!(self, Self::Commits | Self::Agents | Self::Workspaces | Self::Doctor)
    }

    pub fn title(self) -> &'static str {
        self.into()
    }

    pub fn table<'a>(self, scene: Scene<'a>, size: Size) -> Table<'a> {
        match self {
            Self::Commits => commits::commits(scene, size),
            Self::Agents => agents::agents(scene, size),
            Self::Tracks => tracks::tracks(scene),
            Self::Ready => tasks::ready(scene),
            Self::Activity => activity::activity(scene),
            Self::Workspaces => workspaces::workspaces(scene),
            Self::InProgress => tasks::in_progress(scene),
            Self::Blocked => tasks::blocked(scene),
            Self::Recent => tasks::recent(scene),
            Self::Doctor => doctor::doctor(scene.look, &scene.board.checks, size),
        }
    }
}

fn digits(number: usize) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}
