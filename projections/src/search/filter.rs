//! Leaves documents out of the segments before they are ranked, so that what is left is never crowded out.

use lore_engine::events::PageId;
use lore_engine::{Result, SourceId, Timestamp};

use super::postings::Segment;
use super::schema::{Field, Key};

/// A passage must pass each part.
#[derive(Default)]
pub struct Filter {
    /// It lets through this project, and what has none.
    pub project: Option<String>,
    pub tag: Option<String>,
    pub since: Option<Timestamp>,
    /// These pages and sources, and the blocks that rest on those sources.
    pub within: Option<(Vec<PageId>, Vec<SourceId>)>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.project.is_none() && self.tag.is_none() && self.since.is_none() && self.within.is_none()
    }

    pub fn apply(&self, segments: &[Segment]) -> Result<Vec<Segment>> {
        // A source has the tags of its own page too.
        let mut tagged_sources = Vec::new();
        for (segment, tag) in segments.iter().filter_map(|segment| Some((segment, self.tag.as_ref()?))) {
            for head in segment.holders_of(&Key::Tag(tag))? {
                tagged_sources.extend(segment.head(head)?.of_source);
            }
        }
        segments.iter().map(|segment| Ok(segment.without(&self.left_out(segment, &tagged_sources)?))).collect()
    }

    fn left_out(&self, segment: &Segment, tagged_sources: &[SourceId]) -> Result<Vec<bool>> {
        let mut is_out = vec![false; segment.documents()];
        let of_owners = |owners: &mut dyn Iterator<Item = String>| {
            let mut docs = Vec::new();
            for owner in owners {
                segment.each_holder(Field::Owner, &owner, |doc, _| docs.push(doc))?;
            }
            Ok::<_, lore_engine::Error>(docs)
        };
        if let Some(project) = &self.project {
            segment.holders_of(&Key::InAProject)?.into_iter().for_each(|doc| is_out[doc] = true);
            segment.holders_of(&Key::Project(project))?.into_iter().for_each(|doc| is_out[doc] = false);
            for group in segment.groups() {
                if is_out[group.start] {
                    is_out[group].fill(true);
                }
            }
        }
        let mut keep_only = |kept: Vec<usize>| {
            let mut is_kept = vec![false; is_out.len()];
            kept.into_iter().for_each(|doc| is_kept[doc] = true);
            is_out.iter_mut().zip(is_kept).for_each(|(is_out, is_kept)| *is_out |= !is_kept);
        };
        if let Some(tag) = &self.tag {
            let tagged =
                segment.holders_of(&Key::Tag(tag))?.into_iter().flat_map(|head| segment.group(segment.group_of(head)));
            keep_only(tagged.chain(of_owners(&mut tagged_sources.iter().map(SourceId::to_string))?).collect());
        }
        if let Some(since) = self.since {
            let times = (0..segment.documents()).map(|doc| segment.time(doc)).collect::<Result<Vec<_>>>()?;
            keep_only((0..times.len()).filter(|doc| times[*doc] >= since).collect());
        }
        if let Some((pages, sources)) = &self.within {
            let mut docs =
                of_owners(&mut pages.iter().map(PageId::to_string).chain(sources.iter().map(SourceId::to_string)))?;
            for source in sources {
                docs.extend(segment.holders_of(&Key::RestsOn(source))?);
            }
            keep_only(docs);
        }
        for group in segment.groups().filter(|group| group.len() > 1) {
            is_out[group.start] = is_out[group.start + 1..group.end].iter().all(|is_out| *is_out);
        }
        Ok(is_out)
    }
}
