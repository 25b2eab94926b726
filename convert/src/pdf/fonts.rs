//! Compact Type 1 fonts that bring their own encoding, as TeX's fonts for formulas do.
//!
//! pdf_oxide looks for that encoding in the older kind of font program, and finds none. So each such font is given a
//! table of its characters, in an update at the end of a copy of the file.

use std::collections::BTreeMap;

use pdf_oxide::PdfDocument;
use pdf_oxide::fonts::cff_encoding::parse_cff_encoding;
use pdf_oxide::object::{Object, ObjectRef};
use pdf_oxide::writer::ObjectSerializer;

/// Of forms within forms.
const MAX_DEPTH: usize = 4;

fn entry(document: &PdfDocument, owner: &Object, key: &str) -> Option<Object> {
    document.resolve_object(owner.as_dict()?.get(key)?).ok()
}

#[derive(Default)]
pub(super) struct Resources {
    /// Each font, form and picture, by its number. Only a font has its object here.
    objects: BTreeMap<u32, Option<Object>>,
    pub pictures: usize,
}

impl Resources {
    pub(super) fn of(document: &PdfDocument, pages: usize) -> Self {
        let (mut found, of_page) =
            (Self::default(), |page| entry(document, &document.get_page(page).ok()?, "Resources"));
        (0..pages).filter_map(of_page).for_each(|resources| found.gather(document, &resources, 0));
        found
    }

    fn gather(&mut self, document: &PdfDocument, resources: &Object, depth: usize) {
        for kind in ["Font", "XObject"] {
            let listed = entry(document, resources, kind);
            for place in listed
                .iter()
                .filter_map(Object::as_dict)
                .flat_map(|listed| listed.values())
                .filter_map(Object::as_reference)
            {
                if !self.objects.contains_key(&place.id)
                    && let Ok(object) = document.load_object(place)
                {
                    let inner = entry(document, &object, "Resources").filter(|_| depth < MAX_DEPTH);
                    self.pictures += usize::from(
                        entry(document, &object, "Subtype").is_some_and(|kind| kind.as_name() == Some("Image")),
                    );
                    self.objects.insert(place.id, Some(object).filter(|_| kind == "Font" && place.r#gen == 0));
                    inner.iter().for_each(|inner| self.gather(document, inner, depth + 1));
                }
            }
        }
    }
}

fn characters_of(document: &PdfDocument, font: &Object) -> Option<String> {
    let keys = font.as_dict()?;
    if keys.contains_key("Encoding")
        || keys.contains_key("ToUnicode")
        || keys.get("Subtype")?.as_name() != Some("Type1")
    {
        return None;
    }
    let program = entry(document, &entry(document, font, "FontDescriptor")?, "FontFile3")?.decode_stream_data().ok()?;
    let pair = |(code, c): (u8, char)| {
        let units: String = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("{unit:04X}")).collect();
        format!("1 beginbfchar\n<{code:02X}> <{units}>\nendbfchar\n")
    };
    let pairs: String = parse_cff_encoding(&program)?.into_iter().map(pair).collect();
    Some(format!("begincmap\n1 begincodespacerange\n<00> <FF>\nendcodespacerange\n{pairs}endcmap"))
}

/// `None` if no font needs it.
pub(super) fn with_encodings(document: &PdfDocument, bytes: &[u8], resources: &Resources) -> Option<Vec<u8>> {
    let fonts = Some(&resources.objects).filter(|_| !document.is_encrypted())?;
    let wanting: Vec<_> = fonts
        .iter()
        .filter_map(|(id, font)| Some((*id, font.as_ref()?, characters_of(document, font.as_ref()?)?)))
        .collect();
    wanting.first()?;
    let last_table = &bytes[bytes.windows(9).rposition(|word| word == b"startxref")? + 9..];
    let last_table: usize = String::from_utf8_lossy(last_table).split_whitespace().next()?.parse().ok()?;
    let (mut file, mut table, mut next) =
        ([bytes, b"\n"].concat(), String::from("xref\n"), document.all_object_ids().into_iter().max()? + 1);
    for (id, font, characters) in wanting {
        let mut keys = font.as_dict()?.clone();
        keys.insert("ToUnicode".into(), Object::Reference(ObjectRef::new(next, 0)));
        let stream =
            format!("{next} 0 obj\n<</Length {}>>\nstream\n{characters}\nendstream\nendobj\n", characters.len());
        for (id, object) in
            [(id, ObjectSerializer::new().serialize_indirect(id, 0, &Object::Dictionary(keys))), (next, stream.into())]
        {
            table += &format!("{id} 1\n{:010} 00000 n \n", file.len());
            file.extend(object);
        }
        next += 1;
    }
    let root = document.trailer().as_dict()?.get("Root")?.as_reference()?;
    let end = format!(
        "{table}trailer\n<</Size {next}/Root {} {} R/Prev {last_table}>>\nstartxref\n{}\n%%EOF\n",
        root.id,
        root.r#gen,
        file.len()
    );
    Some([file, end.into()].concat())
}
