//! What workstreams, tasks and agents may be called, and how an id is made from other text.

use super::text::excerpt;
use super::{Error, Result, Uid};

/// The workstream that needs no `init`.
pub const SCRATCH: &str = "scratch";

/// Ids made from a title are cut to this length.
const SLUG_LENGTH: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Named {
    Workstream,
    Task,
    Agent,
}

impl Named {
    pub fn max_length(self) -> usize {
        if self == Self::Task { 64 } else { 32 }
    }

    /// These names go into tmux targets, branch names, paths and commands, so the alphabet is small.
    pub fn check(self, name: &str) -> Result<()> {
        let what = match self {
            Self::Workstream => "workstream name",
            Self::Task => "task id",
            Self::Agent => "agent name",
        };
        let max = self.max_length();
        if !(name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.len() <= max
            && name.chars().all(allowed))
        {
            return Err(Error::usage(format!(
                "invalid {what} {:?}: use a lower-case letter, then a-z, 0-9, _ or -, {max} characters at most",
                excerpt(name, 80)
            )));
        }
        if self == Self::Workstream && name.starts_with("mu-") {
            return Err(Error::usage(format!("invalid {what} {name:?}: mu adds the mu- prefix itself")));
        }
        if self == Self::Agent && name == super::message::HUMAN {
            return Err(Error::usage(format!("invalid {what} {name:?}: messages to it go to you")));
        }
        Ok(())
    }

    /// What a row is called while another holds the name that both were given on different machines.
    pub fn displaced(self, name: &str, uid: Uid) -> String {
        suffixed(name, &format!("-{}", uid.short(8)), self.max_length())
    }
}

fn allowed(c: char) -> bool {
    matches!(c, 'a'..='z' | '0'..='9' | '_' | '-')
}

/// Appends `suffix`, cutting `name` so that the whole is no longer than `max`.
pub fn suffixed(name: &str, suffix: &str, max: usize) -> String {
    format!("{}{suffix}", &name[..name.floor_char_boundary(max - suffix.len())])
}

/// Splits `workstream/name`.
pub fn split_ref(reference: &str) -> (Option<&str>, &str) {
    reference.split_once('/').map_or((None, reference), |(workstream, name)| (Some(workstream), name))
}

/// The name, with its workstream unless that is `here`.
pub fn seen_from(here: &str, workstream: &str, name: &str) -> String {
    if workstream == here { name.into() } else { format!("{workstream}/{name}") }
}

/// Whether an agent's name has the recommended shape, `<role>-<n>`.
pub fn is_conventional(agent: &str) -> bool {
    agent.split_once('-').is_some_and(|(_, n)| n.parse::<u32>().is_ok())
}

/// A task id made from its title.
pub struct Slug {
    pub id: String,
    /// The whole slug, when it had to be cut.
    pub uncut: Option<String>,
}

pub fn slug(title: &str) -> Result<Slug> {
    let lower = title.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    if words.is_empty() {
        return Err(Error::usage("the title has no letter a-z or digit to make an id from; give an id"));
    }
    let whole = words.join("_");
    if whole.len() <= SLUG_LENGTH {
        return Ok(Slug { id: lettered(whole), uncut: None });
    }
    let end = whole[..=SLUG_LENGTH].rfind('_').unwrap_or(SLUG_LENGTH);
    Ok(Slug { id: lettered(whole[..end].to_owned()), uncut: Some(whole) })
}

/// A valid task id that stays as close to another tool's id as it can.
pub fn from_foreign(id: &str) -> String {
    let id = id.to_lowercase().chars().map(|c| if allowed(c) { c } else { '_' }).collect();
    suffixed(&lettered(id), "", Named::Task.max_length())
}

fn lettered(id: String) -> String {
    if id.starts_with(|c: char| c.is_ascii_lowercase()) { id } else { format!("t_{id}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_are_cut_at_a_word_and_start_with_a_letter() {
        assert_eq!(slug("  Fix: the (auth) redirect! ").unwrap().id, "fix_the_auth_redirect");
        assert_eq!(slug("2FA").unwrap().id, "t_2fa");
        let long = slug("Make the token refresh survive a restart of the server").unwrap();
        assert_eq!(long.id, "make_the_token_refresh_survive_a_restart");
        assert!(long.uncut.is_some());
        assert!(slug("日本語").is_err());
    }

    #[test]
    fn foreign_ids_become_valid() {
        assert_eq!(from_foreign("Shop-34x.4"), "shop-34x_4");
        for id in ["", "42", "É", &"x".repeat(200)] {
            Named::Task.check(&from_foreign(id)).unwrap();
        }
    }

    #[test]
    fn names_that_tmux_or_a_path_would_mangle_are_refused() {
        for name in ["", "a.b", "a:b", "../a", "Auth", "mu-auth", "-a", &"a".repeat(33)] {
            assert!(Named::Workstream.check(name).is_err(), "{name}");
        }
    }
}
