//! The labels of numbered paragraphs, as Word counts and shows them.

use std::collections::{HashMap, HashSet};

use crate::numerals::Numerals;
use crate::symbols::text_in_font;
use crate::xml::Element;

const LEVELS: usize = 9;

pub(super) struct Numbering<'a> {
    lists: HashMap<&'a str, &'a Element>,
    definitions: HashMap<&'a str, &'a Element>,
    /// Lists that share a definition go on from each other.
    counters: HashMap<&'a str, [Option<usize>; LEVELS]>,
    /// A list that starts a level anew does so only the first time.
    restarted: HashSet<(&'a str, usize)>,
}

fn at_level<'a>(owner: &'a Element, name: &'a str, level: usize) -> Option<&'a Element> {
    owner.all(name).find(|child| child.number("ilvl") == Some(level))
}

impl<'a> Numbering<'a> {
    pub(super) fn of(part: &'a Element) -> Self {
        let by = |name, key| part.all(name).filter_map(|one| Some((one.attribute(key)?, one))).collect();
        Self {
            lists: by("num", "numId"),
            definitions: by("abstractNum", "abstractNumId"),
            counters: HashMap::new(),
            restarted: HashSet::new(),
        }
    }

    fn definition_of(&self, list: &Element) -> Option<&'a Element> {
        let own = *self.definitions.get(list.value(&["abstractNumId"])?)?;
        // It may only name a style, which another one defines.
        let linked =
            |style| self.definitions.values().find(|other| other.value(&["styleLink"]) == Some(style)).copied();
        Some(own.value(&["numStyleLink"]).and_then(linked).unwrap_or(own))
    }

    /// The level that a list ties to a paragraph style.
    pub(super) fn level_of_style(&self, list: &str, style: &str) -> Option<usize> {
        let definition = self.definition_of(self.lists.get(list)?)?;
        definition.all("lvl").find(|level| level.value(&["pStyle"]) == Some(style))?.number("ilvl")
    }

    /// Counts the next item. `None` for a bullet.
    pub(super) fn next(&mut self, id: &'a str, level: usize) -> Option<String> {
        let (list, level) = (*self.lists.get(id)?, level.min(LEVELS - 1));
        let definition = self.definition_of(list)?;
        let format = |level| {
            at_level(list, "lvlOverride", level).and_then(|own| own.at(&["lvl"])).or(at_level(definition, "lvl", level))
        };
        let restart = |level| at_level(list, "lvlOverride", level)?.value(&["startOverride"])?.parse::<usize>().ok();
        let start = |level| restart(level).or_else(|| format(level)?.value(&["start"])?.parse().ok()).unwrap_or(1);
        let counters = self.counters.entry(definition.attribute("abstractNumId")?).or_default();
        if restart(level).is_some() && self.restarted.insert((id, level)) {
            counters[level] = None;
        }
        (0..level).for_each(|above| _ = counters[above].get_or_insert_with(|| start(above)));
        counters[level] = Some(counters[level].map_or_else(|| start(level), |last| last.saturating_add(1)));
        for (below, counter) in counters.iter_mut().enumerate().skip(level + 1) {
            let after = format(below).and_then(|own| own.value(&["lvlRestart"])?.parse().ok()).unwrap_or(below);
            *counter = counter.filter(|_| level >= after);
        }

        let own = format(level)?;
        let mut label = own.value(&["lvlText"]).map_or(format!("%{}.", level + 1), String::from);
        if own.value(&["numFmt"]) == Some("bullet") {
            let font = own.at(&["rPr", "rFonts"]).and_then(|fonts| fonts.attribute("ascii")).unwrap_or_default();
            return Some(text_in_font(font, &label)).filter(|mark| mark.contains(['☐', '☑', '☒', '✗']));
        }
        for (shown, counter) in counters.iter().enumerate() {
            let name = format(shown).and_then(|its| its.value(&["numFmt"])).filter(|_| own.at(&["isLgl"]).is_none());
            let number = counter
                .filter(|_| name != Some("none"))
                .map(|number| Numerals::named(name.unwrap_or_default()).of(number));
            label = label.replace(&format!("%{}", shown + 1), &number.unwrap_or_default());
        }
        Some(label)
    }
}
