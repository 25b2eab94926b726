//! Where a vault keeps what, and which format it has.

use lore_engine::text::decode;
use lore_engine::{Code, Error, Result, yaml};
use lore_projections::disk::Disk;
use lore_projections::segments;
use serde::Deserialize;

use crate::settings::VAULT_FORMAT;

pub(crate) const EVENTS: &str = "log/events.redb";
pub(crate) const DEVICE_LOG: &str = ".lore/device.redb";
pub(crate) const CACHE: &str = ".lore/cache.redb";
pub(crate) const SEARCH: &str = ".lore/search";

/// Whether `path` is the log's own file or one of its segments.
pub(crate) fn is_the_logs(path: &str) -> bool {
    path == EVENTS || segments::is_segment(path)
}

/// The format that `lore.yaml` gives, which may be an older one.
pub(crate) fn format_of(disk: &Disk) -> Result<u32> {
    #[derive(Deserialize)]
    struct Settings {
        version: u32,
    }
    let (path, bytes) = (disk.path("lore.yaml"), disk.read("lore.yaml")?.unwrap_or_default());
    match yaml::parse::<Settings>(&decode(&bytes).unwrap_or_default()).map(|settings| settings.version) {
        Ok(version @ 1..=VAULT_FORMAT) => Ok(version),
        Ok(version @ 1..) => {
            Err(Error::newer_format(format!("the vault at {} (format {version})", disk.root().display())))
        }
        other => Err(Error::new(
            Code::ValidationFailed,
            format!(
                "{} cannot be read: {}",
                path.display(),
                other.err().unwrap_or_else(|| "there is no format 0".into())
            ),
            format!("Mend it; it needs a line such as `version: {VAULT_FORMAT}`"),
        )),
    }
}

pub(crate) fn check_format(disk: &Disk) -> Result<()> {
    match format_of(disk)? {
        VAULT_FORMAT => Ok(()),
        version => Err(Error::new(
            Code::MigrationRequired,
            format!("the vault at {} has format {version}, which Lore 0.6 wrote", disk.root().display()),
            "Run `lore migrate plan` to see what would change, then `lore migrate apply`",
        )),
    }
}
