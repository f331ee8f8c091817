//! Turning arguments into values.

use std::io::{IsTerminal, Read};
use std::str::FromStr;
use std::time::Duration;

use strum::VariantNames;

use crate::model::text::{self, BODY_BYTES};
use crate::model::{Error, Result};

/// The values of a flag that may be repeated, or hold commas.
pub fn values(flag: &str, given: &[String]) -> Result<Vec<String>> {
    let fragments = given.iter().flat_map(|value| value.split(',')).filter(|fragment| !fragment.is_empty());
    let value = |fragment: &str| match fragment.trim() {
        "" => Err(Error::usage(format!("{flag} has a value that is only blanks"))),
        value => Ok(value.to_owned()),
    };
    fragments.map(value).collect()
}

pub fn choices<T: FromStr + VariantNames>(flag: &str, given: &[String]) -> Result<Vec<T>> {
    values(flag, given)?.iter().map(|value| choice(value).map_err(|error| error.within(flag))).collect()
}

/// One of an enum's names, in any letter case.
pub fn choice<T: FromStr + VariantNames>(value: &str) -> Result<T> {
    value.parse().map_err(|_| Error::usage(format!("{value:?} is none of {}", T::VARIANTS.join(", "))))
}

/// The argument itself, or for `-` all of standard input.
pub fn text(argument: &str) -> Result<String> {
    // Text may start with a dash, which would let a mistyped flag pass as text.
    let is_flag = argument.starts_with('-')
        && argument.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic());
    if is_flag && !argument.contains(char::is_whitespace) {
        check_meant(argument)?;
    }
    if argument != "-" {
        return Ok(argument.into());
    }
    if std::io::stdin().is_terminal() {
        super::output::remark("note", "type the text, and then Ctrl+D on a line of its own");
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(BODY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > BODY_BYTES {
        return Err(Error::usage("standard input is larger than the limit of 1 MiB"));
    }
    String::from_utf8(bytes).map_err(|cause| Error::usage(format!("standard input is not UTF-8: {cause}")))
}

/// Text that looks like a flag has to follow `--`, or be joined to its own flag with `=`.
fn check_meant(argument: &str) -> Result<()> {
    let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let Some(at) = words.iter().take_while(|word| *word != "--").position(|word| word == argument) else {
        return Ok(());
    };
    let (verb, before) = (super::failure::verb_in(&words), words[..at].last().map_or("", String::as_str));
    let flag = verb.get_arguments().filter(|arg| arg.get_action().takes_values()).find_map(|arg| {
        let long = format!("--{}", arg.get_long()?);
        (before == long || arg.get_short().is_some_and(|short| before == format!("-{short}"))).then_some(long)
    });
    let advice = flag.map_or("put -- before it".into(), |flag| format!("write {flag}={argument}"));
    Err(Error::usage(format!("unknown option {argument}; if it is meant as text, {advice}")))
}

pub fn optional_text(argument: &Option<String>) -> Result<Option<String>> {
    argument.as_deref().map(text).transpose()
}

/// A title is one line, so the line end that a pipe adds is no part of it.
pub fn title(argument: &str) -> Result<String> {
    Ok(text(argument)?.trim_end_matches(['\r', '\n']).into())
}

/// In an argument, `\n` stands for a new line. Standard input is taken literally.
pub fn note(argument: &str) -> Result<String> {
    text(argument).map(|note| if argument == "-" { note } else { text::unescape(&note) })
}

/// For a count in which 0 means all.
pub fn limit(count: usize) -> Option<usize> {
    (count > 0).then_some(count)
}

pub fn seconds(value: &str) -> Result<Duration> {
    span(value, 1.0, "seconds")
}

pub fn minutes(value: &str) -> Result<Duration> {
    span(value, 60.0, "minutes")
}

fn span(value: &str, seconds_each: f64, units: &str) -> Result<Duration> {
    let span =
        value.parse().ok().and_then(|count: f64| Duration::try_from_secs_f64(count * seconds_each).ok());
    span.ok_or_else(|| Error::usage(format!("{value:?} is not a number of {units}, such as 90 or 0.5")))
}
