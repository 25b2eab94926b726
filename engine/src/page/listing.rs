//! Tells an `index.md` or a `log.md` that a program wrote from a person's own note of that name.

use super::FrontMatter;

/// How LLM-wiki v2 and Lore 0.6 open their indexes and their logs.
const OPENINGS: [&str; 4] = ["# 知识库索引", "# 操作日志", "# Lore 知识库", "# 目录更新日志"];

/// Whether `text` is one of those, or an index or a log in the form that OKF gives them. In doubt it is a person's.
pub fn is_generated_listing(text: &str) -> bool {
    let (front, body) = FrontMatter::read(text);
    let entries = Vec::from_iter(body.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')));
    let leads_down = |line: &str| {
        let target = line.strip_prefix("* [").and_then(|link| link.split_once("](")?.1.split(')').next());
        target.is_some_and(|target| !target.contains(':') && !target.starts_with(".."))
    };
    let is_entry = |line: &&str| match body.starts_with("# Change log\n") {
        true => line.starts_with("* **") || line.starts_with("  * "),
        false => leads_down(line) || *line == "No pages yet.",
    };
    let has_own_properties = body.len() < text.len() && front.get("okf_version").is_none();
    let is_a_bundles_log = front.string("type").is_some_and(|kind| kind.eq_ignore_ascii_case("log"))
        && entries.iter().all(|line| line.starts_with("- **") || line.starts_with("* **"));
    text.trim().is_empty()
        || (is_a_bundles_log && !entries.is_empty())
        || body.trim() == "# Change log"
        || OPENINGS.iter().any(|opening| body.trim_start().starts_with(opening))
        || (!has_own_properties && !entries.is_empty() && entries.iter().all(is_entry))
}

#[cfg(test)]
mod tests {
    use super::is_generated_listing;

    #[test]
    fn a_note_that_only_looks_like_a_listing_is_a_persons() {
        assert!(is_generated_listing("# Notes\n\n* [Ramp](ramp.md) - It is steep.\n"));
        assert!(is_generated_listing("---\ntype: Log\n---\n## 2026-07-01\n\n- **Added** a table.\n"));
        for note in [
            "# Reading\n\n* [Rust](https://example.org/rust)\n",
            "# Plans\n\n## May\n",
            "---\ntags: [home]\n---\n* [Ramp](ramp.md)\n",
            "---\ntype: log\ntitle: Runs\n---\nRan 5 km.\n",
            "# Change log\n\n* Painted the ramp\n",
        ] {
            assert!(!is_generated_listing(note), "{note}");
        }
    }
}
