//! Rewrites what the reader would drop, or Markdown would change the meaning of.

use dom_smoothie::Readability;

use crate::convert::is_power;

const NOTE_WORDS: [&str; 8] = ["note", "warning", "tip", "caution", "danger", "admonition", "callout", "starlight"];
/// A table with more cells is left as it is.
const MAX_CELLS: usize = 200_000;

pub(super) fn tidy(reader: &Readability) {
    let page = &reader.doc;
    // Highlighting splits code into elements, whose text would be escaped as if it were prose.
    page.select("pre br").replace_with_html("\n");
    page.select("pre code").iter().for_each(|code| code.set_text(&code.text()));
    let anchors = page.select("h1, h2, h3, h4, h5, h6").select("a[href^='#']");
    anchors.iter().filter(|anchor| !anchor.text().contains(char::is_alphanumeric)).for_each(|mark| mark.remove());

    page.select("del, s, strike").remove();
    page.select("[role=tabpanel]").remove_attrs(&["hidden", "aria-hidden", "style", "class"]);
    page.select("p button").rename("span");
    for aside in page.select("aside").iter() {
        let names = ["class", "role"].map(|name| aside.attr_or(name, "").to_lowercase()).join(" ");
        if NOTE_WORDS.iter().any(|word| names.contains(word)) {
            aside.remove_all_attrs();
            aside.rename("blockquote");
        }
    }
    for raised in page.select("sup").nodes() {
        if raised.prev_sibling().is_some_and(|base| is_power(&base.text(), &raised.text())) {
            raised.set_text(format!("^{}", raised.text()));
        }
    }
    square_tables(reader);
}

/// A Markdown table has a header, and one cell in each column of each row. Tables that lay out a page are left.
fn square_tables(reader: &Readability) {
    for table in reader.doc.select("table:not(:has(table, pre, h1, h2, h3, p + p))").iter() {
        let rows = table.select("tr");
        let (mut grid, mut cells): (Vec<Vec<Option<String>>>, _) = (vec![Vec::new(); rows.length()], 0);
        for (top, row) in rows.iter().enumerate() {
            for cell in row.select("th, td").iter() {
                let span = |name| cell.attr_or(name, "1").trim().parse().unwrap_or(1usize).clamp(1, 1000);
                let left = grid[top].iter().position(Option::is_none).unwrap_or(grid[top].len());
                let (right, html) = (left + span("colspan"), cell.inner_html().to_string());
                for spanned in grid.iter_mut().skip(top).take(span("rowspan")) {
                    cells += right.saturating_sub(spanned.len());
                    spanned.resize(spanned.len().max(right), None);
                    spanned[left..right].fill(Some(String::new()));
                    spanned[left] = Some(html.clone());
                }
                if cells > MAX_CELLS {
                    return;
                }
            }
        }
        let columns = grid.iter().map(Vec::len).max().unwrap_or(0);
        let Some((header, body)) = grid.split_first().filter(|(_, body)| columns > 1 && !body.is_empty()) else {
            continue;
        };
        let row = |cells: &[Option<String>], tag: &str| {
            let cell = |n| format!("<{tag}>{}</{tag}>", cells.get(n).and_then(Option::as_deref).unwrap_or_default());
            format!("<tr>{}</tr>", (0..columns).map(cell).collect::<String>())
        };
        let (caption, body) = (table.select("caption").html(), body.iter().map(|cells| row(cells, "td")));
        let (header, body) = (row(header, "th"), body.collect::<String>());
        table.replace_with_html(format!("<table>{caption}<thead>{header}</thead><tbody>{body}</tbody></table>"));
    }
}
