//! A redb backend that fails the Nth write or loses power at it. The log must reopen before or after the command.

use std::io;
use std::sync::{Arc, Mutex};

use lore_engine::decide::create_vault;
use lore_engine::events::Mark;
use lore_engine::log::{Log, Store};
use lore_engine::{Code, Hash};
use redb::{BackendError, StorageBackend};

use crate::world::World;

#[derive(Clone, Copy, Debug)]
enum Fault {
    /// The write fails, as on a full disk. Earlier ones stay.
    Error,
    /// The machine stops. Of the writes since the last sync, only those that this mask picks reached the disk.
    PowerLoss(u64),
}

#[derive(Debug, Default)]
struct Device {
    written: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
    /// How many more writes and syncs succeed. `None` for all.
    allowed: Option<usize>,
}

#[derive(Clone, Debug, Default)]
struct Backend(Arc<Mutex<Device>>);

impl Backend {
    fn holding(bytes: Vec<u8>) -> Self {
        Self(Arc::new(Mutex::new(Device { written: bytes.clone(), synced: bytes, ..Device::default() })))
    }

    fn change(&self, change: impl FnOnce(&mut Device)) -> Result<(), BackendError> {
        let mut device = self.0.lock().unwrap();
        if device.allowed == Some(0) {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        device.allowed = device.allowed.map(|left| left - 1);
        change(&mut device);
        Ok(())
    }

    fn left_after(&self, fault: Fault) -> Vec<u8> {
        let device = self.0.lock().unwrap();
        let Fault::PowerLoss(mask) = fault else { return device.written.clone() };
        let mut bytes = device.synced.clone();
        bytes.resize(bytes.len().max(device.written.len()), 0);
        for (_, (at, data)) in device.unsynced.iter().enumerate().filter(|(n, _)| mask >> (n % 64) & 1 == 1) {
            bytes[*at..at + data.len()].copy_from_slice(data);
        }
        bytes
    }
}

impl StorageBackend for Backend {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().unwrap().written.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let device = self.0.lock().unwrap();
        let bytes = device.written.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.change(|device| device.written.resize(len as usize, 0))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.change(|device| (device.synced, device.unsynced) = (device.written.clone(), Vec::new()))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.change(|device| {
            device.written[offset as usize..][..data.len()].copy_from_slice(data);
            device.unsynced.push((offset as usize, data.to_vec()));
        })
    }
}

fn open(backend: &Backend) -> World {
    World { log: Log::open(Store::over(backend.clone()).unwrap()).unwrap() }
}

/// Each stages one commit's worth of work on the last one's result.
const COMMANDS: [fn(&mut World); 3] = [
    |world| {
        let source = world.capture("a", "Herons wade.");
        for path in ["wiki/a.md", "wiki/b.md"] {
            world.compile(&source, world.change(path, "Herons wade.", "e", "Herons wade.")).unwrap();
        }
    },
    |world| _ = world.edit_by_hand("wiki/a.md", Some(&(world.text("wiki/a.md").unwrap() + "\nBy hand.\n"))),
    |world| _ = world.mark(world.log.sources().unwrap()[0].id(), Mark::Withdrawn),
];

#[test]
fn the_log_reopens_before_or_after_any_failed_or_lost_write() {
    let start = Backend::default();
    let mut world = open(&start);
    world.stage(create_vault(world.stamp()));
    world.log.commit().unwrap();
    drop(world);

    let state = |world: &World| (world.log.head().unwrap(), world.pages());
    let mut disk = start.left_after(Fault::Error);
    for command in COMMANDS {
        let mut seen = [false; 2];
        for allowed in 0.. {
            let backend = Backend::holding(disk.clone());
            let mut world = open(&backend);
            let before = state(&world);
            command(&mut world);
            let after = state(&world);
            backend.0.lock().unwrap().allowed = Some(allowed);
            let committed =
                world.log.commit().inspect_err(|error| assert_eq!(error.code, Code::StorageError, "{error}"));
            drop(world);

            let mask = u64::from_le_bytes(*Hash::of(allowed.to_le_bytes()).0.first_chunk().unwrap());
            for fault in [Fault::Error, Fault::PowerLoss(0), Fault::PowerLoss(mask), Fault::PowerLoss(!mask)] {
                let mut reopened = open(&Backend::holding(backend.left_after(fault)));
                reopened.log.verify().unwrap();
                let found = state(&reopened);
                assert!(found == after || (found == before && committed.is_err()), "{fault:?} after {allowed} writes");
                seen[usize::from(found == after)] = true;
            }
            if backend.0.lock().unwrap().allowed != Some(0) {
                disk = backend.left_after(Fault::Error);
                break;
            }
        }
        assert_eq!(seen, [true; 2], "the faults must fall on both sides of the commit");
    }
}
