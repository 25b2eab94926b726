//! Takes purged text out of a whole file, whatever its encoding and whatever is packed in it.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::forms::{Forms, in_any_encoding};
use crate::log::{FILLER, fill};
use crate::text::every_reading;
use crate::{Error, Result, SourceId, VaultLog, packed};

/// Says where some bytes hold what is looked for.
pub(super) type SpanFinder<'a> = dyn Fn(&[u8]) -> Vec<Range<usize>> + 'a;

/// What must be filled so that `find` finds nothing in the file. Of a compressed part, that is all of it.
pub(super) fn ranges_in(bytes: &[u8], find: &SpanFinder) -> Vec<Range<usize>> {
    let mut ranges = in_plain(bytes, find);
    packed::each_part(bytes, |_, plain, span| {
        if ranges.last() != Some(&span) && !in_plain(plain, find).is_empty() {
            ranges.push(span);
        }
    });
    ranges
}

fn in_plain(bytes: &[u8], find: &SpanFinder) -> Vec<Range<usize>> {
    let mut ranges = find(bytes);
    if str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0')) {
        return ranges;
    }
    // In another encoding, each piece that the text holds is looked for as that encoding spells it.
    let text = every_reading(bytes);
    let pieces: BTreeSet<String> =
        find(text.as_bytes()).into_iter().filter_map(|span| text.get(span)).map(String::from).collect();
    if let Ok(spellings) = in_any_encoding(&pieces) {
        ranges.extend(spellings.find_overlapping_iter(bytes).map(|found| found.range()));
    }
    if !find(every_reading(&filled(bytes, &ranges)).as_bytes()).is_empty() {
        ranges.push(0..bytes.len());
    }
    ranges
}

fn filled(bytes: &[u8], ranges: &[Range<usize>]) -> Vec<u8> {
    let mut filled = bytes.to_vec();
    ranges.iter().for_each(|range| fill(&mut filled, range.clone()));
    filled
}

/// The file without what `find` finds. An archive is packed again, so that the rest of it still opens.
pub(super) fn cleaned(bytes: &[u8], find: &SpanFinder) -> Vec<u8> {
    cleaned_within(bytes, find, 0)
}

fn cleaned_within(bytes: &[u8], find: &SpanFinder, depth: usize) -> Vec<u8> {
    const MAX_DEPTH: usize = 4;
    let ranges = ranges_in(bytes, find);
    if !ranges.is_empty()
        && depth < MAX_DEPTH
        && let Some(repacked) = packed::repacked(bytes, |part| cleaned_within(part, find, depth + 1))
    {
        return repacked;
    }
    filled(bytes, &ranges)
}

/// What a device can still tell of all that its log has purged, for clearing the files that are not in the log.
pub struct Traces<'a> {
    log: &'a VaultLog,
    secret: Option<&'a Forms>,
    /// `None` if the command that knew them was stopped.
    lines: Option<AhoCorasick>,
}

impl<'a> Traces<'a> {
    /// `secret` is the one that this command purged, if it purged one.
    pub fn of(log: &'a VaultLog, secret: Option<&'a Forms>) -> Result<Self> {
        let lines = log.purged_lines.as_ref().map(|lines| {
            AhoCorasick::new(lines.iter().filter(|line| line.iter().any(|byte| *byte != FILLER)))
                .map_err(Error::internal)
        });
        Ok(Self { log, secret, lines: lines.transpose()? })
    }

    fn secrets(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = self.log.purged_secrets_in(bytes);
        found.extend(self.secret.iter().flat_map(|forms| forms.find(bytes)));
        found
    }

    pub fn is_purged(&self, source: &SourceId) -> bool {
        self.log.purges().any(|purge| purge.source.as_deref() == Some(source))
    }

    fn names_a_purged_source(&self, bytes: &[u8]) -> bool {
        let mut sources = self.log.purges().filter_map(|purge| purge.source.as_deref());
        sources.any(|source| bytes.windows(source.len()).any(|name| name == source.as_bytes()))
    }

    /// Whether a copy of the vault's own text may hold any.
    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.names_a_purged_source(bytes) || self.out_of_copy(bytes) != bytes
    }

    /// A person's file without the secrets. What it shares with a purged source is their own.
    pub fn out_of_file(&self, bytes: &[u8]) -> Vec<u8> {
        cleaned(bytes, &|bytes| self.secrets(bytes))
    }

    /// An old copy of one of the vault's files, without the words of purged sources either.
    pub fn out_of_copy(&self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        self.log.mask_copy(&mut bytes);
        cleaned(&bytes, &|bytes| {
            let mut found = self.secrets(bytes);
            match &self.lines {
                Some(lines) => found.extend(lines.find_overlapping_iter(bytes).map(|found| found.range())),
                None if self.names_a_purged_source(bytes) => found.push(0..bytes.len()),
                None => {}
            }
            found
        })
    }
}
