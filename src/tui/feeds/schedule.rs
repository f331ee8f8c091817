//! When something is due for another look: after a rest, or once its cheap signs have changed.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

pub struct Schedule<T>(HashMap<T, Look>);

struct Look {
    at: Instant,
    /// A digest of the signs as they then were.
    signs: u64,
    rest: Duration,
}

const PERIOD: Duration = Duration::from_secs(10);
const LONGEST_REST: Duration = Duration::from_secs(80);

impl<T: Eq + Hash> Schedule<T> {
    /// If it is due, this counts as the look.
    pub fn is_due(&mut self, subject: T, signs: impl Hash) -> bool {
        let mut digest = DefaultHasher::new();
        signs.hash(&mut digest);
        let (at, signs) = (Instant::now(), digest.finish());
        let rest = match self.0.get(&subject) {
            Some(last) if last.signs == signs && at < last.at + last.rest => return false,
            Some(last) if last.signs == signs => last.rest,
            _ => PERIOD,
        };
        self.0.insert(subject, Look { at, signs, rest });
        true
    }

    pub fn last(&self, subject: &T) -> Option<Instant> {
        self.0.get(subject).map(|look| look.at)
    }

    pub fn rest(&mut self, subject: &T, rest: Duration) {
        self.0.get_mut(subject).into_iter().for_each(|look| look.rest = rest);
    }

    pub fn back_off(&mut self, subject: &T, unchanged: bool) {
        let longer = self.0.get(subject).filter(|_| unchanged).map(|look| (look.rest * 2).min(LONGEST_REST));
        self.rest(subject, longer.unwrap_or(PERIOD));
    }

    /// The others are due at once.
    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.0.retain(|subject, _| keep(subject));
    }
}

impl<T> Default for Schedule<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}
