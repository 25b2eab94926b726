//! The page and its assets, embedded in the binary.

macro_rules! embedded {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../dashboard/", $path)))),*] };
}

const FILES: &[(&str, &str)] = embedded![
    "index.html",
    "icon.svg",
    "app.css",
    "prose.css",
    "app.js",
    "js/api.js",
    "js/banners.js",
    "js/canvas.js",
    "js/charts.js",
    "js/diff.js",
    "js/dom.js",
    "js/marks.js",
    "js/markup.js",
    "js/parts.js",
    "js/place.js",
    "js/route.js",
    "js/searchbox.js",
    "js/theme.js",
    "js/views/evidence.js",
    "js/views/graph.js",
    "js/views/health.js",
    "js/views/history.js",
    "js/views/overview.js",
    "js/views/reader.js",
    "js/views/search.js",
    "js/views/sources.js",
    "js/views/text.js",
    "vendor/libraries.js",
    "vendor/math.css",
    "vendor/math.js",
];

/// The media type and the text of the asset at a request's path.
pub(super) fn at(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((media_type, text))
}
