//! Makes the documents of one page, or of one source, from that and its origins.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use lore_engine::events::{BlockId, BlockKind, Capture, Ground, Quote, Revision};
use lore_engine::page::{FrontMatter, LINKED_NOTES, answer};
use lore_engine::provenance::{answering_blocks, overruled_by};
use lore_engine::state::{Page, Source};
use lore_engine::text::{Lines, names};
use lore_engine::{Error, PageType, Result, SourceId, Timestamp, VaultLog};
use serde::{Deserialize, Serialize};
use tantivy::TantivyDocument;

use super::cut::{Cut, Cuts, TextForm, cut};
use super::embedded::{NO_KEY, Whole};
use super::origins::{Origin, Origins, project_of_page};
use super::schema::{ASKS, Class, Field, Key};
use super::text::{searched_text_of_page, searched_text_of_source, without_link_targets};
use super::tokenizer::in_language;
use super::words::Language;

/// A group is indexed in one piece, so a very long source makes several.
const MAX_GROUP_PASSAGES: usize = 4096;
const MAX_PATH_PARTS: usize = 8;
#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    /// What a source's text calls itself.
    pub title: Option<String>,
    pub language: Language,
    pub overrules: Vec<Quote>,
    /// The source whose own page it is.
    pub of_source: Option<SourceId>,
}

/// The blocks of a page that `span` touches.
pub fn blocks_in(revision: &Revision, span: &Range<usize>) -> impl Iterator<Item = BlockId> {
    let body = &revision.blocks[revision.blocks.partition_point(|block| block.kind.is_front_matter())..];
    let from = body.partition_point(|block| block.span().end <= span.start);
    body[from..].iter().take_while(move |block| block.span().start < span.end).map(|block| block.id)
}

/// What keeps each block of a page alive.
pub fn grounds_of(page: &Page) -> HashMap<BlockId, Vec<&Ground>> {
    let mut grounds: HashMap<BlockId, Vec<&Ground>> = HashMap::new();
    for support in page.supports.iter().filter(|support| support.ground.keeps_alive()) {
        support.blocks.iter().for_each(|block| grounds.entry(*block).or_default().push(&support.ground));
    }
    grounds
}

/// Whether it is of a type that ingest fills with quotations.
fn gathers(revision: &Revision) -> bool {
    matches!(revision.fields.page_type, Some(PageType::Source | PageType::Entity | PageType::Topic))
}

fn is_set_as_quotation(written: &str) -> bool {
    written.starts_with(['>', '`']) || written.starts_with("- [[")
}

/// The headings and items of a source's page that rest on that source and cite nothing. People and agents write among them.
fn listed_by_ingest(page: &Page, revision: &Revision) -> HashSet<BlockId> {
    let own = page.supports.iter().find_map(|support| support.ground.source());
    let lists = revision.blocks.iter().filter(|block| matches!(block.kind, BlockKind::Heading | BlockKind::ListItem));
    let mut listed: HashSet<BlockId> = lists.map(|block| block.id).collect();
    for support in &page.supports {
        if !matches!(&support.ground, Ground::Snapshot { source, .. } if Some(source) == own) {
            support.blocks.iter().for_each(|block| _ = listed.remove(block));
        }
    }
    listed
}

/// Only blocks that rest on the same sources are joined, so that a withdrawal takes back all of a passage or none.
pub fn cut_page(page: &Page, revision: &Revision, searched: &str) -> Vec<Cut> {
    let grounds = grounds_of(page);
    let sources_at = |at: usize| -> HashSet<Option<&SourceId>> {
        blocks_in(revision, &(at..at + 1))
            .filter_map(|block| grounds.get(&block))
            .flatten()
            .map(|ground| ground.source())
            .collect()
    };
    let (is_source_page, gathers) = (revision.fields.page_type == Some(PageType::Source), gathers(revision));
    // Quotations that stand together here may be far apart in their source.
    let may_join = |first, second| {
        sources_at(first) == sources_at(second) && !(gathers && is_set_as_quotation(&searched[second..]))
    };
    let mut passages = cut(searched, TextForm::Markdown, may_join).passages;
    let listed = if is_source_page { listed_by_ingest(page, revision) } else { HashSet::new() };
    let is_scaffolding = |cut: &Cut| {
        let written = &searched[cut.span.clone()];
        let is_heading = written.starts_with('#') && !written.contains('\n') && !cut.is_bare_code;
        (is_heading && (gathers || cut.heading.is_empty() && written.starts_with("# ")))
            || (["Outline", "Related pages", LINKED_NOTES].contains(&&*cut.heading)
                && blocks_in(revision, &cut.span).all(|block| listed.contains(&block)))
    };
    passages.retain(|cut| !is_scaffolding(cut));
    passages
}

pub(super) fn of_page(log: &VaultLog, page: &Page, origins: &mut Origins) -> Result<Vec<TantivyDocument>> {
    let overrules = overruled_by(log, page)?;
    let mut group = Group { owners: vec![page.id.to_string()], language: Language::English };
    let Some((listing, revision)) = page.listing().zip(page.revision.as_ref()) else {
        let head = Head { overrules, ..Head::default() };
        return (!head.overrules.is_empty())
            .then(|| group.head(Class::DeletedPage, &page.path, &head, &Origin::default()))
            .into_iter()
            .collect();
    };
    let text = log.text(revision.text)?;
    let searched = searched_text_of_page(&text);
    group.language = Language::of(FrontMatter::skip(&text));
    let class = match (listing.is_current(), page.is_placeholder()) {
        (false, _) => Class::InactivePage,
        (_, true) => Class::Placeholder,
        _ if listing.page_type == PageType::Analysis && answer::is_saved(&text) => Class::SavedAnswer,
        _ => Class::CurrentPage,
    };
    let own_source = page
        .supports
        .iter()
        .find_map(|support| support.ground.source())
        .filter(|_| listing.page_type == PageType::Source);
    let by_block = origins.of_blocks(page, &listing, revision, &text)?;
    let project = project_of_page(&text).or(own_source.map(|source| log.project_of(source)).transpose()?.flatten());
    let whole = Origin { projects: project.into_iter().collect(), ..Origin::of_all(by_block.values()) };
    let record = Head { title: None, language: group.language, overrules, of_source: own_source.cloned() };
    let mut head = group.head(class, &listing.path, &record, &whole)?;
    for name in [&listing.title].into_iter().chain(&revision.fields.aliases) {
        head.add_text(Field::Key.id(), Key::Name(name).term());
        group.add_words(&mut head, Field::Title, name);
    }
    head.add_text(Field::Key.id(), Key::Type(&listing.page_type).term());
    group.add_tags(&mut head, &revision.fields.tags);
    group.add_words(&mut head, Field::Description, listing.description.as_deref().unwrap_or_default());
    let file_name = names::without_extension(names::file_name(&listing.path));
    if names::slug(file_name) != names::slug(&listing.title) {
        group.add_words(&mut head, Field::FileName, file_name);
    }
    if let Some(source) = own_source {
        head.add_text(Field::Key.id(), Key::PageOf(source).term());
    }

    let mut documents = vec![head];
    // A placeholder's text is the same on all of them, and about none.
    if class == Class::Placeholder {
        return Ok(documents);
    }
    let repeats = if listing.page_type == PageType::Analysis { answering_blocks(log, page)? } else { HashSet::new() };
    let grounds = grounds_of(page);
    for cut in cut_page(page, revision, &searched) {
        let (blocks, written): (Vec<_>, _) = (blocks_in(revision, &cut.span).collect(), &searched[cut.span.clone()]);
        let grounds = || blocks.iter().filter_map(|block| grounds.get(block)).flatten();
        let may_quote = gathers(revision) && (is_set_as_quotation(written) || cut.is_bare_code);
        let is_its_question =
            class == Class::SavedAnswer && cut.span.end <= text.len() - FrontMatter::skip(&text).len();
        let class = if is_its_question || blocks.iter().any(|block| repeats.contains(block)) {
            Class::Repeat
        } else if listing.page_type == PageType::Decision || grounds().any(|ground| **ground == Ground::Author) {
            Class::Fact
        } else if may_quote && grounds().any(|ground| ground.quote().is_some()) {
            Class::Quotation
        } else {
            Class::Block
        };
        // Front matter is of no block, and has the page's time.
        let origin = if blocks.is_empty() {
            Origin { time: whole.time, ..Origin::default() }
        } else {
            Origin::of_all(blocks.iter().filter_map(|block| by_block.get(block)))
        };
        let mut passage = group.passage(class, &cut, &Whole::page(&listing.title, &searched, revision), origin.time)?;
        add_projects(&mut passage, &origin);
        origin.sources.iter().for_each(|source| passage.add_text(Field::Key.id(), Key::RestsOn(source).term()));
        documents.push(passage);
    }
    Ok(documents)
}

/// The parts of the path in a file's URI.
pub fn path_parts(uri: &str) -> Vec<String> {
    let path = uri.strip_prefix("file://").unwrap_or_default().split(['#', '?']).next().unwrap_or_default();
    let parts = path.split('/').filter(|part| !part.is_empty());
    parts.map(|part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into()).collect()
}

/// Gives `add` each group of a source. `version` names its text, so that an unchanged one is not indexed again.
pub(super) fn of_source(
    source: &Source,
    version: &str,
    text: &str,
    origin: &Origin,
    mut add: impl FnMut(Vec<TantivyDocument>) -> Result<()>,
) -> Result<()> {
    let capture = source.latest();
    let searched = searched_text_of_source(capture, text);
    let Cuts { title, passages } = cut(&searched, TextForm::of(capture), |_, _| true);
    let opening = title.clone();
    let (front, body) = FrontMatter::read(text);
    let front = front.with_logseq_properties(body);
    let title = front.string("title").or(title);
    let group = Group {
        owners: vec![capture.source.to_string(), version.into()],
        language: Language::of(FrontMatter::skip(text)),
    };
    let (is_fact, parts) = (capture.kind == Capture::FACT, path_parts(&capture.uri));
    let record = Head { title, language: group.language, ..Head::default() };
    let whole = Whole::source(capture, record.title.as_deref(), &searched);
    let lines = (!origin.turns.is_empty()).then(|| Lines::of(&searched));
    let time_of =
        |cut: &Cut| lines.as_ref().map_or(origin.time, |lines| origin.time_at(lines.locate(cut.span.clone()).first));
    for (number, passages) in passages.chunks(MAX_GROUP_PASSAGES).enumerate() {
        let mut head = group.head(Class::Source, &capture.source, &record, origin)?;
        group.add_tags(&mut head, &front.strings("tags"));
        group.add_words(&mut head, Field::Title, record.title.as_deref().unwrap_or_default());
        group.add_words(
            &mut head,
            Field::Title,
            opening.as_deref().filter(|_| opening != record.title).unwrap_or_default(),
        );
        group.add_words(&mut head, Field::FileName, capture.given_title().map_or("", |_| &source.name));
        for count in (2..=parts.len().min(MAX_PATH_PARTS)).filter(|_| number == 0) {
            head.add_text(Field::Key.id(), Key::PathEnd(&parts[parts.len() - count..].join("/")).term());
        }
        let class = if is_fact { Class::Fact } else { Class::Lines };
        let passages = passages.iter().map(|cut| group.passage(class, cut, &whole, time_of(cut)));
        add([Ok(head)].into_iter().chain(passages).collect::<Result<_>>()?)?;
    }
    Ok(())
}

struct Group {
    owners: Vec<String>,
    language: Language,
}

impl Group {
    fn document(&self, class: u8, vector: u64, time: Timestamp, record: &impl Serialize) -> Result<TantivyDocument> {
        let mut document = TantivyDocument::with_capacity(256);
        document.add_text(Field::Owner.id(), &self.owners[0]);
        document.add_u64(Field::Class.id(), class.into());
        document.add_u64(Field::Vector.id(), vector);
        document.add_i64(Field::Time.id(), time.0);
        document.add_bytes(Field::Record.id(), &rmp_serde::to_vec(record).map_err(Error::internal)?);
        Ok(document)
    }

    fn head(&self, class: Class, place: &str, record: &Head, origin: &Origin) -> Result<TantivyDocument> {
        let mut head = self.document(class as u8, NO_KEY, origin.time, record)?;
        add_projects(&mut head, origin);
        head.add_text(Field::Place.id(), place);
        self.owners[1..].iter().for_each(|owner| head.add_text(Field::Owner.id(), owner));
        if self.language != Language::English {
            head.add_text(Field::Key.id(), Key::Language(self.language).term());
        }
        for quote in &record.overrules {
            head.add_text(Field::Key.id(), Key::Overrules(&quote.evidence.source_id).term());
        }
        Ok(head)
    }

    fn passage(&self, class: Class, cut: &Cut, whole: &Whole, time: Timestamp) -> Result<TantivyDocument> {
        let text = whole.words(&cut.span);
        let asks = text.trim_end_matches(['*', '_']).ends_with(['?', '？', '؟']);
        let vector = if class == Class::Repeat { NO_KEY } else { whole.key_of(cut) };
        let mut document = self.document(class as u8 + if asks { ASKS } else { 0 }, vector, time, cut)?;
        self.add_words(&mut document, Field::Text, &without_link_targets(&text));
        self.add_words(&mut document, Field::Heading, &cut.heading);
        if let Some(lead) = &cut.lead {
            self.add_words(&mut document, Field::Heading, &whole.words(lead));
        }
        cut.labels.iter().for_each(|label| document.add_text(Field::Key.id(), Key::Label(label).term()));
        Ok(document)
    }

    fn add_tags(&self, head: &mut TantivyDocument, tags: &[String]) {
        for tag in tags.iter().map(|tag| tag.trim_start_matches('#')) {
            self.add_words(head, Field::Tags, tag);
            let ends = tag.match_indices('/').map(|(at, _)| at).chain([tag.len()]);
            ends.for_each(|end| head.add_text(Field::Key.id(), Key::Tag(&tag[..end]).term()));
        }
    }

    fn add_words(&self, document: &mut TantivyDocument, field: Field, text: &str) {
        if !text.is_empty() {
            document.add_text(field.id(), in_language(self.language, text));
        }
    }
}

fn add_projects(document: &mut TantivyDocument, origin: &Origin) {
    let keys = origin
        .projects
        .iter()
        .map(|project| Key::Project(project))
        .chain(origin.projects.first().map(|_| Key::InAProject));
    keys.for_each(|key| document.add_text(Field::Key.id(), key.term()));
}
