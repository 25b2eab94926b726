//! Random histories of facts that replace each other, against a plain model of which are in use and whose they are.

use std::collections::BTreeSet;

use lore_engine::SourceId;
use lore_engine::events::Mark;
use lore_world::World;
use proptest::prelude::*;

use crate::seeded;

const PAGE: &str = "wiki/pages/ports.md";
const PROJECTS: [Option<&str>; 3] = [None, Some("coast"), Some("marsh")];

struct Fact {
    source: SourceId,
    replaces: Option<usize>,
    project: Option<&'static str>,
    is_withdrawn: bool,
}

fn is_replaced(facts: &[Fact], fact: usize) -> bool {
    (0..facts.len())
        .any(|later| facts[later].replaces == Some(fact) && (!facts[later].is_withdrawn || is_replaced(facts, later)))
}

/// The pages, and each fact's project and successor.
fn all_of(world: &World, facts: &[Fact]) -> String {
    let standing = facts
        .iter()
        .map(|fact| (world.log.project_of(&fact.source).unwrap(), world.log.successor_of(&fact.source).unwrap()));
    format!("{:?} {:?}", world.pages(), Vec::from_iter(standing))
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn a_fact_shows_unless_it_is_withdrawn_or_a_live_one_has_replaced_it(steps in prop::collection::vec((0..6, 0..100usize, 0..3usize), 1..16)) {
        let (mut world, mut facts) = (World::created(), Vec::<Fact>::new());
        for (op, pick, project) in steps {
            let (count, project, before) = (facts.len(), PROJECTS[project], all_of(&world, &facts));
            let picked = pick.checked_rem(count).filter(|fact| !facts[*fact].is_withdrawn);
            let id = match (op, picked) {
                (0, Some(fact)) => {
                    facts[fact].is_withdrawn = true;
                    world.mark(&facts[fact].source, Mark::Withdrawn)
                }
                (1, Some(fact)) => {
                    facts[fact].project = project;
                    world.assign(&facts[fact].source, project)
                }
                _ => {
                    let replaces = picked.filter(|fact| op > 2 && !is_replaced(&facts, *fact));
                    let words = if pick % 2 == 0 { format!("Port <{count}> is open.") } else { format!("- port <{count}>\n- item {count}") };
                    let (source, id) = world.remember(&words, PAGE, replaces.map(|old| &facts[old].source), project).unwrap();
                    facts.push(Fact { source, replaces, project, is_withdrawn: false });
                    Some(id)
                }
            };
            let after = all_of(&world, &facts);
            if let Some(id) = id {
                let undo = world.undo(id, false).unwrap();
                prop_assert_eq!(all_of(&world, &facts[..count]), before);
                world.undo(undo, false).unwrap();
                prop_assert_eq!(all_of(&world, &facts), after);
            }
            let page = world.text(PAGE).unwrap_or_default();
            let shown: BTreeSet<usize> = (0..facts.len()).filter(|fact| page.contains(&format!("<{fact}>"))).collect();
            let in_use = (0..facts.len()).filter(|fact| !facts[*fact].is_withdrawn && !is_replaced(&facts, *fact)).collect();
            prop_assert_eq!(shown, in_use, "{}", page);
            for (number, Fact { source, project, .. }) in facts.iter().enumerate() {
                prop_assert_eq!(world.log.successor_of(source).unwrap().is_some(), is_replaced(&facts, number));
                prop_assert_eq!(world.log.project_of(source).unwrap(), project.map(String::from));
            }
        }
    }
}
