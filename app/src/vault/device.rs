//! What only this copy of a vault knows: open runs, bindings, the inbox of lessons, and what was recalled.

use std::ops::Deref;

use lore_engine::events::DeviceEvent;
use lore_engine::log::{Draft, Log, Store};
use lore_engine::{DeviceLog, Error, Result};
use lore_projections::disk::Disk;

use super::{DEVICE_LOG, Snapshot, lessons, recalls};

/// It reads as the device log. It is committed to only under the vault's lock.
pub struct Device {
    pub(super) log: DeviceLog,
    /// The events that were staged since the last commit.
    staged: Vec<DeviceEvent>,
}

impl Deref for Device {
    type Target = DeviceLog;

    fn deref(&self) -> &DeviceLog {
        &self.log
    }
}

impl Device {
    /// The vault must be locked. A damaged log starts again with the inbox, which is all the knowledge that it holds.
    pub(super) fn open(vault: &Snapshot, disk: &Disk) -> Result<Self> {
        let path = disk.path(DEVICE_LOG);
        let mut log = match Store::open(&path).and_then(Log::open) {
            Err(error) if error.damaged_file.is_some() => {
                let aside = disk.move_aside(DEVICE_LOG)?;
                vault.context.notice(format!(
                    "{}. It is now {aside}. The inbox is kept; open runs, bindings and usage figures start again.",
                    error.cause
                ));
                Log::open(Store::replacing(&path))?
            }
            opened => opened?,
        };
        lessons::reconcile(disk, &mut log, vault.stamp()?)?;
        let taken = recalls::stage(disk, &mut log, vault.stamp()?)?;
        log.commit()?;
        taken.iter().try_for_each(|path| disk.remove(path))?;
        Ok(Self { log, staged: Vec::new() })
    }

    /// What [`Self::open`] would mend is mended in memory, unless the lock is free.
    fn read(vault: &Snapshot) -> Result<Self> {
        let path = vault.disk.path(DEVICE_LOG);
        let read = || Store::read(&path).and_then(Log::open);
        let mut opened = read();
        let is_sound = match &opened {
            Ok(log) => log.is_as_stored() && lessons::are_reconciled(&vault.disk, log)?,
            Err(_) => false,
        };
        if !is_sound && vault.if_free(|disk| Self::open(vault, disk).map(drop))?.is_some() {
            opened = read();
        }
        let mut log = match opened {
            Err(error) if error.damaged_file.is_some() => {
                vault.context.notice(format!("{}. Open runs, bindings and usage figures are left out.", error.cause));
                Log::open(Store::replacing(&path).read_only())?
            }
            opened => opened?,
        };
        lessons::stage_copies(&vault.disk, &mut log, vault.stamp()?)?;
        recalls::stage(&vault.disk, &mut log, vault.stamp()?)?;
        Ok(Self { log, staged: Vec::new() })
    }

    pub(crate) fn staged(&self) -> &[DeviceEvent] {
        &self.staged
    }

    pub(super) fn commit(&mut self, disk: &Disk) -> Result<()> {
        self.log.commit()?;
        lessons::copy_filed(disk, &std::mem::take(&mut self.staged))
    }
}

impl Snapshot<'_> {
    /// It is opened when first needed, since most commands do without it.
    pub(crate) fn device(&self) -> Result<&Device> {
        if let Some(device) = self.device.get() {
            return Ok(device);
        }
        let device =
            if self.is_locked { Device::open(self, &Disk::new(self.disk.root())) } else { Device::read(self) }?;
        Ok(self.device.get_or_init(|| device))
    }

    /// Adds a transaction to the device log, in memory.
    pub(crate) fn stage_here(&mut self, draft: Draft<DeviceEvent>) -> Result<()> {
        self.device()?;
        let device = self.device.get_mut().ok_or_else(|| Error::internal("the device log is not open"))?;
        device.staged.extend(draft.events.iter().cloned());
        device.log.stage(draft).map(drop)
    }
}
