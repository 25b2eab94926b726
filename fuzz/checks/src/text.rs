//! Pages, links, locators and Change Sets.

use lore_decide::compile::{self, ChangeSet, Run};
use lore_decide::restructure;
use lore_engine::events::Mark;
use lore_engine::hand_edit::refusal;
use lore_engine::log::Draft;
use lore_engine::profile::Profile;
use lore_engine::text::{Lines, Locator, parts, quote_at};
use lore_engine::{Code, TransactionKind, page, provenance};
use lore_world::World;

const PAGE: &str = "wiki/pages/heron.md";
const SOURCE: &str = "Herons wade in water.\nThey nest in trees.\n";

fn as_page(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.trim().is_empty() && refusal(bytes, "").is_none())
}

/// A page keeps its bytes, its blocks are apart and in order, and a withdrawal takes back exactly what was added to it.
pub fn blocks(bytes: &[u8]) {
    let Some(text) = as_page(bytes) else { return };
    let mut world = World::created();
    world.edit_by_hand(PAGE, Some(text));
    let page = world.page(PAGE).unwrap();
    provenance::blame(&world.log, &page).unwrap();
    let body: Vec<_> =
        page.revision.unwrap().blocks.into_iter().filter(|block| !block.kind.is_front_matter()).collect();
    assert!(
        body.iter().all(|block| block.start < block.end) && body.windows(2).all(|pair| pair[0].end <= pair[1].start)
    );
    page::abridge(&page::prose(text), 40, str::len, str::len);

    let source = world.capture("birds", SOURCE);
    let mut change = world.change(PAGE, "Herons wade.[^e]", "e", "Herons wade");
    change["action"] = "append".into();
    if world.compile(&source, change).is_ok() {
        world.mark(&source, Mark::Withdrawn);
    }
    assert_eq!(world.text(PAGE).as_deref(), Some(text));
}

/// Any link can be resolved, and follows its page through a rename and a deletion that can be undone.
pub fn links(bytes: &[u8]) {
    let Some(text) = as_page(bytes) else { return };
    let (mut world, linking) = (World::created(), "wiki/pages/linking.md");
    world.edit_by_hand(PAGE, Some("# Heron\n\nIt wades.\n"));
    world.edit_by_hand(linking, Some(text));
    let renamed = "wiki/grey birds/苍鹭.md";
    let others = |world: &World| Vec::from_iter(world.page(linking));
    let rename = world.stage(
        restructure::rename(&world.log, world.page(PAGE).unwrap(), renamed, others(&world), world.stamp()).unwrap(),
    );
    world.stage(restructure::delete(&world.log, world.page(renamed).unwrap(), others(&world), world.stamp()).unwrap());
    world.undo(world.log.head().unwrap().unwrap(), true).unwrap();
    world.undo(rename, true).unwrap();
    assert_eq!(world.text(linking).as_deref(), Some(text));
}

/// The first line is a locator, and the rest is the text that it points into.
pub fn locators(bytes: &[u8]) {
    let Some((given, text)) = str::from_utf8(bytes).ok().and_then(|text| text.split_once('\n')) else { return };
    let expected = Locator::parse(given).ok().and_then(|locator| {
        assert_eq!(locator.to_string(), given);
        Some(text.split('\n').collect::<Vec<_>>().get(locator.first - 1..locator.last)?.join("\n"))
    });
    assert_eq!(quote_at(text, &Lines::of(text), given).ok(), expected.as_deref());
    assert!(parts(text, 100).iter().all(|part| text.get(part.span()).is_some()));
}

/// A Change Set is refused, or applies and can be undone exactly.
pub fn change_sets(bytes: &[u8]) {
    let Some(set) = str::from_utf8(bytes).ok().and_then(|text| ChangeSet::parse(text).ok()) else { return };
    let mut world = World::created();
    let source = world.capture("birds", SOURCE);
    world.edit_by_hand(PAGE, Some("---\ntype: concept\n---\n\n# Heron\n\nIt wades.\n"));
    let (before, mut draft) = (world.pages(), Draft::new(world.stamp(), TransactionKind::Compile, ""));
    let snapshot = world.log.find_source(&source).unwrap().latest().snapshot.clone();
    let run = Run::at_once(&world.log, world.run_id(), source, snapshot, &draft).unwrap();
    match compile::compile(&world.log, &Profile::default(), &run, &set, &mut draft) {
        Ok(findings) if findings.errors.is_empty() => {
            let id = world.stage(draft);
            world.undo(id, false).unwrap();
            assert_eq!(world.pages(), before);
        }
        outcome => assert!(outcome.is_ok() || outcome.is_err_and(|error| error.code != Code::Internal)),
    }
}
