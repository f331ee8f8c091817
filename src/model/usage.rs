//! What one call of a model used.

use serde::{Deserialize, Serialize};

use super::Time;

/// No token is in two of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Spend {
    /// The same however often the CLI tells of the call.
    pub key: String,
    pub at: Option<Time>,
    pub model: Option<String>,
    pub tokens: Tokens,
    /// In dollars, as the CLI reported it.
    pub cost: Option<f64>,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input + self.output + self.cache_read + self.cache_write
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input += more.input;
        self.output += more.output;
        self.cache_read += more.cache_read;
        self.cache_write += more.cache_write;
    }
}
