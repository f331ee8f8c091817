//! `mu doctor`: the dashboard's checks, and two that take too long for it.

use serde_json::{Value, json};

use super::Context;
use super::output::{self, plain};
use crate::board::health::{Check, Level};
use crate::board::{Facts, Loader, orphans};
use crate::model::text::count;
use crate::model::{Backend, Error, Result};
use crate::mux;
use crate::sys::{self, Config};
use crate::tui::keymap::Keymap;
use crate::view::{Look, Role, json};

#[derive(clap::Args)]
pub struct Args {
    /// Also rebuild the plan from its history, and compare every field
    #[arg(long)]
    deep: bool,
    /// Also measure each workspace and the trash
    #[arg(long)]
    disk: bool,
}

pub fn run(context: &mut Context, args: &Args) -> Result<()> {
    let (db, paths) = (context.crew.db(), &context.crew.paths);
    let workstreams = if context.scope.is_empty() {
        db.workstreams()?
    } else {
        context.scope.iter().map(|name| db.workstream(name)).collect::<Result<_>>()?
    };
    let facts = Facts::gather(db, paths, &workstreams)?;
    let mut loader = Loader::new(db)?;
    let overview = loader.overview(db, &facts, sys::now())?;
    let mut checks: Vec<(Option<&str>, Check)> =
        facts.checks.iter().map(|check| (None, check.clone())).collect();
    let settings = settings();
    let config_is_sound = settings.level != Level::Fail;
    checks.push((None, settings));
    checks.extend(
        args.deep
            .then(|| context.crew.verify())
            .transpose()?
            .into_iter()
            .flatten()
            .map(|check| (None, check)),
    );
    let size = |name, folder: &std::path::Path| {
        Check::new(
            name,
            format!("{} in {}", crate::model::text::megabytes(sys::paths::size_of(folder)), folder.display()),
            "Free what you no longer need.",
        )
    };
    checks.extend(args.disk.then(|| (None, size("trash-size", &paths.state.join("trash")))));
    let orphans = orphans::checkouts(db, paths)?.into_iter().filter(|_| args.disk);
    checks.extend(orphans.map(|orphan| (None, size("orphan-size", &orphan.path))));
    for ws in &workstreams {
        let board = loader.board(db, ws, &overview, &facts)?;
        let own = board.checks.into_iter().filter(|check| !facts.checks.contains(check));
        let sizes =
            board.workspaces.iter().filter(|_| args.disk).map(|desk| size("ws-size", &desk.workspace.path));
        checks.extend(own.chain(sizes).map(|check| (Some(ws.name.as_str()), check)));
    }
    let failed = checks.iter().filter(|(_, check)| check.level == Level::Fail).count();
    let name = |(ws, check): &(Option<&str>, Check)| {
        ws.map_or(check.name.into(), |ws| format!("{ws}/{}", check.name))
    };
    if context.out.is_json {
        let item = |(ws, check): &(Option<&str>, Check)| {
            let mut value = json::check(check);
            value["workstreamName"] = (*ws).into();
            value
        };
        let (mux, checks) = (multiplexer(&facts.checks), checks.iter().map(item).collect::<Vec<_>>());
        context.out.json(
            &json!({ "ok": failed == 0, "environment": { "mux": mux, "tmux": mux }, "checks": checks }),
        )?;
    } else {
        let row = |entry @ (_, check): &(_, Check)| {
            vec![
                (Role::Id, name(entry)),
                (Look::bare().check_mark(check.level).0, check.level.to_string()),
                plain(&check.detail),
            ]
        };
        context.out.in_colour &= config_is_sound;
        context.out.table_in_full(&["check", "status", "detail"], checks.iter().map(row))?;
        for entry @ (_, check) in checks.iter().filter(|(_, check)| check.level != Level::Ok) {
            context.out.lines(
                [format!("\n{}: {}", name(entry), check.remedy)]
                    .into_iter()
                    .chain(output::next_steps(&check.commands)),
            )?;
        }
    }
    if failed > 0 {
        Err(Error::substrate("DoctorError", format!("{} failed", count(failed, "check"))))
    } else {
        Ok(())
    }
}

/// The backend that new panes go to, from its check.
fn multiplexer(checks: &[Check]) -> Option<Value> {
    let check = checks.iter().find(|check| check.name.parse::<Backend>().is_ok())?;
    let is_well = !check.is_problem();
    let set = mux::CHOOSING
        .into_iter()
        .chain(mux::PANE_VARIABLES)
        .filter_map(|name| Some((name, sys::variable(name)?)));
    Some(json!({
        "name": check.name,
        "ok": is_well,
        "version": check.detail.split_once(' ').map(|(_, version)| version).filter(|_| is_well),
        "env": Value::from_iter(set),
        "remediation": (!is_well).then_some(check.remedy),
    }))
}

/// The dashboard has no such check, since it does not start with a faulty config.
fn settings() -> Check {
    let fault =
        Config::load().and_then(|config| Look::choose(&config, None, false).and(Keymap::new(&config))).err();
    let path = Config::path().unwrap_or_default();
    let found = if path.exists() {
        path.display().to_string()
    } else {
        format!("defaults; there is no {}", path.display())
    };
    let Some(fault) = fault else {
        let missing = Config::load().unwrap_or_default().workspace.missing_projects();
        let words = format!("workspace.project names no folder: {}", missing.join(", "));
        return Check::new(
            "config",
            found,
            "Give the project's root in full, or its setup and verify never run.",
        )
        .unless(missing.is_empty(), Level::Warn, words);
    };
    Check::new("config", found, "Correct that line. Until then the dashboard does not start.").unless(
        false,
        Level::Fail,
        fault.message,
    )
}
