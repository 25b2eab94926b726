//! Rewrites what the extractor would drop, or Markdown would change the meaning of.

use dom_query::{Document, NodeRef, Selection};
use lore_base::text::one_line;

use super::{code, tables};
use crate::markdown::words_in;
use crate::numerals::Numerals;
use crate::xml::{Element, keep_all};
use crate::{Converted, as_raised, is_power, math};

const NOTE_WORDS: [&str; 8] = ["note", "warning", "tip", "caution", "danger", "admonition", "callout", "starlight"];
const UNSHOWN: &str = "script, style, noscript, template, svg, iframe, button, .sr-only:is(a), a.headerlink, .mw-editsection, \
    [hidden]:not([hidden=until-found]), [style*='display:none'], [style*='display: none']";
const STRUCK: &str = "del, s, strike, [style*='line-through']";

fn become_text(node: &NodeRef, text: &str) {
    node.rename("span");
    node.remove_all_attrs();
    node.set_text(text);
}

/// Returns what it has left out.
pub(super) fn tidy(page: &Document) -> Converted {
    formulas(page);
    code::tidy(page);
    choices(page);
    signs_in_cells(page);
    // Tabs and folded sections are hidden only until a click.
    let folded = "[role=tabpanel], [role=region], .tab-pane, .tabbed-block, .expand-content, .collapse, details > *";
    page.select(folded).remove_attrs(&["hidden", "aria-hidden", "style", "class"]);
    page.select("body:has(main[hidden], main[style]) main, body").remove_attrs(&["hidden", "style"]);
    page.select(":is(p, li, td, th, dt, summary) button, button[aria-expanded]").rename("span");
    page.select("button[role=tab]").rename("div");
    let is_all_of_it = |button: &Selection| button.parent().text().trim() == button.text().trim();
    page.select(":is(h1, h2, h3, h4, h5, h6) button")
        .iter()
        .filter(is_all_of_it)
        .for_each(|button| button.rename("span"));
    page.select(UNSHOWN).remove();
    let (mut left_out, struck) = (Converted::default(), page.select(STRUCK));
    left_out.leave_out(struck.iter().map(|part| words_in(&part.text()).count()).sum(), "word", "of struck text");
    struck.remove();
    // A dialog marks all that is under it so.
    page.select("[aria-hidden]").remove_attr("aria-hidden");
    headings(page);
    for aside in page.select("aside").iter() {
        let names = ["class", "role"].map(|name| aside.attr_or(name, "").to_lowercase()).join(" ");
        if NOTE_WORDS.iter().any(|word| names.contains(word)) {
            aside.remove_all_attrs();
            aside.rename("blockquote");
        }
    }
    for picture in page.select("img").nodes() {
        let words = picture.attr_or("alt", "");
        let is_a_sign = picture.is("[class*=emoji], [class*=emoticon], [class*=math], [class*=latex]");
        left_out.leave_out_pictures(usize::from(!is_a_sign));
        let text = if is_a_sign {
            words.to_string()
        } else if words.trim().contains(' ') {
            format!("(picture: {words})")
        } else {
            String::new()
        };
        become_text(picture, &text);
    }
    page.select("a[href^='data:'], a[href^='javascript:']").rename("span");
    page.select("a").iter().filter(|link| link.text().trim().is_empty()).for_each(|link| link.remove());
    page.select(".footnote-back, .footnote-backref, [role=doc-backlink], .mw-cite-backlink").remove();
    raised_and_lowered(page);
    page.select("a.footnote-ref, [role=doc-noteref]").rename("span");
    list_numbers(page);
    page.select("dt, dd, summary, figcaption").rename("div");
    tables::square(page);
    left_out
}

/// A tick in a table is often a picture or an icon, and an empty cell would say the opposite.
fn signs_in_cells(page: &Document) {
    let icons = [("check", "✓"), ("xmark", "✗"), ("times", "✗"), ("close", "✗"), ("cross", "✗")];
    for cell in page.select("td:has(img, svg, i, span)").iter().filter(|cell| cell.select("*").length() < 8) {
        let label = cell.select("svg title").text();
        if cell.text().trim() == label.trim() {
            let named = ["alt", "aria-label", "title"]
                .iter()
                .find_map(|name| cell.select(&format!("[{name}]:not([{name}=''])")).attr(name));
            let icon = || {
                icons
                    .iter()
                    .find(|(name, _)| cell.select(&format!("[class*='-{name}']")).exists())
                    .map(|(_, sign)| *sign)
            };
            named
                .as_deref()
                .or(Some(&*label).filter(|label| !label.is_empty()))
                .or_else(icon)
                .into_iter()
                .for_each(|words| cell.set_text(words));
        }
    }
}

/// KaTeX and MathJax set each formula twice: once to be seen, and once to be read.
fn formulas(page: &Document) {
    page.select(".katex:has(math) .katex-html, mjx-container:has(math) > :not(:has(math)), .mwe-math-element:has(math) img, .MathJax_Preview").remove();
    page.select(":is(.MathJax, .MathJax_Display, .MathJax_SVG, .MathJax_CHTML):has(+ script)").remove();
    page.select(".mwe-math-element > *").remove_attr("style");
    for formula in page.select("math").nodes() {
        let read = Element::parse(&formula.html(), keep_all).map(|formula| math::of_mathml(&formula));
        become_text(formula, &read.ok().filter(|read| !read.is_empty()).unwrap_or_else(|| formula.text().to_string()));
    }
    // TeX is set as code, so that its backslashes stay single.
    for formula in page.select("script[type^='math/'], .arithmatex, .math").nodes() {
        let text = formula.text();
        let delimited = text
            .trim()
            .strip_prefix('\\')
            .and_then(|rest| rest.strip_prefix(['(', '['])?.strip_suffix([')', ']'])?.strip_suffix('\\'));
        if let Some(tex) = delimited.or(formula.has_name("script").then_some(&*text)) {
            become_text(formula, &format!("${}$", one_line(tex)));
            formula.rename("code");
        }
    }
}

fn choices(page: &Document) {
    let boxes = "input[type=checkbox], input[type=radio], [role=checkbox]:empty, .checkbox-on, .checkbox-off";
    for mark in page.select(boxes).nodes() {
        let holders = "li, p, td, label, span, li > div, form, form div, fieldset, [class*=check], [class*=radio]";
        let is_labelled = mark.parent().is_some_and(|parent| parent.is(holders))
            || mark.next_sibling().is_some_and(|next| next.is_text() && !next.text().trim().is_empty());
        let text = if mark.is("[checked], [aria-checked=true], .checkbox-on") { "☑ " } else { "☐ " };
        // Others only open a menu.
        become_text(mark, if is_labelled || mark.has_attr("disabled") { text } else { "" });
    }
    for task in page.select(".inline-task-list > li, li[data-checked]").nodes() {
        task.prepend_html(if task.is(".checked, [data-checked=true]") { "☑ " } else { "☐ " });
    }
    let fields = "input[value]:is(:not([type]), [type=text], [type=number], [type=date], [type=email], [type=tel])";
    page.select(fields).nodes().iter().for_each(|field| become_text(field, &field.attr_or("value", "")));
    for list in page.select("select").iter() {
        let chosen = list.select("option[selected]").text();
        list.nodes().iter().for_each(|list| become_text(list, &chosen));
    }
    // Notion sets the values of one property side by side.
    page.select(".selected-value + .selected-value").before_html(", ");
}

fn headings(page: &Document) {
    for heading in page.select("[role=heading]").iter() {
        heading.rename(&format!("h{}", heading.attr_or("aria-level", "2").parse().unwrap_or(2u8).clamp(1, 6)));
    }
    let headings = page.select("h1, h2, h3, h4, h5, h6");
    headings
        .select("a[href^='#']")
        .iter()
        .filter(|anchor| !anchor.text().contains(char::is_alphanumeric))
        .for_each(|mark| mark.remove());
    headings.select("div, p, a[href^='#']").rename("span");
    headings.select("br").replace_with_html(" ");
    headings.remove_all_attrs();
}

fn raised_and_lowered(page: &Document) {
    let bare_marks = page.select("a.footnote-ref:not(:has(sup)):not(sup > a)");
    bare_marks.iter().for_each(|mark| mark.set_text(&format!("[{}]", mark.text().trim_matches(['[', ']']))));
    page.select("span[style*='vertical-align'][style*=super]").rename("sup");
    for small in page.select("sup, sub").nodes() {
        let wrappers = std::iter::successors(Some(*small), |inner| {
            inner.parent().filter(|outer| outer.is("span, font, b, i, em, strong, small"))
        });
        let before = wrappers.filter_map(|wrapper| wrapper.prev_sibling()).next();
        let (base, own) = (before.map(|base| base.text()).unwrap_or_default(), small.text());
        let is_a_note = small.is("sup:has(a[href*='#']), a > sup");
        if is_a_note && !own.starts_with('[') {
            become_text(small, &format!("[{}]", own.trim()));
        } else if small.has_name("sup")
            && !is_a_note
            && !before.is_some_and(|before| before.has_name("sup"))
            && is_power(&base, &own)
        {
            small.set_text(as_raised(&base, &own));
        } else if small.has_name("sub") && base.ends_with(|c: char| c.is_ascii_digit()) {
            small.set_text(format!("_{own}"));
        }
    }
}

/// Markdown counts only upwards, in digits and by ones.
fn list_numbers(page: &Document) {
    for list in page.select("ol:is([type]:not([type='1']), [reversed], :has(> li[value]))").iter() {
        let (items, numerals) = (list.children().filter("li"), Numerals::named(&list.attr_or("type", "1")));
        let step = if list.has_attr("reversed") { -1 } else { 1 };
        let mut number = list.attr_or("start", "").parse().unwrap_or(if step < 0 { items.length() } else { 1 });
        for item in items.iter() {
            number = item.attr_or("value", "").parse().unwrap_or(number);
            let first = item.children().first().filter("p");
            (if first.exists() { first } else { item }).prepend_html(format!("({}) ", numerals.of(number)));
            number = number.saturating_add_signed(step);
        }
        list.rename("ul");
    }
}
