//! Time and chance. Every use case takes them from here, so that tests can fix them.

use lore_engine::{Error, Hash, Result, Timestamp};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Time and chance, in place of the machine's.
pub struct Clock {
    /// The time, and random bytes.
    pub read: fn() -> (Timestamp, Hash),
    pub sleep: fn(Duration),
}

static FIXED_CLOCK: OnceLock<Clock> = OnceLock::new();

/// For the binary that the tests run, whose ids and times must be the same each time.
pub fn fix_clock(clock: Clock) {
    FIXED_CLOCK.get_or_init(|| clock);
}

pub fn now() -> Timestamp {
    let real = || Timestamp(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64));
    FIXED_CLOCK.get().map_or_else(real, |clock| (clock.read)().0)
}

pub(crate) fn sleep(duration: Duration) {
    FIXED_CLOCK.get().map_or(std::thread::sleep as fn(Duration), |clock| clock.sleep)(duration);
}

pub fn random() -> Result<Hash> {
    if let Some(clock) = FIXED_CLOCK.get() {
        return Ok((clock.read)().1);
    }
    let mut bytes = Hash::default();
    getrandom::fill(&mut bytes.0).map_err(Error::internal)?;
    Ok(bytes)
}

/// Below 2^53, so that JSON readers keep it exact.
pub(crate) fn random_number() -> Result<u64> {
    Ok(random()?.0[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte)) >> 11)
}

/// An id in Lore's form: a prefix and sixteen random digits.
pub fn random_id(prefix: &str) -> Result<String> {
    Ok(format!("{prefix}_{}", &random()?.to_string()[..16]))
}
