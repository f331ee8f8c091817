//! The agent CLIs that mu knows, one file each: how to wire mu's hook in at launch, what each event
//! means, how to read the screen, and which keys to press. `docs/agent-clis.md` has what was seen of each.

mod claude;
mod codex;
mod gemini;
mod hooks;
mod opencode;
mod pi;
mod recognise;
pub mod socket;
pub mod usage;
mod wiring;

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

pub use recognise::{ends_the_line, recognise, recognise_line, takes_arguments};
pub use wiring::{Wired, Wiring};

use crate::model::usage::Spend;
use crate::model::{AgentState, Result, Run};
use crate::mux::{Opened, Screen};

pub struct Adapter {
    pub name: &'static str,
    /// What a launcher such as npx or node would name instead.
    package: &'static str,
    plug: fn(&Wiring) -> Result<Wired>,
    /// What goes before a conversation's id to resume it.
    pub resume: &'static str,
    /// What a hook's payload means.
    pub hear: fn(&Value) -> Option<Heard>,
    /// Whether a hook fires at start-up. An input box that is drawn before it does not work yet.
    pub greets: bool,
    pub look: fn(&Screen) -> Sight,
    /// What the CLI's own files say, where its hooks can be silent.
    pub aside: fn(&Run) -> Option<Heard>,
    /// Whether the screen shows a turn under way, for a CLI whose screen is a second source.
    pub is_working: Option<fn(&Screen) -> bool>,
    /// The key that allows a dialog's request once, if the screen shows that it would. Escape denies.
    pub allow: fn(&Screen) -> Option<&'static str>,
    pub channel: Channel,
}

pub enum Channel {
    Paste(Keys),
    Socket,
    /// A paste while the program says that it is idle. It acknowledges by reporting busy.
    Reports,
}

pub struct Keys {
    pub new: &'static str,
    pub compact: &'static str,
    pub compact_takes_instructions: bool,
    pub interrupt: &'static [&'static str],
    /// From when a paste shows in the box until Enter submits it.
    pub enter_delay: Duration,
    /// It would take any bare `@word` for a file to look for and attach.
    pub escapes_at_signs: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sight {
    /// An empty input box that has the keyboard.
    Ready,
    Draft,
    /// With what it asks.
    Dialog(String),
    /// Never taken for ready.
    Unknown,
}

/// What an event says. The adapters that run inside their CLI send this shape as it is.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Heard {
    pub state: Option<AgentState>,
    pub detail: Option<String>,
    /// The dialog is a tool's request, which `mu agent answer` can allow or deny.
    pub answerable: bool,
    /// A prompt that the agent has received.
    pub prompt: Option<String>,
    /// Prompts that the CLI had queued, and has given back unsent.
    pub returned: Option<String>,
    /// The last message of a turn.
    pub said: Option<String>,
    pub conversation: Option<String>,
    pub journal: Option<String>,
    pub spent: Option<Spend>,
}

/// In order of preference.
pub static KNOWN: [&Adapter; 5] =
    [&pi::ADAPTER, &claude::ADAPTER, &codex::ADAPTER, &opencode::ADAPTER, &gemini::ADAPTER];

/// The adapter for any program that keeps its state current with `mu agent report`.
pub const REPORTS: &str = "report";
static REPORTING: Adapter = Adapter {
    name: REPORTS,
    package: "",
    plug: |_| Ok(Wired::default()),
    resume: "",
    hear: |_| None,
    greets: false,
    look: |_| Sight::Unknown,
    aside: |_| None,
    is_working: None,
    allow: |_| None,
    channel: Channel::Reports,
};

pub const DEFAULT_CLI: &str = "pi";

pub fn named(name: &str) -> Option<&'static Adapter> {
    KNOWN.into_iter().chain([&REPORTING]).find(|adapter| adapter.name == name)
}

pub fn names() -> Vec<&'static str> {
    KNOWN.iter().map(|adapter| adapter.name).chain([REPORTS]).collect()
}

/// The adapter that was wired into the run.
pub fn of(run: &Run) -> Option<&'static Adapter> {
    named(run.adapter.as_deref()?)
}

pub fn sight(run: &Run, pane: &Opened) -> Sight {
    of(run).zip(pane.screen().ok()).map_or(Sight::Unknown, |(adapter, screen)| (adapter.look)(&screen))
}

/// The variable that holds the command for `--cli NAME`.
pub fn command_variable(cli: &str) -> String {
    format!("MU_{}_COMMAND", cli.to_uppercase().replace('-', "_"))
}

impl Adapter {
    pub fn wire(&self, wiring: &Wiring) -> Result<Wired> {
        let mut wired = (self.plug)(wiring)?;
        wired.arguments.extend(wiring.run.model.iter().flat_map(|model| ["--model".into(), model.clone()]));
        wired
            .arguments
            .extend(wiring.run.conversation.iter().flat_map(|id| [self.resume.into(), id.clone()]));
        Ok(wired)
    }
}

impl Keys {
    /// What to paste for the CLI to take `text` as text.
    pub fn literal(&self, text: String) -> String {
        if self.escapes_at_signs { text.replace(r"\@", "@").replace('@', r"\@") } else { text }
    }
}

impl Heard {
    pub fn state(state: AgentState, detail: Option<String>) -> Self {
        Self { state: Some(state), detail, ..Self::default() }
    }

    fn as_sent(payload: &Value) -> Option<Self> {
        Self::deserialize(payload).ok()
    }
}

/// A dialog that is known by one of these questions, or else by a way out that its last rows offer.
fn dialog(screen: &Screen, questions: &[&str], ways_out: &[&str]) -> Sight {
    let mut inked = screen.rows.iter().rev().filter(|row| !row.text.is_empty());
    let asked =
        questions.iter().find(|question| inked.clone().take(30).any(|row| row.text.contains(**question)));
    match asked {
        Some(question) => Sight::Dialog((*question).into()),
        None if inked
            .by_ref()
            .take(6)
            .any(|row| ways_out.iter().any(|way| row.text.to_lowercase().contains(way))) =>
        {
            menu()
        }
        None => Sight::Unknown,
    }
}

fn menu() -> Sight {
    Sight::Dialog("a menu is open".into())
}

/// A box between two rules, with `mark` ahead of the text and placeholders drawn dim.
fn ruled_box(screen: &Screen, mark: char) -> Option<Sight> {
    let is_rule = |row: &crate::mux::Row| row.text.starts_with("──") && row.text.ends_with('─');
    // With no word of the cursor it is the lowest, if all that follows its first line is indented as a draft is.
    let lowest = || {
        let bottom = screen.rows.iter().rposition(is_rule)?;
        let y = screen.rows[..bottom].iter().rposition(is_rule)? + 1;
        let mut rest = screen.rows[y..bottom].iter().skip(1);
        rest.all(|row| row.text.is_empty() || row.text.starts_with("  ")).then_some((2, y))
    };
    let (x, y) = screen.cursor.or_else(lowest)?;
    let top = screen.rows.get(..y)?.iter().rposition(is_rule)?;
    let bottom = y + 1 + screen.rows.get(y + 1..)?.iter().position(is_rule)?;
    let first = screen.rows.get(top + 1).filter(|row| row.text.starts_with(mark))?;
    let is_dim = |style: ratatui::style::Style| style.add_modifier.contains(ratatui::style::Modifier::DIM);
    // The cursor may be drawn over a placeholder's first letter.
    let is_placeholder =
        first.inked(3).all(is_dim) && (first.inked(2).all(is_dim) || first.inked(3).next().is_some());
    Some(if x == 2 && bottom == top + 2 && is_placeholder { Sight::Ready } else { Sight::Draft })
}
