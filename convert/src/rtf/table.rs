//! RTF gives each cell only its right edge, so the columns are worked out from those.

/// Edges that are closer, in twentieths of a point, are one.
const SLACK: i32 = 60;

#[derive(Default)]
pub(super) struct Table {
    /// Each cell's right edge, and whether it goes on from the one above. They hold until the next row says otherwise.
    edges: Vec<(i32, bool)>,
    is_merged: bool,
    pub cells: Vec<String>,
    rows: Vec<Vec<(i32, bool, String)>>,
}

impl Table {
    pub(super) fn control(&mut self, word: &str, value: i32) {
        match word {
            "trowd" => self.edges.clear(),
            "clvmrg" => self.is_merged = true,
            "cellx" => self.edges.push((value, std::mem::take(&mut self.is_merged))),
            _ => {
                let edges = self.edges.iter().copied().chain(std::iter::repeat((i32::MAX, false)));
                self.rows.push(edges.zip(self.cells.drain(..)).map(|((edge, is), text)| (edge, is, text)).collect())
            }
        }
    }

    pub(super) fn take_rows(&mut self) -> Vec<Vec<String>> {
        let mut edges: Vec<i32> = self.rows.iter().flatten().map(|(edge, ..)| *edge).collect();
        edges.sort_unstable();
        edges.dedup_by(|next, kept| next.saturating_sub(*kept) < SLACK);
        // Rows that all have the same number of cells line up, whatever their widths.
        let is_even = self.rows.windows(2).all(|pair| pair[0].len() == pair[1].len());
        let mut rows: Vec<Vec<String>> = Vec::new();
        for row in self.rows.drain(..) {
            let mut cells = Vec::new();
            for (edge, is_merged, text) in row {
                let above = rows.last().and_then(|above| above.get(cells.len())).filter(|_| is_merged);
                cells.push(above.cloned().unwrap_or_default() + &text);
                let end = if is_even { 0 } else { edges.partition_point(|own| *own <= edge) };
                cells.resize(cells.len().max(end), String::new());
            }
            rows.push(cells);
        }
        rows
    }
}
