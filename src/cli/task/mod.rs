//! `mu task`: its grammar. The verbs are in `edit`, `lifecycle` and `read`.

mod edit;
mod lifecycle;
mod read;

use clap::{Args, Subcommand};

pub use read::list as print_tasks;

use strum::VariantNames;

use super::{Context, complete, input};
use crate::model::graph::Toward;
use crate::model::task::{DEFAULT_EFFORT_DAYS, DEFAULT_IMPACT, Order};
use crate::model::{Error, Status};
use crate::model::{Result, Substate, Time};
use crate::view::graph::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Add a task, and its workstream if that is new
    Add(Add),
    /// List the tasks
    List {
        #[command(flatten)]
        filter: Filter,
        /// roi, recency, age or id
        #[arg(long, default_value = "id", value_parser = input::choice::<Order>, add = complete::choices::<Order>())]
        sort: Order,
    },
    /// List the ready tasks, best first
    Next {
        /// How many; 0 for all
        #[arg(short = 'n', long = "lines", alias = "limit", default_value_t = 1)]
        count: usize,
        #[command(flatten)]
        filter: Filter,
        /// roi, recency, age or id
        #[arg(long, default_value = "roi", value_parser = input::choice::<Order>, add = complete::choices::<Order>())]
        sort: Order,
    },
    /// Show a task with its blockers, dependents and notes
    Show(Id),
    /// Show all that blocks a task, as a tree
    Tree {
        /// The task's id, or workstream/id. With --format and no id, the whole plan
        #[arg(required_unless_present = "format", add = complete::tasks())]
        id: Option<String>,
        /// Show what the task blocks instead
        #[arg(long, requires = "id")]
        down: bool,
        /// Write the graph for another program to draw: mermaid or dot
        #[arg(long, value_parser = input::choice::<Format>, add = complete::choices::<Format>())]
        format: Option<Format>,
    },
    /// Read a task's notes, oldest first
    Notes(Notes),
    /// List the unclosed tasks that an agent owns
    OwnedBy {
        /// The agent's name, or workstream/name
        #[arg(add = complete::agents())]
        agent: String,
        /// For agents of this name in every workstream
        #[arg(long, conflicts_with = "workstream")]
        all: bool,
        /// List closed tasks too
        #[arg(long)]
        include_closed: bool,
    },
    /// Add a note to a task
    Note(Note),
    /// Take a task, or assign it
    Claim(Claim),
    /// Give a task back
    Release {
        #[command(flatten)]
        task: Evidenced,
        /// Reopen it too, if it is closed
        #[arg(long)]
        reopen: bool,
    },
    /// Close a task
    Close(Close),
    /// Wait until tasks are closed; exit 5 on a timeout, 6 if an owner dies, 7 if one stalls
    Wait(super::wait::Tasks),
    /// Let the executor run tasks; `mu next` starts it
    Auto(super::executor::Auto),
    /// Reopen a task
    Open(Evidenced),
    /// Keep a task out of the ready set; its dependents go on waiting
    Park {
        #[command(flatten)]
        task: Id,
        /// The reason, kept as a note
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Option<String>,
    },
    /// Let a parked task be ready again
    Unpark(Id),
    /// Make a task wait for others
    Block(By),
    /// Stop a task from waiting for others
    Unblock(By),
    /// Replace all of a task's blockers
    Reparent {
        #[command(flatten)]
        task: Id,
        /// The new blockers; '' for none
        #[arg(short, long, required = true, value_name = "ID...", add = complete::tasks())]
        blocked_by: Vec<String>,
    },
    /// Change a task's title, impact or effort
    Update(Update),
    /// Delete a task with its edges and notes
    Delete {
        #[command(flatten)]
        task: Id,
        /// Do it; without this, only say what would go
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Id {
    /// The task's id, or workstream/id
    #[arg(add = complete::tasks())]
    id: String,
}

#[derive(Args)]
pub struct Evidenced {
    #[command(flatten)]
    task: Id,
    /// How you know; kept in the history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    evidence: Option<String>,
}

#[derive(Args)]
pub struct Filter {
    /// Only these of OPEN, IN_PROGRESS and CLOSED
    #[arg(long, value_name = "STATUS...", add = complete::choices::<Status>())]
    status: Vec<String>,
    /// Only these substates, such as parked or wontfix
    #[arg(long, value_name = "SUBSTATE...", add = complete::choices::<Substate>())]
    substate: Vec<String>,
}

#[derive(Args)]
pub struct Add {
    /// Made from the title if left out
    id: Option<String>,
    /// What is to be done
    #[arg(short, long, allow_hyphen_values = true)]
    title: String,
    /// How much it matters, from 1 to 100
    #[arg(short, long, default_value_t = DEFAULT_IMPACT.into(), allow_negative_numbers = true)]
    impact: i64,
    /// How long it will take
    #[arg(short, long, default_value_t = DEFAULT_EFFORT_DAYS, value_name = "DAYS", allow_negative_numbers = true)]
    effort_days: f64,
    /// The tasks that have to close first
    #[arg(short, long, value_name = "ID...", add = complete::tasks())]
    blocked_by: Vec<String>,
    /// A first note; \n starts a new line, and - reads standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Who the note is by
    #[arg(long, value_name = "NAME", requires = "note")]
    note_author: Option<String>,
}

#[derive(Args)]
pub struct Notes {
    #[command(flatten)]
    task: Id,
    /// Only the last few
    #[arg(long, visible_alias = "last", value_name = "COUNT")]
    tail: Option<usize>,
    /// Only those after this ISO 8601 time
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Only those since the latest claim
    #[arg(long, conflicts_with = "since")]
    since_claim: bool,
}

#[derive(Args)]
pub struct Note {
    #[command(flatten)]
    task: Id,
    /// The note; \n starts a new line, and - reads standard input
    #[arg(required_unless_present = "flag", allow_hyphen_values = true)]
    text: Option<String>,
    /// The same, as a flag
    #[arg(long = "text", value_name = "TEXT", conflicts_with = "text", allow_hyphen_values = true)]
    flag: Option<String>,
    /// Who it is by
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
}

#[derive(Args)]
pub struct Claim {
    /// The task's id, or workstream/id
    #[arg(required_unless_present = "next", add = complete::tasks())]
    id: Option<String>,
    /// Take the best ready task; exit 3 if there is none
    #[arg(long, conflicts_with = "id")]
    next: bool,
    /// Assign it to this agent, or workstream/agent
    #[arg(short = 'f', long = "for", value_name = "AGENT", add = complete::agents())]
    agent: Option<String>,
    /// Do it yourself, without being an agent
    #[arg(long = "self", conflicts_with = "agent")]
    own: bool,
    /// The name for --self; by default your user name and terminal
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Refuse if the workspace of --for is 10 or more commits behind
    #[arg(long)]
    strict_staleness: bool,
    /// Take it even if it is parked
    #[arg(long)]
    force: bool,
    /// Why; kept in the history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    evidence: Option<String>,
}

#[derive(Args)]
pub struct Close {
    #[command(flatten)]
    task: Evidenced,
    /// done, rejected, wontfix, duplicate or superseded
    #[arg(long = "as", value_name = "SUBSTATE", value_parser = closing, add = complete::words(closings))]
    substate: Option<Substate>,
    /// The reason, kept as a note; needed for anything but done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
    /// Do nothing while a blocker is open
    #[arg(long)]
    if_ready: bool,
    /// Close it even if the executor has not taken it through its workflow
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct By {
    #[command(flatten)]
    task: Id,
    /// The blockers
    #[arg(short, long, required = true, value_name = "ID...", add = complete::tasks())]
    by: Vec<String>,
}

#[derive(Args)]
pub struct Update {
    #[command(flatten)]
    task: Id,
    /// What is to be done
    #[arg(short, long, allow_hyphen_values = true, required_unless_present_any = ["impact", "effort_days"])]
    title: Option<String>,
    /// How much it matters, from 1 to 100
    #[arg(short, long, allow_negative_numbers = true)]
    impact: Option<i64>,
    /// How long it will take
    #[arg(short, long, value_name = "DAYS", allow_negative_numbers = true)]
    effort_days: Option<f64>,
}

pub fn run(context: &mut Context, verb: &Verb) -> Result<()> {
    let reply = match verb {
        Verb::List { filter, sort } => return read::all(context, filter, *sort),
        Verb::Next { count, filter, sort } => return read::next(context, filter, *sort, *count),
        Verb::Show(task) => return read::show(context, &task.id),
        Verb::Tree { id, down, format } => {
            let toward = if *down { Toward::Dependents } else { Toward::Blockers };
            return match format {
                Some(format) => read::graph(context, id.as_deref(), toward, *format),
                None => read::tree(context, id.as_deref().unwrap_or_default(), toward),
            };
        }
        Verb::Notes(args) => return read::notes(context, args),
        Verb::OwnedBy { agent, all, include_closed } => {
            return read::owned_by(context, agent, *all, *include_closed);
        }
        Verb::Wait(args) => return super::wait::for_tasks(context, args),
        Verb::Add(args) => edit::add(context, args),
        Verb::Note(args) => edit::note(context, args),
        Verb::Update(args) => edit::update(context, args),
        Verb::Delete { task, yes } => edit::delete(context, &task.id, *yes),
        Verb::Block(By { task, by }) => {
            edit::rewire(context, &task.id, &edit::blockers(by)?, crate::crew::Crew::block)
        }
        Verb::Unblock(By { task, by }) => {
            edit::rewire(context, &task.id, &edit::blockers(by)?, crate::crew::Crew::unblock)
        }
        Verb::Reparent { task, blocked_by } => edit::rewire(
            context,
            &task.id,
            &input::values("--blocked-by", blocked_by)?,
            crate::crew::Crew::reparent,
        ),
        Verb::Claim(args) => lifecycle::claim(context, args),
        Verb::Release { task, reopen } => lifecycle::release(context, task, *reopen),
        Verb::Close(args) => lifecycle::close(context, args),
        Verb::Auto(args) => super::executor::auto(context, args),
        Verb::Open(args) => lifecycle::open(context, args),
        Verb::Park { task, why } => lifecycle::park(context, &task.id, why),
        Verb::Unpark(task) => lifecycle::unpark(context, &task.id),
    };
    context.out.reply(reply?)
}

/// The substates in which a task can close.
fn closings() -> Vec<String> {
    let is_closed = |name: &&&str| name.parse().is_ok_and(|it: Substate| it.status() == Status::Closed);
    Substate::VARIANTS.iter().filter(is_closed).map(|&name| name.into()).collect()
}

fn closing(value: &str) -> Result<Substate> {
    value.parse().map_err(|_| Error::usage(format!("{value:?} is none of {}", closings().join(", "))))
}
