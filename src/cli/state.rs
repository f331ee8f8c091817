//! `mu state`: the board, once.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde::Serialize;

use super::dashboard::{self, LookArgs};
use super::{Context, agent, output};
use crate::board::{Board, Facts, Loader, Overview, agents, detail, orphans};
use crate::history::log::{self, Query};
use crate::model::{Error, Result, Workstream, suggest};
use crate::sys::{self, Config};
use crate::tui;
use crate::view::dashboard::{self as cards, Settings};
use crate::view::{self, Ids, Look, Scene, ansi, json, plain};

#[derive(clap::Args)]
pub struct Args {
    /// Every workstream; or repeat --workstream for some
    #[arg(long, conflicts_with = "workstream")]
    all: bool,
    /// Open the live dashboard instead
    #[arg(long, group = "form")]
    tui: bool,
    /// Fill the terminal, and close on any key: for tmux display-popup
    #[arg(long, group = "form")]
    popup: bool,
    /// Print one short line: for tmux's status-right
    #[arg(long, group = "form")]
    line: bool,
    /// How many log entries the JSON holds
    #[arg(long, default_value_t = 20, value_name = "COUNT")]
    events: usize,
    #[command(flatten)]
    look: LookArgs,
}

impl Args {
    pub fn takes_the_screen(&self) -> bool {
        self.tui || self.popup
    }

    fn check(&self, context: &Context) -> Result<()> {
        if context.out.is_json && (self.takes_the_screen() || self.line) {
            return Err(Error::usage("--tui, --popup and --line only draw, and do not go with --json"));
        }
        Ok(())
    }
}

/// For the forms that take the screen.
pub fn show(mut context: Context, args: &Args) -> Result<()> {
    args.check(&context)?;
    if args.tui { dashboard::open(context, &args.look, false) } else { run(&mut context, args) }
}

pub fn run(context: &mut Context, args: &Args) -> Result<()> {
    args.check(context)?;
    let db = context.crew.db();
    let named = context.scope.iter().map(|name| db.workstream(name)).collect::<Result<Vec<_>>>()?;
    let workstreams = match named[..] {
        [] if args.all || args.line => db.workstreams()?,
        // A popup has nowhere to show an error, so it makes the dashboard's guess.
        [] if args.popup => dashboard::first_tab(context)?.into_iter().collect(),
        [] => vec![implied(context)?],
        _ => named,
    };
    if args.line {
        return line(context, &workstreams, &args.look);
    }
    let facts = Facts::gather(db, &context.crew.paths, &workstreams)?;
    agent::reconcile(context, &facts)?;
    let (overview, boards) = context.crew.db().snapshot(|db| {
        let mut loader = Loader::new(db)?;
        let overview = loader.overview(db, &facts, sys::now())?;
        let boards = workstreams
            .iter()
            .map(|ws| loader.board(db, ws, &overview, &facts))
            .collect::<Result<Vec<_>>>()?;
        Ok((overview, boards))
    })?;
    if context.out.is_json {
        return print_json(context, &overview, &boards, args);
    }
    let size = output::terminal_size();
    let look = Look::choose(&Config::load()?, args.look.theme.as_deref(), args.look.ascii)?;
    if args.popup {
        return tui::show_once(&look, &overview, boards.first(), &context.crew.paths.db);
    }
    context.out.lines(boards.is_empty().then_some("No workstreams."))?;
    let strays = orphans::checkouts(context.crew.db(), &context.crew.paths)?;
    for (position, board) in boards.iter().enumerate() {
        let remote = detail::remote_workers(context.crew.db(), &board.workstream)?;
        let ids = if size.is_some() { Ids::of(&board.plan) } else { Ids::whole(&board.plan) };
        let scene = Scene { board, overview: &overview, look: &look, ids: &ids, now: sys::now() };
        context.out.lines((position > 0).then_some(""))?;
        let own: Vec<_> = strays.iter().filter(|orphan| orphan.workstream == board.workstream.name).collect();
        let extras = plain::extras(&board.orphans, &own, &remote);
        match size {
            Some((width, height)) => {
                let left = height - extras.len().min(usize::from(height / 2)) as u16;
                context.out.styled(&ansi::rows(&fitted(scene, (width, left))))?
            }
            None => context.out.lines(plain::board(scene))?,
        }
        context.out.lines(extras)?;
    }
    Ok(())
}

/// It only reads, so it may go by the current folder where other verbs ask.
fn implied(context: &Context) -> Result<Workstream> {
    match context.workstream() {
        Err(error) if error.class == "WorkstreamRequiredError" => match dashboard::guess(context)? {
            Some((ws, true)) => Ok(ws),
            Some(_) => Err(error.suggest(suggest::state_of_all())),
            None => Err(error),
        },
        stated => stated,
    }
}

/// No taller than it needs to be, and with room left for the prompt.
fn fitted(scene: Scene, (width, height): (u16, u16)) -> Buffer {
    let area = Rect::new(
        0,
        0,
        width,
        (cards::natural_height(scene, width) as u16).min(height.saturating_sub(2).max(4)),
    );
    let (mut buffer, tabs) = (Buffer::empty(area), [scene.board.workstream.name.clone()]);
    view::canvas::clear(&mut buffer, area, scene.look);
    cards::draw(
        &mut buffer,
        area,
        scene,
        &Settings { tabs: &tabs, needs: &scene.overview.needs, ..Settings::default() },
    );
    buffer
}

fn print_json(context: &mut Context, overview: &Overview, boards: &[Board], args: &Args) -> Result<()> {
    #[derive(Serialize)]
    struct Several<'a> {
        workstreams: Vec<json::State<'a>>,
    }
    let (db, mut states) = (context.crew.db(), Vec::new());
    for board in boards {
        let recent = log::entries(
            db,
            &Query { workstream: Some(board.workstream.uid), most: Some(args.events), ..Query::default() },
        )?;
        states.push(json::state(board, overview, &detail::remote_workers(db, &board.workstream)?, &recent));
    }
    match &states[..] {
        [only] if !args.all => context.out.json(only),
        _ => context.out.json(&Several { workstreams: states }),
    }
}

/// tmux runs this every few seconds, so it starts no process unless an agent looks dead.
fn line(context: &mut Context, workstreams: &[Workstream], look: &LookArgs) -> Result<()> {
    if context.crew.db().agents()?.iter().any(|agent| agents::looks_dead(&agent.run)) {
        context.crew.reap()?;
    }
    let (db, look) = (context.crew.db(), Look::choose(&Config::load()?, look.theme.as_deref(), look.ascii)?);
    let overview = Loader::new(db)?.overview(db, &Facts::default(), sys::now())?;
    let names: Vec<_> = workstreams.iter().map(|ws| ws.name.as_str()).collect();
    let line = view::status_line(&look, &overview, &names, db.progress(workstreams)?);
    context.out.lines([if names.is_empty() { "" } else { &line }])
}
