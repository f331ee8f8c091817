//! The token counts in each CLI's transcript. OpenCode keeps none, and its plugin reports them instead.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::hooks::text;
use crate::model::usage::{Spend, Tokens};
use crate::sys::paths;

/// What one line says. `memo` is kept from line to line, and starts as null.
pub fn spend_in(harness: &str, line: &str, memo: &mut Value) -> Option<Spend> {
    // Most lines are long, and hold none of these.
    ["usage\"", "\"tokens\"", "\"turn_context\""].iter().find(|sign| line.contains(**sign))?;
    let record: Value = serde_json::from_str(line).ok()?;
    let count = |value: &Value| value.as_u64().unwrap_or(0).min(u32::MAX.into());
    let read = |usage: &Value, [input, output, cache_read, cache_write]: [&str; 4]| Tokens {
        input: count(&usage[input]),
        output: count(&usage[output]),
        cache_read: count(&usage[cache_read]),
        cache_write: count(&usage[cache_write]),
    };
    let less_the_cached =
        |tokens: Tokens| Tokens { input: tokens.input.saturating_sub(tokens.cache_read), ..tokens };
    let (message, payload, time) = (&record["message"], &record["payload"], &record["timestamp"]);
    let (key, model, tokens, cost) = match (harness, record["type"].as_str()?) {
        // Each block of a message has a line, with the counts so far.
        ("claude", "assistant") => {
            let fields =
                ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
            (text(&message["id"])?, &message["model"], read(&message["usage"], fields), None)
        }
        ("codex", "turn_context") => {
            memo["model"] = payload["model"].clone();
            return None;
        }
        // It repeats its last count when only its rate limits have changed.
        ("codex", "event_msg") if payload["type"] == "token_count" && payload["info"].is_object() => {
            let (total, last) = (&payload["info"]["total_token_usage"], &payload["info"]["last_token_usage"]);
            (std::mem::replace(&mut memo["total"], total.clone()) != *total).then_some(())?;
            let tokens = read(last, ["input_tokens", "output_tokens", "cached_input_tokens", ""]);
            (json!([time, total]).to_string(), &memo["model"], less_the_cached(tokens), None)
        }
        // A compaction has counts of its own, and no model.
        ("pi", _) => {
            let usage = if record["usage"].is_object() { &record["usage"] } else { &message["usage"] };
            message["model"].is_string().then(|| memo["model"] = message["model"].clone());
            let tokens = read(usage, ["input", "output", "cacheRead", "cacheWrite"]);
            (json!([record["id"], time]).to_string(), &memo["model"], tokens, usage["cost"]["total"].as_f64())
        }
        ("gemini", "gemini") => {
            let (counts, tokens) =
                (&record["tokens"], read(&record["tokens"], ["input", "output", "cached", ""]));
            let (input, output) =
                (tokens.input + count(&counts["tool"]), tokens.output + count(&counts["thoughts"]));
            (
                text(&record["id"])?,
                &record["model"],
                less_the_cached(Tokens { input, output, ..tokens }),
                None,
            )
        }
        _ => return None,
    };
    let at = time.as_str().and_then(|time| time.parse().ok());
    (tokens.total() > 0).then(|| Spend { key, at, model: text(model), tokens, cost })
}

/// The transcripts of the subagents that a conversation has started.
pub fn offshoots(harness: &str, transcript: &Path) -> Vec<PathBuf> {
    let folder = (harness == "claude").then(|| transcript.with_extension("").join("subagents"));
    let files = folder.iter().flat_map(|folder| paths::entries(folder));
    files.filter(|file| file.extension().is_some_and(|end| end == "jsonl")).collect()
}
