//! BLAKE3 for the log's own ids, SHA-256 for the ids and hashes that Lore made public.

use std::fmt;
use std::ops::BitXor;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

/// A BLAKE3 hash: 32 bytes when stored, lowercase hex in JSON.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(*blake3::hash(bytes.as_ref()).as_bytes())
    }

    pub(crate) fn from_slice(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self)
    }

    /// Enough of the hex form for people to tell ids apart.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

/// Digests a set whatever its order, and lets one member be added or removed alone.
impl BitXor for Hash {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] ^ other.0[i]))
    }
}

impl AsRef<[u8]> for Hash {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.short())
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_bytes(&self.0) }
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let bytes = hex::decode(String::deserialize(deserializer)?).map_err(de::Error::custom)?;
            return Self::from_slice(&bytes).ok_or_else(|| de::Error::custom("a hash has 64 digits"));
        }
        struct HashVisitor;
        impl de::Visitor<'_> for HashVisitor {
            type Value = Hash;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("32 bytes")
            }

            fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Hash, E> {
                Hash::from_slice(bytes).ok_or_else(|| E::invalid_length(bytes.len(), &self))
            }
        }
        deserializer.deserialize_bytes(HashVisitor)
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// An id in Lore's form: a prefix and twelve digits of the SHA-256 of `parts` joined by NUL.
pub fn lore_id(prefix: &str, parts: &[&str]) -> String {
    format!("{prefix}_{}", &sha256(parts.join("\0"))[..12])
}

/// An id for a page or a block, which stays below 2^53.
pub fn small_id(bytes: &[u8]) -> u64 {
    Hash::of(bytes).0[..8].iter().fold(0, |id, byte| id << 8 | u64::from(*byte)) >> 12
}
