//! Cuts JSON into pieces of a bounded size. Each has the shape of the whole, and together they hold all of it.

use std::io;

use serde::Serialize;
use serde_json::Value;

pub(crate) struct JsonPiece {
    pub value: Value,
    /// A JSON pointer to the string, list or object in `value` that the next piece goes on with.
    pub cut_at: String,
    /// Where the next piece starts: an index at each level, and in a string a byte offset. `None` at the end.
    next: Option<Vec<usize>>,
}

/// `room` is for a piece's value and its pointer together. `None` if some key is too long to leave any.
pub(crate) fn split(whole: &Value, room: usize) -> Option<Vec<JsonPiece>> {
    let (cutter, mut pieces, mut next) = (Cutter { small: room / 4 }, Vec::new(), Some(Vec::new()));
    while let Some(from) = next {
        let mut piece = cutter.take(whole, &from, room)?;
        next = piece.next.take();
        pieces.push(piece);
    }
    Some(pieces)
}

/// The bytes of `value` as compact JSON, if they are at most `limit`. It reads no further than that.
pub(crate) fn size_within(value: &(impl Serialize + ?Sized), limit: usize) -> Option<usize> {
    struct Room(usize);
    impl io::Write for Room {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut room = Room(limit);
    serde_json::to_writer(&mut room, value).ok().map(|()| limit - room.0)
}

/// As [`size_within`], but a long string is judged by its length, since the serialiser scans it before it writes.
fn value_within(value: &Value, limit: usize) -> Option<usize> {
    fn has_longer_string(value: &Value, limit: usize, visits: &mut usize) -> bool {
        *visits += 1;
        *visits > limit
            || match value {
                Value::String(text) => text.len() > limit,
                Value::Array(items) => items.iter().any(|item| has_longer_string(item, limit, visits)),
                Value::Object(fields) => fields.values().any(|field| has_longer_string(field, limit, visits)),
                _ => false,
            }
    }
    if has_longer_string(value, limit, &mut 0) { None } else { size_within(value, limit) }
}

struct Cutter {
    /// A value of at most this size waits for the next piece rather than be cut.
    small: usize,
}

impl Cutter {
    /// As much of `value`, starting at `from`, as fits `room`. `None` if nothing does.
    fn take(&self, value: &Value, from: &[usize], room: usize) -> Option<JsonPiece> {
        let (start, within) = from.split_first().map_or((0, from), |(start, within)| (*start, within));
        match value {
            Value::String(text) => take_text(text, start, room),
            Value::Array(items) => {
                self.take_members(items[start..].iter().map(|item| (None, item)), start, within, room)
            }
            Value::Object(fields) => {
                // Short fields first, so that ids and verdicts are in the first piece.
                let mut members: Vec<_> = fields.iter().map(|(key, field)| (Some(key.as_str()), field)).collect();
                members.sort_by_cached_key(|(_, field)| value_within(field, 4 * self.small).unwrap_or(usize::MAX));
                self.take_members(members.into_iter().skip(start), start, within, room)
            }
            _ => None,
        }
    }

    /// `members` are a list's items or an object's fields, from number `start`. The first is taken from `within`.
    fn take_members<'a>(
        &self,
        members: impl Iterator<Item = (Option<&'a str>, &'a Value)>,
        start: usize,
        mut within: &[usize],
        room: usize,
    ) -> Option<JsonPiece> {
        let (mut taken, mut room, mut cut_at, mut next) = (Vec::new(), room.checked_sub(2)?, String::new(), None);
        for (place, (key, member)) in members.enumerate() {
            let step =
                || format!("/{}", key.map_or(place.to_string(), |key| key.replace('~', "~0").replace('/', "~1")));
            let mut take = || {
                let left = room.checked_sub(key.map_or(Some(0), |key| size_within(key, room))? + 2)?;
                let piece = match within.is_empty() {
                    true if value_within(member, left).is_some() => {
                        JsonPiece { value: member.clone(), cut_at: String::new(), next: None }
                    }
                    true if value_within(member, self.small).is_some() => return None,
                    _ => self.take(member, within, left - size_within(&step(), left)?)?,
                };
                room = left - size_within(&piece.value, left)?;
                Some(piece)
            };
            let Some(piece) = take() else {
                next = Some(vec![start + place]);
                break;
            };
            taken.push((key, piece.value));
            if let Some(inner) = piece.next {
                (cut_at, next) = (step() + &piece.cut_at, Some([vec![start + place], inner].concat()));
                break;
            }
            within = &[];
        }
        let value = match taken.first()? {
            (Some(_), _) => taken.into_iter().map(|(key, field)| (key.unwrap_or_default(), field)).collect(),
            (None, _) => taken.into_iter().map(|(_, item)| item).collect(),
        };
        Some(JsonPiece { value, cut_at, next })
    }
}

/// It ends at a line's end if there is one in its second half, and otherwise between characters.
fn take_text(text: &str, start: usize, room: usize) -> Option<JsonPiece> {
    let (rest, mut room) = (&text[start..], room.checked_sub(2)?);
    let overflow = rest.char_indices().find(|(_, c)| {
        let escaped = match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            _ => c.len_utf8(),
        };
        room.checked_sub(escaped).map(|left| room = left).is_none()
    });
    let end = overflow.map(|(at, _)| rest[..at].rfind('\n').filter(|line| *line > at / 2).map_or(at, |line| line + 1));
    (end != Some(0)).then(|| JsonPiece {
        value: rest[..end.unwrap_or(rest.len())].into(),
        cut_at: String::new(),
        next: end.map(|end| vec![start + end]),
    })
}
