//! Typed refs, which also carry a wait's place from one process to the next.

use std::fmt;
use std::str::FromStr;

use strum::{Display, EnumString};

use crate::crew::Ref;
use crate::model::{Error, Result, Time, Uid};

/// Written as `noun:workstream/name[@turns][#pin][~cursor]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Wait for the answer to this prompt, whatever is queued before or behind it.
    pub prompt: Option<Uid>,
    pub noun: Noun,
    pub at: Ref,
    /// Only the turns after this many count.
    pub turns: Option<u32>,
    /// The run's token, or the task's uid.
    pub pin: Option<Uid>,
    pub cursor: Option<Cursor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Noun {
    Task,
    Agent,
    Mail,
}

/// What has been reported already. Written as `position[.stall]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// For a task a `seq` of `ops`, for an agent a rowid of `run_states`, for mail a message's id.
    pub position: i64,
    /// When the last stall that was reported began.
    pub stall: Option<Time>,
}

impl Target {
    pub fn new(noun: Noun, at: Ref) -> Self {
        Self { prompt: None, noun, at, turns: None, pin: None, cursor: None }
    }

    /// `place` finds the workstream of `name` or `workstream/name`.
    pub fn parse(word: &str, place: impl FnOnce(Noun, &str) -> Result<Ref>) -> Result<Self> {
        let read = || {
            let (noun, rest) = word.split_once(':')?;
            let (rest, cursor) = suffix(rest, '~')?;
            let (rest, pin) = suffix(rest, '#')?;
            let (name, turns) = suffix(rest, '@')?;
            let noun = noun.parse().ok()?;
            let fits = (noun == Noun::Agent || turns.is_none()) && (pin.is_some() || cursor.is_none());
            (fits && !name.is_empty()).then_some((noun, name, turns, pin, cursor))
        };
        let (noun, name, turns, pin, cursor) = read().ok_or_else(|| {
            Error::usage(format!(
                "{word:?} is none of task:WS/ID, agent:WS/NAME[@TURNS][#INCARNATION] and mail:WS/NAME"
            ))
        })?;
        Ok(Self { prompt: None, noun, at: place(noun, name)?, turns, pin, cursor })
    }

    pub fn qualified(&self) -> String {
        format!("{}/{}", self.at.workstream, self.at.name)
    }

    /// Without any suffix.
    pub fn label(&self) -> String {
        format!("{}:{}", self.noun, self.qualified())
    }
}

/// `None` if there is a suffix and it is no `T`.
fn suffix<T: FromStr>(text: &str, mark: char) -> Option<(&str, Option<T>)> {
    text.split_once(mark).map_or(Some((text, None)), |(rest, value)| Some((rest, Some(value.parse().ok()?))))
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.label())?;
        self.turns.iter().try_for_each(|turns| write!(f, "@{turns}"))?;
        self.pin.iter().try_for_each(|pin| write!(f, "#{pin}"))?;
        self.cursor.iter().try_for_each(|cursor| write!(f, "~{cursor}"))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.position)?;
        self.stall.iter().try_for_each(|since| write!(f, ".{}", since.0))
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> std::result::Result<Self, ()> {
        let (position, stall) = suffix(text, '.').ok_or(())?;
        Ok(Self { position: position.parse().map_err(drop)?, stall: stall.map(Time) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(word: &str) -> Result<Target> {
        Target::parse(word, |_, name| Ok(Ref { workstream: "w".into(), name: name.replace("w/", "") }))
    }

    #[test]
    fn a_ref_survives_text_and_a_malformed_one_is_refused() {
        for word in
            ["task:w/a", "agent:w/a@3", "agent:w/a@0#fffffffffffffffe~7", "task:w/a#0000000000000001~7.9"]
        {
            assert_eq!(parse(word).unwrap().to_string(), word);
        }
        for word in ["w/a", "task:", "pane:w/a", "task:w/a@1", "agent:w/a@x", "agent:w/a#z", "agent:w/a~1"] {
            assert!(parse(word).is_err(), "{word}");
        }
    }
}
