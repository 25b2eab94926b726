//! What the codes of the Symbol and Wingdings fonts stand for.

/// Codes 0x20 to 0x7e, and then 0xa1 to 0xe5.
const SYMBOL: [(u32, &str); 2] = [
    (0x20, " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"),
    (0xa1, "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑"),
];

/// `None` if the font is an ordinary one. A picture that has no meaning as text becomes U+FFFD.
pub(crate) fn in_font(font: &str, code: u32) -> Option<char> {
    // Word moves the codes of such fonts into the private area.
    let code = if (0xf000..0xf100).contains(&code) { code - 0xf000 } else { code };
    let known = match (&*font.to_lowercase(), code) {
        (_, 0x100..) => return None,
        ("symbol" | "wingdings" | "wingdings 2", ..=0x20) => Some(' '),
        ("symbol", 0xf2) => Some('∫'),
        ("symbol", _) => SYMBOL
            .iter()
            .rfind(|(first, _)| code >= *first)
            .and_then(|(first, all)| all.chars().nth((code - first) as usize)),
        ("wingdings", 0x6f..=0x72 | 0xa8) | ("wingdings 2", 0x2a | 0xa3) => Some('☐'),
        ("wingdings", 0xfe) | ("wingdings 2", 0x52) => Some('☑'),
        ("wingdings", 0x78 | 0xfd) | ("wingdings 2", 0x51 | 0x53 | 0x54) => Some('☒'),
        ("wingdings", 0xfc) | ("wingdings 2", 0x50) => Some('✓'),
        ("wingdings", 0xfb) | ("wingdings 2", 0x4f) => Some('✗'),
        ("wingdings", 0x6c | 0x9f) => Some('●'),
        ("wingdings", 0x6d | 0xa1) => Some('○'),
        ("wingdings", 0x6e | 0xa7) => Some('■'),
        ("wingdings", 0x4a) => Some('☺'),
        ("wingdings", 0x4c) => Some('☹'),
        ("wingdings", 0xdf | 0xe7) => Some('←'),
        ("wingdings", 0xd8 | 0xe0 | 0xe8 | 0xf0) => Some('→'),
        ("wingdings", 0xe1 | 0xe9) => Some('↑'),
        ("wingdings", 0xe2 | 0xea) => Some('↓'),
        ("wingdings" | "wingdings 2", _) => None,
        _ => return None,
    };
    Some(known.unwrap_or(char::REPLACEMENT_CHARACTER))
}

pub(crate) fn text_in_font(font: &str, text: &str) -> String {
    text.chars().map(|c| in_font(font, c.into()).unwrap_or(c)).collect()
}
