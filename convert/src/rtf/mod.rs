//! Rich Text Format: its paragraphs, headings, lists, tables and notes.

mod table;

use std::collections::HashMap;

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, MACINTOSH, SHIFT_JIS, UTF_8, WINDOWS_1252};

use crate::markdown::{Markdown, words_in};
use crate::{Converted, is_power, symbols};

const MAX_DEPTH: usize = 1024;
/// Groups that are not text. So is any other that is marked with `\*`, unless it is known to hold some.
const NOT_TEXT: &str = "colortbl info pict object fldinst listtable listoverridetable nonshppict sp xe tc";

/// Where the text of a group goes.
#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Body,
    Nowhere,
    Margins,
    Fonts,
    Styles,
    Label,
    Note,
}

#[derive(Clone, Copy, Default)]
struct Group {
    place: Place,
    font: i32,
    style: i32,
    is_unshown: [bool; 3],
    is_raised: bool,
    /// How many characters stand in for a Unicode one, if not one.
    stand_ins: Option<usize>,
    outline_level: Option<usize>,
    list_level: usize,
    is_in_table: bool,
}

#[derive(Default)]
struct Reader {
    group: Group,
    encoding: Option<&'static Encoding>,
    /// Each one's name and encoding.
    fonts: HashMap<i32, (String, Option<&'static Encoding>)>,
    styles: HashMap<i32, String>,
    /// Those that wait to be decoded together, since a character may take two.
    bytes: Vec<u8>,
    high_surrogate: Option<u16>,
    to_skip: usize,
    was_raised: bool,
    label: String,
    line: String,
    table: table::Table,
    notes: Vec<String>,
    left_out: String,
    pictures: usize,
    out: Markdown,
}

fn code_page(number: i32) -> Option<&'static Encoding> {
    match number {
        932 => Some(SHIFT_JIS),
        936 => Some(GBK),
        949 => Some(EUC_KR),
        950 => Some(BIG5),
        10000 => Some(MACINTOSH),
        65001 => Some(UTF_8),
        _ => Encoding::for_label(format!("windows-{number}").as_bytes()),
    }
}

fn charset(number: i32) -> Option<&'static Encoding> {
    let charsets = [77, 128, 129, 134, 136, 161, 162, 163, 177, 178, 186, 204, 222, 238];
    let pages = [10000, 932, 949, 936, 950, 1253, 1254, 1258, 1255, 1256, 1257, 1251, 874, 1250];
    code_page(pages[charsets.iter().position(|own| *own == number)?])
}

pub(crate) fn convert(mut rest: &[u8]) -> Result<Converted, String> {
    if !rest.trim_ascii_start().starts_with(b"{\\rtf") {
        return Err("it is not RTF".into());
    }
    let (mut reader, mut outer, mut is_optional) = (Reader::default(), Vec::new(), false);
    // Scripts fill in templates with UTF-8, whatever the file declares.
    let is_utf8 = str::from_utf8(rest).is_ok();
    while let Some((byte, after)) = rest.split_first() {
        if is_utf8 && !byte.is_ascii() {
            let (text, after) = rest.split_at(rest.iter().take_while(|byte| !byte.is_ascii()).count());
            reader.flush();
            reader.text(&String::from_utf8_lossy(text));
            rest = after;
            continue;
        }
        rest = after;
        match (byte, after) {
            (b'\r' | b'\n', _) => {}
            (b'{', _) if outer.len() > MAX_DEPTH => {
                return Err(format!("it nests deeper than the limit of {MAX_DEPTH}"));
            }
            (b'{' | b'}', _) => {
                reader.flush();
                if *byte == b'{' {
                    outer.push(reader.group)
                } else {
                    reader.group = outer.pop().unwrap_or_default()
                }
                reader.to_skip = 0;
            }
            (b'\\', [b'\'', high, low, after @ ..]) => {
                reader.byte(
                    str::from_utf8(&[*high, *low])
                        .ok()
                        .and_then(|hex| u8::from_str_radix(hex, 16).ok())
                        .unwrap_or(b'?'),
                );
                rest = after;
            }
            (b'\\', [letter, ..]) if letter.is_ascii_alphabetic() => {
                let (word, after) = after.split_at(after.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
                let (digits, after) = after.split_at(
                    after
                        .iter()
                        .enumerate()
                        .take_while(|(at, byte)| byte.is_ascii_digit() || (*at == 0 && **byte == b'-'))
                        .count(),
                );
                let (word, number) = (
                    str::from_utf8(word).unwrap_or_default(),
                    str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i32>().ok()),
                );
                rest = after.strip_prefix(b" ").unwrap_or(after);
                rest = if word == "bin" {
                    rest.get(number.unwrap_or(0).max(0) as usize..).unwrap_or_default()
                } else {
                    rest
                };
                reader.control(word, number, std::mem::take(&mut is_optional));
            }
            (b'\\', [symbol, after @ ..]) => {
                match symbol {
                    b'*' => is_optional = true,
                    b'\n' | b'\r' => reader.control("par", None, false),
                    b'~' => reader.byte(b' '),
                    b'_' => reader.byte(b'-'),
                    b'\\' | b'{' | b'}' => reader.byte(*symbol),
                    _ => {}
                }
                rest = after;
            }
            _ => reader.byte(*byte),
        }
    }
    Ok(reader.finish(outer.is_empty()))
}

impl Reader {
    fn byte(&mut self, byte: u8) {
        match self.to_skip.checked_sub(1) {
            Some(left) => self.to_skip = left,
            None if self.group.place == Place::Nowhere => {}
            None => self.bytes.push(byte),
        }
    }

    fn flush(&mut self) {
        let (bytes, font) = (
            std::mem::take(&mut self.bytes),
            self.fonts.get(&self.group.font).filter(|_| self.group.place != Place::Fonts),
        );
        let name = font.map_or("", |(name, _)| name.trim_end_matches(';').trim());
        let text = match symbols::in_font(name, b' '.into()) {
            Some(_) => bytes.iter().filter_map(|byte| symbols::in_font(name, (*byte).into())).collect(),
            None => font
                .and_then(|(_, own)| *own)
                .or(self.encoding)
                .unwrap_or(WINDOWS_1252)
                .decode_without_bom_handling(&bytes)
                .0
                .into_owned(),
        };
        self.text(&text);
    }

    fn text(&mut self, text: &str) {
        let group = self.group;
        let to = match group.place {
            _ if text.is_empty() => return,
            Place::Nowhere => return,
            Place::Fonts => &mut self.fonts.entry(group.font).or_default().0,
            Place::Styles => self.styles.entry(group.style).or_default(),
            place if place == Place::Margins || group.is_unshown.contains(&true) => &mut self.left_out,
            Place::Label => &mut self.label,
            Place::Note => self.notes.last_mut().unwrap_or(&mut self.line),
            _ => &mut self.line,
        };
        if !std::mem::replace(&mut self.was_raised, group.is_raised) && group.is_raised && is_power(to, text) {
            to.push('^');
        }
        *to += text;
    }

    fn unicode(&mut self, unit: u16) {
        match (self.high_surrogate.take(), unit) {
            (_, 0xd800..0xdc00) => self.high_surrogate = Some(unit),
            (high, _) => {
                let font = self.fonts.get(&self.group.font).map_or("", |(name, _)| name.trim_end_matches(';').trim());
                let text = String::from_utf16_lossy(&Vec::from_iter(high.into_iter().chain([unit])));
                self.text(&if unit >= 0xf000 { symbols::text_in_font(font, &text) } else { text });
            }
        }
        self.to_skip = self.group.stand_ins.unwrap_or(1);
    }

    fn control(&mut self, word: &str, number: Option<i32>, is_optional: bool) {
        self.flush();
        let (value, is_on, group) = (number.unwrap_or(0), number != Some(0), &mut self.group);
        self.pictures += usize::from(word == "pict" && group.place != Place::Nowhere || word == "shppict");
        match word {
            _ if group.place == Place::Nowhere => {}
            "footnote" => {
                self.notes.push(String::new());
                self.line += &format!("[{}]", self.notes.len());
                (group.place, group.is_raised) = (Place::Note, false);
            }
            "shpinst" => {}
            _ if is_optional || NOT_TEXT.split(' ').any(|own| own == word) => group.place = Place::Nowhere,
            "header" | "headerl" | "headerr" | "headerf" | "footer" | "footerl" | "footerr" | "footerf" => {
                group.place = Place::Margins
            }
            "shprslt" => group.place = Place::Nowhere,
            "fonttbl" => group.place = Place::Fonts,
            "stylesheet" => group.place = Place::Styles,
            "listtext" | "pntext" => group.place = Place::Label,
            "ansicpg" => self.encoding = code_page(value),
            "mac" => self.encoding = Some(MACINTOSH),
            "fcharset" => self.fonts.entry(group.font).or_default().1 = charset(value),
            "f" | "deff" => group.font = value,
            "s" => group.style = value,
            "uc" => group.stand_ins = Some(value.clamp(0, 8) as usize),
            "u" => self.unicode(value as u16),
            "strike" | "striked" => group.is_unshown[0] = is_on,
            "v" => group.is_unshown[1] = is_on,
            "deleted" => group.is_unshown[2] = is_on,
            "super" | "nosupersub" | "sub" => group.is_raised = word == "super",
            "plain" => (group.is_unshown, group.is_raised) = Default::default(),
            "pard" => (group.style, group.outline_level, group.list_level, group.is_in_table) = Default::default(),
            "outlinelevel" => group.outline_level = Some(value as usize).filter(|level| *level < 9),
            "ilvl" => group.list_level = value.clamp(0, 8) as usize,
            "intbl" => group.is_in_table = true,
            "par" | "sect" | "page" if group.place == Place::Body && !group.is_in_table => self.end_paragraph(),
            "par" | "line" | "tab" | "nestcell" | "emspace" | "enspace" => self.text(" "),
            "cell" if group.place == Place::Body => {
                self.table.cells.push(std::mem::take(&mut self.label) + &std::mem::take(&mut self.line))
            }
            "row" | "trowd" | "clvmrg" | "cellx" => self.table.control(word, value),
            _ => {
                let names = ["emdash", "endash", "bullet", "lquote", "rquote", "ldblquote", "rdblquote"];
                self.text(
                    names.iter().position(|own| *own == word).map_or("", |at| ["—", "–", "•", "‘", "’", "“", "”"][at]),
                );
            }
        }
    }

    fn end_paragraph(&mut self) {
        self.out.table(&self.table.take_rows());
        let (label, line) = (std::mem::take(&mut self.label), std::mem::take(&mut self.line));
        let style = self
            .styles
            .get(&self.group.style)
            .map(|name| name.trim().trim_end_matches(';').to_lowercase())
            .unwrap_or_default();
        let by_style = if style == "title" {
            Some(1)
        } else {
            style.strip_prefix("heading ").and_then(|level| level.parse().ok())
        };
        let number = if label.contains(|c: char| c.is_alphanumeric() && c != 'o') { label.trim() } else { "" };
        match by_style.or(self.group.outline_level.map(|level| level + 1)) {
            Some(level) => self.out.heading(level, &format!("{number} {line}")),
            None if label.trim().is_empty() => self.out.paragraph(&line),
            None => self.out.item(self.group.list_level, number, &line),
        }
    }

    fn finish(mut self, is_whole: bool) -> Converted {
        self.flush();
        self.end_paragraph();
        self.out.heading(2, if self.notes.is_empty() { "" } else { "Notes" });
        (1..).zip(&self.notes).for_each(|(number, note)| self.out.item(0, &format!("{number}."), note));
        let gaps = (!is_whole).then(|| "it is cut short".into()).into_iter().collect();
        let mut converted = Converted { gaps, ..self.out.finish() };
        converted.leave_out(
            words_in(&self.left_out).count(),
            "word",
            "of deleted, struck or hidden text, or of headers and footers",
        );
        converted.leave_out_pictures(self.pictures);
        converted
    }
}
