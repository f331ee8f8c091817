//! The one history. Every change to the plan is an op, and the plan's tables are folded from the ops,
//! so a row's value depends on its set of ops and never on the order in which they arrived.

mod action;
mod capture;
pub mod claims;
mod clock;
mod fold;
pub mod log;
mod names;
mod op;
mod project;
pub mod replay;

pub use action::{Action, Subject, merge};
pub use clock::Hlc;
pub use op::{Entity, Fields, Op, Verb};
