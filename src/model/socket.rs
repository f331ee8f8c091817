//! Which multiplexer's server holds a pane, and where it listens.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use strum::{EnumString, IntoStaticStr};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum Backend {
    #[default]
    Tmux,
    Herdr,
}

/// As text it is the path, after `herdr:` if it is herdr's.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Socket {
    pub backend: Backend,
    pub path: PathBuf,
}

const OF_HERDR: &str = "herdr:";

impl Backend {
    pub fn at(self, path: impl Into<PathBuf>) -> Socket {
        Socket { backend: self, path: path.into() }
    }
}

impl fmt::Display for Socket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.backend == Backend::Herdr { OF_HERDR } else { "" }, self.path.display())
    }
}

impl FromStr for Socket {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(text.strip_prefix(OF_HERDR).map_or_else(|| Backend::Tmux.at(text), |path| Backend::Herdr.at(path)))
    }
}
