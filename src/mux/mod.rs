//! tmux and herdr, behind one interface. Panes are addressed by id and checked by token, never by name
//! or title, and no text from a user reaches an argument that a multiplexer expands.

mod choice;
mod herdr;
mod interface;
mod listing;
mod opened;
mod screen;
mod tmux;
pub mod wall;

pub use choice::{CHOOSING, PANE_VARIABLES, at, configured, detect, own_panes, own_session, stated};
pub use herdr::{Herdr, keeper};
pub use interface::{Launch, Mux, Place, Terminal, found_no_server, found_no_target};
pub use listing::{Listed, Listing, Marks};
pub use opened::Opened;
pub use screen::{Row, Screen};
pub use tmux::Tmux;
