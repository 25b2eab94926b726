//! OpenDocument texts, spreadsheets and presentations. A cell holds its value as it is shown.

use std::collections::HashMap;

use crate::markdown::{Markdown, words_in, words_lost};
use crate::number_formats::with_sign;
use crate::numerals::Numerals;
use crate::package::Package;
use crate::sheet::{Sheet, fill_down, put};
use crate::xml::{Element, keep_all};
use crate::{Converted, as_raised, math};

/// An empty row is repeated a million times. A full one that is repeated more than this is only a fill.
const MAX_REPEATS: usize = 10_000;
const UNSHOWN: [&str; 6] = ["tracked-changes", "table-of-content", "sequence-decls", "number", "creator", "date-time"];
const CODE_STYLES: [&str; 2] = ["Preformatted_20_Text", "Source_20_Code"];

struct Reader<'a> {
    /// Those of paragraphs, of text and of lists, by name.
    styles: HashMap<&'a str, &'a Element>,
    outline: Option<&'a Element>,
    /// Formulas and charts, by the folder of each.
    objects: &'a HashMap<&'a str, Element>,
    /// The last number at each level, by the name of a list's style.
    counters: HashMap<&'a str, [usize; 10]>,
    notes: Vec<(String, &'a Element)>,
    frames: Vec<&'a Element>,
    words_unshown: usize,
    out: Markdown,
}

/// The list that a block is in.
#[derive(Clone, Copy)]
struct InList<'a> {
    style: &'a str,
    level: usize,
}

pub(crate) fn convert(bytes: &[u8]) -> Result<Converted, String> {
    let mut package = Package::open(bytes)?;
    let content =
        package.xml("content.xml", keep_all)?.ok_or("it is encrypted, or an archive with no OpenDocument in it")?;
    let (shared, mut objects) = (package.xml("styles.xml", keep_all)?.unwrap_or_default(), HashMap::new());
    for folder in content.find("object").into_iter().filter_map(|object| object.attribute("href")) {
        let path = format!("{}/content.xml", folder.trim_start_matches("./").trim_end_matches('/'));
        objects.extend(package.xml(&path, keep_all)?.map(|object| (folder, object)));
    }
    let styles =
        [&shared, &content].into_iter().flat_map(|part| [part.find("style"), part.find("list-style")].concat());
    let mut reader = Reader {
        styles: styles.filter_map(|style| Some((style.attribute("name")?, style))).collect(),
        outline: shared.find("outline-style").pop(),
        objects: &objects,
        counters: HashMap::new(),
        notes: Vec::new(),
        frames: Vec::new(),
        words_unshown: 0,
        out: Markdown::default(),
    };
    let body = content.at(&["body"]).ok_or("it has no body")?;
    match body.at(&["spreadsheet"]) {
        Some(book) => book.all("table").for_each(|table| reader.sheet(table)),
        None => reader.blocks(body, None),
    }
    reader.out.heading(2, if reader.notes.is_empty() { "" } else { "Notes" });
    for (mark, note) in std::mem::take(&mut reader.notes) {
        let words = reader.words(note);
        reader.out.item(0, &format!("{mark}."), &words);
    }
    let mut converted = reader.out.finish();
    let there = [body.find("p"), body.find("h")]
        .concat()
        .iter()
        .map(|paragraph| paragraph.all_text() + " ")
        .collect::<String>();
    converted.leave_out(
        words_lost(&there, &converted.text).max(reader.words_unshown),
        "word",
        "of deleted, struck or hidden text, of page numbers, or of a table of contents",
    );
    converted.leave_out_pictures(body.find("frame").iter().filter(|frame| is_a_picture(frame)).count());
    Ok(converted)
}

/// A table or a formula may have a picture of itself after it.
fn is_a_picture(frame: &Element) -> bool {
    frame.at(&["image"]).is_some() && frame.at(&["table"]).or(frame.at(&["object"])).is_none()
}

fn as_typed(code: &Element) -> String {
    match &*code.name {
        "s" => " ".repeat(code.number("c").unwrap_or(1).min(200)),
        "tab" => "\t".into(),
        "line-break" => "\n".into(),
        _ => code.children.iter().fold(code.text.clone(), |text, child| text + &as_typed(child)),
    }
}

impl<'a> Reader<'a> {
    /// An element's style, and those that it is based on.
    fn styles_of(&self, element: &Element) -> impl Iterator<Item = &'a Element> + use<'_, 'a> {
        let style = |name: Option<&str>| self.styles.get(name?).copied();
        std::iter::successors(style(element.attribute("style-name")), move |own| {
            style(own.attribute("parent-style-name"))
        })
        .take(16)
    }

    fn is_styled(&self, element: &Element, names: &[&str]) -> bool {
        let above = self.styles_of(element).map(|style| style.attribute("parent-style-name"));
        above.chain([element.attribute("style-name")]).flatten().any(|name| names.contains(&name))
    }

    fn object(&self, link: &Element) -> Option<&'a Element> {
        self.objects.get(link.attribute("href")?)
    }

    fn look(&self, element: &Element, name: &str) -> Option<&'a str> {
        self.styles_of(element).find_map(|style| style.at(&["text-properties"])?.attribute(name))
    }

    fn words(&mut self, element: &'a Element) -> String {
        let is_struck = self.look(element, "text-line-through-style").is_some_and(|line| line != "none");
        match &*element.name {
            name if is_struck || self.look(element, "display") == Some("none") || UNSHOWN.contains(&name) => {
                self.words_unshown += words_in(&element.all_text()).count();
                return String::new();
            }
            "" => return element.text.clone(),
            "s" | "tab" | "line-break" => return " ".into(),
            "object" => {
                let object = self.object(element);
                self.frames.extend(object.and_then(|chart| chart.at(&["body"])));
                return object.filter(|object| object.name == "math").map(math::of_mathml).unwrap_or_default();
            }
            "annotation" => {
                return format!(
                    " (comment: {}) ",
                    element.all("p").map(Element::all_text).collect::<Vec<_>>().join(" ")
                );
            }
            "text-box" => {
                self.frames.push(element);
                return String::new();
            }
            "note" => {
                let mark = element.at(&["note-citation"]).map(Element::all_text).unwrap_or_default();
                self.notes.extend(element.at(&["note-body"]).map(|body| (mark.clone(), body)));
                return format!("[{mark}]");
            }
            _ => {}
        }
        let mut text = String::new();
        self.counters
            .extend(element.attribute("style-name").filter(|_| element.name == "list").map(|style| (style, [0; 10])));
        for child in &element.children {
            // A list in a cell or a note stays on the line.
            let style = element.attribute("style-name").and_then(|style| self.styles.get(style).copied());
            let label = (child.name == "list-item").then(|| self.label(style, 0, child.number("start-value")) + " ");
            let words = label.unwrap_or_default() + &self.words(child);
            let mut nested = std::iter::successors(Some(child), |outer| {
                outer.children.first().filter(|_| outer.children.len() == 1)
            });
            let is_raised = nested
                .find_map(|span| self.look(span, "text-position"))
                .is_some_and(|place| !place.starts_with(['-', '0']) && !place.starts_with("sub"));
            text += &if is_raised { as_raised(&text, &words) } else { words };
        }
        match (&*element.name, element.attribute("href")) {
            ("p" | "h", _) => text + " ",
            ("a", Some(address)) if address.contains("://") && !address.contains(text.trim()) => {
                format!("{text} ({address})")
            }
            _ => text,
        }
    }

    /// Counts the next item of a list, or the next heading.
    fn label(&mut self, style: Option<&'a Element>, level: usize, start: Option<usize>) -> String {
        let format = |level: usize| style?.children.iter().find(|own| own.number("level") == Some(level + 1));
        let numerals =
            |level| format(level)?.attribute("num-format").filter(|name| !name.is_empty()).map(Numerals::named);
        let counters =
            self.counters.entry(style.and_then(|style| style.attribute("name")).unwrap_or_default()).or_default();
        let first = |level| format(level).and_then(|own| own.number("start-value")).unwrap_or(1);
        counters[level] =
            start.unwrap_or(if counters[level] == 0 { first(level) } else { counters[level].saturating_add(1) });
        counters[level + 1..].fill(0);
        let Some(own) = format(level).filter(|_| numerals(level).is_some()) else { return String::new() };
        let shown = (level + 1).saturating_sub(own.number("display-levels").unwrap_or(1))..=level;
        let numbers: Vec<_> =
            shown.filter_map(|level| Some(numerals(level)?.of(counters[level].max(first(level))))).collect();
        [
            own.attribute("num-prefix").unwrap_or_default(),
            &numbers.join("."),
            own.attribute("num-suffix").unwrap_or_default(),
        ]
        .concat()
    }

    fn list(&mut self, list: &'a Element, around: Option<InList<'a>>) {
        let style = list.attribute("style-name").or(around.map(|around| around.style)).unwrap_or_default();
        let level = around.map_or(0, |around| (around.level + 1).min(9));
        if around.is_none()
            && list.attribute("continue-numbering") != Some("true")
            && list.attribute("continue-list").is_none()
        {
            self.counters.remove(style);
        }
        for item in list.children.iter().filter(|item| !item.name.is_empty()) {
            let mut is_labelled = item.name == "list-item";
            for block in item.children.iter().filter(|block| !block.name.is_empty()) {
                if block.name != "p" && block.name != "h" {
                    is_labelled = false;
                    self.block(block, Some(InList { style, level }));
                    continue;
                }
                let label = std::mem::take(&mut is_labelled)
                    .then(|| self.label(self.styles.get(style).copied(), level, item.number("start-value")));
                let (label, words) = (label.unwrap_or_default(), self.words(block));
                match block.number("outline-level") {
                    Some(depth) => self.out.heading(depth, &format!("{label} {words}")),
                    None => self.out.item(level, &label, &words),
                }
            }
        }
    }

    fn blocks(&mut self, parent: &'a Element, list: Option<InList<'a>>) {
        let is_code = |block: &&Element| block.name == "p" && self.is_styled(block, &CODE_STYLES);
        let blocks: Vec<_> = parent
            .children
            .iter()
            .filter(|block| !block.name.is_empty())
            .map(|block| (is_code(&block), block))
            .collect();
        for run in blocks.chunk_by(|(above, _), (below, _)| *above && *below) {
            match run[0] {
                (true, _) => self.out.code("", &run.iter().map(|(_, line)| as_typed(line) + "\n").collect::<String>()),
                (false, block) => self.block(block, list),
            }
        }
    }

    fn block(&mut self, block: &'a Element, list: Option<InList<'a>>) {
        match (&*block.name, block.attribute("class")) {
            (name, class)
                if UNSHOWN.contains(&name) || matches!(class, Some("page-number" | "footer" | "date-time")) => {}
            ("frame", Some("title")) => {
                self.out.heading(2, &block.find("p").iter().map(|line| line.all_text() + " ").collect::<String>())
            }
            ("notes", _) => {
                let frames =
                    block.all("frame").filter(|frame| frame.attribute("class").is_none_or(|class| class == "notes"));
                let spoken: String = frames.flat_map(|frame| frame.find("p")).map(|line| self.words(line)).collect();
                self.out.paragraph(&if spoken.trim().is_empty() { spoken } else { format!("Notes: {spoken}") });
            }
            ("page", _) => {
                self.out.start_page();
                self.blocks(block, list);
            }
            ("h", _) => {
                let level = block.number("outline-level").unwrap_or(1).clamp(1, 10);
                let label = (block.attribute("is-list-header") != Some("true"))
                    .then(|| self.label(self.outline, level - 1, None));
                let words = self.words(block);
                self.out.heading(level, &format!("{} {words}", label.unwrap_or_default()));
            }
            ("p", _) => {
                let (is_title, words) = (self.is_styled(block, &["Title"]), self.words(block));
                if is_title { self.out.heading(1, &words) } else { self.out.paragraph(&words) }
            }
            ("list", _) => self.list(block, list),
            ("object", _) => {
                let formula = self.words(block);
                self.out.paragraph(&formula);
            }
            ("table", _) => {
                let sheet = self.cells(block);
                let columns = sheet.values().filter_map(|row| row.keys().next_back()).max().map_or(0, |last| last + 1);
                let rows = sheet
                    .values()
                    .map(|row| (0..columns).map(|column| row.get(&column).cloned().unwrap_or_default()).collect());
                self.out.table(&rows.collect::<Vec<_>>());
            }
            _ => self.blocks(block, list),
        }
        std::mem::take(&mut self.frames).into_iter().for_each(|frame| self.blocks(frame, None));
    }

    fn cells(&mut self, table: &'a Element) -> Sheet {
        let (mut sheet, mut merged, mut row) = (Sheet::new(), Vec::new(), 1usize);
        for cells in table.find("table-row") {
            let (rows, mut column) = (cells.number("number-rows-repeated").unwrap_or(1).min(1 << 24), 0);
            for cell in cells.children.iter().filter(|cell| cell.name.ends_with("table-cell")) {
                let (columns, words) =
                    (cell.number("number-columns-repeated").unwrap_or(1).min(1 << 14), self.words(cell));
                let words = with_sign(
                    words.trim(),
                    cell.attribute("value").and_then(|value| value.parse().ok()).unwrap_or(0.0),
                );
                let places =
                    (row..row + rows).flat_map(|row| (column..column + columns).map(move |column| (row, column)));
                places
                    .take(if words.trim().is_empty() { 0 } else { MAX_REPEATS })
                    .for_each(|(row, column)| put(&mut sheet, row, column, words.trim()));
                merged
                    .extend(cell.number("number-rows-spanned").map(|rows| (row, row.saturating_add(rows) - 1, column)));
                column += columns;
            }
            row += rows;
        }
        merged.into_iter().for_each(|(first, last, column)| fill_down(&mut sheet, first, last, column));
        sheet
    }

    fn sheet(&mut self, table: &'a Element) {
        let sheet = self.cells(table);
        // A chart only repeats the cells.
        let boxes = std::mem::take(&mut self.frames).into_iter().filter(|frame| frame.name == "text-box");
        self.out.sheet(table.attribute("name").unwrap_or_default(), &sheet);
        boxes.for_each(|frame| self.blocks(frame, None));
    }
}
