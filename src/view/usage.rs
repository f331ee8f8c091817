//! Usage in words.

use super::text;
use crate::board::usage::Usage;

/// With a plus if some of the tokens have no price.
pub fn cost(usage: &Usage) -> String {
    let more = if usage.unpriced_tokens > 0 { "+" } else { "" };
    usage
        .cost
        .map_or("n/a".into(), |dollars| format!("${dollars:.*}{more}", if dollars < 0.1 { 4 } else { 2 }))
}

/// The parts of a line for a detail. None if nothing was used.
pub fn summary(usage: &Usage) -> Vec<String> {
    let tokens = match usage.tokens.total() {
        0 => None,
        count @ ..10_000 => Some(count.to_string()),
        count @ ..1_000_000 => Some(format!("{}k", count / 1000)),
        count => Some(format!("{:.1}M", count as f64 / 1e6)),
    };
    let spent =
        tokens.into_iter().flat_map(|tokens| [format!("{tokens} tokens"), format!("cost {}", cost(usage))]);
    let times = [(usage.busy_ms, "busy"), (usage.waiting_ms, "waiting for you")];
    let times = times
        .into_iter()
        .filter(|(ms, _)| *ms >= 1000)
        .map(|(ms, what)| format!("{} {what}", text::duration(ms)));
    spent.chain(times).collect()
}
