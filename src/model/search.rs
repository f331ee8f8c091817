//! Matching what was typed, on nucleo: each word as a substring or fuzzily, in any letter case.

use std::cell::RefCell;
use std::cmp::Reverse;

use nucleo::pattern::{Atom, AtomKind, CaseMatching, Normalization, Pattern};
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
        self.exact
            .atoms
            .iter()
            .map(|word| points(word, text))
            .sum::<Option<u32>>()
            .map(|points| Score { is_exact: true, points })
    }

    /// The positions of the texts that hold every word, best first, and then of the close fuzzy
    /// matches. The one that it names comes first, and equals keep their order.
    pub fn rank(&self, texts: &[impl AsRef<str>]) -> Vec<(usize, Score)> {
        let narrowed = |pool: &[(usize, u32)], word: &Atom| -> Vec<_> {
            let score = |&(at, sum): &(usize, u32)| Some((at, sum + points(word, texts[at].as_ref())?));
            pool.iter().filter_map(score).collect()
        };
        let best_first = |found: Vec<(usize, u32)>, is_exact| {
            let mut found: Vec<_> =
                found.into_iter().map(|(at, points)| (at, Score { is_exact, points })).collect();
            found.sort_by_cached_key(|(at, score)| Reverse((self.names(texts[*at].as_ref()), *score)));
            found
        };
        // A word that plenty of texts hold is no slip, and so narrows the fuzzy search too.
        let (mut pool, mut exact, mut slips) =
            ((0..texts.len()).map(|at| (at, 0)).collect::<Vec<_>>(), None, Vec::new());
        for (word, fuzzy) in self.exact.atoms.iter().zip(&self.fuzzy.atoms) {
            let holders = narrowed(&pool, word);
            exact = exact.map(|exact: Vec<_>| narrowed(&exact, word));
            if holders.len() >= PLENTY {
                pool = holders;
            } else {
                exact.get_or_insert(holders);
                slips.push(fuzzy);
            }
        }
        let Some(exact) = exact else { return best_first(pool, true) };
        let mut ranked = best_first(exact, true);
        if !ranked.iter().any(|&(at, _)| self.names(texts[at].as_ref())) {
            // A few letters can be found scattered through almost any text.
            let fuzzy = best_first(slips.into_iter().fold(pool, |pool, word| narrowed(&pool, word)), false);
            let close = fuzzy.iter().take_while(|(_, score)| score.points * 8 >= fuzzy[0].1.points * 7);
            ranked.extend(close.filter(|new| ranked.iter().all(|old| old.0 != new.0)).collect::<Vec<_>>());
        }
        ranked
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

fn points(word: &Atom, text: &str) -> Option<u32> {
    MATCHER
        .with_borrow_mut(|(matcher, characters)| {
            if text.is_ascii() {
                return word.score(Utf32Str::Ascii(text.as_bytes()), matcher);
            }
            characters.clear();
            characters.extend(text.chars().chain([END]));
            word.score(Utf32Str::Unicode(characters), matcher)
        })
        .map(Into::into)
}
