//! Whether some words can be the name of a thing, and how a page would title it.

use lore_engine::text::ordinary::{COMMON, chinese_words, rate};
use lore_engine::text::{Term, is_cjk, names};

/// A name holds none of these.
const GRAMMAR: &str = "a about above after all also an and another any are as at be because before below between both but by \
    can certain current different do does each either even every few first following from further he her here his how however i if \
    in into is it its just last later latter former let many more most much my new next no not now often on once one only or other our \
    own previous same second several she should since so some sometimes still such than that the their them then there therefore these \
    they third this those though three thus to today two usually very was we what when where whether which while who why will with \
    without you your good bad nice great big important useful common typical possible easy better best improved related get getting";
/// These are about the text, or about its argument. A name does not end in one.
const TALK: &str = "abstract advantage aim alternative answer appendix approach article background basic benefit bug case caveat change \
    changelog chapter conclusion content default definition description detail difference doc document documentation downside everything \
    example exception explanation fact faq feature fix gist goal guide idea improvement index intro introduction issue item \
    limitation link misc name note nothing option outcome output input overview page part plan point post problem purpose question \
    readme reason recommendation reference release requirement resource result rule section solution something source start started step tutorial \
    summary syntax takeaway thank thing tip todo topic trick untitled update usage use value warning way work";
/// A name holds none of the first of these, starts with none of the second, and ends with none of the third.
const CJK_GRAMMAR: [&str; 3] = [
    "的了这那它我你他她们吗呢被让是和与或及把将都也就还",
    "其该此每没不而但在将很更最若即仍已才又却于从到为以些个",
    "不在将很更即仍已才又却于从到以要会能只仅再并",
];
/// What holds one of these is a clause.
const CJK_VERBS: &str = "显示出 强调 表明 认为 指出 包括 成为 意味";
const CJK_TALK: &str = "问题 目标 原因 结论 区别 重点 关键 核心 结果 例子 示例 目的 做法 思路 价值 意义 答案 摘要 概述 简介 介绍 总结 注意 \
    说明 来源 参考 关联 相关 背景 下面 上面 本文 本章 本节 本页 内容 情况 东西 一点 方面 优点 缺点 好处 前提 作用 特点 定义 观点 判断 建议 \
    提示 部分 方式 方法 首先 然后 如果 因此 所以 可能 应该 现在 当前 真正 贡献 启发 主线 一句话 链接 如何 什么 尽量 必须 需要 可以 使用 参阅 通常 一般 默认";

pub(super) fn is_listed(list: &str, word: &str) -> bool {
    // Most words are nowhere in the list, which is much quicker to see.
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}

pub(super) fn is_grammar(word: &str) -> bool {
    is_listed(GRAMMAR, &word.to_lowercase())
}

/// `written` as a term, if it can be a name. Code is still in its backticks.
pub(super) fn term(written: &str) -> Option<Term> {
    let unquoted = |(open, close): &(char, char)| written.trim().strip_prefix(*open)?.strip_suffix(*close);
    let written =
        [('"', '"'), ('“', '”'), ('「', '」'), ('《', '》')].iter().find_map(unquoted).unwrap_or(written).trim();
    match written.strip_prefix('`').and_then(|code| code.strip_suffix('`')) {
        Some(code) => identifier(code.trim_end_matches("()")),
        None => is_phrase(written).then(|| Term { name: capitalised(written), is_identifier: false }),
    }
}

/// A tag is its author's own word for a subject, so it needs less to be a name.
pub(super) fn tag(written: &str) -> Option<Term> {
    let name = names::file_name(written.trim_matches(['#', '[', ']', ' '])).replace('_', " ");
    let is_name = name.contains(char::is_alphabetic) && name.chars().nth(1).is_some() && !is_talk(&name);
    is_name.then_some(Term { name, is_identifier: false })
}

fn is_talk(word: &str) -> bool {
    let word = word.to_lowercase();
    [Some(&*word), word.strip_suffix('s'), word.strip_suffix("es")]
        .into_iter()
        .flatten()
        .any(|word| is_listed(TALK, word))
}

fn identifier(code: &str) -> Option<Term> {
    let is_plain = code.chars().all(|c| c.is_alphanumeric() || " _-.:$".contains(c));
    let is_example =
        code.split([' ', '-', '_', '.', '$']).any(|part| is_listed("foo bar baz spam eggs my example", part));
    let starts_well = code.starts_with(|c: char| c.is_alphabetic() || c == '$' || c == '_');
    let is_name =
        is_plain && starts_well && !is_example && code.split(' ').all(|word| word.len() > 1 && !word.starts_with('-'));
    let is_word =
        code.starts_with(char::is_uppercase) && code.len() > 4 && code.chars().skip(1).all(char::is_lowercase);
    (is_name && code.len() <= 48 && code.split(' ').count() <= 3)
        .then(|| Term { name: code.into(), is_identifier: !is_word })
}

fn is_phrase(name: &str) -> bool {
    let words: Vec<&str> =
        name.split(|c: char| c.is_whitespace() || is_cjk(c)).filter(|word| !word.is_empty()).collect();
    let cjk: String = name.chars().filter(|c| is_cjk(*c)).collect();
    let is_proper = words.len() > 1 && words.iter().all(|word| !word.starts_with(char::is_lowercase));
    // `IT` and `WHO` are names.
    let is_grammar = |word: &&str| is_grammar(word) && (word.len() == 1 || word.contains(char::is_lowercase));
    let ends_in_talk = words
        .last()
        .filter(|last| name.ends_with(**last))
        .is_some_and(|last| ["of", "for"].contains(last) || (is_talk(last) && !is_proper));
    let bare = without_longer_words(name);
    let [within, opening, closing] = CJK_GRAMMAR.map(|listed| move |c: char| listed.contains(c));
    name.chars().all(|c| c.is_alphanumeric() || " -+#./_&".contains(c))
        && name.starts_with(|c: char| c.is_alphabetic() || c == '.')
        && !name.ends_with(['.', '/', '-'])
        && !name.to_lowercase().starts_with("for ")
        && name.chars().count() >= 2
        && words.len() <= if is_proper { 5 } else { 3 }
        && cjk.chars().count() <= 10
        && !words.iter().any(is_grammar)
        && !ends_in_talk
        && !CJK_VERBS.split(' ').any(|verb| name.contains(verb))
        && !(bare.contains(within) || bare.starts_with(opening) || bare.ends_with(closing))
        && !CJK_TALK.split_whitespace().any(|talk| name.ends_with(talk) || name.starts_with(talk))
}

/// Within a word such as `赠与` or `被告`, a character is no grammar. Only the others stay.
fn without_longer_words(name: &str) -> String {
    if !name.contains(is_cjk) {
        return name.into();
    }
    let points = |word: &str| word.starts_with(['这', '那', '它', '我', '你', '他', '她', '其', '该', '此', '每']);
    let is_content = |word: &str| word.chars().nth(1).is_some() && !points(word) && rate(word) < 10.0 * COMMON;
    chinese_words(name).into_iter().map(|word| if is_content(word) { "·" } else { word }).collect()
}

/// A name that a text gives a meaning to may be any few words.
pub(super) fn stipulated(written: &str) -> Option<Term> {
    let name = written.trim().trim_matches(['"', '“', '”', '‘', '’', '「', '」']);
    let name = ["the ", "a ", "an "].iter().find_map(|article| name.strip_prefix(article)).unwrap_or(name);
    let is_few_words = match name.contains(is_cjk) {
        true => {
            let is_clause = without_longer_words(name).contains(['的', '了', '是', '这', '那', '它', '或', '和', '其']);
            (2..=12).contains(&name.chars().count()) && !is_clause && !name.starts_with(['本', '前'])
        }
        false => name.len() > 1 && name.split(' ').count() <= 5 && !is_grammar(name),
    };
    let is_plain =
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || " -".contains(c));
    term(written).or((is_few_words && is_plain).then(|| Term { name: capitalised(name), is_identifier: false }))
}

/// Whether its spelling alone shows it to be a name, as that of `gRPC` or `Apache Kafka` does.
pub(super) fn looks_proper(name: &str) -> bool {
    let is_phrase = name.chars().filter(|c| is_cjk(*c)).count() > 4;
    !is_phrase && name.chars().skip(1).any(|c| c.is_uppercase() || c.is_ascii_digit() || "+#".contains(c))
}

fn capitalised(name: &str) -> String {
    let is_words = name.chars().all(|c| c.is_lowercase() || c == ' ');
    name.chars()
        .take(1)
        .flat_map(|c| if is_words { c.to_uppercase().collect() } else { vec![c] })
        .chain(name.chars().skip(1))
        .collect()
}

pub(super) fn singular(plural: &str) -> String {
    let ends = |ends: &[&str]| ends.iter().any(|end| plural.ends_with(end));
    match plural.strip_suffix("ies") {
        _ if ends(&["ss", "us", "sis", "series"]) => plural.into(),
        Some(stem) if !ends(&["ookies", "ovies"]) => format!("{stem}y"),
        _ if ends(&["xes", "sses", "shes", "tches", "nches", "iases", "tuses"]) => plural[..plural.len() - 2].into(),
        _ => plural.strip_suffix('s').unwrap_or(plural).into(),
    }
}

/// What a title or a heading is about, without its number and its opening verb.
pub(super) fn subject_of(heading: &str) -> &str {
    let heading = heading.trim_start_matches(|c: char| c.is_ascii_digit() || ".、) ".contains(c));
    let opening = [
        "working with ",
        "introduction to ",
        "about ",
        "using ",
        "understanding ",
        "what is ",
        "what are ",
        "the ",
        "a ",
        "an ",
        "什么是",
        "使用",
        "关于",
    ];
    let rest = opening.iter().fold(heading, |rest, words| {
        rest.split_at_checked(words.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(words))
            .map_or(rest, |(_, rest)| rest)
    });
    rest.split(['(', '（']).next().unwrap_or(rest).trim().trim_end_matches(['?', '？', ':', '：'])
}
