//! Reads sources from the world, through the gates that keep secrets and ignored files out.

mod expand;
mod gates;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(crate) use expand::{Found, LeftOut, expand, refuse_if_all_missing};
pub(crate) use gates::Gates;
use lore_engine::decide::sources::{Collected, MAX_SOURCE_BYTES, Text};
use lore_engine::events::Capture;
use lore_engine::text::decode;
use lore_engine::{Code, Error, Result, sha256};
use url::Url;

use crate::context::VERSION;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Kind {
    File,
    Text,
}

pub(crate) fn collect(kind: Option<Kind>, input: &str, gates: &Gates) -> Result<Collected> {
    match kind.unwrap_or(Kind::File) {
        Kind::File => file(Path::new(input), gates),
        Kind::Text => text(input, gates),
    }
}

/// Reads a known source as it is now. `None` for a kind that cannot change.
pub(crate) fn collect_again(source: &Capture, gates: &Gates) -> Result<Option<Collected>> {
    match Url::parse(&source.uri).ok().and_then(|url| url.to_file_path().ok()) {
        _ if source.kind == "text" => Ok(None),
        Some(path) if source.kind == "file" => file(&path, gates).map(Some),
        _ => Err(Error::new(
            Code::UnsupportedSourceKind,
            format!("{} cannot be read from here", source.uri),
            "Add it again as a file",
        )),
    }
}

fn text(text: &str, gates: &Gates) -> Result<Collected> {
    if text.trim().is_empty() {
        return Err(Error::invalid("the text is empty", "Give some words to keep"));
    }
    gates.refuse_secrets(text, "the text")?;
    let hash = sha256(text);
    Ok(Collected {
        kind: "text".into(),
        uri: format!("lore+text://sha256/{hash}"),
        title: format!("Text {}", &hash[..12]),
        media_type: "text/plain".into(),
        collector: format!("lore-text@{VERSION}"),
        content_path: "content.txt".into(),
        bytes: text.into(),
        text: if text.contains("\r\n") { Text::Extracted(text.replace("\r\n", "\n")) } else { Text::SameAsBytes },
    })
}

pub(crate) fn file(given: &Path, gates: &Gates) -> Result<Collected> {
    let path = dunce::canonicalize(given).map_err(|error| unreadable(given, &error))?;
    if path.is_dir() {
        let next_step = "Use `lore ingest` to make a source of each file in it";
        return Err(Error::invalid(format!("{} is a folder", given.display()), next_step));
    }
    gates.refuse_ignored(&path)?;
    let bytes = read_limited(&path, MAX_SOURCE_BYTES)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_plain = (1..=16).contains(&extension.len())
        && extension.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    let text = text_of(&bytes);
    let collected = Collected {
        kind: "file".into(),
        uri: Url::from_file_path(&path).map_err(|()| Error::internal("a real path is not absolute"))?.into(),
        title: path.file_name().unwrap_or_default().to_string_lossy().into(),
        media_type: media_type(&extension, !matches!(text, Text::None)).into(),
        collector: format!("lore-file@{VERSION}"),
        content_path: format!("content.{}", if is_plain { &extension } else { "bin" }),
        bytes,
        text,
    };
    gates.refuse_secrets(
        &collected.text().map_or_else(|| String::from_utf8_lossy(&collected.bytes), Into::into),
        &given.display().to_string(),
    )?;
    Ok(collected)
}

pub(crate) fn text_of(bytes: &[u8]) -> Text {
    match decode(bytes) {
        None => Text::None,
        Some(text) if text.as_bytes() == bytes => Text::SameAsBytes,
        Some(text) => Text::Extracted(text.into_owned()),
    }
}

/// Whether files with this extension are written for people to read, so that it adds nothing to their names.
pub(crate) fn is_prose(extension: &str) -> bool {
    ["md", "markdown", "mdx", "txt", "text", "rst", "adoc", "org"]
        .iter()
        .any(|prose| extension.eq_ignore_ascii_case(prose))
}

fn media_type(extension: &str, is_text: bool) -> &'static str {
    match extension {
        _ if !is_text => "application/octet-stream",
        "md" | "markdown" => "text/markdown",
        "json" => "application/json",
        "yaml" | "yml" => "application/yaml",
        "html" | "htm" => "text/html",
        "csv" => "text/csv",
        _ => "text/plain",
    }
}

/// Reads a regular file, refusing one over `limit` bytes before reading any of it.
pub(crate) fn read_limited(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let metadata = path.metadata().map_err(|error| unreadable(path, &error))?;
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(Error::invalid(
            format!("{} is not a regular file", path.display()),
            "Save its content to a file first",
        ));
    }
    if metadata.len() > limit as u64 {
        return Err(too_large(&path.display().to_string(), limit));
    }
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    read_stream(file, &path.display().to_string(), metadata.len() as usize, limit)
}

pub(crate) fn read_stream(stream: impl Read, name: &str, expected: usize, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected);
    stream.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(Path::new(name), &error))?;
    if bytes.len() > limit { Err(too_large(name, limit)) } else { Ok(bytes) }
}

fn too_large(name: &str, limit: usize) -> Error {
    Error::invalid(format!("{name} is larger than the limit of {} MiB", limit >> 20), "Split it into smaller files")
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::new(
            Code::SourceNotFound,
            format!("{} does not exist", path.display()),
            "Check the path, and that its drive is mounted",
        ),
        _ => Error::invalid(format!("cannot read {}: {error}", path.display()), "Check the path and its permissions"),
    }
}
