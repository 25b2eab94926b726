//! Several devices in memory write, crash and pass segments around, in an order that a seed decides.
//!
//! `LORE_SEEDS=0..2000` runs other seeds than the quick set, and `LORE_SEEDS=17..18` repeats a failure.

mod actions;
mod device;
mod editing;
mod oracle;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lore_decide::create_vault;
use lore_engine::log::Pool;
use lore_engine::text::names;
use lore_projections::files::in_memory;
use lore_tests::Dice;
use lore_world::World;

use self::device::{Device, unsettled};
use self::oracle::Oracle;

const QUICK_SEEDS: Range<u64> = 0..20;
/// Each of these has shown a text twice, or a corrected one, in a run without facts.
const TELLING_SEEDS: [u64; 5] = [115, 558, 669, 1677, 1854];
/// Each of these has lost a text, or shown a corrected one.
const TELLING_SEEDS_WITH_FACTS: [u64; 10] = [41, 302, 309, 591, 745, 779, 985, 1067, 1312, 1323];
/// Far more than news needs to reach five devices that each hear from one other.
const MAX_ROUNDS: usize = 40;

struct Simulation {
    dice: Dice,
    devices: Vec<Device>,
    oracle: Oracle,
    trace: Vec<String>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let mut devices: Vec<_> = (0..2 + dice.below(4) as u64).map(Device::new).collect();
        let first = &mut devices[0].world;
        first.stage(create_vault(first.stamp()));
        let start = devices[0].whole_log();
        for device in &mut devices {
            device.receive(std::slice::from_ref(&start));
            device.world.log.commit().unwrap();
        }
        let mut oracle = Oracle::default();
        oracle.has_facts = !TELLING_SEEDS.contains(&seed);
        Self { dice, devices, oracle, trace: Vec::new() }
    }

    fn step(&mut self) {
        let (dice, count) = (&mut self.dice, self.devices.len());
        let at = dice.below(count);
        let (what, deed) = match dice.below(10) {
            0 | 1 => {
                let to = (at + 1 + dice.below(count - 1)) % count;
                let segments = self.devices[at].unreliable_segments(&self.devices[to], dice);
                self.devices[to].inbox.extend(segments);
                (format!("sends to {to}"), None)
            }
            2 | 3 => {
                dice.shuffle(&mut self.devices[at].inbox);
                self.devices[at].read_inbox();
                ("reads its inbox".into(), None)
            }
            _ => match self.devices[at].actor(dice, &mut self.oracle).act() {
                Some(deed) => (
                    format!("{}: {deed:?}", self.devices[at].world.log.entry(deed.transaction).unwrap().summary),
                    Some(deed),
                ),
                None => return self.devices[at].world.log.discard(),
            },
        };
        let is_durable = self.devices[at].commit_or_crash(dice);
        self.trace.push(format!("device {at}: {what}{}", if is_durable { "" } else { ", lost in a crash" }));
        self.oracle.deeds.extend(deed.filter(|_| is_durable));
    }

    /// There is no centre: in each round every device hears from one other, and all merge at the same time.
    fn converge(&mut self) {
        for _ in 0..MAX_ROUNDS {
            let cursors: Vec<_> = self.devices.iter().map(|device| device.world.log.cursor().unwrap()).collect();
            if cursors.iter().all(|cursor| *cursor == cursors[0]) {
                return;
            }
            let logs: Vec<_> = self.devices.iter().map(Device::whole_log).collect();
            for (at, device) in self.devices.iter_mut().enumerate() {
                device.inbox.push(logs[(at + 1 + self.dice.below(logs.len() - 1)) % logs.len()].clone());
                device.read_inbox();
                device.world.log.commit().unwrap();
            }
        }
        panic!("merging does not end");
    }

    fn check(&mut self) {
        let (mut replay, mut pool) = (World::empty(), Pool::default());
        pool.add(&self.devices[0].whole_log());
        replay.log.take_in(&pool).unwrap();
        // A new clone may extend a purge, as any device may, and the others then hear of that.
        if replay.log.purge_ids().count() > self.devices[0].world.log.purge_ids().count() {
            self.devices[0].inbox.push(replay.exported());
            self.devices[0].read_inbox();
            self.devices[0].world.log.commit().unwrap();
            self.converge();
            replay.receive(&[self.devices[0].whole_log()]);
        }
        let due = unsettled(&replay).map(|draft| draft.events);
        assert!(due.is_none(), "a page is not settled: {due:?}");
        let paths: Vec<_> = replay.log.listings().unwrap().iter().map(|page| names::fold(&page.path)).collect();
        assert_eq!(paths.len(), std::collections::HashSet::<&String>::from_iter(&paths).len(), "{paths:?}");
        let files = in_memory(&replay.log).unwrap();
        for device in &mut self.devices {
            device.world.log.verify().unwrap();
            assert_eq!(standing(&device.world), standing(&replay));
            let own = in_memory(&device.world.log).unwrap();
            for path in own.keys().chain(files.keys()) {
                let both = [&own, &files].map(|files| files.get(path));
                let shown = || both.map(|file| file.map(|file| String::from_utf8_lossy(file)));
                assert!(
                    both[0] == both[1],
                    "{path} on device {} differs from a replay: {:?}",
                    device.world.device,
                    shown()
                );
            }
            self.oracle.check_purged(&device.whole_log(), files.values());
        }
        self.oracle.check_words(&replay);
        self.oracle.check_links(&replay);
    }
}

/// Each source's project and successor.
fn standing(world: &World) -> Vec<String> {
    let (log, sources) = (&world.log, world.log.sources().unwrap());
    sources
        .iter()
        .map(|it| {
            format!("{} {:?} {:?}", it.id(), log.project_of(it.id()).unwrap(), log.successor_of(it.id()).unwrap())
        })
        .collect()
}

/// Prints what led to a failure.
fn passes(seed: u64) -> bool {
    let mut simulation = Simulation::new(seed);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        (0..30 + simulation.dice.below(90)).for_each(|_| simulation.step());
        simulation.converge();
        simulation.check();
    }));
    outcome.inspect_err(|_| println!("{}\nseed {seed} failed\n", simulation.trace.join("\n"))).is_ok()
}

#[test]
fn devices_converge_and_lose_nothing() {
    let quick = QUICK_SEEDS.chain(TELLING_SEEDS).chain(TELLING_SEEDS_WITH_FACTS).collect();
    let seeds: Vec<u64> = std::env::var("LORE_SEEDS").map_or(quick, |range| {
        let (first, end) = range.split_once("..").expect("LORE_SEEDS is a range, such as 0..2000");
        (first.parse().unwrap()..end.parse().unwrap()).collect()
    });
    let failed: Vec<u64> = seeds.into_iter().filter(|seed| !passes(*seed)).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
