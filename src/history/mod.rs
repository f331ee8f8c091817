//! The one history. Every change to the plan is an op, and the plan's tables are folded from the ops,
//! so a row's value depends on its set of ops and never on the order in which they arrived.

mod action;
mod capture;
pub mod claims;
pub mod clashes;
mod clock;
mod fields;
mod fold;
pub mod log;
mod merge;
mod names;
mod op;
mod project;
pub mod replay;
pub mod sync;
pub mod undo;

pub use action::{Action, Subject};
pub use clock::Hlc;
pub use fields::Fields;
pub use fold::folded;
pub use merge::merge;
pub use op::{Entity, Op, Verb};
