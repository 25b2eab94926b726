//! reStructuredText.

use lore_base::text::is_cjk;

use super::{ADMONITIONS, FENCE, heading, indent, joined, rule_of};

/// Their content is not shown.
const SETTINGS: &str =
    "currentmodule module highlight index contents meta role default-role sectionauthor moduleauthor";

/// A role such as `` :func:`name` `` becomes code, and `` `words <address>`_ `` keeps both.
fn inline(line: &str) -> String {
    let line = line.replace("``", "`");
    let (mut text, mut script) = (String::new(), None);
    for (place, piece) in line.split('`').enumerate() {
        if place % 2 == 1 {
            text += &script.take().map_or(format!("`{piece}`"), |mark| format!("{mark}{piece}"));
            continue;
        }
        let piece = if place > 0 { piece.trim_start_matches('_').trim_start_matches("\\ ") } else { piece };
        let role = piece
            .strip_suffix(':')
            .and_then(|rest| rest.rsplit([' ', '(']).next())
            .filter(|role| role.starts_with(':'));
        script = [(":sup", '^'), (":sub", '_')]
            .into_iter()
            .find(|(name, _)| role.is_some_and(|role| role.starts_with(name)))
            .map(|(_, mark)| mark);
        text += piece[..piece.len() - role.map_or(0, |role| role.len() + 1)].trim_end_matches("\\ ");
    }
    // Code may go on in the next line.
    if line.matches('`').count() % 2 == 1 { text.trim_end_matches('`').into() } else { text }
}

/// Where the columns of a simple table start, if `line` is one of its borders.
fn columns_of(line: &str) -> Option<Vec<usize>> {
    let starts = || (0..line.len()).filter(|at| line[*at..].starts_with('=') && !line[..*at].ends_with('='));
    line.chars().all(|c| c == '=' || c == ' ').then(|| starts().collect()).filter(|starts: &Vec<_>| starts.len() > 1)
}

/// The lines of the table whose top border is the first of `lines`.
fn table(lines: &[&str]) -> Option<Vec<String>> {
    let columns = columns_of(lines[0])?;
    let is_border = |at: usize| lines[at].trim() == lines[0].trim();
    let mut borders = (1..lines.len()).filter(|at| columns_of(lines[*at]).is_some()).take(2);
    let last = borders.find(|at| is_border(*at) && lines.get(at + 1).is_none_or(|next| next.trim().is_empty()))?;
    let row = |line: &str| {
        let mut cells = vec![String::new(); columns.len()];
        let mut place = 0;
        for c in line.chars() {
            cells[columns.partition_point(|start| *start <= place).saturating_sub(1)].push(c);
            place += 1 + usize::from(is_cjk(c));
        }
        format!(
            "| {} |",
            cells.iter().map(|cell| inline(cell.trim()).replace('|', "\\|")).collect::<Vec<_>>().join(" | ")
        )
    };
    let rule = "|---".repeat(columns.len()) + "|";
    let written = |at: usize| match at {
        _ if at == 0 || at == last => String::new(),
        _ if is_border(at) => rule.clone(),
        _ => row(lines[at]),
    };
    Some((0..=last).map(written).collect())
}

pub(crate) fn convert(text: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let (mut out, mut styles, mut at, mut margin) = (vec![String::new(); lines.len() + 1], Vec::new(), 0, 0);
    // The line after the last one that is set in further than the line at `at`.
    let end_of_block = |at: usize| {
        let within =
            lines[at + 1..].iter().take_while(|line| line.trim().is_empty() || indent(line) > indent(lines[at]));
        at + 1 + within.enumerate().filter(|(_, line)| !line.trim().is_empty()).last().map_or(0, |(last, _)| last + 1)
    };
    let code = |out: &mut Vec<String>, open: usize, end: usize, language: &str| {
        let least = lines[open + 1..end]
            .iter()
            .filter(|line| !line.trim().is_empty())
            .map(|line| indent(line))
            .min()
            .unwrap_or(0);
        (open + 1..end).for_each(|at| out[at] = lines[at].get(least..).unwrap_or_default().into());
        (out[open], out[end]) = (format!("{FENCE}{language}"), FENCE.into());
    };
    let is_blank = |at: usize| lines.get(at).is_none_or(|line| line.trim().is_empty());
    let mut number = 0;
    while let Some(line) = lines.get(at) {
        let (words, below) = (line.trim(), lines.get(at + 1).and_then(|below| rule_of(below)));
        let directive =
            words.strip_prefix(".. ").and_then(|rest| rest.split_once("::")).map(|(name, rest)| (name, rest.trim()));
        let is_among = |names: &str| directive.is_some_and(|(name, _)| names.split(' ').any(|own| own == name));
        margin = if words.is_empty() { margin } else { margin.min(indent(line)) };
        if words.is_empty() || rule_of(line).is_some() {
            at += 1;
        } else if let Some(rows) = table(&lines[at..]) {
            out[at..at + rows.len()].clone_from_slice(&rows);
            at += rows.len();
        } else if let Some(rule) = below.filter(|_| lines[at + 1].trim_end().len() + 2 >= words.chars().count()) {
            let style = (rule, at > 0 && rule_of(lines[at - 1]) == Some(rule));
            styles.extend((!styles.contains(&style)).then_some(style));
            out[at] = heading(1 + styles.iter().position(|own| *own == style).unwrap_or(0), &inline(words));
            at += 2;
        } else if is_among("code code-block sourcecode math parsed-literal doctest raw")
            && is_blank(end_of_block(at))
            && end_of_block(at) > at + 1
        {
            code(
                &mut out,
                at,
                end_of_block(at),
                directive.map_or("", |(_, language)| language.split(' ').next().unwrap_or_default()),
            );
            at = end_of_block(at) + 1;
        } else if let Some(target) = words.strip_prefix(".. _").filter(|target| target.contains("://")) {
            out[at] = target.replace('`', "");
            at += 1;
        } else if is_among(SETTINGS)
            || (directive.is_none() && (words == ".." || words.starts_with(".. ")) && !words.starts_with(".. ["))
        {
            at = end_of_block(at);
        } else if let Some((name, rest)) = directive {
            let (name, rest) = if is_among("container only rst-class") { ("", "") } else { (name, rest) };
            out[at] = format!(
                "{}{} {}",
                name,
                if is_among(ADMONITIONS) || !rest.is_empty() { ":" } else { "" },
                inline(rest)
            );
            margin = lines[at + 1..].iter().find(|line| !line.trim().is_empty()).map_or(0, |line| indent(line));
            at += 1;
        } else if let Some(lead) = words
            .strip_suffix("::")
            .filter(|_| is_blank(at + 1) && end_of_block(at) > at + 2 && is_blank(end_of_block(at)))
        {
            out[at] = inline(lead) + if lead.is_empty() || lead.ends_with(' ') { "" } else { ":" };
            code(&mut out, at + 1, end_of_block(at), "");
            at = end_of_block(at) + 1;
        } else {
            // `#.` counts on from the item above it.
            let label = words.split_once(". ").map(|(label, _)| label);
            let is_in_a_list = words.starts_with("#. ") || indent(line) > margin;
            number = label.and_then(|label| label.parse().ok()).unwrap_or(if is_in_a_list { number } else { 0usize });
            number = number.saturating_add(usize::from(label == Some("#")));
            let written = inline(line[margin..].trim_start_matches(".. "));
            out[at] = written.replacen('#', &number.to_string(), usize::from(label == Some("#")));
            at += 1;
        }
    }
    out.pop_if(|last| last.is_empty());
    joined(out)
}
