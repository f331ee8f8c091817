//! The one error type: a kind that picks the exit code, a cause, and what to try next.

use std::fmt;
use std::path::Path;

use super::{Suggestion, text};

pub type Result<T> = std::result::Result<T, Error>;

/// The ways out of a full disk, and of a read-only one.
pub const NO_ROOM: &str = "free some space and try again";
pub const NOT_WRITABLE: &str = "give yourself access to it";

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    /// The `error` field of the JSON envelope, such as `TaskNotFoundError`.
    pub class: &'static str,
    pub message: String,
    pub next: Vec<Suggestion>,
}

/// The discriminant is the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Failed = 1,
    Usage = 2,
    NotFound = 3,
    Conflict = 4,
    /// Something mu stands on failed: tmux, git or the disk.
    Substrate = 5,
    /// The agent that a wait was about has died.
    Died = 6,
    /// It is alive, and has stopped.
    Stalled = 7,
}

impl Error {
    pub fn new(kind: Kind, class: &'static str, message: impl Into<String>) -> Self {
        Self { kind, class, message: message.into(), next: Vec::new() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, "UsageError", message)
    }

    pub fn not_found(class: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::NotFound, class, message)
    }

    pub fn conflict(class: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Conflict, class, message)
    }

    pub fn substrate(class: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Substrate, class, message)
    }

    /// For `map_err`: names the file that an I/O error is about.
    pub fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::from(cause).within(path.display())
    }

    pub fn suggest(mut self, next: Suggestion) -> Self {
        self.next.push(next);
        self
    }

    /// Says where the cause was met, as in "line 7: ...".
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{}: {}", text::line(&place.to_string()), self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        let words = match cause.kind() {
            StorageFull | QuotaExceeded => format!("{cause}; {NO_ROOM}"),
            ReadOnlyFilesystem | PermissionDenied => format!("{cause}; {NOT_WRITABLE}"),
            _ => cause.to_string(),
        };
        Self::substrate("IoError", words)
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::new(Kind::Failed, "JsonError", cause.to_string())
    }
}
