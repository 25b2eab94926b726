//! Chinese sentences that say what something is.

use lore_engine::text::is_cjk;
use lore_engine::text::ordinary::{COMMON, rate};

use super::definitions::{Assertion, Says};

/// These can only define. `是` alone also gives opinions and answers.
const DEFINING: [&str; 13] = [
    "是一种",
    "是一个",
    "是一款",
    "是一套",
    "是一门",
    "是一类",
    "是一项",
    "是一家",
    "是一组",
    "是一位",
    "指的是",
    "定义为",
    "とは",
];
const PURPOSES: [&str; 16] = [
    "用于",
    "用来",
    "可用于",
    "可以用来",
    "可以用于",
    "负责",
    "表示",
    "代表",
    "允许",
    "提供",
    "描述",
    "定义",
    "提出",
    "介绍",
    "说明",
    "旨在",
];
const HEDGES: [&str; 9] = ["本质上", "实际上", "其实", "通常", "主要", "一般", "就", "则", "既"];
const SORTS: [&str; 12] =
    ["子命令", "命令", "关键字", "函数", "方法", "运算符", "操作符", "类型", "变量", "模块", "字段", "工具"];
/// What a thing is called when a sentence is there to say what it is.
const KINDS: &str = "系统 服务 平台 工具 框架 中心 组件 模块 协议 算法 库 语言 团队 公司 项目 机制 模式 技术 引擎 中间件 负责人 工程师 经理 创始人";
const MIN_PREDICATE_CHARS: usize = 9;

/// `本法所称X，是指…`. An article of a law also defines with `X是…的合同` and with `…的，是X`.
pub(super) fn stipulation(sentence: &str, is_numbered: bool) -> Option<Assertion<'_>> {
    let meant =
        || ["是指", "系指", "，指"].iter().find_map(|mark| sentence.split_once(mark)).map(|(subject, _)| subject);
    let by_kind = || {
        let (subject, predicate) = sentence.split_once('是').filter(|_| is_numbered)?;
        let kind = predicate.strip_suffix('。')?.rsplit_once('的')?.1;
        ((1..=8).contains(&kind.chars().count()) && !is_remark(&sentence[subject.len()..])).then_some(subject)
    };
    let named = || {
        let last = ["的，是", "的，为"].iter().find_map(|mark| sentence.strip_suffix('。')?.rsplit_once(mark));
        last.map(|(_, name)| name).filter(|name| !name.contains(|c| "一二三四五六七八九十百".contains(c)))
    };
    let (subject, says) =
        meant().or_else(named).map(|it| (it, Says::Meaning)).or_else(|| Some((by_kind()?, Says::Kind)))?;
    let subject = without_opening(subject).trim_end_matches([' ', '，']);
    let subject =
        ["所称", "规定的", "中的"].iter().find_map(|words| subject.rsplit_once(words)).map_or(subject, |(_, it)| it);
    let (name, alias) = Assertion::split_alias(subject.trim_start_matches('的').trim());
    super::naming::stipulated(name)?;
    // `父母是…的监护人` says something of parents, and not what they are.
    let says = if rate(name) < COMMON { Says::Meaning } else { says };
    Some(Assertion { name, alias, says, is_plural: false, is_evident: true })
}

/// `X（Y）是一种…`, `X 用于…`, or `…称为“X”`.
pub(super) fn claim(sentence: &str) -> Option<Assertion<'_>> {
    let sentence = without_opening(sentence);
    let marks = DEFINING.iter().chain(&["是"]).chain(&PURPOSES);
    let found = marks.filter_map(|mark| Some((sentence.find(mark)?, *mark))).min_by_key(|(at, _)| *at);
    let stated =
        found.filter(|(at, _)| sentence[*at..].chars().count() >= MIN_PREDICATE_CHARS && !is_remark(&sentence[*at..]));
    let stated = stated.and_then(|(at, mark)| {
        let subject = HEDGES
            .iter()
            .fold(sentence[..at].trim_end_matches([' ', '，']), |subject, hedge| subject.trim_end_matches(hedge));
        let (name, alias) = Assertion::split_alias(subject.trim());
        let code =
            SORTS.iter().find_map(|sort| name.strip_suffix(sort)).map(str::trim).filter(|code| code.ends_with('`'));
        let says = if PURPOSES.contains(&mark) { Says::Purpose } else { Says::Kind };
        // Among Chinese words, one in Latin letters is nearly always a name.
        let is_foreign = !name.contains(is_cjk)
            && name.starts_with(char::is_uppercase)
            && (!name.contains(' ') || super::naming::looks_proper(name));
        let clause = sentence[at..].split(['，', '。', '：', '；']).next().unwrap_or_default();
        let names_a_kind = KINDS.split(' ').any(|kind| clause.ends_with(kind));
        let is_evident = code.is_some()
            || DEFINING.contains(&mark)
            || (says == Says::Kind && (is_foreign || alias.is_some_and(str::is_ascii) || names_a_kind));
        super::naming::term(code.unwrap_or(name)).map(|_| Assertion {
            name: code.unwrap_or(name),
            alias,
            says,
            is_plural: false,
            is_evident,
        })
    });
    stated.or_else(|| called(sentence))
}

/// `是否…`, `是为了…` and `是同一个…` say something else than what a thing is. So does half of a contrast.
fn is_remark(predicate: &str) -> bool {
    let after = predicate.strip_prefix('是').unwrap_or_default();
    let is_contrast = after.split_once('；').is_some_and(|(clause, _)| clause.chars().count() < 10);
    is_contrast
        || ["否", "为了", "因为", "由于", "通过", "同", "另", "该", "这", "那"]
            .iter()
            .any(|start| after.starts_with(start))
}

fn without_opening(sentence: &str) -> &str {
    let is_scene = |(opening, _): &(&str, &str)| {
        opening.starts_with('在') && opening.ends_with(['中', '里']) && opening.chars().count() <= 16
    };
    sentence
        .split_once('，')
        .filter(is_scene)
        .map_or(sentence, |(_, rest)| rest)
        .trim_start_matches("所谓的")
        .trim_start_matches("所谓")
}

fn called(sentence: &str) -> Option<Assertion<'_>> {
    let (before, after) =
        ["称之为", "称为", "称作", "叫做", "叫作"].iter().find_map(|words| sentence.split_once(words))?;
    let (name, alias) = Assertion::split_alias(after.split(['，', '。', '；', '：']).next()?.trim());
    let is_whole = before.chars().count() >= 10 && !before.starts_with(['这', '它']) && !before.ends_with('名');
    is_whole.then_some(Assertion { name, alias, says: Says::Name, is_plural: false, is_evident: false })
}

/// Whether the words after a term in a list describe it.
pub(super) fn describes(text: &str) -> bool {
    let opens = ["一种", "一个", "一款", "一套", "指的是", "用于", "用来", "负责", "表示"]
        .iter()
        .any(|words| text.starts_with(words));
    opens && text.chars().count() >= MIN_PREDICATE_CHARS
}
