//! A web page's article, without its scripts and navigation.

mod tidy;

use dom_smoothie::{Config, Readability};
use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use lore_engine::text::{escape_markdown, one_line};

/// Browsers stop nesting here too.
const MAX_DEPTH: usize = 512;
const CONTAINERS: [&str; 7] = ["div", "section", "article", "blockquote", "ul", "ol", "table"];
const NOT_CONTENT: [&str; 13] = [
    "head", "script", "style", "noscript", "template", "nav", "svg", "img", "iframe", "button", "select", "aside",
    "footer",
];

pub(super) fn convert(html: &str) -> Result<String, String> {
    if depth(html) > MAX_DEPTH {
        return Err(format!("its elements nest deeper than the limit of {MAX_DEPTH}"));
    }
    // Classes carry the language of code blocks.
    let config = Config { keep_classes: true, ..Config::default() };
    let mut reader = Readability::new(html, None, Some(config)).map_err(|error| error.to_string())?;
    tidy::tidy(&reader);
    let title = title(&reader);
    let article = sibling_articles(&reader).or_else(|| Some(reader.parse().ok()?.content.to_string()));
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).skip_tags(NOT_CONTENT.into()).build();
    let markdown =
        |html: &str| converter.convert(html).map(|text| text.trim().to_owned()).map_err(|error| error.to_string());
    let body = match article.map(|article| markdown(&article)).transpose()? {
        Some(body) if !body.is_empty() => body,
        _ => markdown(html)?,
    };
    Ok(match title.is_empty() || body.starts_with("# ") || body.is_empty() {
        true => body + "\n",
        false => format!("# {}\n\n{body}\n", escape_markdown(&title)),
    })
}

/// The reader picks one article. A thread or a changelog is several.
fn sibling_articles(reader: &Readability) -> Option<String> {
    let size = |html: &str| html.split_whitespace().map(str::len).sum::<usize>();
    let own = reader.doc.select("article:not(article article, aside article, nav article, footer article)");
    let articles: Vec<_> = own.iter().collect();
    let together: usize = articles.iter().map(|article| size(&article.text())).sum();
    let paragraphs = size(&reader.doc.select("p:not(article p)").text());
    // Cards that only point to other pages are a small part of the page that they are on.
    (articles.len() > 1 && together > paragraphs).then(|| {
        let main = reader.doc.select_single("main");
        match main.select("article").length() >= articles.len() {
            true => main.html().to_string(),
            false => articles.iter().map(|article| article.html().to_string()).collect(),
        }
    })
}

/// A `<title>` often ends in the site's name. The heading that it starts with is the article's own.
fn title(reader: &Readability) -> String {
    let whole = one_line(&reader.doc.select_single("title").text());
    let headings = reader.doc.select("h1, h2").iter().map(|heading| one_line(&heading.text())).collect::<Vec<_>>();
    let own = headings
        .into_iter()
        .filter(|heading| !heading.is_empty() && whole.starts_with(heading))
        .max_by_key(String::len);
    own.unwrap_or_else(|| one_line(&reader.get_article_title()))
}

/// A quick count that needs no parser, whose time grows with the square of the depth.
fn depth(html: &str) -> usize {
    let (mut open, mut deepest) = (0usize, 0);
    for tag in html.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        if CONTAINERS.iter().any(|container| name.eq_ignore_ascii_case(container)) {
            open = if tag.starts_with('/') { open.saturating_sub(1) } else { open + 1 };
            deepest = deepest.max(open);
        }
    }
    deepest
}
