//! The user's `config.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use toml::Spanned;

use super::paths::project_dirs;
use crate::model::{Error, Kind, Result, text};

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
    pub build_output: Vec<Glob>,
    setup: Option<String>,
    verify: Option<String>,
    /// By the project's root.
    project: BTreeMap<PathBuf, Commands>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob(pub glob::Pattern);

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
        let own = self.project.iter().find(|(named, _)| folder_named(named).is_some_and(|it| it == root));
        let own = own.map(|(_, own)| own.clone()).unwrap_or_default();
        let pick = |own: Option<String>, usual: &Option<String>| {
            own.or(usual.clone()).filter(|line| !line.is_empty())
        };
        Commands { setup: pick(own.setup, &self.setup), verify: pick(own.verify, &self.verify) }
    }

    /// Those whose commands can never apply.
    pub fn missing_projects(&self) -> Vec<String> {
        self.project
            .keys()
            .filter(|named| folder_named(named).is_none())
            .map(|it| it.display().to_string())
            .collect()
    }
}

fn folder_named(named: &Path) -> Option<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let whole = named.strip_prefix("~").map_or(named.into(), |rest| home.join(rest));
    whole.canonicalize().ok().filter(|_| whole.is_absolute())
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        text.parse().map(Self).map_err(|cause| format!("{text:?} is not a glob: {}", cause.msg))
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
            build_output: Vec::from_iter(Glob::try_from("node_modules".to_owned())),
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
    let bytes = std::fs::read(path).map_err(|cause| invalid(cause.to_string()))?;
    let text = str::from_utf8(&bytes).map_err(|cause| {
        let before = String::from_utf8_lossy(&bytes[..cause.valid_up_to()]);
        at_offset(&before, before.len(), text::NOT_UTF8)
    })?;
    Ok(text.replace("\r\n", "\n"))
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
