//! A zip of parts, as Office, OpenDocument and EPUB files are.

use std::io::{Cursor, Read};

use lore_base::text::decode;
use percent_encoding::percent_decode_str;
use zip::ZipArchive;

use crate::formats::refuse_compound_file;
use crate::xml::{Element, keep_all};

const MAX_EXPANDED_BYTES: u64 = 200 << 20;

pub(crate) struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// How many more bytes may be unpacked.
    room: u64,
}

pub(crate) struct Relation {
    pub id: String,
    /// The last word of its type, such as `styles`.
    pub kind: String,
    /// A part's path, or an address.
    pub target: String,
}

/// Where `link` leads from the part at `from`.
pub(crate) fn resolve(from: &str, link: &str) -> String {
    let mut path: Vec<&str> = if link.starts_with('/') { Vec::new() } else { from.split('/').collect() };
    path.pop();
    for step in link.split('/').filter(|step| !["", "."].contains(step)) {
        if step == ".." { _ = path.pop() } else { path.push(step) }
    }
    path.join("/")
}

fn too_large() -> String {
    format!("it expands to more than the limit of {} MiB", MAX_EXPANDED_BYTES >> 20)
}

impl<'a> Package<'a> {
    pub(crate) fn open(bytes: &'a [u8]) -> Result<Self, String> {
        refuse_compound_file(bytes)?;
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| format!("it is damaged ({error})"))?;
        Ok(Self { archive, room: MAX_EXPANDED_BYTES })
    }

    pub(crate) fn has_folder(&self, folder: &str) -> bool {
        self.archive.file_names().flatten().any(|name| name.starts_with(folder))
    }

    /// For a package that another reader will unpack.
    pub(crate) fn refuse_if_too_large(&mut self) -> Result<(), String> {
        let sizes = (0..self.archive.len()).map(|index| self.archive.by_index_raw(index).map_or(0, |part| part.size()));
        if sizes.fold(0, u64::saturating_add) > self.room { Err(too_large()) } else { Ok(()) }
    }

    /// `None` if there is no such part.
    pub(crate) fn text(&mut self, path: &str) -> Result<Option<String>, String> {
        let plain = percent_decode_str(path).decode_utf8_lossy();
        let loosely =
            || self.archive.file_names().position(|name| name.is_ok_and(|name| name.eq_ignore_ascii_case(&plain)));
        let Some(index) = self.archive.index_for_name(path).or_else(loosely) else { return Ok(None) };
        let part = self.archive.by_index(index).map_err(|error| format!("it is encrypted or damaged ({error})"))?;
        // The stated size makes the refusal quick, but may be a lie.
        if part.size() > self.room {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        part.take(self.room + 1).read_to_end(&mut bytes).map_err(|error| format!("it is damaged ({error})"))?;
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
        decode(&bytes).map(|text| Some(text.into())).ok_or_else(|| "it is encrypted or damaged".into())
    }

    pub(crate) fn xml(&mut self, path: &str, keeps: fn(&str, &Element) -> bool) -> Result<Option<Element>, String> {
        let parsed = self.text(path)?.map(|text| Element::parse(&text, keeps));
        parsed.transpose().map_err(|cause| format!("its XML cannot be read ({cause})"))
    }

    /// Of the part at `path`, or with an empty path, of the package.
    pub(crate) fn relations(&mut self, path: &str) -> Result<Vec<Relation>, String> {
        let list = resolve(path, &format!("_rels/{}.rels", path.rsplit('/').next().unwrap_or_default()));
        let list = self.xml(&list, keep_all)?.unwrap_or_default();
        let relation = |one: &Element| {
            let (kind, target) = (one.attribute("Type")?.rsplit('/').next()?.into(), one.attribute("Target")?);
            let target =
                if one.attribute("TargetMode") == Some("External") { target.into() } else { resolve(path, target) };
            Some(Relation { id: one.attribute("Id")?.into(), kind, target })
        };
        Ok(list.children.iter().filter_map(relation).collect())
    }

    /// The path of the part that an Office package declares as its document.
    pub(crate) fn main_part(&mut self, usual: &str) -> Result<String, String> {
        let declared = self.relations("")?.into_iter().find(|relation| relation.kind == "officeDocument");
        Ok(declared.map_or(usual.into(), |relation| relation.target))
    }
}
