//! Reads sources from the world, through the gates that keep secrets and ignored files out.

mod diff;
mod expand;
mod file;
mod folder;
mod gates;
mod lark;
mod read;
mod repository;
mod tokens;
mod uncommitted;
mod web;

use std::path::{Path, PathBuf};

pub(crate) use expand::{Found, LeftOut, expand, expand_whole, refuse_if_all_missing};
pub(crate) use file::{extension_of, extract};
pub(crate) use gates::Gates;
use lore_engine::decide::sources::{Collected, Text};
use lore_engine::events::Capture;
use lore_engine::{Code, Error, Result, sha256};
pub(crate) use read::{read_limited, read_stream, unreadable};
pub(crate) use uncommitted::{Uncommitted, uncommitted};
use url::Url;

use crate::context::VERSION;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum Kind {
    File,
    Text,
    Directory,
    Web,
    LarkDoc,
    Git,
    GitDiff,
}

/// A snapshot, with what its collector knows beyond what is stored.
pub(crate) struct Gathered {
    pub collected: Collected,
    /// How to read its text, as a file extension: `md` for anything that was converted.
    pub form: String,
    /// The parts of it that were left out.
    pub skipped: Vec<LeftOut>,
}

impl Gathered {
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
        Self { collected, form: extension.into(), skipped: Vec::new() }
    }
}

fn collector(kind: &str) -> String {
    format!("lore-{}@{VERSION}", kind.replace('_', "-"))
}

pub(crate) fn as_url(input: &str) -> Option<Url> {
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
pub(crate) fn collect(kind: Kind, input: &str, revision: Option<&str>, gates: &Gates) -> Result<Gathered> {
    match kind {
        Kind::File => file::collect(Path::new(input), gates),
        Kind::Text => text(input, gates),
        Kind::Directory => folder::directory(Path::new(input), gates),
        Kind::Web => web::collect(input, gates),
        Kind::LarkDoc => lark::collect(input, gates),
        Kind::Git => folder::repository(Path::new(input), gates),
        Kind::GitDiff => diff::collect(Path::new(input), revision.unwrap_or("HEAD~1"), gates),
    }
}

/// As `ingest` reads it: a file, or what a URL leads to.
pub(crate) fn collect_found(found: &Found, gates: &Gates) -> Result<Gathered> {
    match &found.path {
        Some(path) => file::collect(path, gates),
        None => collect(infer(&found.input), &found.input, None, gates),
    }
}

/// Where a source was when it was first added, if it is of a kind that is on a disk.
pub(crate) fn original_path(kind: &str, uri: &str) -> Option<PathBuf> {
    let url = Url::parse(uri).ok()?;
    match kind {
        "file" | "directory" | "git" => url.to_file_path().ok(),
        "git_diff" => Url::parse(&parameter(&url, "repository")?).ok()?.to_file_path().ok(),
        _ => None,
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// Reads a known source as it is now, from `bound` if this device keeps it elsewhere. `None` if it cannot change.
pub(crate) fn collect_again(source: &Capture, bound: Option<&str>, gates: &Gates) -> Result<Option<Gathered>> {
    let path = original_path(&source.kind, &source.uri).map(|path| path.to_string_lossy().into_owned());
    let kind = <Kind as clap::ValueEnum>::from_str(&source.kind, false).ok();
    let input = match kind {
        Some(Kind::Text) => return Ok(None),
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

fn text(text: &str, gates: &Gates) -> Result<Gathered> {
    if ["", "-"].contains(&text.trim()) {
        return Err(Error::invalid("the text is empty", "Give some words to keep"));
    }
    gates.refuse_secrets(text, "the text")?;
    let hash = sha256(text);
    Ok(Gathered::of_text(
        "text",
        format!("lore+text://sha256/{hash}"),
        format!("直接文本 {}", &hash[..12]),
        "txt",
        text.into(),
    ))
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
