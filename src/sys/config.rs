//! The user's `config.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use toml::Spanned;

use super::paths::project_dirs;
use crate::model::{Error, Kind, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub theme: Option<Spanned<String>>,
    pub ascii: bool,
    pub default_cli: Option<String>,
    /// Whether a CLI that trusts a project is told to trust mu's checkouts of it.
    pub trust_workspaces: bool,
    pub mcp: Mcp,
    pub cli: BTreeMap<String, Preset>,
    pub dashboard: DashboardConfig,
    /// The keys of each action that is rebound, with where the action's name stands in the file.
    pub keys: BTreeMap<Spanned<String>, Keys>,
    pub workspace: WorkspaceConfig,
    pub messages: MessagesConfig,
    pub executor: ExecutorConfig,
    /// By the model's name.
    pub prices: BTreeMap<String, Price>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExecutorConfig {
    /// Before the first retry. It doubles with each.
    pub backoff_seconds: f64,
    /// Before an agent that has hit a usage limit is tried again.
    pub limit_seconds: f64,
}

/// In dollars for a million tokens. A cache's tokens cost as input unless they have a price.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

/// Whether a spawned agent gets mu's tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::EnumString)]
#[serde(try_from = "String")]
#[strum(ascii_case_insensitive)]
pub enum Mcp {
    /// Under the CLI's own rules of permission.
    #[default]
    On,
    /// The CLI is told not to ask before it calls them.
    Allow,
    Off,
}

/// 0 lifts a bound.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MessagesConfig {
    pub per_minute: u32,
    pub max_depth: u32,
    pub duplicate_seconds: u32,
}

/// What `--cli NAME` starts.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    /// A line for the shell.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub adapter: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DashboardConfig {
    pub mouse: bool,
    pub bell: bool,
    /// A line for the shell, run when something new stops an agent.
    pub notify: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a key, or a list of keys")]
pub enum Keys {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkspaceConfig {
    /// Globs for the ignored files and folders that may be deleted with a checkout.
    pub build_output: Vec<String>,
    setup: Option<String>,
    verify: Option<String>,
    /// By the project's root.
    project: BTreeMap<PathBuf, Commands>,
}

/// Lines for the shell.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commands {
    pub setup: Option<String>,
    pub verify: Option<String>,
}

impl WorkspaceConfig {
    /// A project's own come first, and an empty one stands for none.
    pub fn commands(&self, root: &Path) -> Commands {
        let home = std::env::home_dir().unwrap_or_default();
        let whole = |named: &Path| named.strip_prefix("~").map_or(named.into(), |rest| home.join(rest));
        let is_this = |named: &Path| {
            whole(named).is_absolute() && whole(named).canonicalize().is_ok_and(|it| it == root)
        };
        let own = self
            .project
            .iter()
            .find(|(named, _)| is_this(named))
            .map(|(_, own)| own.clone())
            .unwrap_or_default();
        let pick = |own: Option<String>, usual: &Option<String>| {
            own.or(usual.clone()).filter(|line| !line.is_empty())
        };
        Commands { setup: pick(own.setup, &self.setup), verify: pick(own.verify, &self.verify) }
    }
}

impl TryFrom<String> for Mcp {
    type Error = String;

    fn try_from(word: String) -> std::result::Result<Self, String> {
        word.parse().map_err(|_| format!("mcp is {word:?}; it can be on, allow or off"))
    }
}

impl Default for DashboardConfig {
    fn default() -> Self {
        Self { mouse: true, bell: true, notify: None }
    }
}

impl Default for ExecutorConfig {
    fn default() -> Self {
        Self { backoff_seconds: 5.0, limit_seconds: 900.0 }
    }
}

impl Default for MessagesConfig {
    fn default() -> Self {
        Self { per_minute: 30, max_depth: 8, duplicate_seconds: 30 }
    }
}

impl Default for WorkspaceConfig {
    fn default() -> Self {
        Self {
            build_output: vec!["node_modules".into()],
            setup: None,
            verify: None,
            project: BTreeMap::new(),
        }
    }
}

impl Config {
    pub fn load() -> Result<Self> {
        match Self::path() {
            // A file that was asked for by name has to be there.
            Some(path) if path.exists() || super::variable("MU_CONFIG").is_some() => read_toml(&path),
            _ => Ok(Self::default()),
        }
    }

    /// An error about a value that only a higher layer can check, naming its file and line.
    pub fn mistake<T>(at: &Spanned<T>, message: String) -> Error {
        let path = Self::path().unwrap_or_default();
        let text = read_text(&path).unwrap_or_default();
        at_offset(&text, at.span().start, &message).within(path.display())
    }

    pub fn path() -> Option<PathBuf> {
        let standard = || Some(project_dirs()?.config_dir().join("config.toml"));
        super::variable("MU_CONFIG").map(PathBuf::from).or_else(standard)
    }
}

/// Errors name the file, the line and the key.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    read_text(path).and_then(|text| parse_toml(&text)).map_err(|error| error.within(path.display()))
}

/// With plain line ends, since a carriage return would stay in a command of several lines.
pub(super) fn read_text(path: &Path) -> Result<String> {
    Ok(std::fs::read_to_string(path).map_err(|cause| invalid(cause.to_string()))?.replace("\r\n", "\n"))
}

pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text)
        .map_err(|cause| at_offset(text, cause.span().map_or(0, |span| span.start), cause.message()))
}

pub(super) fn at_offset(text: &str, offset: usize, message: &str) -> Error {
    invalid(format!("line {}: {message}", text.get(..offset).unwrap_or_default().matches('\n').count() + 1))
}

pub fn invalid(message: String) -> Error {
    Error::new(Kind::Usage, "ConfigError", message)
}
