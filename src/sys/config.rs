//! The user's `config.toml`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::paths::project_dirs;
use crate::model::{Error, Kind, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub workspace: WorkspaceConfig,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkspaceConfig {
    /// Globs for the ignored files and folders that may be deleted with a checkout.
    pub build_output: Vec<String>,
}

impl Default for WorkspaceConfig {
    fn default() -> Self {
        Self { build_output: vec!["node_modules".into()] }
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

    pub fn path() -> Option<PathBuf> {
        let standard = || Some(project_dirs()?.config_dir().join("config.toml"));
        super::variable("MU_CONFIG").map(PathBuf::from).or_else(standard)
    }
}

/// Errors name the file, the line and the key.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text =
        std::fs::read_to_string(path).map_err(|cause| invalid(cause.to_string()).within(path.display()))?;
    parse_toml(&text).map_err(|error| error.within(path.display()))
}

pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|cause| {
        let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        invalid(format!("line {}: {}", before.matches('\n').count() + 1, cause.message()))
    })
}

pub fn invalid(message: String) -> Error {
    Error::new(Kind::Usage, "ConfigError", message)
}
