//! The values that an Office chart last showed, as tables with a column for each series.

use std::collections::{BTreeMap, BTreeSet};

use crate::markdown::Markdown;
use crate::number_formats::shown;
use crate::xml::Element;

type Points = BTreeMap<usize, String>;

fn points_in(list: &Element) -> Points {
    let code = list.find("formatCode").pop().map(Element::all_text);
    let value = |text: String| {
        text.parse().ok().filter(|_| code.is_some()).map_or(text, |number| shown(number, code.as_deref(), false))
    };
    list.find("pt").into_iter().filter_map(|point| Some((point.number("idx")?, value(point.all_text())))).collect()
}

/// A label of an outer level stands until the next.
fn points(series: &Element, names: [&str; 2]) -> Points {
    let Some(list) = names.iter().find_map(|name| series.at(&[name])) else { return Points::new() };
    let within = |mut inner: Points, outer: Points| {
        for (place, label) in &mut inner {
            outer.range(..=place).next_back().into_iter().for_each(|(_, outer)| *label = format!("{outer} {label}"));
        }
        inner
    };
    list.find("lvl").into_iter().map(points_in).reduce(within).unwrap_or_else(|| points_in(list))
}

pub(crate) fn write(chart: &Element, out: &mut Markdown) {
    let name = |series: &Element| series.at(&["tx"]).map(Element::all_text).unwrap_or_default();
    let read = |series| (points(series, ["cat", "xVal"]), name(series), points(series, ["val", "yVal"]));
    let all: Vec<_> = chart.find("ser").into_iter().map(read).collect();
    for series in all.chunk_by(|(labels, ..), (next, ..)| labels == next) {
        let columns = || [&series[0].0].into_iter().chain(series.iter().map(|(.., values)| values));
        let header = [String::new()].into_iter().chain(series.iter().map(|(_, name, _)| name.clone()));
        let row = |place: &usize| columns().map(|column| column.get(place).cloned().unwrap_or_default()).collect();
        let places: BTreeSet<&usize> = columns().flat_map(BTreeMap::keys).collect();
        out.table(&[header.collect()].into_iter().chain(places.into_iter().map(row)).collect::<Vec<_>>());
    }
}
