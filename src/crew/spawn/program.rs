//! Decides what a spawn runs: the CLI, its command line, and whether an adapter can be wired into it.

use std::collections::BTreeMap;

use crate::harness::{self, Adapter};
use crate::model::{Error, Result, suggest, text};
use crate::sys::config::{self, Mcp, Preset};
use crate::sys::{self, Config, command};

pub struct Program {
    pub cli: String,
    /// For `sh -c`. It is never stored, since it can hold a key.
    pub line: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// The known CLI that it starts.
    pub harness: Option<&'static Adapter>,
    /// `None` also for a known CLI that arguments at the end of the line would not reach.
    pub adapter: Option<&'static Adapter>,
    pub mcp: Mcp,
}

impl Program {
    pub fn choose(config: &Config, cli: Option<&str>, command: Option<&str>) -> Result<Self> {
        let name = match (cli, command) {
            (Some(cli), _) => cli.to_owned(),
            (None, Some(line)) => harness::recognise_line(line).map_or("sh", |cli| cli.name).to_owned(),
            (None, None) => default_cli(config)?,
        };
        text::check_short("CLI's name", &name, 200)?;
        let Preset { command: preset_line, args, env, adapter } =
            config.cli.get(&name).filter(|_| cli.is_some() || command.is_none()).cloned().unwrap_or_default();
        let variable = harness::command_variable(&name);
        let line = match command.map(Into::into).or_else(|| sys::variable(&variable)).or(preset_line) {
            Some(line) => text::check_body("command", &line).map(|()| line.trim_end().to_owned())?,
            None if command::is_installed(&name) => format!("exec {}", suggest::quote(&name)),
            None => {
                let others =
                    text::some_of(&Vec::from_iter(config.cli.keys().map(|it| &**it).chain(["sh"])), 8);
                let message = match name.contains(' ') {
                    true => format!("{name:?} is not on PATH; a line for the shell goes in --command"),
                    false => format!(
                        "{name} is not on PATH; choose another with --cli (try {others}), or set {variable}"
                    ),
                };
                return Err(Error::substrate("CliNotFoundError", message));
            }
        };
        let harness = harness::recognise_line(&line);
        let adapter = match adapter.map(|name| name.to_lowercase()).as_deref() {
            Some("none") => None,
            Some(named) => Some(harness::named(named).ok_or_else(|| {
                config::invalid(format!(
                    "cli.{name}.adapter is {named:?}; it can be {} or none",
                    harness::names().join(", ")
                ))
            })?),
            None if harness.is_some() => harness::ends_the_line(&line),
            // A wrapper of the user's, such as pi-alt, is trusted to pass its arguments on.
            None => harness::recognise([name.as_str()]).filter(|_| harness::takes_arguments(&line)),
        };
        let harness = harness
            .or(adapter.filter(|adapter| adapter.name != harness::REPORTS))
            .or(harness::recognise([name.as_str()]));
        Ok(Self { cli: name, line, arguments: args, environment: env, harness, adapter, mcp: config.mcp })
    }
}

fn default_cli(config: &Config) -> Result<String> {
    let is_there = |name: &&str| {
        command::is_installed(name) || sys::variable(&harness::command_variable(name)).is_some()
    };
    let installed: Vec<_> = harness::KNOWN.iter().map(|cli| cli.name).filter(is_there).collect();
    let why = match (&config.default_cli, &installed[..]) {
        (Some(chosen), _) => return Ok(chosen.clone()),
        (_, [only] | [only @ "pi", ..]) => return Ok((*only).into()),
        (_, []) => {
            "none of pi, claude, codex, opencode and gemini is on PATH; choose a program with --cli (try sh)"
                .into()
        }
        (_, several) => format!(
            "{} are installed; choose with --cli, or set default_cli in the config",
            several.join(" and ")
        ),
    };
    Err(Error::substrate("CliNotFoundError", why))
}
