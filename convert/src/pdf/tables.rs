//! Finds tables by where their cells stand: rows, one under another, with gaps that line up.

use std::collections::BTreeSet;
use std::ops::Range;

use super::lines::{Line, is_wide};

/// Rows that are further apart, in sizes of their type, are of different tables.
const MAX_STEP: f32 = 3.5;
/// In a table of two columns, one has cells this short. Otherwise it is running text.
const SHORT_CELL_CHARS: usize = 40;

/// Pieces on one baseline, from the left, by their places in the page's list.
type Row = Vec<usize>;

fn rows_of(pieces: &[Line]) -> Vec<Row> {
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by(|a, b| pieces[*b].y.total_cmp(&pieces[*a].y));
    let mut rows: Vec<Row> =
        order.chunk_by(|a, b| pieces[*a].y - pieces[*b].y < 0.4 * pieces[*a].size).map(Vec::from).collect();
    rows.iter_mut().for_each(|row| row.sort_by(|a, b| pieces[*a].left.total_cmp(&pieces[*b].left)));
    rows
}

/// The columns, with those of `row`. `None` if one of its cells would run two of them together.
fn widened(columns: &[Range<f32>], row: &Row, pieces: &[Line]) -> Option<Vec<Range<f32>>> {
    let mut columns = columns.to_vec();
    for Line { left, right, .. } in row.iter().map(|piece| &pieces[*piece]) {
        match Vec::from_iter((0..columns.len()).filter(|at| columns[*at].start < *right && *left < columns[*at].end))[..]
        {
            [] => columns.push(*left..*right),
            [only] => columns[only] = columns[only].start.min(*left)..columns[only].end.max(*right),
            _ => return None,
        }
    }
    columns.sort_by(|a, b| a.start.total_cmp(&b.start));
    Some(columns)
}

/// The widest cells stand as close as words do. They are cut apart where a row of cells above or below has no ink.
fn cut_at_seams(pieces: Vec<Line>) -> Vec<Line> {
    let (rows, mut cuts) = (rows_of(&pieces), BTreeSet::<usize>::new());
    let is_clear = |row: &Row, seam: &Range<f32>| {
        let at = seam.start.midpoint(seam.end);
        let is_inked = |piece: &Line| {
            (piece.left..piece.right).contains(&at) && !piece.seams.iter().any(|(_, own)| own.contains(&at))
        };
        !row.iter().any(|piece| is_inked(&pieces[*piece]))
    };
    let downwards = (1..rows.len()).map(|row| (&rows[row - 1], &rows[row]));
    for (known, row) in downwards.clone().chain(downwards.rev().map(|(above, below)| (below, above))) {
        let (near, own) = (&pieces[known[0]], &pieces[row[0]]);
        if (known.len() > 1 || cuts.contains(&known[0])) && (near.y - own.y).abs() < MAX_STEP * own.size {
            let seams = |piece: usize| &pieces[piece].seams;
            cuts.extend(row.iter().filter(|piece| {
                !seams(**piece).is_empty() && seams(**piece).iter().all(|(_, seam)| is_clear(known, seam))
            }));
        }
    }
    let mut cut = Vec::new();
    for (at, mut piece) in pieces.into_iter().enumerate() {
        let (seams, mut done) = (std::mem::take(&mut piece.seams), 0);
        for (byte, seam) in seams.into_iter().filter(|_| cuts.contains(&at)) {
            let text = piece.text.drain(..byte - done).collect::<String>().trim_end().into();
            cut.push(Line { text, right: seam.start, ..piece.clone() });
            (piece.left, done) = (seam.end, byte);
        }
        cut.push(piece);
    }
    cut
}

/// Puts one piece for each row of a table in place of its cells, where the first of those was.
pub(super) fn gather(pieces: Vec<Line>) -> Vec<Line> {
    let pieces = cut_at_seams(pieces);
    let (rows, mut at, mut tables) = (rows_of(&pieces), 0, Vec::new());
    while at < rows.len() {
        let (mut columns, mut end) = (Vec::new(), at);
        let step = |row: usize| (pieces[rows[row - 1][0]].y - pieces[rows[row][0]].y) / pieces[rows[row][0]].size;
        while rows[at].len() > 1
            && end < rows.len()
            && (end == at || step(end) < if rows[end].len() > 1 { MAX_STEP } else { 1.4 })
            && let Some(wider) = widened(&columns, &rows[end], &pieces)
        {
            (columns, end) = (wider, end + 1);
        }
        if is_prose(&rows[at..end], &columns, &pieces) {
            at = end;
            continue;
        }
        match cells_of(&rows[at..end], &columns, &pieces) {
            Some(table) => tables.push((std::mem::replace(&mut at, end)..end, table)),
            None => at += 1,
        }
    }
    let mut kept: Vec<Vec<Line>> = pieces.into_iter().map(|piece| vec![piece]).collect();
    for (within, table) in tables {
        let cells = || rows[within.clone()].iter().flatten().copied();
        cells().for_each(|cell| kept[cell].clear());
        kept[cells().min().unwrap_or(0)] = table;
    }
    kept.into_iter().flatten().collect()
}

/// Columns of running text have several words in most of their lines, and are drawn one after the other.
fn is_prose(rows: &[Row], columns: &[Range<f32>], pieces: &[Line]) -> bool {
    let has_words = |piece: &&usize| {
        pieces[**piece].text.split(' ').count() > 3 || pieces[**piece].text.matches(is_wide).count() > 11
    };
    let is_full = |column: &Range<f32>| {
        let own = || rows.iter().flatten().filter(|piece| column.contains(&pieces[**piece].left));
        2 * own().filter(has_words).count() > own().count()
    };
    let is_drawn_across = |row: &&Row| row.windows(2).any(|pair| pair[0] + 1 == pair[1]);
    rows.len() > 2 && columns.iter().all(is_full) && 2 * rows.iter().filter(is_drawn_across).count() < rows.len()
}

/// `None` if they are no table.
fn cells_of(rows: &[Row], columns: &[Range<f32>], pieces: &[Line]) -> Option<Vec<Line>> {
    let steps = || rows.windows(2).map(|pair| pieces[pair[0][0]].y - pieces[pair[1][0]].y);
    let (least, most) = (steps().reduce(f32::min)?, steps().reduce(f32::max)?);
    let mut table: Vec<Line> = Vec::new();
    for (row, step) in rows.iter().zip([f32::MAX].into_iter().chain(steps())) {
        // The lines of one cell stand closer than rows do.
        let is_figure = |text: &str| !text.is_empty() && !text.contains(char::is_alphabetic);
        let is_under_a_figure = |piece: &Line| {
            let column = columns.iter().rposition(|column| column.start <= piece.left);
            is_figure(&piece.text)
                && table.last().zip(column).is_some_and(|(above, column)| is_figure(&above.cells[column]))
        };
        let goes_on = step < 1.06 * least
            && most > 1.12 * least
            && row.len() < columns.len()
            && !row.iter().any(|piece| is_under_a_figure(&pieces[*piece]));
        if !goes_on {
            table.push(Line {
                text: String::new(),
                cells: vec![String::new(); columns.len()],
                ..pieces[row[0]].clone()
            });
        }
        let line = table.last_mut()?;
        for piece in row.iter().map(|piece| &pieces[*piece]) {
            let cell = &mut line.cells[columns.iter().rposition(|column| column.start <= piece.left)?];
            cell.extend([if cell.is_empty() || cell.ends_with(is_wide) { "" } else { " " }, piece.text.trim()]);
            line.text.extend([piece.text.trim(), " "]);
        }
    }
    // Figures may stand clear of their header, if the two are set to different sides.
    let header_rows = 1 + usize::from(
        table.len() > 4 && table[1].cells.iter().all(|cell| !cell.contains(|c: char| c.is_ascii_digit())),
    );
    for column in (1..columns.len()).rev() {
        let (header, body) = table.split_at(header_rows);
        let is_empty = |rows: &[Line], column: usize| rows.iter().all(|row| row.cells[column].is_empty());
        let is_only_in = |rows, others, column| is_empty(others, column) && !is_empty(rows, column);
        let is_apart = [(column - 1, column), (column, column - 1)]
            .into_iter()
            .any(|(name, figures)| figures > 0 && is_only_in(header, body, name) && is_only_in(body, header, figures));
        for row in table.iter_mut().filter(|_| is_apart) {
            let figure = row.cells.remove(column);
            row.cells[column - 1] += &figure;
        }
    }
    let width = table[0].cells.len();
    let longest = |column: usize| table.iter().map(|row| row.cells[column].chars().count()).max().unwrap_or(0);
    let is_a_list = width == 2 && table.iter().all(|row| is_a_marker(&row.cells[0]));
    let full_rows = table.iter().filter(|row| row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1).count();
    // The parts of a formula stand closer than rows do, and two lines may have gaps by chance.
    let has_rows =
        most > 0.9 * table[0].size && (full_rows > 2 || table.iter().any(|row| !row.cells.contains(&String::new())));
    let is_a_table = has_rows
        && full_rows >= if width == 2 { 3 } else { 2 }
        && !is_a_list
        && (0..width).any(|column| longest(column) <= SHORT_CELL_CHARS);
    is_a_table.then_some(table)
}

/// Such as a bullet, `7.`, `(a)` or `第三条`.
fn is_a_marker(cell: &str) -> bool {
    cell.starts_with('第')
        || cell.chars().count() <= 6
            && (cell.ends_with(['.', ')', ']', '）', '、']) || !cell.contains(char::is_alphanumeric))
}
