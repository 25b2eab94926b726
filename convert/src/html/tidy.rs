//! Rewrites what the extractor would drop, or Markdown would change the meaning of.

use dom_query::{Document, NodeRef};

use super::{code, tables};
use crate::numerals::Numerals;
use crate::xml::{Element, keep_all};
use crate::{is_power, math};

const NOTE_WORDS: [&str; 8] = ["note", "warning", "tip", "caution", "danger", "admonition", "callout", "starlight"];
const UNSHOWN: &str = "script, style, noscript, template, svg, iframe, button, del, s, strike, .sr-only:is(a), \
    [hidden]:not([hidden=until-found]), [style*='display:none'], [style*='display: none'], [style*='line-through']";

fn become_text(node: &NodeRef, text: &str) {
    node.rename("span");
    node.remove_all_attrs();
    node.set_text(text);
}

pub(super) fn tidy(page: &Document) {
    formulas(page);
    code::tidy(page);
    choices(page);
    // Tabs and folded sections are hidden only until a click.
    let folded = "[role=tabpanel], [role=region], .tab-pane, .tabbed-block, .expand-content, .collapse, details > *";
    page.select(folded).remove_attrs(&["hidden", "aria-hidden", "style", "class"]);
    page.select("body:has(main[hidden], main[style]) main, body").remove_attrs(&["hidden", "style"]);
    page.select("p button, :is(h1, h2, h3, h4, h5, h6, dt, summary, th) button, button[aria-expanded]").rename("span");
    page.select(UNSHOWN).remove();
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
    page.select("script[type^='math/']")
        .nodes()
        .iter()
        .for_each(|script| become_text(script, &format!("${}$", script.text().trim())));
}

fn choices(page: &Document) {
    let boxes = "input[type=checkbox], input[type=radio], [role=checkbox]:empty, .checkbox-on, .checkbox-off";
    for mark in page.select(boxes).nodes() {
        let is_labelled = mark.parent().is_some_and(|parent| parent.is("li, p, td, label, li > div, form, fieldset"));
        let text = if mark.is("[checked], [aria-checked=true], .checkbox-on") { "☑ " } else { "☐ " };
        // Others only open a menu.
        become_text(mark, if is_labelled || mark.has_attr("disabled") { text } else { "" });
    }
    for task in page.select(".inline-task-list > li, li[data-checked]").nodes() {
        task.prepend_html(if task.is(".checked, [data-checked=true]") { "☑ " } else { "☐ " });
    }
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
    headings.select(".mw-editsection").remove();
    headings.select("div, p, a[href^='#']").rename("span");
    headings.select("br").replace_with_html(" ");
    headings.remove_all_attrs();
}

fn raised_and_lowered(page: &Document) {
    let bare_marks = page.select("a.footnote-ref:not(:has(sup)):not(sup > a)");
    bare_marks.iter().for_each(|mark| mark.set_text(&format!("[{}]", mark.text().trim_matches(['[', ']']))));
    for small in page.select("sup, sub").nodes() {
        let (base, own) = (small.prev_sibling().map(|base| base.text()).unwrap_or_default(), small.text());
        let is_a_note = small.is("sup:has(a), a > sup");
        if is_a_note && !own.starts_with('[') {
            become_text(small, &format!("[{}]", own.trim()));
        } else if small.has_name("sup") && !is_a_note && is_power(&base, &own) {
            small.set_text(if own.contains(['+', ' ']) { format!("^({own})") } else { format!("^{own}") });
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
