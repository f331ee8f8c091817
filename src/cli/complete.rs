//! Shell completions. The shell asks mu at each Tab, so names come from the database as it is then.

use clap::CommandFactory;
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use super::Cli;
use crate::harness;
use crate::model::{Error, Result, Workstream, text};
use crate::store::Db;
use crate::sys::{self, Config, Paths, workflow};
use crate::view::theme;

const VARIABLE: &str = "MU_COMPLETE";

/// Ends the process if a shell is asking.
pub fn if_asked() {
    CompleteEnv::with_factory(Cli::command).var(VARIABLE).complete();
}

pub fn script(shell: &str) -> Result<()> {
    let shells = Shells::builtins();
    let unknown =
        || Error::usage(format!("{shell:?} is none of {}", Vec::from_iter(shells.names()).join(", ")));
    let completer = shells.completer(shell).ok_or_else(unknown)?;
    Ok(completer.write_registration(VARIABLE, "mu", "mu", "mu", &mut std::io::stdout())?)
}

pub fn words(list: fn() -> Vec<String>) -> ArgValueCandidates {
    ArgValueCandidates::new(move || list().into_iter().map(CompletionCandidate::new).collect())
}

pub fn choices<T: strum::VariantNames>() -> ArgValueCandidates {
    words(|| T::VARIANTS.iter().map(|&name| name.into()).collect())
}

pub fn clis() -> ArgValueCandidates {
    words(|| {
        let presets = Config::load().into_iter().flat_map(|config| config.cli.into_keys());
        harness::KNOWN.iter().map(|cli| cli.name.into()).chain(presets).collect()
    })
}

pub fn themes() -> ArgValueCandidates {
    words(|| theme::BUILT_IN.map(|(name, _)| name.into()).into())
}

pub fn workflows() -> ArgValueCandidates {
    words(|| workflow::SHIPPED.map(|(name, _)| name.into()).into())
}

pub fn workstreams() -> ArgValueCandidates {
    let all = || open().and_then(|db| db.workstreams()).unwrap_or_default();
    ArgValueCandidates::new(move || all().into_iter().map(|ws| CompletionCandidate::new(ws.name)).collect())
}

pub fn tasks() -> ArgValueCandidates {
    named(|db, ws| Ok(db.tasks(ws)?.into_iter().map(|task| (task.name, task.title)).collect()))
}

pub fn agents() -> ArgValueCandidates {
    named(|db, ws| Ok(db.agents_in(ws)?.into_iter().map(|agent| (agent.run.name, agent.run.cli)).collect()))
}

pub fn workspaces() -> ArgValueCandidates {
    named(|db, ws| Ok(db.workspaces(ws)?.into_iter().map(|it| (it.name, it.branch)).collect()))
}

/// Each a name and a few words.
type Lister = fn(&Db, &Workstream) -> Result<Vec<(String, String)>>;

/// Bare names if the line or `MU_SESSION` gives the workstream, and otherwise `workstream/name`.
fn named(list: Lister) -> ArgValueCandidates {
    let all = move || {
        let (db, words) = (open()?, Vec::from_iter(std::env::args_os()));
        let flag = words.windows(2).rfind(|pair| pair[0] == "-w" || pair[0] == "--workstream");
        let given = flag.map(|pair| pair[1].to_string_lossy().into_owned()).or(sys::variable("MU_SESSION"));
        let mut found = Vec::new();
        for ws in db.workstreams()?.iter().filter(|ws| given.as_ref().is_none_or(|name| *name == ws.name)) {
            for (name, words) in list(&db, ws)? {
                let name = if given.is_some() { name } else { format!("{}/{name}", ws.name) };
                let help = text::line(&text::excerpt(&words, 60)).into_owned();
                found.push(CompletionCandidate::new(name).help(Some(help.into())));
            }
        }
        Ok::<_, Error>(found)
    };
    ArgValueCandidates::new(move || all().unwrap_or_default())
}

fn open() -> Result<Db> {
    Db::open(&Paths::from_env()?.db)
}
