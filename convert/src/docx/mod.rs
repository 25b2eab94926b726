//! A Word document's headings, paragraphs, lists, tables and notes.

mod numbering;

use std::collections::HashMap;

use self::numbering::Numbering;
use crate::markdown::{Markdown, words_in, words_lost};
use crate::package::{Package, Relation};
use crate::xml::Element;
use crate::{Converted, as_raised, math, symbols};

/// Field codes, the old form of a drawing, and what a paragraph used to look like.
const UNSHOWN: [&str; 4] = ["instrText", "Fallback", "pPrChange", "rPrChange"];
/// Formatting that takes a run out of what the document says.
const HIDING_LOOKS: [&str; 3] = ["strike", "dstrike", "vanish"];
const TELLING_LOOKS: [&str; 3] = ["vertAlign", "rFonts", "rStyle"];

/// Formatting of runs is most of a document, and little of it changes what is said.
fn matters(parent: &str, child: &Element) -> bool {
    match (parent, &*child.name) {
        (_, "") => parent == "t" || parent == "delText",
        ("rPr", name) => HIDING_LOOKS.contains(&name) || TELLING_LOOKS.contains(&name),
        (_, name) => !(UNSHOWN.contains(&name) || (name == "rPr" && child.children.is_empty())),
    }
}

fn is_on(setting: &Element) -> bool {
    !matches!(setting.attribute("val"), Some("0" | "false" | "off"))
}

fn words_of(element: &Element) -> usize {
    match &element.find("p")[..] {
        [] => words_in(&element.all_text()).count(),
        paragraphs => paragraphs.iter().map(|paragraph| words_in(&paragraph.all_text()).count()).sum(),
    }
}

struct Reader<'a> {
    styles: HashMap<&'a str, &'a Element>,
    numbering: Numbering<'a>,
    relations: &'a [Relation],
    /// By their kind and id.
    notes: HashMap<(&'a str, &'a str), &'a Element>,
    /// Those that have been referred to, in order.
    cited: Vec<&'a Element>,
    /// Text boxes, which are written after the paragraph that they hang on.
    frames: Vec<&'a Element>,
    /// Of what was deleted, struck or hidden, and of the table of contents.
    words_left_out: [usize; 2],
    pictures: usize,
    out: Markdown,
}

pub(crate) fn convert(bytes: &[u8]) -> Result<Converted, String> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part("word/document.xml")?;
    let document = package.xml(&main, matters)?.ok_or("it is an archive with no Word document in it")?;
    let relations = package.relations(&main)?;
    let mut parts = |kind: &str| {
        let mut paths: Vec<_> = relations.iter().filter(|one| one.kind == kind).map(|one| one.target.clone()).collect();
        paths.extend(paths.is_empty().then(|| format!("word/{kind}.xml")));
        paths.iter().filter_map(|path| package.xml(path, matters).transpose()).collect::<Result<Vec<_>, _>>()
    };
    let (styles, numbering) =
        (parts("styles")?.pop().unwrap_or_default(), parts("numbering")?.pop().unwrap_or_default());
    let (notes, diagrams) = ([parts("footnotes")?, parts("endnotes")?, parts("comments")?], parts("diagramData")?);
    let margins: usize = [parts("header")?, parts("footer")?].iter().flatten().map(words_of).sum();
    let notes = notes.iter().flatten().flat_map(|part| &part.children);
    let mut reader = Reader {
        styles: styles.all("style").filter_map(|style| Some((style.attribute("styleId")?, style))).collect(),
        numbering: Numbering::of(&numbering),
        relations: &relations,
        notes: notes.filter_map(|note| Some(((&*note.name, note.attribute("id")?), note))).collect(),
        cited: Vec::new(),
        frames: Vec::new(),
        words_left_out: [0; 2],
        pictures: 0,
        out: Markdown::default(),
    };
    reader.blocks(&document);
    diagrams.iter().flat_map(|diagram| diagram.find("p")).for_each(|label| reader.out.item(0, "", &label.all_text()));
    reader.write_notes();

    let (mut converted, [unshown, contents]) = (reader.out.finish(), reader.words_left_out);
    let there = document.find("p").iter().map(|paragraph| paragraph.all_text() + " ").collect::<String>();
    let lost = words_lost(&there, &converted.text).saturating_sub(unshown + contents);
    converted.leave_out(lost, "word", "in parts that could not be read");
    converted.leave_out(unshown, "word", "of deleted, struck or hidden text");
    converted.leave_out(contents, "word", "of its table of contents");
    converted.leave_out(margins, "word", "of its headers and footers");
    converted.leave_out(reader.pictures, "picture", "or embedded objects, which are not read");
    if !document.find("altChunk").is_empty() {
        converted.gaps.push("it embeds another document, which is not read; open it in Word and save it again".into());
    }
    Ok(converted)
}

impl<'a> Reader<'a> {
    fn blocks(&mut self, parent: &'a Element) {
        for child in &parent.children {
            match &*child.name {
                "p" => self.paragraph(child),
                "tbl" => self.table(child),
                _ => self.blocks(child),
            }
            std::mem::take(&mut self.frames).into_iter().for_each(|frame| self.blocks(frame));
        }
    }

    /// A style, and those that it is based on.
    fn styles_from(&self, id: Option<&str>) -> Vec<&'a Element> {
        let style = |id: Option<&str>| self.styles.get(id?).copied();
        std::iter::successors(style(id), |own| style(own.value(&["basedOn"]))).take(16).collect()
    }

    fn look(&self, run: &'a Element, name: &str) -> Option<&'a Element> {
        [run]
            .into_iter()
            .chain(self.styles_from(run.value(&["rPr", "rStyle"])))
            .find_map(|owner| owner.at(&["rPr", name]))
    }

    fn words(&mut self, element: &'a Element) -> String {
        let is_hidden =
            element.name == "r" && HIDING_LOOKS.iter().any(|look| self.look(element, look).is_some_and(is_on));
        match &*element.name {
            name if is_hidden || name == "del" || name == "moveFrom" => {
                self.words_left_out[0] += words_of(element);
                String::new()
            }
            "t" => element.all_text(),
            "tab" | "ptab" | "br" | "cr" => " ".into(),
            "noBreakHyphen" => "-".into(),
            "pPr" | "rPr" | "sdtPr" => String::new(),
            "oMath" | "oMathPara" | "f" => math::of_office(element),
            "rt" => format!("({})", element.all_text()),
            "sym" => {
                let code =
                    element.attribute("char").and_then(|code| u32::from_str_radix(code, 16).ok()).unwrap_or(0xfffd);
                symbols::in_font(element.attribute("font").unwrap_or_default(), code)
                    .or(char::from_u32(code))
                    .into_iter()
                    .collect()
            }
            "checkBox" => {
                if element.at(&["checked"]).or(element.at(&["default"])).is_some_and(is_on) { "☒" } else { "☐" }.into()
            }
            "ddList" => {
                let chosen = element.value(&["result"]).and_then(|place| place.parse().ok()).unwrap_or(0);
                element.all("listEntry").nth(chosen).and_then(|entry| entry.attribute("val")).unwrap_or_default().into()
            }
            "footnoteReference" | "endnoteReference" | "commentReference" => {
                let key = (element.name.trim_end_matches("Reference"), element.attribute("id").unwrap_or_default());
                self.cited.extend(self.notes.remove(&key));
                format!("[{}]", self.cited.len())
            }
            "txbxContent" => {
                self.frames.push(element);
                String::new()
            }
            "docPr" => element
                .attribute("descr")
                .filter(|words| !words.trim().is_empty())
                .map_or(String::new(), |words| format!(" (picture: {words}) ")),
            "blip" | "OLEObject" | "chart" => {
                self.pictures += 1;
                String::new()
            }
            _ => self.words_within(element),
        }
    }

    fn words_within(&mut self, element: &'a Element) -> String {
        let mut text = String::new();
        for child in &element.children {
            let mut words = self.words(child);
            match self.look(child, "vertAlign").and_then(|place| place.attribute("val")) {
                Some("superscript") => words = as_raised(&text, &words),
                Some("subscript") if text.ends_with(|c: char| c.is_ascii_digit()) => text.push('_'),
                _ => {}
            }
            text += &words;
        }
        let address =
            || self.relations.iter().find(|link| Some(&*link.id) == element.relation()).map(|link| &link.target);
        match &*element.name {
            "r" => symbols::text_in_font(
                self.look(element, "rFonts").and_then(|fonts| fonts.attribute("ascii")).unwrap_or_default(),
                &text,
            ),
            "hyperlink" => {
                address().filter(|to| !to.contains(text.trim())).map_or(text.clone(), |to| format!("{text} ({to})"))
            }
            _ => text,
        }
    }

    /// Its level in a list, and its label.
    fn label(&mut self, paragraph: &'a Element) -> Option<(usize, String)> {
        let style = paragraph.value(&["pPr", "pStyle"]);
        let styles = self.styles_from(style);
        let property = |name| [paragraph].iter().chain(&styles).find_map(|owner| owner.value(&["pPr", "numPr", name]));
        let list = property("numId").filter(|id| *id != "0")?;
        let level = property("ilvl")
            .and_then(|level| level.parse().ok())
            .or_else(|| self.numbering.level_of_style(list, style?));
        // Word's own "List Bullet 2" is a list of one level, set further in.
        let by_name = || {
            styles
                .first()?
                .value(&["name"])?
                .to_lowercase()
                .strip_prefix("list ")?
                .rsplit(' ')
                .next()?
                .parse::<usize>()
                .ok()?
                .checked_sub(1)
        };
        let depth = level.filter(|level| *level > 0).or_else(by_name).unwrap_or(0);
        Some((depth.min(8), self.numbering.next(list, level.unwrap_or(0)).unwrap_or_default()))
    }

    fn paragraph(&mut self, paragraph: &'a Element) {
        let style = paragraph.value(&["pPr", "pStyle"]);
        let styles = self.styles_from(style);
        // Word keeps the names of its own styles in English, whatever the language.
        let names: Vec<String> =
            styles.iter().filter_map(|style| style.value(&["name"])).map(str::to_lowercase).collect();
        let by_name = names
            .iter()
            .find_map(|name| if name == "title" { Some(1) } else { name.strip_prefix("heading ")?.parse().ok() });
        let outline = [paragraph]
            .iter()
            .chain(&styles)
            .find_map(|owner| owner.value(&["pPr", "outlineLvl"])?.parse::<usize>().ok());
        let level = by_name
            .or_else(|| style?.strip_prefix("Heading")?.parse().ok())
            .or(outline.filter(|level| *level < 9).map(|level| level + 1));
        let is_named = |start: &str| names.first().is_some_and(|name| name.starts_with(start));
        // A table of contents only repeats the headings.
        if is_named("toc ") {
            self.words_left_out[1] += words_of(paragraph);
            return;
        }
        if is_named("source code") || is_named("html preformatted") {
            let line = |part: &Element| if part.name == "br" { "\n".into() } else { part.all_text() };
            return self
                .out
                .code("", &paragraph.find("r").iter().flat_map(|run| &run.children).map(line).collect::<String>());
        }
        let words = self.words(paragraph);
        let is_deleted = words.is_empty() && paragraph.at(&["del"]).or(paragraph.at(&["moveFrom"])).is_some();
        match (level, (!is_deleted).then(|| self.label(paragraph)).flatten()) {
            _ if words.trim().is_empty() => {}
            (Some(level), label) => self.out.heading(level, &format!("{} {words}", label.unwrap_or_default().1)),
            (None, Some((depth, label))) => self.out.item(depth, &label, &words),
            (None, None) => self.out.paragraph(&words),
        }
    }

    /// On one line.
    fn flat(&mut self, parent: &'a Element) -> String {
        let line = |paragraph| format!("{} {} ", self.label(paragraph).unwrap_or_default().1, self.words(paragraph));
        parent.find("p").into_iter().map(line).collect()
    }

    fn table(&mut self, table: &'a Element) {
        let count = |owner: &Element, path: &[&str]| {
            owner.value(path).and_then(|count| count.parse::<usize>().ok()).map(|count| count.min(64))
        };
        let mut rows: Vec<Vec<String>> = Vec::new();
        for row in table.find("tr") {
            let mut cells = vec![String::new(); count(row, &["trPr", "gridBefore"]).unwrap_or(0)];
            for cell in row.find("tc") {
                let goes_on =
                    cell.at(&["tcPr", "vMerge"]).is_some_and(|merge| merge.attribute("val") != Some("restart"));
                let above = rows.last().and_then(|above| above.get(cells.len())).filter(|_| goes_on).cloned();
                cells.push(above.unwrap_or_default() + &self.flat(cell));
                cells.resize(
                    cells.len() + count(cell, &["tcPr", "gridSpan"]).unwrap_or(1).saturating_sub(1),
                    String::new(),
                );
            }
            rows.push(cells);
        }
        self.out.table(&rows);
    }

    fn write_notes(&mut self) {
        for (number, note) in (1..).zip(self.cited.clone()) {
            if number == 1 {
                self.out.heading(2, "Notes");
            }
            let (kind, words) = (if note.name == "comment" { "Comment: " } else { "" }, self.flat(note));
            self.out.item(0, &format!("{number}."), &format!("{kind}{words}"));
        }
    }
}
