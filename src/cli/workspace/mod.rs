//! `mu workspace`, and what other verbs say about a workspace.

mod freshness;
mod moves;
mod read;
mod removal;

use clap::Subcommand;

pub use freshness::Freshness;
pub use removal::{conclude, removal_json};

use super::Context;
use super::complete;
use crate::crew::Freeing;
use crate::model::Result;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List the workspaces, with how each differs from the base branch and what would conflict
    List {
        /// Of every workstream
        #[arg(long, conflicts_with = "workstream")]
        all: bool,
    },
    /// Print a workspace's folder
    Path(Name),
    /// List a workspace's unlanded commits, oldest first
    Commits {
        #[command(flatten)]
        workspace: Name,
        /// List all that are not in this commit or branch
        #[arg(long, value_name = "REF")]
        since: Option<String>,
    },
    /// Rebase a workspace onto its base branch. A conflict is left there to be resolved, with exit 5
    Refresh {
        #[command(flatten)]
        workspace: Name,
        /// Onto this commit, branch or workspace instead
        #[arg(long, value_name = "REF")]
        from: Option<String>,
    },
    /// Rebase a workspace, check it, and fast-forward the base branch to it
    Land {
        #[command(flatten)]
        workspace: Name,
        /// A shell line that has to succeed in the rebased workspace; by default the config's
        #[arg(long, value_name = "COMMAND")]
        verify: Option<String>,
    },
    /// Remove a workspace. Its commits stay on their branch, and its other work goes to the trash
    Free {
        /// The name of the agent that it was made for, or of an orphan
        #[arg(required_unless_present = "landed")]
        name: Option<String>,
        /// Commit its changes to its branch first
        #[arg(long, conflicts_with = "landed")]
        commit: bool,
        /// Only if the base has all of its work, squashed or not; with no name, every such one
        #[arg(long)]
        landed: bool,
    },
    /// List the folders among the checkouts that are no workspace
    Orphans {
        /// Of every workstream, those that are gone too
        #[arg(long, conflicts_with = "workstream")]
        all: bool,
    },
    /// List the trash, or empty it; with --workstream, only that one's part
    Purge {
        /// Delete it for good. Unlanded commits stay on their branches
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub struct Name {
    /// The name of the agent that it was made for
    #[arg(add = complete::workspaces())]
    name: String,
}

pub fn run(context: &mut Context, verb: &Verb) -> Result<()> {
    match verb {
        Verb::List { all } => read::list(context, *all),
        Verb::Path(workspace) => read::path(context, &workspace.name),
        Verb::Commits { workspace, since } => read::commits(context, &workspace.name, since.as_deref()),
        Verb::Refresh { workspace, from } => moves::refresh(context, &workspace.name, from.as_deref()),
        Verb::Land { workspace, verify } => moves::land(context, &workspace.name, verify.as_deref()),
        Verb::Free { name: None, .. } => removal::free_landed(context),
        Verb::Free { name: Some(name), commit: true, .. } => {
            removal::free(context, name, Freeing::Committing)
        }
        Verb::Free { name: Some(name), landed: true, .. } => removal::free(context, name, Freeing::IfLanded),
        Verb::Free { name: Some(name), .. } => removal::free(context, name, Freeing::AsItIs),
        Verb::Orphans { all } => read::orphans(context, *all),
        Verb::Purge { yes } => removal::purge(context, *yes),
    }
}
