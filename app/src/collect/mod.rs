//! Reads sources from the world, through the gates that keep secrets and ignored files out.

mod clutter;
mod conversation;
mod diff;
mod expand;
mod file;
mod folder;
mod gates;
mod lark;
mod lines;
mod read;
mod tokens;
mod uncommitted;
mod web;

use std::path::{Path, PathBuf};

use lore_decide::sources::{Collected, Text};
use lore_engine::events::Capture;
use lore_engine::{Code, Error, Result, sha256};
use url::Url;

use crate::context::VERSION;

pub use self::expand::{Expanded, FoundInput, LeftOut, expand, expand_again, expand_whole, refuse_if_all_missing};
pub(crate) use self::file::{extension_of, extract, may_be_converted};
pub(crate) use self::gates::Gates;
pub(crate) use self::lines::{cited_lines, copies_of, lines_of_file};
pub use self::read::{read_limited, read_stream, unreadable};
pub(crate) use self::uncommitted::{Uncommitted, uncommitted};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Text,
    Directory,
    Web,
    LarkDoc,
    Git,
    GitDiff,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::File, Self::Text, Self::Directory, Self::Web, Self::LarkDoc, Self::Git, Self::GitDiff];

    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Text => "text",
            Self::Directory => "directory",
            Self::Web => "web",
            Self::LarkDoc => "lark_doc",
            Self::Git => "git",
            Self::GitDiff => "git_diff",
        }
    }
}

/// A snapshot, with what its collector knows beyond what is stored.
pub(crate) struct Collection {
    pub collected: Collected,
    /// How to read its text, as a file extension: `md` for anything that was converted.
    pub form: String,
    /// The parts of it that were left out.
    pub skipped: Vec<LeftOut>,
    /// What its converter left out on purpose.
    pub left_out: Vec<String>,
    /// The folder that a conversation was held in, which gives its project.
    pub held_in: Option<PathBuf>,
    /// Of the file, if that is not what is stored.
    pub file_hash: Option<lore_engine::Hash>,
    guessed_encoding: Option<&'static str>,
}

impl Collection {
    /// A snapshot whose text is made here, and so is its content.
    fn of_text(kind: &str, uri: String, title: String, extension: &str, text: String) -> Self {
        let collected = Collected {
            kind: kind.into(),
            uri,
            title,
            media_type: if extension == "md" { "text/markdown" } else { "text/plain" }.into(),
            collector: collector(kind),
            content_path: format!("content.{extension}"),
            text: if text.contains("\r\n") { Text::Extracted(text.replace("\r\n", "\n")) } else { Text::SameAsBytes },
            bytes: text.into(),
            pages: Vec::new(),
        };
        Self {
            collected,
            form: extension.into(),
            skipped: Vec::new(),
            left_out: Vec::new(),
            held_in: None,
            file_hash: None,
            guessed_encoding: None,
        }
    }
}

fn collector(kind: &str) -> String {
    format!("lore-{}@{VERSION}", kind.replace('_', "-"))
}

pub fn as_url(input: &str) -> Option<Url> {
    Url::parse(input).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// What `input` most likely is.
pub(crate) fn infer(input: &str) -> Kind {
    match as_url(input) {
        Some(url) if lark::is_document(&url) => Kind::LarkDoc,
        Some(_) => Kind::Web,
        None if Path::new(input).join(".git").exists() => Kind::Git,
        None if Path::new(input).is_dir() => Kind::Directory,
        None => Kind::File,
    }
}

/// `revision` is where a `git_diff` starts.
pub(crate) fn collect(kind: Kind, input: &str, revision: Option<&str>, gates: &Gates) -> Result<Collection> {
    match kind {
        Kind::File => file::collect(Path::new(input), true, gates),
        Kind::Text => text(input, gates),
        Kind::Directory => folder::directory(Path::new(input), gates),
        Kind::Web => web::collect(input, gates),
        Kind::LarkDoc => lark::collect(input, gates),
        Kind::Git => folder::repository(Path::new(input), gates),
        Kind::GitDiff => diff::collect(Path::new(input), revision.unwrap_or("HEAD~1"), gates),
    }
}

/// As `ingest` reads it: a file, or what a URL leads to.
pub(crate) fn collect_found(found: &FoundInput, gates: &Gates) -> Result<Collection> {
    match &found.path {
        Some(path) => file::collect(path, found.is_named, gates),
        None => match lark::document_id(&found.input) {
            Some(id) => lark::collect(&id, gates),
            None => collect(infer(&found.input), &found.input, None, gates),
        },
    }
}

/// Where a source was when it was first added, if it is of a kind that is on a disk.
pub(crate) fn original_path(kind: &str, uri: &str) -> Option<PathBuf> {
    let url = Url::parse(uri).ok()?;
    match kind {
        "file" | "directory" | "git" | Capture::CITED_LINES => url.to_file_path().ok(),
        "git_diff" => Url::parse(&parameter(&url, "repository")?).ok()?.to_file_path().ok(),
        _ => None,
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// Reads a known source as it is now, from `bound` if this device keeps it elsewhere. `None` if it cannot change.
pub(crate) fn collect_again(source: &Capture, bound: Option<&str>, gates: &Gates) -> Result<Option<Collection>> {
    let path = original_path(&source.kind, &source.uri).map(|path| path.to_string_lossy().into_owned());
    let kind = Kind::ALL.into_iter().find(|kind| kind.name() == source.kind);
    let input = match kind {
        Some(Kind::Text) => return Ok(None),
        None if source.kind == Capture::CITED_LINES => return Ok(None),
        Some(Kind::Web) => Some(source.uri.clone()),
        Some(Kind::LarkDoc) => lark::document_id(&source.uri),
        _ => bound.map(String::from).or(path),
    };
    let rebind = format!("If it has moved, run `lore source bind {} <path>`", source.source);
    let (kind, input) = kind.zip(input).ok_or_else(|| {
        Error::new(Code::UnsupportedSourceKind, format!("{} cannot be read from here", source.uri), &rebind)
    })?;
    // Paths are recorded with their links resolved, so this one has taken the file's place since.
    if kind == Kind::File && Path::new(&input).is_symlink() {
        return Err(Error::new(Code::SourceNotFound, format!("{input} is now a symbolic link"), rebind));
    }
    let revision = Url::parse(&source.uri).ok().and_then(|url| parameter(&url, "base"));
    collect(kind, &input, revision.as_deref(), gates).map(Some).map_err(|error| match kind {
        Kind::Web | Kind::LarkDoc => error,
        _ if error.code == Code::SourceNotFound => Error { next_step: rebind, ..error },
        _ => error,
    })
}

fn text(text: &str, gates: &Gates) -> Result<Collection> {
    if ["", "-"].contains(&text.trim()) {
        return Err(Error::invalid("the text is empty", "Give some words to keep"));
    }
    gates.refuse_secrets(text, "the text")?;
    let hash = sha256(text);
    Ok(Collection::of_text(
        "text",
        format!("lore+text://sha256/{hash}"),
        format!("直接文本 {}", &hash[..12]),
        "txt",
        text.into(),
    ))
}

/// A path that cannot be looked at may still be there.
pub(crate) fn is_gone(path: &Path) -> bool {
    path.try_exists().is_ok_and(|exists| !exists)
}

pub(crate) fn real_path(given: &Path) -> Result<PathBuf> {
    dunce::canonicalize(given).map_err(|error| unreadable(given, &error))
}

fn file_uri(real: &Path) -> Result<String> {
    Ok(Url::from_file_path(real).map_err(|()| Error::internal("a real path is not absolute"))?.into())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}
