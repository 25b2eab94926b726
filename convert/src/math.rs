//! Formulas on one line, as a person would type them: Office's own kind, and MathML.

use crate::xml::Element;

/// In brackets unless it is one term.
fn operand(text: String) -> String {
    let text = text.trim();
    let is_one_term = text.chars().count() == 1
        || text.chars().all(|c| c.is_ascii_digit() || c == '.')
        || text.chars().all(char::is_alphabetic) && text.chars().count() > 2;
    let is_enclosed =
        text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).is_some_and(|inner| !inner.contains(['(', ')']));
    if is_one_term || is_enclosed { text.into() } else { format!("({text})") }
}

fn scripted(base: String, below: String, above: String) -> String {
    let script =
        |mark, text: String| if text.trim().is_empty() { String::new() } else { format!("{mark}{}", operand(text)) };
    let is_sum = base.contains(['+', '-', '−', '/']) && base.chars().count() > 1 && !base.ends_with([')', ']', '|']);
    (if is_sum { operand(base) } else { base }) + &script('_', below) + &script('^', above)
}

fn root(degree: String, of: String) -> String {
    if degree.trim().is_empty() { format!("√({of})") } else { format!("({of})^(1/{})", operand(degree)) }
}

/// A fraction beside a number or a letter would take it into its own terms.
fn in_a_row<'a>(parts: impl Iterator<Item = (&'a Element, String)>) -> String {
    let parts: Vec<_> = parts.filter(|(_, text)| !text.is_empty()).collect();
    let is_term = |c: char| c.is_alphanumeric() || "()√".contains(c);
    let set = |(at, (part, text)): (usize, &(&Element, String))| {
        let is_touched = at.checked_sub(1).is_some_and(|before| parts[before].1.ends_with(is_term));
        let touches = parts.get(at + 1).is_some_and(|(_, after)| after.starts_with(is_term));
        match &*part.name {
            "f" | "mfrac" if is_touched || touches => format!("({text})"),
            name if touches && ["sS", "ms", "mu", "lim"].iter().any(|start| name.starts_with(start)) => {
                format!("{text} ")
            }
            _ => text.clone(),
        }
    };
    parts.iter().enumerate().map(set).collect()
}

pub(crate) fn of_office(element: &Element) -> String {
    let part = |name| element.all(name).map(of_office).collect::<String>();
    let setting = |name, usual| element.value(&[&format!("{}Pr", element.name), name]).unwrap_or(usual);
    let joined = |name, between| element.all(name).map(of_office).collect::<Vec<_>>().join(between);
    match &*element.name {
        "t" => element.all_text(),
        "" | "del" => String::new(),
        "f" if setting("type", "") == "noBar" => format!("{} over {}", part("num"), part("den")),
        "f" => format!("{}/{}", operand(part("num")), operand(part("den"))),
        "sSup" | "sSub" | "sSubSup" => scripted(part("e"), part("sub"), part("sup")),
        "sPre" => scripted(String::new(), part("sub"), part("sup")) + &part("e"),
        "limLow" => scripted(part("e"), part("lim"), String::new()),
        "limUpp" => scripted(part("e"), String::new(), part("lim")),
        "rad" => root(part("deg"), part("e")),
        "d" => [setting("begChr", "("), &joined("e", setting("sepChr", "|")), setting("endChr", ")")].concat(),
        "nary" => format!("{} {}", scripted(setting("chr", "∫").into(), part("sub"), part("sup")), part("e")),
        "func" => format!("{} {}", part("fName"), operand(part("e"))),
        "acc" => operand(part("e")) + setting("chr", "\u{302}"),
        "bar" => operand(part("e")) + "\u{305}",
        "m" => format!("[{}]", joined("mr", "; ")),
        "mr" => joined("e", ", "),
        "eqArr" => joined("e", "; "),
        "oMathPara" => joined("oMath", "; "),
        _ => in_a_row(element.children.iter().map(|child| (child, of_office(child)))),
    }
}

pub(crate) fn of_mathml(element: &Element) -> String {
    let children = || element.children.iter().filter(|child| !child.name.is_empty());
    let part = |place| children().nth(place).map(of_mathml).unwrap_or_default();
    let (joined, none) = (|between| children().map(of_mathml).collect::<Vec<_>>().join(between), String::new);
    let row = || in_a_row(children().map(|child| (child, of_mathml(child))));
    match &*element.name {
        "mi" | "mn" | "mo" | "mtext" | "ms" => {
            element.all_text().trim().replace('\u{2061}', " ").replace(['\u{2062}', '\u{2063}'], "")
        }
        "annotation" | "annotation-xml" | "mphantom" => none(),
        "mspace" => " ".into(),
        "mfrac" if element.attribute("linethickness").is_some_and(|line| line.starts_with('0')) => joined(" over "),
        "mfrac" => format!("{}/{}", operand(part(0)), operand(part(1))),
        "mover" if element.attribute("accent") == Some("true") => operand(part(0)) + &part(1),
        "msup" | "mover" => scripted(part(0), none(), part(1)),
        "msub" | "munder" => scripted(part(0), part(1), none()),
        "msubsup" | "munderover" => scripted(part(0), part(1), part(2)),
        "msqrt" => root(none(), row()),
        "mroot" => root(part(1), part(0)),
        "mfenced" => {
            [element.attribute("open").unwrap_or("("), &joined(", "), element.attribute("close").unwrap_or(")")]
                .concat()
        }
        "mtable" => joined("; "),
        "mtr" => joined(", "),
        _ => row(),
    }
}
