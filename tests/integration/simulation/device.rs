//! One simulated device: a log on a disk that can lose power, and the segments that have reached it.

use lore_decide::merge::merge;
use lore_engine::VaultDraft;
use lore_engine::events::Revision;
use lore_engine::log::SegmentWriter;
use lore_tests::Dice;
use lore_world::World;

use super::actions::Actor;
use super::editing::Buffer;
use super::oracle::Oracle;
use crate::backend::{Backend, Fault};

pub struct Device {
    pub world: World,
    /// They stay, as files do, so bytes that were purged since keep coming back.
    pub inbox: Vec<Vec<u8>>,
    disk: Backend,
    editor: Option<Buffer>,
}

type Writer<'a> = SegmentWriter<&'a mut dyn FnMut(&[u8]) -> lore_engine::Result<()>>;

fn segment(fill: impl FnOnce(&mut Writer) -> lore_engine::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut emit = |segment: &[u8]| {
        bytes.extend(segment);
        Ok(())
    };
    let mut writer = Writer::new(&mut emit);
    fill(&mut writer).and_then(|()| writer.flush()).unwrap();
    drop(writer);
    bytes
}

/// What settling every page would append.
pub fn unsettled(world: &World) -> Option<VaultDraft> {
    let all: Vec<_> = (0..world.log.len()).map(|index| world.log.header(index).unwrap().0).collect();
    merge(&world.log, &all, world.stamp()).unwrap()
}

impl Device {
    pub fn new(number: u64) -> Self {
        let disk = Backend::default();
        Self { world: World { log: disk.open(), device: number }, inbox: Vec::new(), disk, editor: None }
    }

    pub fn actor<'a>(&'a mut self, dice: &'a mut Dice, oracle: &'a mut Oracle) -> Actor<'a> {
        Actor { world: &mut self.world, dice, oracle, editor: &mut self.editor }
    }

    pub fn whole_log(&self) -> Vec<u8> {
        self.world.exported()
    }

    /// A segment for each purge and each transaction that `other` lacks. Some are lost, and some cut short.
    pub fn unreliable_segments(&self, other: &Self, dice: &mut Dice) -> Vec<Vec<u8>> {
        let (log, theirs) = (&self.world.log, &other.world.log);
        let purges = log.purge_ids().map(|id| segment(|writer| writer.add_purges(log, |wanted| wanted == id)));
        let lacking = (0..log.len()).filter(|index| theirs.position(log.header(*index).unwrap().0).unwrap().is_none());
        let segments = purges.chain(lacking.map(|index| segment(|writer| writer.add(log, index))));
        let spoil = |bytes: Vec<u8>| match dice.below(24) {
            0 => None,
            1 => Some(bytes[..dice.below(bytes.len())].to_vec()),
            _ => Some(bytes),
        };
        segments.filter_map(spoil).collect()
    }

    pub fn receive(&mut self, segments: &[Vec<u8>]) {
        let intake = self.world.receive(segments);
        assert_eq!(intake.ill_formed + intake.newer + intake.unrelated, 0);
        // Checked here, since another device's merge would later hide a page that this one missed.
        if !intake.added.is_empty() {
            self.check_pages_are_settled();
        }
    }

    fn check_pages_are_settled(&self) {
        let bytes = |revision: &Revision| revision.content;
        for due in unsettled(&self.world).iter().flat_map(|draft| &draft.events).filter_map(|event| event.outcome()) {
            let shown = self.world.log.page(due.page).unwrap().unwrap().revision;
            assert_eq!(shown.as_ref().map(bytes), due.revision.as_ref().map(bytes), "{} is not settled", due.path);
        }
    }

    pub fn read_inbox(&mut self) {
        let inbox = std::mem::take(&mut self.inbox);
        self.receive(&inbox);
        self.inbox = inbox;
    }

    /// Returns whether what was staged is on the disk afterwards.
    pub fn commit_or_crash(&mut self, dice: &mut Dice) -> bool {
        if !dice.one_in(12) {
            self.world.log.commit().unwrap();
            return true;
        }
        let staged = self.world.log.cursor().unwrap();
        self.disk.fail_after(dice.below(40));
        let is_acknowledged = self.world.log.commit().is_ok();
        self.disk = Backend::holding(self.disk.left_after(Fault::PowerLoss(dice.number())));
        self.world.log = self.disk.open();
        let is_durable = self.world.log.cursor().unwrap() == staged;
        assert!(is_durable || !is_acknowledged, "an acknowledged commit was lost");
        is_durable
    }
}
