//! Whichever write fails or is lost, the log must reopen before or after the command.

use lore_decide::create_vault;
use lore_engine::events::Mark;
use lore_engine::{Code, Hash};
use lore_world::World;

use crate::backend::{Backend, Fault};

fn open(backend: &Backend) -> World {
    World::of(backend.open())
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
            backend.fail_after(allowed);
            let committed =
                world.log.commit().inspect_err(|error| assert_eq!(error.code, Code::StorageError, "{error}"));
            assert_eq!(world.log.listings().is_ok(), committed.is_ok(), "a failed log must not read as an empty one");
            drop(world);
            let mask = u64::from_le_bytes(*Hash::of(allowed.to_le_bytes()).0.first_chunk().unwrap());
            for fault in [Fault::Error, Fault::PowerLoss(0), Fault::PowerLoss(mask), Fault::PowerLoss(!mask)] {
                let mut reopened = open(&Backend::holding(backend.left_after(fault)));
                reopened.log.verify().unwrap();
                let found = state(&reopened);
                assert!(found == after || (found == before && committed.is_err()), "{fault:?} after {allowed} writes");
                seen[usize::from(found == after)] = true;
            }
            if !backend.has_failed() {
                disk = backend.left_after(Fault::Error);
                break;
            }
        }
        assert_eq!(seen, [true; 2], "the faults must fall on both sides of the commit");
    }
}
