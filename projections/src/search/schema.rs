//! What the index holds. Each page or source is a group of documents in a row: its head, and then its passages.

use lore_engine::text::{names, one_line};
use lore_engine::{PageType, SourceId};
use tantivy::Term;
use tantivy::schema::{FAST, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions};

use super::tokenizer::TOKENIZER;
use super::words::Language;

/// A head's page path or source id. Ties are broken by it.
pub(super) const PLACE: &str = "place";
pub(super) const CLASS: &str = "class";
pub(super) const TIME: &str = "time";
pub(super) const VECTOR: &str = "vector";
/// Added to a passage's class if it ends with a question, which the next one is likely to answer.
pub(super) const ASKS: u8 = 0x10;
/// Added, in memory, to the class of a document that a filter leaves out.
pub(super) const LEFT_OUT: u8 = 0x20;

/// What a document is. Those before `Lines` are heads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    CurrentPage,
    InactivePage,
    Placeholder,
    SavedAnswer,
    /// A page that is gone, and still overrules some lines.
    DeletedPage,
    Source,
    /// Of a document.
    Lines,
    /// A person's own words, or a decision.
    Fact,
    /// What an agent wrote on a page, or another wiki brought.
    Block,
    /// A block that is set as a quotation, and so repeats a source.
    Quotation,
    /// A block of a saved answer. It finds its page, and is never served.
    Repeat,
    /// It was deleted, a newer one has taken its place, or a filter leaves it out.
    Gone,
}

impl Class {
    #[inline]
    pub(super) fn numbered(number: u8) -> Self {
        use Class::*;
        const ALL: [Class; 16] = [
            CurrentPage,
            InactivePage,
            Placeholder,
            SavedAnswer,
            DeletedPage,
            Source,
            Lines,
            Fact,
            Block,
            Quotation,
            Repeat,
            Gone,
            Gone,
            Gone,
            Gone,
            Gone,
        ];
        ALL[usize::from(number % ASKS)]
    }

    pub fn is_head(self) -> bool {
        self < Self::Lines
    }
}

/// The fields are in the order in which [`define`] adds them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// With the aliases.
    Title,
    Tags,
    Description,
    FileName,
    /// A passage's headings and its lead.
    Heading,
    Text,
    /// The page or the source that a document is of.
    Owner,
    /// What a [`Key`] gives.
    Key,
    Place,
    Class,
    /// A passage's `Cut`, or a head's `Head`.
    Record,
    /// The key of a passage's vector.
    Vector,
    Time,
}

/// What documents are looked up by, as a whole.
pub enum Key<'a> {
    /// A page's title or alias.
    Name(&'a str),
    /// As in Obsidian, `ops` also finds `ops/alerts`.
    Tag(&'a str),
    /// The passages of an article or a section with this number.
    Label(&'a str),
    PageOf(&'a SourceId),
    Overrules(&'a SourceId),
    /// The sources whose paths end so.
    PathEnd(&'a str),
    Language(Language),
    /// On a head, it holds for all its passages.
    Project(&'a str),
    InAProject,
    /// The passages of pages that rest on this source.
    RestsOn(&'a SourceId),
    Type(&'a PageType),
}

impl Key<'_> {
    pub(super) fn term(&self) -> String {
        let whole = |name: &str| names::fold(&one_line(&name[..name.floor_char_boundary(1000)]));
        match self {
            Self::Name(name) => format!("n{}", whole(name)),
            Self::Tag(tag) => format!("t{}", whole(tag)),
            Self::Label(label) => format!("l{}", label.to_lowercase()),
            Self::PageOf(source) => format!("p{source}"),
            Self::Overrules(source) => format!("o{source}"),
            Self::PathEnd(end) => format!("e{end}"),
            Self::Language(language) => format!("g{}", language.code()),
            Self::Project(project) => format!("j{}", whole(project)),
            Self::InAProject => "i".into(),
            Self::RestsOn(source) => format!("r{source}"),
            Self::Type(page_type) => format!("y{}", whole(page_type.as_str())),
        }
    }

    /// Whether it says something of other documents, and so counts even if a filter leaves its own out.
    pub(super) fn passes_filters(&self) -> bool {
        matches!(self, Self::Overrules(_) | Self::PathEnd(_))
    }
}

impl Field {
    pub(super) fn id(self) -> tantivy::schema::Field {
        tantivy::schema::Field::from_field_id(self as u32)
    }

    pub(super) fn term(self, text: &str) -> Term {
        Term::from_field_text(self.id(), text)
    }
}

pub(super) fn define() -> Schema {
    let mut schema = Schema::builder();
    for name in ["title", "tags", "description", "file", "heading", "text"] {
        let detail =
            if name == "text" { IndexRecordOption::WithFreqsAndPositions } else { IndexRecordOption::WithFreqs };
        let indexing = TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_index_option(detail);
        schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing));
    }
    schema.add_text_field("owner", STRING);
    schema.add_text_field("key", STRING);
    schema.add_text_field(PLACE, FAST);
    schema.add_u64_field(CLASS, FAST);
    schema.add_bytes_field("record", STORED);
    schema.add_u64_field(VECTOR, FAST);
    schema.add_i64_field(TIME, FAST);
    schema.build()
}
