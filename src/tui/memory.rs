//! What the dashboard remembers between runs: the digits of the hidden cards, in a file of their own.

use std::path::PathBuf;

use crate::model::Result;
use crate::sys::{Paths, paths};
use crate::view::Card;

pub fn hidden_cards(paths: &Paths) -> Vec<Card> {
    let digits = std::fs::read_to_string(file(paths)).unwrap_or_default();
    Card::ALL.iter().copied().filter(|card| digits.contains(&card.digit().to_string())).collect()
}

pub fn remember_hidden_cards(paths: &Paths, hidden: &[Card]) -> Result<()> {
    paths::write_private(
        &file(paths),
        &hidden.iter().map(|card| card.digit().to_string()).collect::<String>(),
    )
}

fn file(paths: &Paths) -> PathBuf {
    paths.state.join("hidden-cards")
}
