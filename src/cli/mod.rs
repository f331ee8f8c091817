//! The command line: arguments in, text or JSON out. It holds no rules of its own.

mod agent;
mod complete;
mod context;
mod dashboard;
mod database;
mod doctor;
mod executor;
mod failure;
mod grammar;
mod guide;
mod hook;
mod import;
mod input;
mod log;
mod me;
mod msg;
mod output;
mod sql;
mod state;
mod sync;
mod task;
mod undo;
mod usage;
mod wait;
mod workspace;
mod workstream;

use std::process::ExitCode;

use clap::Parser;

pub use grammar::Cli;

use self::context::Context;
use self::grammar::Command;
use crate::model::{Error, Result};
use crate::{crew, demo, mcp, mux, tui};

pub fn main() -> ExitCode {
    complete::if_asked();
    let outcome = Cli::try_parse_from(grammar::scoped_last(std::env::args_os()))
        .map_err(failure::of_grammar)
        .and_then(run);
    outcome.map_or_else(failure::report, |()| ExitCode::SUCCESS)
}

fn run(Cli { command, workstream, json, dashboard }: Cli) -> Result<()> {
    mux::stated()?;
    let scope = input::values("--workstream", &workstream)?;
    let Some(command) = command else { return dashboard::bare(scope, json, dashboard) };
    if dashboard.is_used() {
        return Err(Error::usage("--popup, --theme and --ascii go after the verb that takes them"));
    }
    if !scope.is_empty() && !command.takes_workstream() {
        return Err(Error::usage("this verb is not about one workstream, so it takes no --workstream"));
    }
    let unsynced = |verb: &dyn Fn(&mut Context) -> Result<()>| {
        let mut context = Context::open(scope.clone(), json)?;
        verb(&mut context).and(context.out.flush())
    };
    let with = |verb: &dyn Fn(&mut Context) -> Result<()>| unsynced(&|context| context.synced(verb));
    match &command {
        // A terminal that has closed cannot be flushed, and that is no failure.
        Command::State(args) if args.takes_the_screen() => {
            state::show(Context::open(scope.clone(), json)?, args)
        }
        Command::State(args) => with(&|context| state::run(context, args)),
        Command::Task(verb) => with(&|context| task::run(context, verb)),
        Command::Agent(verb) => with(&|context| agent::run(context, verb)),
        Command::Workspace(verb) => with(&|context| workspace::run(context, verb)),
        Command::Workstream(verb) => with(&|context| workstream::run(context, verb)),
        Command::Msg(verb) => with(&|context| msg::run(context, verb)),
        Command::Mcp => {
            // A database that cannot be opened is for each call to report.
            let is_agent = Context::open(scope.clone(), json).is_ok_and(|it| it.crew.caller.agent.is_some());
            mcp::Server { workstream: scope.first().cloned(), is_agent }.run()
        }
        Command::Me { about } => with(&|context| me::run(context, *about)),
        Command::Wait(args) => with(&|context| wait::run(context, args)),
        Command::Next(args) if args.dry => unsynced(&|context| executor::next(context, args)),
        Command::Next(args) => with(&|context| executor::next(context, args)),
        Command::HumanNeeded(args) => with(&|context| executor::human_needed(context, args)),
        Command::Usage(args) => with(&|context| usage::run(context, args)),
        Command::Step { task } => unsynced(&|context| context.crew.step(*task)),
        Command::Completions { shell } => complete::script(shell),
        Command::Guide(args) => guide::run(args, json),
        Command::Log(args) => with(&|context| log::run(context, args)),
        Command::Import(args) => with(&|context| import::run(context, args)),
        Command::Sql { query } => with(&|context| sql::run(context, query)),
        Command::Doctor(args) => with(&|context| doctor::run(context, args)),
        Command::Undo(args) => with(&|context| undo::run(context, args)),
        Command::Sync(args) => unsynced(&|context| sync::run(context, args)),
        Command::Rebuild { file } => database::rebuild(file, json),
        Command::Db(verb) => database::run(verb, json),
        Command::Reap => with(&agent::reap),
        Command::Demo(args) => dashboard::demo(args, json),
        Command::DemoPart { part } => demo::play(part),
        Command::Hook { cli } => hook::run(cli),
        Command::Courier { runs } => unsynced(&|context| context.crew.deliver(runs)),
        Command::Launch { orders } => crew::launch::run(orders),
        Command::Keep { command } => mux::keeper::run(command),
        Command::HoldClipboard => tui::clipboard::hold(),
    }
}
