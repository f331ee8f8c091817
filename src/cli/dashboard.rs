//! Opening the dashboard: bare `mu`, `mu state --tui` and `mu demo`.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use clap::CommandFactory;

use super::output::{self, Out};
use super::{Cli, Context};
use crate::crew::import::typescript;
use crate::history::log;
use crate::model::{Error, Result, Workstream, suggest};
use crate::sys::{self, Config, paths};
use crate::view::Look;
use crate::{demo, tui};

#[derive(clap::Args)]
pub struct Args {
    /// Open on what needs you, and close after a jump or a copy: for tmux display-popup
    #[arg(long)]
    popup: bool,
    #[command(flatten)]
    look: LookArgs,
}

#[derive(clap::Args)]
pub struct LookArgs {
    /// default, dark, light, high-contrast, colour-blind, mono, or one of your own
    #[arg(long, value_name = "NAME", add = super::complete::themes())]
    pub theme: Option<String>,
    /// Draw with ASCII only
    #[arg(long)]
    pub ascii: bool,
}

#[derive(clap::Args)]
pub struct DemoArgs {
    #[command(flatten)]
    look: LookArgs,
}

impl Args {
    pub fn is_used(&self) -> bool {
        self.popup || self.look.ascii || self.look.theme.is_some()
    }
}

/// Scripts and agents get the help, never a screen.
pub fn bare(scope: Vec<String>, json: bool, args: Args) -> Result<()> {
    let mut next = Vec::new();
    if !json && output::terminal_size().is_some() && sys::variable("MU_NO_TUI").is_none() {
        let mut context = Context::open(scope, false)?;
        // Otherwise the dashboard syncs by itself, after its first frame.
        if !context.scope.is_empty() || context.crew.db().workstreams()?.is_empty() {
            context.crew.sync_in_passing();
        }
        if args.popup || !context.scope.is_empty() || !context.crew.db().workstreams()?.is_empty() {
            return open(context, &args.look, args.popup);
        }
        next = vec![String::new(), "Get started: mu workstream init <name>".into()];
        let older = typescript::usual_places();
        next.extend(older.iter().map(|db| format!("The TypeScript mu has a database at {}", db.display())));
        let imports = older.iter().map(|db| suggest::import_all(&db.to_string_lossy()));
        next.extend(output::next_steps(&imports.chain([suggest::demo()]).collect::<Vec<_>>()));
    }
    let mut out = Out::new(false);
    out.lines([Cli::command().render_help().to_string().trim_end().to_owned()].into_iter().chain(next))?;
    out.flush()
}

pub fn open(context: Context, look: &LookArgs, popup: bool) -> Result<()> {
    context.scope.iter().try_for_each(|name| context.crew.db().workstream(name).map(drop))?;
    let config = Config::load()?;
    let options = tui::Options {
        paths: context.crew.paths.clone(),
        only: context.scope.clone(),
        first: first_tab(&context)?.map(|ws| ws.name),
        look: Look::choose(&config, look.theme.as_deref(), look.ascii)?,
        config,
        popup,
        offers_spawn: true,
        label: None,
        notice: None,
    };
    // It can write, and the dashboard may not.
    drop(context);
    tui::run(options)
}

pub fn demo(DemoArgs { look }: &DemoArgs, json: bool) -> Result<()> {
    if json {
        return Err(Error::usage("the demo only draws, and does not go with --json"));
    }
    // The dashboard reads these too, and starting again is the safe way to be rid of them.
    let inherited =
        || std::env::vars_os().map(|(name, _)| name).filter(|name| name.as_bytes().starts_with(b"MU_"));
    if inherited().next().is_some() {
        let mut again = Command::new(paths::this_program()?);
        return Err(inherited()
            .fold(again.args(std::env::args_os().skip(1)), Command::env_remove)
            .exec()
            .into());
    }
    demo::run(Look::choose(&Config::default(), look.theme.as_deref(), look.ascii)?)
}

/// The workstream that the user most likely means: the ambient one, that of the workspace or the
/// project around the current folder, or else the first.
pub fn first_tab(context: &Context) -> Result<Option<Workstream>> {
    Ok(guess(context)?.map(|(ws, _)| ws))
}

/// The same, and whether there is more reason for it than that it comes first.
pub fn guess(context: &Context) -> Result<Option<(Workstream, bool)>> {
    let (db, folder) = (context.crew.db(), std::env::current_dir().unwrap_or_default());
    let mut candidates = db.workstreams()?;
    candidates.retain(|ws| context.scope.is_empty() || context.scope.contains(&ws.name));
    candidates.sort_by_key(|ws| context.scope.iter().position(|name| *name == ws.name));
    if candidates.len() < 2 {
        return Ok(candidates.pop().map(|ws| (ws, true)));
    }
    let (ambient, mut best) = (context.ambient()?, None);
    for ws in candidates {
        let in_workspace = db.workspaces(&ws)?.iter().any(|workspace| folder.starts_with(&workspace.path));
        let in_project = db.project(&ws)?.is_some_and(|project| folder.starts_with(project.root));
        let newest = in_project.then(|| log::newest(db, ws.uid)).transpose()?;
        let rank = (ambient.as_ref() == Some(&ws.name), in_workspace, newest);
        if best.as_ref().is_none_or(|(best, _)| rank > *best) {
            best = Some((rank, ws));
        }
    }
    Ok(best.map(|(rank, ws)| (ws, rank != (false, false, None))))
}
