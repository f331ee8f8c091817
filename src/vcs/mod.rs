//! git, through its own binary so that the user's configuration and hooks hold. Reads take no
//! locks, since a lock held for a moment makes an agent's commit fail.

mod checkout;
mod diff;
mod git;
mod repo;

pub use checkout::{Changes, Checkout, Holdings};
pub use diff::{ChangedFile, Diff, Work};
pub use git::{REDIRECTING, version};
pub use repo::{Commit, Repo};
