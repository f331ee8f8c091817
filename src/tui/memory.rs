//! What the dashboard remembers between runs, each thing in a small file of its own.

use std::path::PathBuf;

use crate::model::{Result, Time};
use crate::sys::{Paths, paths};
use crate::view::Card;

#[derive(Default)]
pub struct Memory {
    pub hidden: Vec<Card>,
    /// The last key or click of the run before.
    pub last_looked: Option<Time>,
}

impl Memory {
    pub fn recall(paths: &Paths) -> Self {
        let read = |file| std::fs::read_to_string(file).unwrap_or_default();
        let digits = read(hidden_cards(paths));
        Self {
            hidden: Card::ALL
                .iter()
                .copied()
                .filter(|card| digits.contains(&card.digit().to_string()))
                .collect(),
            last_looked: read(last_look(paths)).trim().parse().ok(),
        }
    }

    pub fn keep_hidden_cards(paths: &Paths, hidden: &[Card]) -> Result<()> {
        let digits: String = hidden.iter().map(|card| card.digit().to_string()).collect();
        paths::write_private(&hidden_cards(paths), &digits)
    }

    pub fn keep_last_look(paths: &Paths, at: Time) -> Result<()> {
        paths::write_private(&last_look(paths), &at.to_string())
    }
}

fn hidden_cards(paths: &Paths) -> PathBuf {
    paths.state.join("hidden-cards")
}

fn last_look(paths: &Paths) -> PathBuf {
    paths.state.join("last-looked")
}
