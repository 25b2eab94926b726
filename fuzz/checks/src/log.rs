//! Frames and segments. Checksums and hashes are made right here, since no fuzzer would find its way past them.

use lore_decide::merge::after_intake;
use lore_engine::events::Mark;
use lore_engine::log::{Header, OLDEST_FORMAT, Pool};
use lore_engine::{Code, Hash, Result, Timestamp, provenance};
use lore_world::World;

const MAGIC: &[u8] = b"LORESEG\n";
const HISTORY: &[u8] = include_bytes!("../../../tests/integration/fixtures/history.seg");

fn framed(kind: u8, payload: &[u8]) -> Vec<u8> {
    let start = [&[kind], &(payload.len() as u32).to_le_bytes()[..]].concat();
    [&start, &crc32fast::hash(&[&start, payload].concat()).to_le_bytes()[..], payload].concat()
}

fn with_history() -> World {
    let (mut world, mut pool) = (World::empty(), Pool::default());
    assert!(pool.add(HISTORY));
    world.log.take_in(&pool).unwrap();
    world
}

/// It may be refused, but never as a bug of ours. Whatever is taken in must leave a log that works.
fn take_in(world: &mut World, segment: &[u8]) {
    let mut pool = Pool::default();
    pool.add(segment);
    match world.log.take_in(&pool) {
        Ok(intake) if intake.has_news() => {
            let stamp = world.stamp();
            after_intake(&mut world.log, &intake, stamp).unwrap();
            use_every_page(world).unwrap();
        }
        outcome => assert!(outcome.is_ok() || outcome.is_err_and(|error| error.code != Code::Internal)),
    }
}

fn use_every_page(world: &World) -> Result<()> {
    let log = &world.log;
    for listing in log.listings()? {
        log.page(listing.id)?.map(|page| provenance::blame(log, &page)).transpose()?;
    }
    provenance::all_flags(log)?;
    log.sources()?
        .iter()
        .try_for_each(|source| lore_decide::sources::mark(log, source, Mark::Withdrawn, world.stamp()).map(drop))
}

/// The bytes as a segment, and as the kind and payload of a frame whose checksum holds.
pub fn frames(bytes: &[u8]) {
    let Some((kind, payload)) = bytes.split_first() else { return };
    let frame = framed(*kind, payload);
    assert!(Pool::default().add(&[MAGIC, &frame].concat()));
    assert!(!Pool::default().add(&[MAGIC, &frame[..frame.len() - 1]].concat()));
    take_in(&mut World::empty(), &[MAGIC, bytes, &frame].concat());
}

/// The bytes as the body of a transaction that another device wrote on top of a real history.
pub fn segments(body: &[u8]) {
    let mut world = with_history();
    let (parent, last) = world.log.header(world.log.len() - 1).unwrap();
    let hash = Hash::of(body);
    let header = Header {
        format: OLDEST_FORMAT,
        parents: vec![parent],
        clock: last.clock + 1,
        time: Timestamp(0),
        body: hash,
        ..last
    };
    let compressed = zstd::bulk::compress(body, 1).unwrap();
    let blob = [&hash.0[..], &(body.len() as u32).to_le_bytes(), &0u16.to_le_bytes(), &1u16.to_le_bytes(), &compressed]
        .concat();
    take_in(&mut world, &[MAGIC, &framed(2, &blob), &framed(1, &rmp_serde::to_vec_named(&header).unwrap())].concat());
}
