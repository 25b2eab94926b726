//! One file, and the text in any file's bytes.

use std::path::Path;

use lore_base::text::decode_declared;
use lore_convert::{FORMATS, Format, conversations, convert, json, unread_markup};
use lore_decide::sources::{Collected, Text};
use lore_engine::{Code, Error, MAX_SOURCE_BYTES, Result};

use super::{Collection, Gates, LeftOut, collector, conversation, file_uri, name_of, read_limited, real_path};

/// What could be read from some bytes.
pub(crate) struct Extracted {
    pub text: Text,
    pub pages: Vec<u32>,
    pub(super) media_type: &'static str,
    pub(super) form: String,
    pub(super) skipped: Vec<LeftOut>,
    left_out: Vec<String>,
    guessed_encoding: Option<&'static str>,
}

pub(crate) fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn collect(given: &Path, is_named: bool, gates: &Gates) -> Result<Collection> {
    let path = real_path(given)?;
    if path.is_dir() {
        return Err(Error::invalid(
            format!("{} is a folder", given.display()),
            "Use --kind directory, or `lore ingest`",
        ));
    }
    gates.refuse_ignored(&path)?;
    let (bytes, extension, name) =
        (read_limited(&path, MAX_SOURCE_BYTES)?, extension_of(&path), given.display().to_string());
    match conversations::Kind::of(&bytes, &extension) {
        Some(kind) if is_named => return conversation::collect(kind, &bytes, &path, &name)?.checked(&name, gates),
        Some(_) => return Err(Error::new(Code::IgnoredSource, conversation::UNNAMED, "Name it")),
        None => {}
    }
    let is_plain =
        (1..=16).contains(&extension.len()) && extension.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let content_path = format!("content.{}", if is_plain { &extension } else { "bin" });
    extract(&bytes, &extension, None, &name, gates)?
        .gathered("file", file_uri(&path)?, name_of(&path), content_path, bytes)
        .checked(&name, gates)
}

impl Extracted {
    pub(crate) fn gathered(
        self,
        kind: &str,
        uri: String,
        title: String,
        content_path: String,
        bytes: Vec<u8>,
    ) -> Collection {
        let Self { text, pages, media_type, form, skipped, left_out, guessed_encoding } = self;
        let (collector, kind, media_type) = (collector(kind), kind.into(), media_type.into());
        Collection {
            collected: Collected { kind, uri, title, media_type, collector, content_path, bytes, text, pages },
            form,
            skipped,
            left_out,
            held_in: None,
            file_hash: None,
            guessed_encoding,
        }
    }
}

impl Collection {
    /// What to tell the user if the text of `name` may have been misread.
    pub(crate) fn doubt(&self, name: &str) -> Option<String> {
        let encoding = self.guessed_encoding?;
        Some(format!(
            "{name} is not valid UTF-8, and was read as {encoding}. If its text looks wrong, save it as UTF-8."
        ))
    }

    /// Both the text and the original are stored, so neither may hold a secret.
    pub(crate) fn checked(self, name: &str, gates: &Gates) -> Result<Self> {
        gates.refuse_secrets(&self.collected.uri, "the name of a source")?;
        self.collected.text().map_or(Ok(()), |text| gates.refuse_secrets(text, name))?;
        if !matches!(self.collected.text, Text::SameAsBytes) {
            gates.refuse_secret_bytes(&self.collected.bytes, name)?;
        }
        Ok(self)
    }
}

/// `charset` is what a server said the encoding is. `name` is for messages.
pub(crate) fn extract(
    bytes: &[u8],
    extension: &str,
    charset: Option<&str>,
    name: &str,
    gates: &Gates,
) -> Result<Extracted> {
    let format = Format::of(bytes, extension);
    let label =
        charset.or_else(|| meta_charset(bytes).filter(|_| format.is_some_and(|format| format.name() == "html")));
    let decoded = format.is_none_or(Format::is_text).then(|| decode_declared(bytes, label)).flatten();
    let guessed_encoding = decoded.as_ref().filter(|decoded| !decoded.is_certain).map(|decoded| decoded.encoding);
    let (decoded, (pages, skipped, left_out)) = (decoded.map(|decoded| decoded.text), Default::default());
    let unreadable = |cause: String, next_step: String| {
        Error::new(Code::UnsupportedSourceKind, format!("{name} cannot be read: {cause}"), next_step)
    };
    let Some(format) = format else {
        if let Some((what, better)) = decoded.as_deref().and_then(unread_markup) {
            return Err(unreadable(format!("it is {what}"), format!("Save it as {better}, and add that")));
        }
        let media_type = match extension {
            _ if decoded.is_none() => "application/octet-stream",
            "md" | "markdown" => "text/markdown",
            "json" => "application/json",
            "yaml" | "yml" => "application/yaml",
            "csv" => "text/csv",
            _ => "text/plain",
        };
        let unescaped = decoded.as_deref().filter(|_| is_json(extension)).and_then(json::readable);
        let text = match unescaped.map(Into::into).or(decoded) {
            None => Text::None,
            Some(text) if text.as_bytes() == bytes => Text::SameAsBytes,
            Some(text) => Text::Extracted(text.into_owned()),
        };
        return Ok(Extracted { text, pages, media_type, form: extension.into(), skipped, left_out, guessed_encoding });
    };
    let text = format.is_text().then(|| decoded.unwrap_or_default());
    let converted = convert(format, text.as_ref().map_or(bytes, |text| text.as_bytes()), gates.timeout)
        .map_err(|cause| unreadable(cause, "Save it again, or as text or Markdown, and add that".into()))?;
    Ok(Extracted {
        left_out: converted.left_out(),
        text: Text::Extracted(converted.text),
        pages: converted.pages,
        media_type: format.media_type,
        form: "md".into(),
        skipped: converted.gaps.into_iter().map(|reason| LeftOut { input: name.into(), reason }).collect(),
        guessed_encoding,
    })
}

fn is_json(extension: &str) -> bool {
    ["json", "jsonl", "ndjson"].contains(&extension)
}

pub(crate) fn may_be_converted(extension: &str) -> bool {
    is_json(extension) || FORMATS.iter().any(|format| format.extensions.contains(&extension))
}

fn meta_charset(html: &[u8]) -> Option<&str> {
    let head = &html[..html.len().min(2048)];
    let value = &head[head.windows(8).position(|word| word.eq_ignore_ascii_case(b"charset="))? + 8..];
    std::str::from_utf8(value.split(|byte| b"\"'; />".contains(byte)).find(|label| !label.is_empty())?).ok()
}
