//! A stretch of time laid over a row of cells.

use ratatui::text::Line;

use crate::model::Time;
use crate::view::{Look, Role};

#[derive(Clone, Copy, Debug, Default)]
pub struct Axis {
    pub from: Time,
    pub to: Time,
    pub cells: usize,
}

const DAY: i64 = 86_400;
/// The seconds between labels.
const STEPS: [i64; 21] = [
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    7200,
    10_800,
    21_600,
    43_200,
    DAY,
    2 * DAY,
    7 * DAY,
    28 * DAY,
];

impl Axis {
    /// Outside the row for a time outside the stretch.
    pub fn cell(self, at: Time) -> i64 {
        ((at.0 - self.from.0) as f64 / self.span() as f64 * self.cells as f64).floor() as i64
    }

    /// When a cell starts.
    pub fn time(self, cell: usize) -> Time {
        Time(self.from.0 + (self.span() as f64 * cell as f64 / self.cells.max(1) as f64) as i64)
    }

    /// Round local times, each just after a tick.
    pub fn labels(self, look: &Look) -> Line<'static> {
        let least = self.span() / 1000 * 15 / self.cells.max(1) as i64;
        let step =
            STEPS.into_iter().find(|&step| step > least).unwrap_or((least / (28 * DAY) + 1) * 28 * DAY)
                * 1000;
        let offset = self.from.offset(&look.zone);
        let first = ((self.from.0 + offset).div_euclid(step) + 1) * step - offset;
        let mut row = String::new();
        for at in (0..self.cells as i64)
            .map(|ticks| Time(first.saturating_add(ticks * step)))
            .take_while(|at| *at < self.to)
        {
            let format = match step / 1000 {
                seconds if seconds >= 28 * DAY => "%Y-%m-%d",
                _ if (at.0 + offset) % (DAY * 1000) == 0 => "%b %-d",
                ..60 => "%H:%M:%S",
                _ => "%H:%M",
            };
            let (label, cell) =
                (look.glyphs.tick.to_owned() + &at.local(&look.zone, format), self.cell(at) as usize);
            if cell + label.chars().count() <= self.cells {
                row = format!("{row:cell$}{label}");
            }
        }
        look.line(Role::Quiet, row)
    }

    fn span(self) -> i64 {
        (self.to.0 - self.from.0).max(1)
    }
}
