//! The edge of the log: the only place where events become a body's bytes, and where bytes become events.

use super::{Body, Event, Layout, Log, Role};
use crate::{Error, Result};

impl<E> Body<E> {
    /// The same body with other events.
    fn with<T>(&self, events: Vec<T>) -> Body<T> {
        // A new field must be named here, and in the layout below unless it is free text.
        let Self { actor, origin, salt, batch, kind, summary, events: _ } = self;
        let (actor, kind, summary) = (actor.clone(), kind.clone(), summary.clone());
        Body { actor, origin: *origin, salt: *salt, batch: *batch, kind, summary, events }
    }
}

impl<E: Event> Body<E> {
    pub(crate) const LAYOUT: Layout = Layout::Fields(&[
        ("actor", Layout::Text(Role::Other)),
        ("origin", Layout::Fixed),
        ("kind", Layout::Fixed),
        ("summary", Layout::Text(Role::Summary)),
        ("events", Layout::Events(&E::LAYOUT)),
    ]);
}

impl<E: Event> Log<E> {
    pub(super) fn encode_body(&self, body: &Body<E>) -> Result<Vec<u8>> {
        let events = body.events.iter().map(|event| event.to_stored(self)).collect::<Result<_>>()?;
        rmp_serde::to_vec_named(&body.with(events)).map_err(Error::internal)
    }

    /// Returns `None` if the bytes are no body that this release can read.
    pub(super) fn decode_body(&self, bytes: &[u8]) -> Result<Option<Body<E>>> {
        let Ok(mut stored) = rmp_serde::from_slice::<Body<E::Stored>>(bytes) else { return Ok(None) };
        let events = stored.events.drain(..).map(|event| E::from_stored(event, self)).collect::<Result<_>>()?;
        Ok(Some(stored.with(events)))
    }
}
