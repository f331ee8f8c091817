//! Which tasks a list shows, and in what order.

use ratatui::style::Modifier;
use ratatui::text::Span;

use super::Env;
use crate::board::Plan;
use crate::model::task::Order;
use crate::model::{Status, Substate};
use crate::tui::keymap::Action;
use crate::view::Role;

#[derive(Clone, Copy, PartialEq)]
pub struct Sieve {
    /// For each of `TOGGLES`.
    hidden: [bool; 5],
    /// Only the blocked tasks, only the others, or both.
    blocked: Option<bool>,
    pub order: Order,
}

type Toggle = (Action, &'static str, fn(Substate) -> bool);

const TOGGLES: [Toggle; 5] = [
    (Action::ShowOpen, "open", |substate| substate.status() == Status::Open),
    (Action::ShowInProgress, "active", |substate| substate == Substate::Active),
    (Action::ShowClosed, "closed", |substate| substate.status() == Status::Closed),
    (Action::ShowParked, "parked", |substate| substate == Substate::Parked),
    (Action::ShowDropped, "dropped", |substate| {
        substate.status() == Status::Closed && substate != Substate::Done
    }),
];

impl Sieve {
    /// Says whether the action was one of its own.
    pub fn act(&mut self, action: Action) -> bool {
        match (action, TOGGLES.iter().position(|toggle| toggle.0 == action)) {
            (_, Some(at)) => self.hidden[at] = !self.hidden[at],
            (Action::CycleBlocked, _) => {
                self.blocked = self.blocked.map_or(Some(true), |only| only.then_some(false))
            }
            (Action::CycleSort, _) => {
                self.order = match self.order {
                    Order::Roi => Order::Recency,
                    Order::Recency => Order::Age,
                    Order::Age => Order::Id,
                    Order::Id => Order::Roi,
                }
            }
            _ => return false,
        }
        true
    }

    pub fn passes(&self, plan: &Plan, task: usize) -> bool {
        let hides = |(toggle, hidden): (&Toggle, bool)| hidden && toggle.2(plan.substate(task));
        !TOGGLES.iter().zip(self.hidden).any(hides)
            && self.blocked.is_none_or(|only| plan.is_blocked(task) == only)
    }

    /// Each setting that has a key, with that key.
    pub fn bar(&self, sortable: bool, Env { scene, keymap, .. }: Env) -> Vec<Span<'static>> {
        let look = scene.look;
        let toggles = TOGGLES.iter().zip(self.hidden).map(|(&(action, word, _), hidden)| {
            (
                action,
                if hidden {
                    look.quiet(word).patch_style(Modifier::CROSSED_OUT)
                } else {
                    look.span(Role::Text, word)
                },
                hidden,
            )
        });
        let blocked = self.blocked.map_or("blocked", |only| if only { "only blocked" } else { "no blocked" });
        let cycles = [(Action::CycleBlocked, blocked.into()), (Action::CycleSort, self.order.to_string())];
        let cycles = cycles
            .into_iter()
            .filter(|_| sortable)
            .map(|(action, words)| (action, look.span(Role::Text, words), false));
        let setting = |(action, words, hidden)| {
            Some([
                look.span(Role::Key, keymap.key(action)?.to_string()),
                look.quiet(if hidden { format!(" {}", look.glyphs.minus) } else { " ".into() }),
                words,
                Span::raw(if action == Action::CycleSort { "" } else { "  " }),
            ])
        };
        toggles.chain(cycles).filter_map(setting).flatten().collect()
    }
}

impl Default for Sieve {
    fn default() -> Self {
        Self { hidden: [false; 5], blocked: None, order: Order::Roi }
    }
}
