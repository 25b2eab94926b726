//! Where the free text of a body is, so that it can be masked without touching what holds the body together.

use std::ops::Range;

use rmp::Marker;

/// How a stored value is laid out. A list or an option has the layout of its items.
#[derive(Clone, Copy)]
pub enum Layout {
    /// It holds only numbers, hashes, ids and words of the format, which a purge must leave.
    Fixed,
    Text(Role),
    /// A map of named fields.
    Fields(&'static [(&'static str, Layout)]),
    /// A variant's name alone, or a map from its name to its fields.
    Variants(&'static [(&'static str, Layout)]),
    /// The list of a body's events.
    Events(&'static Layout),
}

impl Layout {
    /// A field that this release does not know may hold anything, so it counts as free text.
    fn under(self, key: &str) -> Self {
        let (Self::Fields(known) | Self::Variants(known)) = self else { return self };
        known.iter().find(|(name, _)| *name == key).map_or(Self::Text(Role::Other), |(_, layout)| *layout)
    }
}

/// What a piece of free text is. A secret goes from all of them, and the purge of a source chooses by role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Path,
    Summary,
    Uri,
    Title,
    Heading,
    Description,
    Tag,
    Alias,
    LinkTarget,
    /// The text of a block or a value that lost to another.
    Rival,
    /// A record that Lore 0.6 wrote.
    Record,
    /// Text that no source gives, or that says nothing of one.
    Other,
}

/// One string of a body that is free text.
pub(crate) struct FreeText<'a> {
    pub role: Role,
    /// Which of the body's events it is in.
    pub event: Option<usize>,
    pub value: &'a str,
    start: usize,
}

impl FreeText<'_> {
    /// The body's bytes for `within`, a range of the value. A path keeps its top folder and its extension.
    pub(crate) fn place(&self, within: Range<usize>) -> Range<usize> {
        let (first, last) = match self.role {
            Role::Path => ("wiki/".len(), self.value.rfind('.').unwrap_or(self.value.len())),
            _ => (0, self.value.len()),
        };
        self.start + within.start.max(first)..self.start + within.end.min(last)
    }
}

pub(crate) fn of(body: &[u8], layout: Layout) -> Vec<FreeText<'_>> {
    let mut walk = Walk { body, at: 0, texts: Vec::new() };
    walk.value(layout, None, 0);
    walk.texts
}

/// The places in `body` of what `find` finds in each of its strings.
pub(crate) fn found_in(body: &[u8], layout: Layout, find: impl Fn(&[u8]) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    for text in of(body, layout) {
        places.extend(find(text.value.as_bytes()).into_iter().map(|found| text.place(found)));
    }
    places
}

/// It reads the stored bytes and not the decoded events, since a purge records places in those bytes.
struct Walk<'a> {
    body: &'a [u8],
    at: usize,
    texts: Vec<FreeText<'a>>,
}

impl<'a> Walk<'a> {
    const MAX_DEPTH: usize = 64;

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let bytes = self.body.get(self.at..)?.get(..length)?;
        self.at += length;
        Some(bytes)
    }

    fn number(&mut self, length: usize) -> Option<usize> {
        Some(self.take(length)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    /// Steps over one MessagePack value. `None` ends the walk at anything that a body does not hold.
    fn value(&mut self, layout: Layout, event: Option<usize>, depth: usize) -> Option<()> {
        use Marker::*;
        let marker = Marker::from_u8(*self.take(1).filter(|_| depth < Self::MAX_DEPTH)?.first()?);
        let length = match marker {
            FixStr(length) | FixArray(length) | FixMap(length) => length.into(),
            Str8 | Bin8 | U8 | I8 => self.number(1)?,
            Str16 | Bin16 | Array16 | Map16 | U16 | I16 => self.number(2)?,
            Str32 | Bin32 | Array32 | Map32 | U32 | I32 | F32 => self.number(4)?,
            U64 | I64 | F64 => self.take(8).map(|_| 0)?,
            FixPos(_) | FixNeg(_) | Null | True | False => 0,
            _ => return None,
        };
        match marker {
            FixStr(_) | Str8 | Str16 | Str32 => {
                let (start, value) = (self.at, str::from_utf8(self.take(length)?).ok()?);
                let role = match layout {
                    Layout::Fixed | Layout::Variants(_) => return Some(()),
                    Layout::Text(role) => role,
                    Layout::Fields(_) | Layout::Events(_) => Role::Other,
                };
                self.texts.push(FreeText { role, event, value, start });
            }
            Bin8 | Bin16 | Bin32 => _ = self.take(length)?,
            FixArray(_) | Array16 | Array32 => {
                for index in 0..length {
                    match layout {
                        Layout::Events(each) => self.value(*each, Some(index), depth + 1)?,
                        _ => self.value(layout, event, depth + 1)?,
                    }
                }
            }
            FixMap(_) | Map16 | Map32 => {
                for _ in 0..length {
                    let known = self.texts.len();
                    self.value(Layout::Text(Role::Other), event, depth + 1)?;
                    let key = self.texts.drain(known..).next_back()?.value;
                    self.value(layout.under(key), event, depth + 1)?;
                }
            }
            _ => {}
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_from_a_newer_release_is_free_text() {
        const EVENT: Layout = Layout::Variants(&[("marked", Layout::Fields(&[("source", Layout::Fixed)]))]);
        let events = json!(["bare", {"marked": {"source": "src_1", "why": {"source": ["a reason"]}}}]);
        let body = rmp_serde::to_vec(&json!({"events": events, "notes": ["a note"]})).unwrap();
        let texts = of(&body, Layout::Fields(&[("events", Layout::Events(&EVENT))]));
        let found: Vec<_> = texts.iter().map(|text| (text.event, &body[text.place(0..text.value.len())])).collect();
        assert_eq!(found, [(Some(1), &b"a reason"[..]), (None, b"a note")]);
    }
}
