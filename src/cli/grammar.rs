//! The top of the grammar. Each noun's own verbs are declared beside the code that runs them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::{
    agent, complete, dashboard, database, doctor, executor, guide, import, log, me, msg, state, sync, task,
    undo, usage, wait, workspace, workstream,
};

const ABOUT: &str = "\
A dashboard for a crew of coding agents. Run `mu` to open it, or `mu demo` to watch one.

A worker needs:
  mu me                    who am I, and what do I hold
  mu task next             the best ready task
  mu task claim --next     take it; or `claim ID`
  mu task show ID          its brief, blockers and notes
  mu task notes ID         its notes alone
  mu task note ID TEXT     write down what you learnt
  mu task close ID         finish it; `--evidence TEXT` says how you know
  mu task release ID       give it back
  mu task add --title T    plan more work; `--blocked-by ID` orders it
  mu task block ID --by X  make one task wait for another
  mu msg send TO TEXT      ask another agent, or human
  mu msg inbox             what they have written to you
  mu agent report STATE    say what you are doing
  mu state                 everything, once";

const EXIT_CODES: &str =
    "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 not found, 4 conflict, 5 tmux, git or the disk failed.
A wait adds: 5 timed out, 6 the agent died, 7 it stalled.";

#[derive(Parser)]
#[command(name = "mu", bin_name = "mu", version, about = ABOUT, after_help = EXIT_CODES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The workstream; by default $MU_SESSION, or that of the tmux session
    #[arg(short, long, global = true, value_name = "NAME", display_order = 100, add = complete::workstreams())]
    pub workstream: Vec<String>,
    /// Answer in JSON
    #[arg(long, global = true, display_order = 101)]
    pub json: bool,
    #[command(flatten)]
    pub dashboard: dashboard::Args,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Watch a scripted crew work through a plan, in a throw-away folder
    Demo(dashboard::DemoArgs),
    /// Print the dashboard once
    State(state::Args),
    /// Plan, claim and close tasks
    #[command(subcommand)]
    Task(task::Verb),
    /// Start, prompt, read and close agents
    #[command(subcommand)]
    Agent(agent::Verb),
    /// Compare, land and remove the agents' checkouts
    #[command(subcommand)]
    Workspace(workspace::Verb),
    /// Create, list, rename and tear down workstreams
    #[command(subcommand)]
    Workstream(workstream::Verb),
    /// Send, read and acknowledge messages
    #[command(subcommand)]
    Msg(msg::Verb),
    /// Serve a worker's verbs as MCP tools, on standard input and output
    Mcp,
    /// Show the agent that runs this, and its tasks
    Me {
        /// Show only this
        about: Option<me::About>,
    },
    /// Wait for the next event of some tasks, agents or mailboxes, and answer in JSON
    Wait(wait::Events),
    /// Run the tasks that `task auto` has authorised
    Next(executor::Next),
    /// Add a decision that only a person can make, and halt the executor until it is closed
    HumanNeeded(executor::HumanNeeded),
    /// Sum up the agents' tokens, cost and time
    Usage(usage::Args),
    /// Print the guide that teaches an agent to use mu
    Guide(guide::Args),
    /// Print the script by which a shell completes verbs, flags and names
    Completions {
        /// bash, zsh, fish, elvish or powershell
        shell: String,
    },
    /// Read the history, or write a line in it
    Log(log::Args),
    /// Take back one change to the plan
    Undo(undo::Args),
    /// Sync through $MU_SYNC_DIR now, and list the other machines
    Sync(sync::Args),
    /// Fold the history into a new database
    Rebuild {
        /// A file that does not exist yet
        file: PathBuf,
    },
    /// Back up the database
    #[command(subcommand)]
    Db(database::Verb),
    /// Bring in a plan, a Beads export, or a database of the TypeScript mu
    Import(import::Args),
    /// Check the tools, the database and the state folder
    Doctor(doctor::Args),
    /// Run SQL; writes to the plan are recorded like any other
    Sql {
        /// One or more statements, or - for standard input
        #[arg(allow_hyphen_values = true)]
        query: String,
    },
    /// Reap the dead, take in what hooks have missed, and deliver queued prompts
    #[command(hide = true)]
    Reap,
    #[command(hide = true)]
    Hook { cli: String },
    #[command(hide = true)]
    Courier { runs: Vec<crate::model::Uid> },
    #[command(hide = true)]
    Step { task: crate::model::Uid },
    #[command(hide = true)]
    Launch { orders: PathBuf },
    #[command(hide = true)]
    Keep { command: Vec<std::ffi::OsString> },
    #[command(hide = true)]
    DemoPart { part: String },
    #[command(hide = true)]
    HoldClipboard,
}

impl Command {
    pub fn takes_workstream(&self) -> bool {
        !matches!(
            self,
            Self::Demo(_)
                | Self::Guide(_)
                | Self::Completions { .. }
                | Self::Sql { .. }
                | Self::Reap
                | Self::Sync(_)
                | Self::Rebuild { .. }
                | Self::Db(_)
                | Self::Workstream(workstream::Verb::List { .. } | workstream::Verb::Rename { .. })
        )
    }
}

/// Moves each `--workstream` from before the verb to after it. clap would let a later one hide it,
/// and would not check it against the verb's own flags.
pub fn scoped_last(words: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    // The program, a noun and a verb. A one-word verb's first operand may as well count as the third.
    let (mut words, mut names) = (words.peekable(), 3);
    let (mut start, mut scope) = (Vec::new(), Vec::new());
    while let Some(word) = words.peek().filter(|_| names > 0) {
        match &*word.to_string_lossy() {
            "-w" | "--workstream" => scope.extend(words.by_ref().take(2)),
            word if word.starts_with("-w") || word.starts_with("--workstream=") => scope.extend(words.next()),
            "--json" => start.extend(words.next()),
            word if word.starts_with('-') || word == "help" => break,
            _ => {
                names -= 1;
                start.extend(words.next());
            }
        }
    }
    start.into_iter().chain(scope).chain(words)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::model::suggest::{self, Shell};

    #[test]
    fn the_grammar_is_sound() {
        Cli::command().debug_assert();
    }

    #[test]
    fn every_suggested_command_parses_after_a_shell_has_split_it() {
        for word in ["7", "a 'b' \"c\" $(d) `e` \\ ;"] {
            for suggestion in suggest::every(word) {
                let line = suggestion.command(&Shell::default());
                let words = shlex::split(&line).unwrap();
                assert_eq!(words.split(|word| word == "&&").collect::<Vec<_>>(), suggestion.steps);
                assert!(!line.contains("..."), "{line}");
                for step in suggestion.steps.iter().filter(|step| step[0] == "mu" && word == "7") {
                    Cli::try_parse_from(step).unwrap_or_else(|error| panic!("{line}: {error}"));
                }
            }
        }
    }
}
