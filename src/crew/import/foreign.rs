//! Fitting another tool's ids and text to mu's rules, so that nothing is refused or lost.

use std::collections::{HashMap, HashSet};

use crate::history::Fields;
use crate::model::name::{self, Named};
use crate::model::{Time, Uid, text};

/// A task id for each foreign one. Where several would get the same one, the order of the file does not
/// decide: an id that needed no change keeps it, and the others get a suffix made from their own.
pub fn names<'a>(ids: impl Iterator<Item = &'a str>) -> HashMap<&'a str, String> {
    let plain: Vec<_> = ids.map(|id| (id, name::from_foreign(id))).collect();
    let mut seen = HashSet::new();
    let contested: HashSet<_> =
        plain.iter().map(|(_, name)| name.clone()).filter(|name| !seen.insert(name.clone())).collect();
    let settle = |(id, name): (&'a str, String)| {
        let keeps = id == name || !contested.contains(&name);
        (id, if keeps { name } else { Named::Task.displaced(&name, Uid::digest(&[id.as_bytes()])) })
    };
    plain.into_iter().map(settle).collect()
}

/// A title that fits, and a note with the whole of one that did not.
pub fn titled(title: &str, name: &str, at: Option<Time>) -> (String, Option<Fields>) {
    let title = if title.trim().is_empty() { name } else { title };
    let short = text::excerpt(title, text::TITLE_CHARS - 1);
    (short.to_string(), note("TITLE: ", title, None, at).filter(|_| short != title))
}

pub fn note(key: &str, text: &str, author: Option<&str>, created_at: Option<Time>) -> Option<Fields> {
    let author = Some(text::excerpt(author.unwrap_or_default().trim(), 100).into_owned());
    (!text.trim().is_empty()).then(|| Fields {
        content: Some(format!("{key}{text}")),
        author,
        created_at,
        ..Fields::default()
    })
}
