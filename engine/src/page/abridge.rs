//! Cuts a page's body down to the passages that matter most.

use std::collections::HashSet;

use super::{Document, citations};
use crate::events::BlockKind;

pub struct Abridged {
    pub body: String,
    /// The citation labels that are left in it.
    pub cited: HashSet<String>,
}

/// The blocks of `body` that are worth most and fit in `room`, in their own order, each under its heading.
/// `size` measures text as the room does.
pub fn abridge(body: &str, mut room: usize, worth: impl Fn(&str) -> usize, size: impl Fn(&str) -> usize) -> Abridged {
    const GAP: &str = "\n\n…\n\n";
    let mut pieces = Document::parse_body(body);
    let (mut heading, mut header) = (None, None);
    let mut ranked: Vec<(usize, usize, [Option<usize>; 2])> = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        match piece.kind {
            BlockKind::Heading => heading = Some((at, worth(&piece.text))),
            BlockKind::TableHeader => header = Some(at),
            kind => {
                let above = [heading.map(|(at, _)| at), header.filter(|_| kind == BlockKind::TableRow)];
                // An example is worth what the sentence that introduces it is.
                let introduced = ranked.last().filter(|_| kind == BlockKind::Code).map_or(0, |(value, ..)| *value);
                ranked.push((
                    introduced.max(2 * worth(&piece.text) + heading.map_or(0, |(_, worth)| worth)),
                    at,
                    above,
                ));
            }
        }
    }
    ranked.sort_by_key(|(value, at, _)| (std::cmp::Reverse(*value), *at));

    let mut kept = vec![false; pieces.len()];
    for (rank, (_, at, above)) in ranked.into_iter().enumerate() {
        let needed: Vec<usize> = above.into_iter().flatten().chain([at]).filter(|at| !kept[*at]).collect();
        let cost = |pieces: &[super::Piece]| needed.iter().map(|at| size(&pieces[*at].text) + size(GAP)).sum::<usize>();
        // The best block is given in part rather than not at all.
        while rank == 0 && cost(&pieces) > room && pieces[at].text.len() > 80 && pieces[at].kind != BlockKind::Code {
            let (first, second) =
                pieces[at].text.split_at(pieces[at].text.floor_char_boundary(pieces[at].text.len() / 2));
            pieces[at].text =
                if worth(first) >= worth(second) { format!("{first}…") } else { format!("…{second}") };
        }
        if let Some(left) = room.checked_sub(cost(&pieces)) {
            room = left;
            needed.into_iter().for_each(|at| kept[at] = true);
        }
    }
    let mut text = String::new();
    for (at, piece) in pieces.iter().enumerate().filter(|(at, _)| kept[*at]) {
        let tight = piece.gap.as_deref() == Some("\n");
        if !text.is_empty() {
            text.push_str(if !kept[at - 1] {
                GAP
            } else if tight {
                "\n"
            } else {
                "\n\n"
            });
        }
        text += &piece.text;
    }
    Abridged { cited: citations::labels(&text).into_iter().map(String::from).collect(), body: text }
}
