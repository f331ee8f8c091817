//! Delivering a prompt through the socket of pi's extension, which leaves the keyboard alone.

use serde_json::json;

use super::delivery::Outcome;
use super::paste::Pace;
use crate::crew::Crew;
use crate::harness::socket::{self, Answer};
use crate::model::prompt::{Command, Mode, Prompt};
use crate::model::{Result, Run};

pub fn deliver(crew: &Crew, run: &Run, prompt: &Prompt) -> Result<Outcome> {
    let (path, patience) = (crew.paths.socket(run.token), Pace::from_env()?.acknowledgement);
    let request = match prompt.command() {
        Some(Command::New) => json!({ "op": "new" }),
        Some(Command::Compact(instructions)) => json!({ "op": "compact", "text": instructions }),
        None => {
            json!({ "op": if matches!(prompt.mode, Mode::Plain | Mode::Mail) { "send".into() } else { prompt.mode.to_string() }, "text": prompt.wrapped() })
        }
    };
    Ok(match socket::ask(&path, &request)? {
        Answer::Later(why) => Outcome::Held(why),
        Answer::No(why) => Outcome::Refused(why),
        Answer::Queued => Outcome::Handed,
        Answer::Done if prompt.command().is_some() || crew.await_receipt(run, prompt, patience) => {
            Outcome::Delivered
        }
        Answer::Done => Outcome::Unknown("pi took it, and no receipt came".into()),
    })
}
