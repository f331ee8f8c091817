//! The sync folder and its files. Each holds ops as JSON Lines, and has one writer.

mod folder;
mod line;
mod trouble;

pub use folder::{Change, Folder, Reading};
pub use line::{read_lines, write_line};
pub use trouble::{HUNG, Trouble};
