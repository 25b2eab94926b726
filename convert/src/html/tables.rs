//! Tables with spans, made square.

use dom_query::{Document, Selection};

/// A table with more cells is left as it is.
const MAX_CELLS: usize = 200_000;
const MAX_CELL_BYTES: usize = 2000;

/// One with header cells does, whatever is in the others. So does a grid of short cells.
fn holds_data(table: &Selection) -> bool {
    let is_a_grid = || {
        table.select("tr:has(td + td)").length() > 1
            && table.select("td").iter().all(|cell| cell.text().len() < MAX_CELL_BYTES)
    };
    table.select("th").exists() || !table.select("pre, h3").exists() && (!table.select("p + p").exists() || is_a_grid())
}

/// htmd pads each cell to the widest of its column.
pub(super) fn without_padding(markdown: &str) -> String {
    let mut is_code = false;
    let line = |line: &str| {
        is_code ^= line.trim_start().starts_with("```");
        match line.starts_with('|') && !is_code {
            true if line.chars().all(|c| "|- ".contains(c)) && line.contains("--") => {
                "|---".repeat(line.matches('|').count() - 1) + "|"
            }
            true => line.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "),
            false => line.into(),
        }
    };
    markdown.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// A Markdown table has a header, and one cell in each column of each row. Tables that lay out a page are left.
pub(super) fn square(page: &Document) {
    for table in page.select("table:not(:has(table, h1, h2))").iter().filter(holds_data) {
        table.select("p, div, li, pre, h3, h4, br").iter().for_each(|block| block.after_html(" "));
        table.select("p, div, li, ul, ol, pre, h3, h4, br").rename("span");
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
                    // A header over several columns names each of them.
                    spanned[left..right].fill(Some(if cell.is("th") && top == 0 {
                        html.clone()
                    } else {
                        String::new()
                    }));
                    spanned[left] = Some(html.clone());
                }
                if cells > MAX_CELLS {
                    return;
                }
            }
        }
        join_header_rows(&mut grid, rows.iter().take_while(|row| !row.select("td").exists()).count());
        if rows.iter().all(|row| row.select("th").length() == 1 && row.select("td").exists()) {
            grid.insert(0, Vec::new());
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

/// Markdown has one row of header.
fn join_header_rows(grid: &mut Vec<Vec<Option<String>>>, count: usize) {
    for _ in 1..count.min(grid.len().saturating_sub(1)) {
        let above = grid.remove(0);
        for (own, above) in grid[0].iter_mut().zip(above).filter(|(own, above)| *own != above) {
            *own = Some(format!("{} {}", above.unwrap_or_default(), own.take().unwrap_or_default()));
        }
    }
}
