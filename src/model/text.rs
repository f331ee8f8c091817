//! Text from agents and files stays text: limits on the way in, no control codes on the way out.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use super::{Error, Result};

pub const TITLE_CHARS: usize = 1000;
/// The limit of a note, a prompt or a log line.
pub const BODY_BYTES: usize = 1 << 20;
const ACTOR_CHARS: usize = 128;
pub const NOT_UTF8: &str = "the text is not UTF-8; save the file in that encoding";

pub fn check_title(title: &str) -> Result<()> {
    check_short("title", title, TITLE_CHARS)
}

pub fn check_actor(actor: &str) -> Result<()> {
    check_short("actor's name", actor, ACTOR_CHARS)
}

/// Checks text that must hold something, and at most `limit` characters.
pub fn check_short(what: &str, text: &str, limit: usize) -> Result<()> {
    if text.chars().nth(limit).is_some() {
        return Err(Error::usage(format!("the {what} is longer than the limit of {limit} characters")));
    }
    check_body(what, text)
}

pub fn check_body(what: &str, text: &str) -> Result<()> {
    if text.len() > BODY_BYTES {
        return Err(Error::usage(format!("the {what} is larger than the limit of 1 MiB")));
    }
    if text.trim().is_empty() {
        return Err(Error::usage(format!("the {what} is empty")));
    }
    Ok(())
}

/// Safe for one line of a terminal.
pub fn line(text: &str) -> Cow<'_, str> {
    scrub(text, |_| false)
}

/// Safe for a terminal, or for a paste into one, with its lines and tabs kept.
pub fn block(text: &str) -> Cow<'_, str> {
    scrub(text, |c| c == '\n' || c == '\t')
}

/// A file's name can hold a line break, after which the rest would pass for mu's own words.
pub fn path(path: &Path) -> String {
    line(&path.to_string_lossy()).into_owned()
}

fn scrub(text: &str, keep: impl Fn(char) -> bool) -> Cow<'_, str> {
    // Direction overrides are included because they reorder whatever follows them on the line.
    let unsafe_char = |c: char| {
        !keep(c) && (c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
    };
    if !text.contains(unsafe_char) {
        return text.into();
    }
    let safe = |c: char| match c {
        _ if !unsafe_char(c) => c,
        _ if c.is_whitespace() => ' ',
        '\u{1b}' => '␛',
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.replace("\r\n", "\n").chars().map(safe).collect()
}

/// The first `chars` characters, with a mark if there were more.
pub fn excerpt(text: &str, chars: usize) -> Cow<'_, str> {
    text.char_indices().nth(chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// The last `most` lines, or all, without the blanks at their ends and after them.
pub fn last_lines(text: &str, most: Option<usize>) -> String {
    let all: Vec<_> = text.trim_end().lines().map(str::trim_end).collect();
    all[all.len().saturating_sub(most.unwrap_or(usize::MAX))..].join("\n")
}

/// Turns `\n`, `\t` and `\\` into what they stand for, for a note typed in single quotes.
pub fn unescape(text: &str) -> String {
    let parts: Vec<_> =
        text.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r"\t", "\t")).collect();
    parts.join(r"\")
}

/// For a value that is written as a string. It copies none that it can borrow.
pub(super) fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
    input: D,
) -> std::result::Result<T, D::Error> {
    #[derive(Deserialize)]
    struct Words<'a>(#[serde(borrow)] Cow<'a, str>);
    Words::deserialize(input)?.0.parse().map_err(serde::de::Error::custom)
}

/// "1 task", "2 tasks".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

/// The first few of `items`, and how many more there are, on one line.
pub fn some_of<S: AsRef<str>>(items: &[S], most: usize) -> String {
    let shown = items.iter().take(most).map(|item| line(item.as_ref())).collect::<Vec<_>>().join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_code_survives() {
        assert_eq!(line("a\x1b[2J\tb\r\nc\u{9b}\u{202e}"), "a␛[2J b c\u{fffd}\u{fffd}");
        assert_eq!(block("a\r\n\tb\x07"), "a\n\tb\u{fffd}");
    }

    #[test]
    fn a_doubled_backslash_protects_what_follows() {
        assert_eq!(unescape(r"a\nb \\n \d"), "a\nb \\n \\d");
    }
}
