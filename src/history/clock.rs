//! The hybrid clock that orders ops across machines, and the writer id that breaks its ties.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::model::{Result, Time, Uid};
use crate::store::Tx;
use crate::sys;

/// Milliseconds in the high 48 bits and a counter in the low 16, which simply carries when full.
/// As text it is written as a `Uid` is, since JSON's numbers do not hold 64 bits everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Uid", into = "Uid")]
pub struct Hlc(pub i64);

impl From<Uid> for Hlc {
    fn from(Uid(bits): Uid) -> Self {
        Self(bits)
    }
}

impl From<Hlc> for Uid {
    fn from(Hlc(bits): Hlc) -> Self {
        Self(bits)
    }
}

impl Hlc {
    pub fn time(self) -> Time {
        Time(self.0 >> 16)
    }
}

pub struct Clock {
    latest: Hlc,
    pub writer: Uid,
}

impl Clock {
    /// A database that was copied or restored takes a new writer id, or two different ops could
    /// carry the same stamp. Taking one needlessly, as after a crash, does no harm.
    pub fn load(tx: &Tx) -> Result<Self> {
        let (latest, writer, seal): (i64, Uid, Option<String>) =
            tx.one("SELECT clock, writer, seal FROM machine_identity", [], |row| row.try_into())?;
        let writer = if seal == Some(tx.seal()?) { writer } else { sys::random_uid() };
        Ok(Self { latest: Hlc(latest), writer })
    }

    /// Later than every stamp seen so far, even if the wall clock has gone back.
    pub fn tick(&mut self, wall: Time) -> Hlc {
        self.latest = Hlc((self.latest.0 + 1).max(wall.0 << 16));
        self.latest
    }

    pub fn witness(&mut self, other: Hlc) {
        self.latest = self.latest.max(other);
    }

    pub fn save(&self, tx: &Tx) -> Result<()> {
        let sql = "UPDATE machine_identity SET clock = ?, writer = ?, seal = ?";
        tx.run(sql, params![self.latest.0, self.writer, tx.renew_seal()?]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_rise_when_the_wall_clock_falls_or_a_peer_is_ahead() {
        let mut clock = Clock { latest: Hlc(0), writer: Uid(1) };
        let first = clock.tick(Time(5000));
        assert!(clock.tick(Time(1000)) > first);
        clock.witness(Hlc(9000 << 16));
        assert_eq!(clock.tick(Time(6000)), Hlc((9000 << 16) + 1));
    }
}
