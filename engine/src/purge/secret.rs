//! Finds a secret in everything that transactions store.

use std::collections::{BTreeSet, HashSet};

use super::files::ranges_in;
use super::forms::Forms;
use crate::events::{PageId, VaultEvent};
use crate::log::letters::READINGS;
use crate::log::{Body, Event, Masks, Purge, strings};
use crate::text::{decode, every_reading};
use crate::{Hash, Result, SourceId, VaultLog, packed};

/// Gives the text of a document that only a converter can read.
pub type Converter<'a> = dyn Fn(&[u8]) -> Option<String> + 'a;

/// What loses bytes in a purge, now or in its history.
#[derive(Default)]
pub struct Reach {
    pub pages: BTreeSet<PageId>,
    /// These are their paths before the purge.
    pub attachments: BTreeSet<String>,
    /// A source is listed if one of its original files loses bytes.
    pub sources: BTreeSet<SourceId>,
}

/// Gives `visit` each blob of the transactions from `from` on, until it returns something.
fn first_among_blobs<T>(log: &VaultLog, from: u64, mut visit: impl FnMut(&[u8]) -> Option<T>) -> Result<Option<T>> {
    let mut seen = HashSet::new();
    for index in from..log.len() {
        let transaction = log.recorded(index)?;
        for name in transaction.content_blobs().into_iter().chain([transaction.header.body]) {
            if seen.insert(name)
                && let Some(found) = visit(&log.blob(name)?)
            {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// The secret of `purge`, if a transaction from `from` on still has it in any form.
pub(super) fn recover(log: &VaultLog, purge: &Purge, from: u64) -> Result<Option<Forms>> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let exact = |bytes: &[u8]| Some(text(&bytes[purge.secret.as_ref()?.find(bytes).next()?]));
    let by_letters = |bytes: &[u8]| {
        let (known, decoded) = (purge.letters.as_ref()?, every_reading(bytes));
        READINGS.into_iter().find_map(|reading| {
            let letters = known.alphabet.letters(decoded.as_bytes(), reading).into_bytes();
            Some(text(&letters[known.print.find(&letters).next()?]))
        })
    };
    let in_file = |bytes: &[u8]| {
        let mut found = by_letters(bytes);
        packed::each_part(bytes, |_, plain, _| {
            found = found.take().or_else(|| exact(plain)).or_else(|| by_letters(plain))
        });
        found
    };
    let secret = first_among_blobs(log, from, exact)?
        .map_or_else(|| first_among_blobs(log, from, in_file), |found| Ok(Some(found)))?;
    let Some(mut forms) = secret.map(|secret| Forms::of(&secret)).transpose()? else { return Ok(None) };
    forms.stops = purge.letters.as_ref().map_or(forms.stops, |known| known.stops);
    Ok(Some(forms))
}

/// The ranges to mask in the transactions from `from` on, and what they are part of.
pub(super) fn plan(log: &VaultLog, forms: &mut Forms, from: u64, convert: &Converter) -> Result<(Masks, Reach)> {
    first_among_blobs(log, from, |bytes| {
        let places = forms.whole_in(bytes);
        forms.cuts.learn(bytes, &places);
        None::<()>
    })?;
    let find = |bytes: &[u8]| forms.find(bytes);
    let (mut masks, mut reach, mut seen) = (Masks::default(), Reach::default(), HashSet::new());
    for index in from..log.len() {
        let transaction = log.recorded(index)?;
        let body = transaction.header.body;
        masks.add(body, strings::found_in(&log.blob(body)?, Body::<VaultEvent>::LAYOUT, find));
        for event in &transaction.body.events {
            // The original comes first, and then its text if it has one.
            let blobs = event.blobs();
            if let Some(original) = blobs.first().filter(|_| seen.insert(blobs.clone())) {
                in_file(log, forms, *original, blobs.get(1).copied(), convert, &mut masks)?;
            }
            let is_masked = |path: &str| blobs.iter().any(|blob| masks.has(*blob)) || !find(path.as_bytes()).is_empty();
            match (event, event.outcome()) {
                (_, Some(outcome)) if is_masked(&outcome.path) => _ = reach.pages.insert(outcome.page),
                (VaultEvent::FileAttached(file), _) if is_masked(&file.path) => {
                    _ = reach.attachments.insert(file.path.clone())
                }
                (VaultEvent::SourceCaptured(capture), _) if is_masked("") => {
                    _ = reach.sources.insert(capture.source.clone())
                }
                _ => {}
            }
        }
    }
    Ok((masks, reach))
}

fn in_file(
    log: &VaultLog,
    forms: &Forms,
    original: Hash,
    text: Option<Hash>,
    convert: &Converter,
    masks: &mut Masks,
) -> Result<()> {
    let bytes = log.blob(original)?;
    if text == Some(original) {
        masks.add(original, forms.find(&bytes));
        return Ok(());
    }
    masks.add(original, ranges_in(&bytes, &|bytes| forms.find(bytes)));
    let read = match text {
        Some(text) => log.blob(text)?,
        None => convert(&bytes).unwrap_or_default().into(),
    };
    let found = forms.find(&read);
    // A PDF or a web page may hold the secret in pieces of any form, so no range of it can be trusted to stay.
    if !found.is_empty() && decode(&bytes).is_none_or(|decoded| decoded.as_bytes() != read) {
        masks.add(original, std::iter::once(0..bytes.len()));
    }
    text.into_iter().for_each(|text| masks.add(text, found.clone()));
    Ok(())
}
