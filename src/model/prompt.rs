//! A prompt on its way to an agent.

use serde::Serialize;
use strum::{Display, EnumString};

use super::message::Stage;
use super::{Error, Time, Uid};

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub id: Uid,
    pub run: Uid,
    /// Empty once it has arrived, since it can hold a secret.
    pub text: String,
    pub mode: Mode,
    pub delivery: Delivery,
    /// Why it has not arrived.
    pub why: Option<String>,
    /// How many turns the run had begun before the one that it went into.
    pub turn: Option<u32>,
    pub sender: String,
    pub created_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// When the agent is next idle.
    Plain,
    /// Into the running turn, after the current tool.
    Steer,
    /// In a new conversation.
    Fresh,
    /// As `Plain`, for messages.
    Mail,
}

/// It only moves forward, so nothing is typed twice. The one way back is to `Queued`, when it is
/// certain that the agent did not get it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Delivery {
    Queued,
    /// On disk before the first key is typed.
    Sending,
    /// The CLI holds it in a queue of its own.
    Handed,
    Delivered,
    /// It was never typed, and never will be.
    Refused,
    /// It may have arrived. A receipt that comes late still makes it `Delivered`.
    Unknown,
}

/// What an agent CLI does itself, and does not pass to its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command<'a> {
    New,
    /// With the instructions, if any.
    Compact(&'a str),
}

const MARK: &str = "[mu ";

impl Prompt {
    /// The text between marks. The first is what a receipt is known by, since CLIs alter text on the
    /// way, and keeps a leading `!` or `/` from being run. The last keeps Enter from completing an `@name`.
    pub fn wrapped(&self) -> String {
        format!("{} {} [/mu]", self.mark(), self.text)
    }

    pub fn mark(&self) -> String {
        format!("{MARK}{}]", self.id)
    }

    /// The ids of the prompts in a text that an agent has received.
    pub fn ids_in(received: &str) -> impl Iterator<Item = Uid> {
        received.split(MARK).skip(1).filter_map(|rest| rest.split_once(']')?.0.parse().ok())
    }

    /// For one that is refused.
    pub fn refusal(&self, agent: &str) -> Error {
        let why = self.why.as_deref().unwrap_or_default();
        Error::conflict("PromptRefusedError", format!("prompt {} was not sent to {agent}: {why}", self.id))
    }

    pub fn command(&self) -> Option<Command<'_>> {
        match self.text.trim().split_once(' ').unwrap_or((self.text.trim(), "")) {
            ("/new" | "/clear", "") => Some(Command::New),
            ("/compact", instructions) if !instructions.contains('\n') => {
                Some(Command::Compact(instructions.trim()))
            }
            _ => None,
        }
    }
}

impl Delivery {
    /// One of the four that users see.
    pub fn stage(self) -> Stage {
        match self {
            Self::Queued | Self::Sending | Self::Handed => Stage::Queued,
            Self::Delivered => Stage::Delivered,
            Self::Refused => Stage::Refused,
            Self::Unknown => Stage::Unknown,
        }
    }
}
