//! A web page's content, without its scripts and navigation.

mod code;
mod tables;
mod tidy;

use dom_query::{Document, Selection};
use dom_smoothie::{Config, Readability};
use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use lore_base::text::{escape_markdown, one_line};

use crate::Converted;
use crate::markdown::{words_in, words_lost};

/// Browsers stop nesting here too.
const MAX_DEPTH: usize = 512;
const CONTAINERS: [&str; 7] = ["div", "section", "article", "blockquote", "ul", "ol", "table"];
/// What pages mark their content with, the surest first.
const MAIN: [&str; 3] = ["main, [role=main]", "#main-content", "article:not(article article)"];
/// The extractor may leave out this many of a hundred words of the page's prose.
const MAX_LOSS_PERCENT: usize = 15;
/// The extractor's time grows faster than the page, so a larger one is kept whole.
const MAX_ARTICLE_ELEMENTS: usize = 5000;

pub(crate) fn convert(html: &str) -> Result<Converted, String> {
    let (page, mut converted) = parsed(html)?;
    let (title, there) = (title(&page), page.select("body").formatted_text());
    remove_chrome(&page);
    let body = page.select("body");
    let content = match marked_content(&page) {
        Some(main) => main,
        None => article(&page).unwrap_or_else(|| body.html().to_string()),
    };
    let body = markdown(&content)?;
    converted.text =
        match title.is_empty() || body.is_empty() || body.lines().take(8).any(|line| line.starts_with("# ")) {
            true => body + "\n",
            false => format!("# {}\n\n{body}\n", escape_markdown(&title)),
        };
    converted.leave_out(words_lost(&there, &converted.text), "word", "of navigation, sidebars, footers or dialogs");
    Ok(converted)
}

/// All that a chapter, a mail or an output shows.
pub(crate) fn whole(html: &str) -> Result<Converted, String> {
    let (page, left_out) = parsed(html)?;
    Ok(Converted { text: markdown(&page.select("body").html())?, ..left_out })
}

/// The tidied page, and what that has left out.
fn parsed(html: &str) -> Result<(Document, Converted), String> {
    if depth(html) > MAX_DEPTH {
        return Err(format!("its elements nest deeper than the limit of {MAX_DEPTH}"));
    }
    let page = Document::from(with_end_tags(html));
    let left_out = tidy::tidy(&page);
    Ok((page, left_out))
}

/// In XHTML, `<title/>` is empty. To a parser of HTML it would hold all the rest.
fn with_end_tags(html: &str) -> String {
    let closed = |piece: &str| {
        let tag = piece.strip_suffix("/>").and_then(|piece| piece.rsplit_once('<')).map(|(_, tag)| tag);
        let name = tag.and_then(|tag| tag.split([' ', '\n', '\t']).next());
        match name.filter(|name| ["title", "script", "style", "a", "span", "div", "textarea", "iframe"].contains(name))
        {
            Some(name) => format!("{}></{name}>", &piece[..piece.len() - 2]),
            None => piece.into(),
        }
    };
    if html.contains("www.w3.org/1999/xhtml") { html.split_inclusive("/>").map(closed).collect() } else { html.into() }
}

fn markdown(html: &str) -> Result<String, String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).skip_tags(vec!["head"]).build();
    converter.convert(html).map(|text| tables::without_padding(text.trim())).map_err(|error| error.to_string())
}

fn words(part: &Selection) -> usize {
    words_in(&part.formatted_text()).count()
}

/// Those that are not in links.
fn prose(part: &Selection) -> usize {
    words(part).saturating_sub(part.select("a[href]").iter().map(|link| words(&link)).sum())
}

fn remove_chrome(page: &Document) {
    let all = words(&page.select("body"));
    let is_in_content =
        |part: &Selection| part.ancestors(None).is("main, [role=main], article, section, blockquote, figure");
    let around = "nav, [role=navigation], [role=search], dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
    // Some pages are nothing but a dialog.
    page.select(around)
        .iter()
        .filter(|part| !part.select("main, article").exists() && words(part) < all)
        .for_each(|part| part.remove());
    for part in page.select("aside, footer, [role=complementary], [role=contentinfo], [role=banner]").iter() {
        let is_notes = part.is("[class*=footnote], [id*=footnote], [role^=doc-]") || part.select("[id^=fn]").exists();
        if !is_notes
            && !part.select("main, article").exists()
            && (!is_in_content(&part) || 2 * prose(&part) < words(&part))
        {
            part.remove();
        }
    }
}

/// What the page itself marks as its content, if that is most of its prose. Cards that only point elsewhere are not.
fn marked_content(page: &Document) -> Option<String> {
    let all = prose(&page.select("body"));
    MAIN.iter().find_map(|marks| {
        let parts: Vec<Selection> = page.select(marks).iter().filter(|part| !part.ancestors(None).is(marks)).collect();
        let is_most = !parts.is_empty() && 2 * parts.iter().map(prose).sum::<usize>() >= all;
        is_most.then(|| parts.iter().map(|part| part.html().to_string()).collect())
    })
}

/// What the extractor picks, unless it loses much prose, a table, or a heading from among those that it keeps.
fn article(page: &Document) -> Option<String> {
    if page.select("*").length() > MAX_ARTICLE_ELEMENTS {
        return None;
    }
    // Classes carry the language of code blocks.
    let config = Config { keep_classes: true, ..Config::default() };
    let picked = Readability::new(page.html(), None, Some(config)).ok()?.parse().ok()?.content.to_string();
    let (body, read) = (page.select("body"), Document::from(&*picked));
    let kept = read.select("body");
    let text = one_line(&kept.text());
    let is_kept: Vec<bool> =
        body.select("h2, h3, h4").iter().map(|heading| text.contains(&one_line(&heading.text()))).collect();
    let has_hole = is_kept.iter().skip_while(|is| !**is).skip_while(|is| **is).any(|is| *is);
    let is_whole = 100 * prose(&kept) >= (100 - MAX_LOSS_PERCENT) * prose(&body)
        && ["th", "pre"].iter().all(|tag| kept.select(tag).length() >= body.select(tag).length());
    (is_whole && !has_hole).then_some(picked)
}

/// A `<title>` often ends in the site's name. The heading that it starts with is the article's own.
fn title(page: &Document) -> String {
    let whole = one_line(&page.select_single("title").text());
    let headings = page.select("h1, h2").iter().map(|heading| one_line(&heading.text())).collect::<Vec<_>>();
    let own = headings.into_iter().filter(|heading| !heading.is_empty() && whole.contains(heading));
    own.filter(|heading| whole.starts_with(heading) || 2 * heading.len() > whole.len())
        .max_by_key(String::len)
        .unwrap_or(whole)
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
