//! An EPUB's chapters, in the order of its spine.

use crate::markdown::Markdown;
use crate::package::{Package, resolve};
use crate::xml::{Element, keep_all};
use crate::{Converted, html};

pub(crate) fn convert(bytes: &[u8]) -> Result<Converted, String> {
    const NO_BOOK: &str = "it is an archive with no EPUB book in it";
    let mut package = Package::open(bytes)?;
    let container = package.xml("META-INF/container.xml", keep_all)?.ok_or(NO_BOOK)?;
    let path = container.find("rootfile").into_iter().find_map(|root| root.attribute("full-path")).ok_or(NO_BOOK)?;
    let (book, mut out) = (package.xml(path, keep_all)?.ok_or(NO_BOOK)?, Markdown::default());
    let (items, title) =
        (book.find("item"), book.find("title").first().copied().map(Element::all_text).unwrap_or_default());
    out.heading(1, &title);
    for id in book.find("itemref").into_iter().filter_map(|listed| listed.attribute("idref")) {
        let link = items.iter().find(|item| item.attribute("id") == Some(id)).and_then(|item| item.attribute("href"));
        match link
            .map(|link| package.text(&resolve(path, link)))
            .transpose()?
            .flatten()
            .map(|chapter| html::whole(&chapter))
            .transpose()?
        {
            // A title page says only what the heading has.
            Some(chapter) if chapter.text.strip_prefix("# ") == Some(&title) => {}
            Some(chapter) => out.part(chapter),
            None => out.gap(format!("its chapter `{id}` is missing")),
        }
    }
    Ok(out.finish())
}
