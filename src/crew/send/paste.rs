//! Delivering a prompt by typing it.

use std::time::{Duration, Instant};

use super::delivery::Outcome;
use super::unwired;
use crate::crew::Crew;
use crate::harness::{self, Keys, Sight};
use crate::model::prompt::{Command, Mode, Prompt};
use crate::model::{Error, Kind, Result, Run};
use crate::mux::Opened;
use crate::sys::{self, process};

/// The waits that the environment can change.
pub struct Pace {
    /// Between a paste and its Enter, for a program of which nothing is known.
    delay: Duration,
    /// For a receipt.
    pub acknowledgement: Duration,
    /// For an agent that is starting.
    pub readiness: Duration,
}

/// How long an Enter has to take effect before it is taken for swallowed.
const ENTER: Duration = Duration::from_millis(1000);

impl Pace {
    pub fn from_env() -> Result<Self> {
        let read = |name, default| {
            let invalid = |ms| Error::usage(format!("{name} is {ms:?}, not a number of milliseconds"));
            sys::variable(name)
                .map_or(Ok(default), |ms| ms.parse().map_err(|_| invalid(ms)))
                .map(Duration::from_millis)
        };
        Ok(Self {
            delay: read("MU_SEND_DELAY_MS", 500)?,
            acknowledgement: read("MU_SEND_ACK_MS", 15_000)?,
            readiness: read("MU_SEND_READINESS_MS", 15_000)?,
        })
    }
}

/// Into the empty input box of a known CLI.
pub fn into_box(crew: &Crew, run: &Run, keys: &Keys, prompt: &Prompt) -> Result<Outcome> {
    let (pane, patience) = (Opened::of(run, crew.db().mark()?), Pace::from_env()?.acknowledgement);
    let sight = || harness::sight(run, &pane);
    let command = |line: &str| submit(&pane, keys, line, patience, &sight, |_| sight() != Sight::Draft);
    let renew = || {
        command(keys.new).inspect(|_| {
            // The box is there again before the reset is over, and what is pasted then is lost.
            let mut calm_since = Instant::now();
            process::wait_while(patience, || {
                calm_since = if sight() == Sight::Ready { calm_since } else { Instant::now() };
                calm_since.elapsed() < ENTER
            });
        })
    };
    match prompt.command() {
        Some(Command::New) => return renew(),
        Some(Command::Compact("")) => return command(keys.compact),
        Some(Command::Compact(_)) if !keys.compact_takes_instructions => {
            return Ok(Outcome::Refused(format!("{}'s {} takes no instructions", run.cli, keys.compact)));
        }
        Some(Command::Compact(instructions)) => return command(&format!("{} {instructions} ", keys.compact)),
        None => {}
    }
    if prompt.mode == Mode::Fresh {
        match renew()? {
            Outcome::Delivered => {}
            Outcome::Unknown(why) => {
                return Ok(Outcome::Refused(format!("{} did not take: {why}", keys.new)));
            }
            other => return Ok(other),
        }
        if sight() != Sight::Ready {
            return Ok(Outcome::Held("the new conversation has not started".into()));
        }
    }
    submit(&pane, keys, &keys.literal(prompt.wrapped()), patience, &sight, |wait| {
        crew.await_receipt(run, prompt, wait)
    })
}

/// Into a program whose screen means nothing to mu. One that reports its state acknowledges by starting a turn.
pub fn blindly(crew: &Crew, run: &Run, prompt: &Prompt) -> Result<Outcome> {
    let (pane, pace) = (Opened::of(run, crew.db().mark()?), Pace::from_env()?);
    if let Err(refusal) = check_unknown_program(run, None, &prompt.text) {
        return Ok(Outcome::Refused(refusal.message));
    }
    if let Some(failure) = paste(&pane, &prompt.text) {
        return Ok(failure);
    }
    std::thread::sleep(pace.delay);
    pane.press(&["Enter"]).map_err(|error| error.within("it was pasted but not submitted"))?;
    if run.adapter.is_none() {
        return Ok(Outcome::Delivered);
    }
    let has_begun =
        || crew.db().run_by_token(run.token).is_ok_and(|now| now.is_some_and(|now| now.turns > run.turns));
    process::wait_while(pace.acknowledgement, || !has_begun() && process::is_running(run.pane.pid));
    Ok(if has_begun() {
        Outcome::Delivered
    } else {
        Outcome::Unknown("it was typed, and the agent has not reported busy".into())
    })
}

/// `in_pane` is what the multiplexer says that the pane runs.
pub fn check_unknown_program(run: &Run, in_pane: Option<&str>, text: &str) -> Result<()> {
    let foreground = process::foreground_arguments(run.pane.pid);
    if let Some(cli) = harness::recognise(in_pane.into_iter().chain(foreground.iter().map(String::as_str))) {
        return Err(unwired(run, cli.name));
    }
    match process::line_limit(&run.pane.tty) {
        Some(limit) if text.lines().any(|line| line.len() > limit) => Err(Error::usage(format!(
            "{} reads by lines, and its terminal would cut any line over {limit} bytes; nothing was sent",
            run.name
        ))),
        _ => Ok(()),
    }
}

/// Enter is pressed only while the text is seen in the box, so it never reaches a dialog.
fn submit(
    pane: &Opened,
    keys: &Keys,
    text: &str,
    patience: Duration,
    sight: &dyn Fn() -> Sight,
    has_arrived: impl Fn(Duration) -> bool,
) -> Result<Outcome> {
    if let Some(failure) = paste(pane, text) {
        return Ok(failure);
    }
    let started = Instant::now();
    process::wait_while(patience, || sight() == Sight::Ready);
    std::thread::sleep(keys.enter_delay);
    let mut pressed: Option<Instant> = None;
    while started.elapsed() < patience {
        if pressed.is_none_or(|at| at.elapsed() >= ENTER) && sight() == Sight::Draft {
            pane.press(&["Enter"])?;
            pressed = Some(Instant::now());
        }
        std::thread::sleep(Duration::from_millis(20));
        if pressed.is_some() && has_arrived(ENTER) {
            return Ok(Outcome::Delivered);
        }
    }
    Ok(Outcome::Unknown(
        if pressed.is_some() {
            "it was submitted, and no receipt came"
        } else {
            "it was pasted, and never seen in the input box"
        }
        .into(),
    ))
}

/// `None` if it went in.
fn paste(pane: &Opened, text: &str) -> Option<Outcome> {
    let loaded = match pane.load(text) {
        Ok(loaded) => loaded,
        Err(error) if error.kind == Kind::Usage => return Some(Outcome::Refused(error.message)),
        Err(error) => return Some(Outcome::Held(error.message)),
    };
    match pane.paste(&loaded) {
        Ok(()) => None,
        Err(error) if error.class == "PaneGoneError" => Some(Outcome::Refused(error.message)),
        Err(error) => Some(Outcome::Unknown(error.message)),
    }
}
