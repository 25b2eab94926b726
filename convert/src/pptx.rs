//! A PowerPoint file's slides in their order, each with its tables, charts and notes.

use crate::markdown::{Markdown, words_lost};
use crate::numerals::Numerals;
use crate::package::{Package, Relation};
use crate::xml::{Element, keep_all};
use crate::{Converted, as_raised, chart, math};

/// Placeholders that are the same on every slide.
const FURNITURE: [&str; 5] = ["sldNum", "dt", "ftr", "hdr", "sldImg"];

fn matters(parent: &str, child: &Element) -> bool {
    child.name != "Fallback" && (!child.name.is_empty() || ["t", "v", "formatCode"].contains(&parent))
}

fn placeholder(shape: &Element) -> Option<&str> {
    Some(shape.at(&["nvSpPr", "nvPr", "ph"])?.attribute("type").unwrap_or("body"))
}

fn is_title(shape: &Element) -> bool {
    matches!(placeholder(shape), Some("title" | "ctrTitle"))
}

fn line(paragraph: &Element) -> String {
    let mut text = String::new();
    for part in &paragraph.children {
        let look = |name| part.at(&["rPr"]).and_then(|looks| looks.attribute(name));
        let is_raised = look("baseline").and_then(|height| height.parse::<i32>().ok()) > Some(0);
        match &*part.name {
            "r" if look("strike").is_some_and(|strike| strike != "noStrike") => {}
            "r" if is_raised => text += &as_raised(&text, &part.all_text()),
            "r" | "fld" => text += &part.all_text(),
            "br" => text.push(' '),
            _ => text.extend(part.find("oMath").into_iter().map(math::of_office)),
        }
    }
    text
}

fn flat(parent: &Element) -> String {
    parent.find("p").into_iter().map(line).collect::<Vec<_>>().join(" ")
}

pub(crate) fn convert(bytes: &[u8]) -> Result<Converted, String> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part("ppt/presentation.xml")?;
    let deck = package.xml(&main, keep_all)?.ok_or("it is an archive with no PowerPoint presentation in it")?;
    let (slides, mut out, mut there, mut pictures) = (package.relations(&main)?, Markdown::default(), String::new(), 0);
    let listed = deck.at(&["sldIdLst"]).into_iter().flat_map(|list| list.all("sldId"));
    for (number, listed) in (1..).zip(listed) {
        let path =
            &slides.iter().find(|slide| Some(&*slide.id) == listed.relation()).ok_or("it has lost a slide")?.target;
        let (slide, relations) = (package.xml(path, matters)?.ok_or("it has lost a slide")?, package.relations(path)?);
        let title =
            slide.find("sp").into_iter().filter(|shape| is_title(shape)).map(flat).collect::<Vec<_>>().join(" ");
        let hidden = if matches!(slide.attribute("show"), Some("0" | "false")) { " (hidden)" } else { "" };
        out.start_page();
        out.heading(2, &(if title.trim().is_empty() { format!("Slide {number}") } else { title } + hidden));
        shapes(&slide, &mut out);
        attachments(&mut package, &relations, &mut out)?;
        there.extend(slide.find("p").iter().map(|paragraph| paragraph.all_text() + " "));
        pictures += slide.find("pic").len();
    }
    let mut converted = out.finish();
    converted.leave_out(words_lost(&there, &converted.text), "word", "of footers, slide numbers or struck text");
    converted.leave_out_pictures(pictures);
    Ok(converted)
}

fn shapes(parent: &Element, out: &mut Markdown) {
    for shape in &parent.children {
        match &*shape.name {
            "sp" if is_title(shape) || placeholder(shape).is_some_and(|kind| FURNITURE.contains(&kind)) => {}
            "sp" => paragraphs(shape, out),
            "tbl" => table(shape, out),
            "pic" => {
                let about = shape.at(&["nvPicPr", "cNvPr"]).and_then(|about| about.attribute("descr"));
                about
                    .filter(|words| words.contains(' '))
                    .into_iter()
                    .for_each(|words| out.paragraph(&format!("(picture: {words})")));
            }
            _ => shapes(shape, out),
        }
    }
}

fn paragraphs(shape: &Element, out: &mut Markdown) {
    let mut counters = [None::<usize>; 9];
    for paragraph in shape.find("p").into_iter().filter(|paragraph| !line(paragraph).trim().is_empty()) {
        let (level, setting) = (paragraph.at(&["pPr"]).and_then(|own| own.number("lvl")).unwrap_or(0).min(8), |name| {
            paragraph.at(&["pPr", name])
        });
        let numbered = setting("buAutoNum");
        counters[level] = numbered.map(|numbered| {
            counters[level].map_or(numbered.number("startAt").unwrap_or(1), |last| last.saturating_add(1))
        });
        counters[level + 1..].fill(None);
        match numbered.and_then(|numbered| numbered.attribute("type")).zip(counters[level]) {
            Some((kind, number)) => out.item(level, &label(kind, number), &line(paragraph)),
            None if setting("buChar").is_some()
                || (placeholder(shape) == Some("body") && setting("buNone").is_none()) =>
            {
                out.item(level, "", &line(paragraph))
            }
            None => out.paragraph(&line(paragraph)),
        }
    }
}

/// `kind` is such as `alphaLcParenR`.
fn label(kind: &str, number: usize) -> String {
    let is_upper = kind.contains("Uc");
    let numerals = match kind.get(..5) {
        Some("alpha") => Numerals::Letters { is_upper },
        Some("roman") => Numerals::Roman { is_upper },
        _ => Numerals::Decimal,
    };
    let (open, close) = (if kind.ends_with("Both") { "(" } else { "" }, if kind.contains("Paren") { ")" } else { "." });
    [open, &numerals.of(number), close].concat()
}

fn table(table: &Element, out: &mut Markdown) {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for row in table.all("tr") {
        let cell = |(column, cell): (usize, &Element)| {
            let above = rows
                .last()
                .and_then(|above| above.get(column))
                .filter(|_| matches!(cell.attribute("vMerge"), Some("1" | "true")));
            above.cloned().unwrap_or_else(|| flat(cell))
        };
        rows.push(row.all("tc").enumerate().map(cell).collect());
    }
    out.table(&rows);
}

/// The parts that a slide only points to.
fn attachments(package: &mut Package, relations: &[Relation], out: &mut Markdown) -> Result<(), String> {
    for kind in ["diagramData", "chart", "notesSlide"] {
        for relation in relations.iter().filter(|relation| relation.kind == kind) {
            let part = package.xml(&relation.target, matters)?.unwrap_or_default();
            match kind {
                "diagramData" => part.find("p").into_iter().for_each(|label| out.item(0, "", &line(label))),
                "chart" => {
                    part.find("title").into_iter().for_each(|title| out.paragraph(&flat(title)));
                    chart::write(&part, out)
                }
                _ => {
                    let spoken = part
                        .find("sp")
                        .into_iter()
                        .filter(|shape| placeholder(shape).is_none_or(|kind| !FURNITURE.contains(&kind)));
                    let lines =
                        spoken.flat_map(|shape| shape.find("p")).map(line).filter(|line| !line.trim().is_empty());
                    lines.for_each(|line| out.paragraph(&format!("Notes: {line}")));
                }
            }
        }
    }
    Ok(())
}
