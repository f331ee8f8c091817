//! Identities that never change and that mean the same on every machine.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

/// 64 bits, written as 16 hex digits. Stored as an integer, which keeps the indexes of the ops small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(pub i64);

impl Uid {
    /// The parent of every workstream.
    pub const ROOT: Self = Self(0);

    /// The uid of the thing called `name` under this one, when `uses` others had that name before.
    /// Two machines that create the same thing therefore agree on it.
    pub fn child(self, name: &str, uses: u32) -> Self {
        Self::digest(&[b"child", &self.0.to_be_bytes(), &uses.to_be_bytes(), name.as_bytes()])
    }

    pub fn edge(blocker: Self, blocked: Self) -> Self {
        Self::digest(&[b"edge", &blocker.0.to_be_bytes(), &blocked.0.to_be_bytes()])
    }

    /// Stored uids are made with this, so it can never change.
    pub fn digest(parts: &[&[u8]]) -> Self {
        let hash = parts.iter().fold(Sha256::new(), Digest::chain_update).finalize();
        Self(i64::from_be_bytes(std::array::from_fn(|i| hash[i])))
    }

    /// The first `digits` of the 16.
    pub fn short(self, digits: usize) -> String {
        self.to_string()[..digits].to_owned()
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for Uid {
    type Err = std::num::ParseIntError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(hex, 16).map(|bits| Self(bits.cast_signed()))
    }
}

impl Serialize for Uid {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Uid {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        super::text::deserialize(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derived_uids_are_part_of_the_stored_format() {
        assert_eq!(Uid::ROOT.child("auth", 0).to_string(), "f0fb17515125ac2a");
        assert_ne!(Uid::ROOT.child("auth", 0), Uid::ROOT.child("auth", 1));
        assert_ne!(Uid::edge(Uid(1), Uid(2)), Uid::edge(Uid(2), Uid(1)));
    }

    #[test]
    fn negative_uids_survive_text() {
        assert_eq!(Uid(-2).to_string().parse(), Ok(Uid(-2)));
    }
}
