//! What a sentence that mentions a name adds to that name's page, and under which heading.

use std::ops::Range;

use lore_engine::text::is_cjk;

use super::statements::SourceStatement;

/// The sections of a page, in their order, in English and then in Chinese.
pub(super) const HEADINGS: [&str; 8] =
    ["What it does", "Rules and limits", "Mentions", "Sources", "要点", "规则与限制", "相关内容", "来源"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    /// What opens the page, under no heading.
    Opening,
    About,
    Rule,
    Elsewhere,
    /// The source has the name as a tag.
    Tagged,
}

impl Group {
    pub(super) fn heading(self, name: &str) -> Option<&'static str> {
        let place = (self as usize).checked_sub(1)?;
        Some(HEADINGS[place + if name.contains(is_cjk) { HEADINGS.len() / 2 } else { 0 }])
    }
}

/// A sentence that opens with one of these carries on from the one before.
const BACKWARD: &str = "This |These |That |Those |It |It's |Its |They |Here|For example|For instance|However|But |And |Or |So |\
    Also|Then |Now|Instead|Let's|Otherwise|In this |In that |In other words|As a result|Therefore|Thus|Again|Next|Finally|First|\
    Second|Similarly|Likewise|Alternatively|Such |Both |See |Note that this|Notice|To do |As you |As we |As mentioned|With this|Well|Hello|\
    这|它|其|该|此|例如|但|因此|然后|否则|同时|前";
/// A sentence that holds one of these needs the text around it.
const POINTERS: &str = " above| below|the following|this example|this case|the example|this chapter|this section|as follows|\
    previous|for more |more detail|more information|page.| we | we'|let's|前款|前两款|前条|本条第|上述|下列|如下";
const RULES: &str = " must | cannot | can't | can not | only | never | not be | not allowed| not supported| shall | may not |\
    应当|不得|必须|禁止|不能|无效";

fn holds_any(words: &str, signs: &str) -> bool {
    signs.split('|').any(|sign| words.contains(sign))
}

/// Whether it is a whole sentence that makes sense away from the one before it.
pub(super) fn stands_alone(statement: &SourceStatement) -> bool {
    let words = statement.without_number();
    let is_long_enough = if words.contains(is_cjk) { words.chars().count() >= 10 } else { words.len() >= 25 };
    (words.ends_with(['.', '。', '!']) || (statement.is_item && words.len() >= 60 && !words.ends_with([':', '：'])))
        && is_long_enough
        && !statement.is_glossary_row
        && !statement.words.starts_with(['(', '（'])
        && !BACKWARD.split('|').any(|start| words.starts_with(start))
        && !words.starts_with("We ")
        && !holds_any(words, POINTERS)
}

/// Whether the name at `span` is what the sentence is about.
pub(super) fn is_subject(statement: &SourceStatement, span: &Range<usize>) -> bool {
    let start = statement.words.len() - statement.without_number().len();
    let before = statement.words.get(start..span.start).unwrap_or_default().trim_end_matches(['`', ' ', '"', '“']);
    let before = before.rsplit_once(", ").filter(|(scene, _)| scene.len() < 16).map_or(before, |(_, rest)| rest);
    ["", "a", "an", "the", "each", "every", "all"].iter().any(|article| before.eq_ignore_ascii_case(article))
}

/// How much the sentence says of the name at `span`, and its group. `is_in_its_section` if its heading is that name.
pub(super) fn judge(statement: &SourceStatement, span: &Range<usize>, is_in_its_section: bool) -> (u32, Group) {
    // `The closure…` is more often about one of an example than about all.
    let is_definite = statement.words[..span.start].eq_ignore_ascii_case("the ");
    let is_subject = is_subject(statement, span) && (is_in_its_section || !is_definite);
    let is_rule = span.start < 60 && holds_any(&statement.words, RULES);
    let signs = [
        (is_subject, 8),
        (is_in_its_section, 4),
        (is_rule, 2),
        (span.start < 40, 2),
        (statement.place < 2, 1),
        (!statement.is_item, 1),
        ((50..300).contains(&statement.words.len()), 2),
    ];
    let group = match (is_rule, is_subject) {
        (true, _) => Group::Rule,
        (_, true) => Group::About,
        _ => Group::Elsewhere,
    };
    (signs.iter().filter(|(holds, _)| *holds).map(|(_, worth)| worth).sum(), group)
}
