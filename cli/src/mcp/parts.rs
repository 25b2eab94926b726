//! Keeps replies within the budget. A longer one is kept in memory as parts, since the call that gave it may be one
//! that cannot be repeated, and a write in between must not shift what the next part holds.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use lore_app::context::clock::random_id;
use lore_engine::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Effect, Tool};
use crate::split::{size_within, split};

/// What `ok`, `part`, `parts` and `more` take, apart from the pointer.
const FRAME_BYTES: usize = 200;
/// Past this the replies that were read longest ago are forgotten. The newest does not count.
const MAX_KEPT_BYTES: usize = 64 << 20;

/// Get the next part of a reply that was too long to send whole. Such a reply has `more.cursor`; pass it here, and
/// go on until a part has no `more`. Each part has the shape of the whole reply and holds only what earlier parts
/// lacked. `more.cut_at` points at the text or list that the next part continues.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadMore {
    /// The `more.cursor` of the part before.
    pub cursor: String,
}

impl Tool for ReadMore {
    const NAME: &str = "read_more";
    const TITLE: &str = "Read on in a long reply";
    const EFFECT: Effect = Effect::Reads;
}

pub(super) struct Parts {
    pub budget: usize,
    /// The reply that was read last is at the front.
    kept: Mutex<VecDeque<Kept>>,
}

struct Kept {
    id: String,
    parts: Vec<String>,
}

impl Parts {
    pub(super) fn new(budget: usize) -> Self {
        Self { budget, kept: Mutex::default() }
    }

    /// All of `reply` if it fits, and otherwise its first part.
    pub(super) fn first(&self, reply: &Value) -> Result<String> {
        if size_within(reply, self.budget).is_some() {
            return Ok(reply.to_string());
        }
        let (id, room) = (random_id("more")?, self.budget - FRAME_BYTES);
        let pieces = split(reply, room)
            .or_else(|| split(&json!({"json": reply.to_string()}), room))
            .ok_or_else(|| Error::internal("a reply cannot be cut to its budget"))?;
        let count = pieces.len();
        let parts: Vec<String> = (1..)
            .zip(pieces)
            .map(|(number, piece)| {
                let mut part = piece.value;
                (part["ok"], part["part"], part["parts"]) = (reply["ok"].clone(), number.into(), count.into());
                if number < count {
                    part["more"] = json!({"cursor": format!("{id}.{}", number + 1), "cut_at": piece.cut_at});
                }
                part.to_string()
            })
            .collect();
        let first = parts[0].clone();
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let mut total = 0;
        kept.retain(|older| {
            total += older.parts.len() * self.budget;
            total <= MAX_KEPT_BYTES
        });
        kept.push_front(Kept { id, parts });
        Ok(first)
    }

    pub(super) fn at(&self, cursor: &str) -> Result<String> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let mut find = || {
            let (id, number) = cursor.rsplit_once('.')?;
            let place = kept.iter().position(|reply| reply.id == id)?;
            kept.make_contiguous()[..=place].rotate_right(1);
            kept[0].parts.get(number.parse::<usize>().ok()?.checked_sub(1)?).cloned()
        };
        find().ok_or_else(|| {
            Error::invalid(
                "this server gave no such cursor, or has since forgotten its reply",
                "Pass `more.cursor` exactly as it was given, or repeat the call that gave it",
            )
        })
    }
}
