//! Ids, states, graph rules, errors and suggested commands. Nothing here does I/O.

pub mod agent;
pub mod close_block;
pub mod error;
pub mod graph;
pub mod job;
pub mod message;
pub mod name;
pub mod pace;
pub mod prompt;
pub mod search;
pub mod socket;
pub mod state;
pub mod suggest;
pub mod task;
pub mod text;
pub mod time;
pub mod uid;
pub mod usage;
pub mod workstream;

pub use agent::{Agent, AgentState, Ending, Pane, Role, Run, Server};
pub use error::{Error, Kind, Result};
pub use socket::{Backend, Socket};
pub use state::{Holder, State, Status, Substate};
pub use suggest::Suggestion;
pub use task::{Note, Task, TaskId};
pub use time::Time;
pub use uid::Uid;
pub use workstream::{Project, Vcs, Workspace, Workstream};
