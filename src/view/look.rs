//! The theme, glyphs and time zone in force, and the small pieces that every view makes from them.

use jiff::tz::TimeZone;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::glyphs::{self, Glyphs};
use super::theme::{self, Theme};
use super::{Role, text};
use crate::board::health::Level;
use crate::board::{Plan, attention};
use crate::model::message::Stage;
use crate::model::{AgentState, Result, Status, Substate, Task, Time};
use crate::sys::{self, Config};

#[derive(Clone)]
pub struct Look {
    pub theme: Theme,
    pub glyphs: &'static Glyphs,
    pub zone: TimeZone,
    /// This machine's name.
    pub machine: String,
}

impl Look {
    /// A theme that is asked for outranks the config, which outranks `NO_COLOR`.
    pub fn choose(config: &Config, theme: Option<&str>, ascii: bool) -> Result<Self> {
        let unasked = if sys::variable("NO_COLOR").is_some() { "mono" } else { "default" };
        let folder = Config::path().map(|file| file.with_file_name("themes"));
        let theme = match (theme, &config.theme) {
            (None, Some(name)) => Theme::load(name.get_ref(), folder.as_deref()).map_err(|error| {
                if error.class == theme::UNKNOWN { Config::mistake(name, error.message) } else { error }
            }),
            _ => Theme::load(theme.unwrap_or(unasked), folder.as_deref()),
        };
        Ok(Self {
            theme: theme?,
            glyphs: if ascii || config.ascii { &glyphs::ASCII } else { &glyphs::UNICODE },
            zone: TimeZone::system(),
            machine: sys::hostname(),
        })
    }

    /// With no styles, and times in UTC.
    pub fn bare() -> Self {
        Self {
            theme: Theme::default(),
            glyphs: &glyphs::UNICODE,
            zone: TimeZone::UTC,
            machine: sys::hostname(),
        }
    }

    pub fn style(&self, role: Role) -> Style {
        self.theme.style(role)
    }

    /// All text reaches the screen through here, which makes it safe.
    pub fn span(&self, role: Role, words: impl AsRef<str>) -> Span<'static> {
        // The ground is painted once, under everything.
        let style = if role == Role::Text { Style::new() } else { self.style(role) };
        Span::styled(text::displayable(words.as_ref()).into_owned(), style)
    }

    pub fn line(&self, role: Role, words: impl AsRef<str>) -> Line<'static> {
        self.span(role, words).into()
    }

    pub fn quiet(&self, words: impl AsRef<str>) -> Span<'static> {
        self.span(Role::Quiet, words)
    }

    /// The parts with a quiet dot between them.
    pub fn dotted(&self, parts: impl IntoIterator<Item = Span<'static>>) -> Vec<Span<'static>> {
        let dot = self.quiet(format!(" {} ", self.glyphs.dot));
        parts.into_iter().flat_map(|part| [dot.clone(), part]).skip(1).collect()
    }

    /// "3 busy", unless there is none.
    pub fn tally(&self, role: Role, count: usize, what: &str) -> Option<Span<'static>> {
        (count > 0).then(|| self.span(role, format!("{count} {what}")))
    }

    pub fn age(&self, then: Time, now: Time) -> Line<'static> {
        self.line(Role::Quiet, then.age(now))
    }

    pub fn date(&self, at: Time) -> String {
        at.local(&self.zone, "%Y-%m-%d %H:%M")
    }

    /// With the date, unless that is today's.
    pub fn moment(&self, at: Time, now: Time) -> String {
        let is_same = |format| at.local(&self.zone, format) == now.local(&self.zone, format);
        at.local(
            &self.zone,
            if is_same("%F") {
                "%H:%M"
            } else if is_same("%Y") {
                "%b %-d %H:%M"
            } else {
                "%F"
            },
        )
    }

    /// A bar never looks full before it is, and shows any work that is under way.
    pub fn bar(&self, done: usize, active: usize, total: usize, width: usize) -> Line<'static> {
        let cells = |count: usize| count * width / total.max(1);
        let done_cells = cells(done).max(usize::from(done > 0)).min(width);
        let active_cells = cells(active).max(usize::from(active > 0)).min(width - done_cells);
        let parts = [
            (Role::Closed, done_cells),
            (Role::Active, active_cells),
            (Role::Border, width - done_cells - active_cells),
        ];
        parts
            .into_iter()
            .zip(self.glyphs.bar)
            .map(|((role, cells), glyph)| self.span(role, glyph.repeat(cells)))
            .collect()
    }

    pub fn agent_mark(&self, state: AgentState) -> (Role, &'static str) {
        match state {
            AgentState::NeedsPermission => (Role::Warn, self.glyphs.attention),
            AgentState::Error | AgentState::Dead => (Role::Bad, self.glyphs.failed),
            AgentState::Busy => (Role::Busy, self.glyphs.busy),
            AgentState::Starting => (Role::Quiet, self.glyphs.starting),
            AgentState::NeedsInput => (Role::Idle, self.glyphs.idle),
            AgentState::Unknown => (Role::Quiet, self.glyphs.unknown),
        }
    }

    /// Who has a task or last had it, and on which machine if it is in progress on another.
    pub fn holder(&self, task: &Task) -> Option<String> {
        task.holder_from(&self.machine)
    }

    /// The role, glyph and word for where a task stands.
    pub fn task_mark(&self, plan: &Plan, task: usize) -> (Role, &'static str, &'static str) {
        match plan.tasks[task].state.substate {
            Substate::Todo if plan.is_blocked(task) => (Role::Quiet, self.glyphs.blocked, "blocked"),
            Substate::Todo => (Role::Open, self.glyphs.ready, "ready"),
            Substate::Parked => (Role::Quiet, self.glyphs.parked, "parked"),
            Substate::Active => (Role::Active, self.glyphs.busy, "in progress"),
            Substate::Done => (Role::Closed, self.glyphs.done, "done"),
            other => (Role::Quiet, self.glyphs.dropped, other.into()),
        }
    }

    /// The role and glyph of a need, and the role of its headline.
    pub fn need_mark(&self, kind: attention::Kind) -> (Role, &'static str, Role) {
        match kind {
            attention::Kind::Permission => (Role::Warn, self.glyphs.attention, Role::Attention),
            attention::Kind::Error
            | attention::Kind::Stuck
            | attention::Kind::Abandoned
            | attention::Kind::Died
            | attention::Kind::Prompt => (Role::Bad, self.glyphs.failed, Role::Alarm),
            attention::Kind::Waiting => (Role::Warn, self.glyphs.idle, Role::Attention),
            attention::Kind::Message => (Role::Warn, self.glyphs.bullet, Role::Attention),
            attention::Kind::Decision => (Role::Warn, self.glyphs.attention, Role::Attention),
            attention::Kind::Held => (Role::Warn, self.glyphs.parked, Role::Strong),
            attention::Kind::Unattended => (Role::Warn, self.glyphs.idle, Role::Strong),
            attention::Kind::Silent => (Role::Warn, self.glyphs.unknown, Role::Strong),
            attention::Kind::Conflict => (Role::Bad, self.glyphs.attention, Role::Strong),
            attention::Kind::Unlanded => (Role::Good, self.glyphs.ahead, Role::Strong),
            attention::Kind::Forgotten => (Role::Quiet, self.glyphs.idle, Role::Text),
        }
    }

    pub fn message_mark(&self, stage: Stage) -> (Role, &'static str) {
        match stage {
            Stage::Refused => (Role::Bad, self.glyphs.failed),
            Stage::Unknown => (Role::Warn, self.glyphs.unknown),
            Stage::Queued => (Role::Open, self.glyphs.ready),
            Stage::Delivered => (Role::Active, self.glyphs.busy),
            Stage::Acknowledged => (Role::Closed, self.glyphs.done),
        }
    }

    pub fn check_mark(&self, level: Level) -> (Role, &'static str) {
        match level {
            Level::Fail => (Role::Bad, self.glyphs.failed),
            Level::Warn => (Role::Warn, self.glyphs.attention),
            Level::Note => (Role::Open, self.glyphs.bullet),
            Level::Ok => (Role::Good, self.glyphs.done),
        }
    }
}

impl From<Status> for Role {
    fn from(status: Status) -> Self {
        match status {
            Status::Open => Self::Open,
            Status::InProgress => Self::Active,
            Status::Closed => Self::Closed,
        }
    }
}
