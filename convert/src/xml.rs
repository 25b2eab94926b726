//! XML as a tree, by local names.

use quick_xml::XmlVersion;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};

const MAX_DEPTH: usize = 256;

/// A stretch of text is a child with no name.
#[derive(Default)]
pub(crate) struct Element {
    pub name: String,
    /// With their prefixes.
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    pub text: String,
}

impl Element {
    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key.rsplit(':').next() == Some(name)).map(|(_, value)| value.as_str())
    }

    /// The id of a relation. A slide has a plain `id` beside it.
    pub(crate) fn relation(&self) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key.ends_with(":id")).map(|(_, value)| value.as_str())
    }

    pub(crate) fn number(&self, name: &str) -> Option<usize> {
        self.attribute(name)?.parse().ok()
    }

    pub(crate) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub(crate) fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |element, name| element.children.iter().find(|child| child.name == *name))
    }

    /// The `val` of the element at `path` below this one.
    pub(crate) fn value(&self, path: &[&str]) -> Option<&str> {
        self.at(path)?.attribute("val")
    }

    /// The outermost elements called `name` below this one.
    pub(crate) fn find(&self, name: &str) -> Vec<&Self> {
        self.children.iter().flat_map(|child| if child.name == name { vec![child] } else { child.find(name) }).collect()
    }

    pub(crate) fn all_text(&self) -> String {
        self.children.iter().fold(self.text.clone(), |text, child| text + &child.all_text())
    }

    fn opened(start: &BytesStart) -> Self {
        let attribute = |one: Attribute| {
            Some((one.key.as_ref().to_owned(), one.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned()))
        };
        let attributes = start.attributes().flatten().filter_map(attribute).collect();
        Self { name: start.local_name().as_ref().to_owned(), attributes, ..Self::default() }
    }

    /// A child stays only if `keeps` it, given its parent's name.
    pub(crate) fn parse(xml: &str, keeps: fn(&str, &Self) -> bool) -> Result<Self, String> {
        let (mut reader, mut open) = (quick_xml::Reader::from_str(xml), vec![Self::default()]);
        let text = |text: String| Some(Self { text, ..Self::default() });
        loop {
            let closed = match reader.read_event().map_err(|error| error.to_string())? {
                Event::Start(_) if open.len() > MAX_DEPTH => {
                    return Err(format!("it nests deeper than the limit of {MAX_DEPTH}"));
                }
                Event::Start(start) => {
                    open.push(Self::opened(&start));
                    continue;
                }
                Event::Empty(start) => Some(Self::opened(&start)),
                Event::End(_) => open.pop(),
                Event::Text(words) => text(words.xml10_content().into()),
                Event::CData(words) => text(words.xml10_content().into()),
                Event::GeneralRef(name) => text(
                    quick_xml::escape::unescape(&format!("&{};", name.xml10_content())).unwrap_or(" ".into()).into(),
                ),
                Event::Eof if open.len() == 1 => {
                    return open
                        .remove(0)
                        .children
                        .into_iter()
                        .find(|top| !top.name.is_empty())
                        .ok_or_else(|| "it is empty".into());
                }
                Event::Eof => return Err("it is cut short".into()),
                _ => continue,
            };
            let parent = open.last_mut().ok_or("it closes more than it opens")?;
            let closed = closed.filter(|closed| keeps(&parent.name, closed));
            parent.children.extend(closed);
        }
    }
}

pub(crate) fn keep_all(_: &str, _: &Element) -> bool {
    true
}
