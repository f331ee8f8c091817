//! Matching what was typed, on nucleo: each word as a substring or fuzzily, in any letter case.

use std::cell::RefCell;
use std::cmp::Reverse;

use nucleo::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo::{Matcher, Utf32Str};

pub struct Query {
    exact: Pattern,
    fuzzy: Pattern,
    typed: String,
}

/// Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    pub is_exact: bool,
    points: u32,
}

/// With this many substring matches, fuzzy ones would only be noise.
const PLENTY: usize = 20;

/// Follows any text that is not ASCII, in which nucleo misses a substring at the very end.
const END: char = '\0';

thread_local! {
    /// It holds a large scratch space, so there is one.
    static MATCHER: RefCell<(Matcher, Vec<char>)> = RefCell::default();
}

impl Query {
    pub fn new(typed: &str) -> Self {
        let pattern = |kind| Pattern::new(typed, CaseMatching::Ignore, Normalization::Smart, kind);
        Self {
            exact: pattern(AtomKind::Substring),
            fuzzy: pattern(AtomKind::Fuzzy),
            typed: typed.trim().into(),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.exact.atoms.is_empty()
    }

    /// Whether the text's first word, which is its name, is just what was typed.
    pub fn names(&self, text: &str) -> bool {
        text.split(' ').next().is_some_and(|name| name.eq_ignore_ascii_case(&self.typed))
    }

    /// For text that holds every word.
    pub fn score(&self, text: &str) -> Option<Score> {
        points(&self.exact, text).map(|points| Score { is_exact: true, points })
    }

    /// The positions of the texts that hold every word, best first, and then of the close fuzzy
    /// matches. Equals keep their order.
    pub fn rank(&self, texts: &[impl AsRef<str>]) -> Vec<(usize, Score)> {
        let scored = |pattern: &Pattern, is_exact| {
            let score = |(at, text): (usize, &_)| {
                Some((at, Score { is_exact, points: points(pattern, AsRef::as_ref(text))? }))
            };
            let mut found: Vec<_> = texts.iter().enumerate().filter_map(score).collect();
            found.sort_by_key(|(_, score)| Reverse(*score));
            found
        };
        let mut ranked = scored(&self.exact, true);
        if ranked.len() < PLENTY && !ranked.iter().any(|&(at, _)| self.names(texts[at].as_ref())) {
            // A few letters can be found scattered through almost any text.
            let fuzzy = scored(&self.loosened(texts), false);
            let close = fuzzy.iter().take_while(|(_, score)| score.points * 8 >= fuzzy[0].1.points * 7);
            ranked.extend(close.filter(|new| ranked.iter().all(|old| old.0 != new.0)).collect::<Vec<_>>());
        }
        ranked
    }

    /// A word that plenty of texts hold is no slip, and stays exact. Those come first, since they are quicker.
    fn loosened(&self, texts: &[impl AsRef<str>]) -> Pattern {
        let (mut pattern, mut loose) = (Pattern::default(), Vec::new());
        for (exact, fuzzy) in self.exact.atoms.iter().zip(&self.fuzzy.atoms) {
            let mut word = Pattern::default();
            word.atoms.push(exact.clone());
            match texts.iter().filter_map(|text| points(&word, text.as_ref())).nth(PLENTY) {
                Some(_) => pattern.atoms.push(exact.clone()),
                None => loose.push(fuzzy.clone()),
            }
        }
        pattern.atoms.extend(loose);
        pattern
    }

    /// The positions of the characters that match, word by word.
    pub fn matches(&self, text: &[char]) -> Vec<u32> {
        let (mut found, text) = (Vec::new(), &[text, &[END]].concat());
        for (exact, fuzzy) in self.exact.atoms.iter().zip(&self.fuzzy.atoms) {
            MATCHER.with_borrow_mut(|(matcher, _)| {
                [exact, fuzzy]
                    .iter()
                    .find_map(|atom| atom.indices(Utf32Str::Unicode(text), matcher, &mut found))
            });
        }
        found
    }
}

fn points(pattern: &Pattern, text: &str) -> Option<u32> {
    MATCHER.with_borrow_mut(|(matcher, characters)| {
        if text.is_ascii() {
            return pattern.score(Utf32Str::Ascii(text.as_bytes()), matcher);
        }
        characters.clear();
        characters.extend(text.chars().chain([END]));
        pattern.score(Utf32Str::Unicode(characters), matcher)
    })
}
