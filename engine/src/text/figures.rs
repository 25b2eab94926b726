//! The numbers, dates, versions and identifiers of a text, however they are written.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

use super::is_cjk;

/// Each word's place in its list, counted from 1 and times the step, is its number.
const NUMBER_WORDS: [(&str, usize); 5] = [
    (
        "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen",
        1,
    ),
    ("first second third fourth fifth sixth seventh eighth ninth tenth", 1),
    ("ten twenty thirty forty fifty sixty seventy eighty ninety hundred", 10),
    ("january february march april may june july august september october november december", 1),
    ("jan feb mar apr may jun jul aug sep oct nov dec", 1),
];

/// The number that `text` starts with, and what follows it.
pub fn numeral(text: &str) -> Option<(u32, &str)> {
    let (mut total, mut pending, mut length) = (0, 0, 0);
    for c in text.chars().take(8) {
        let place = |digits: &str| digits.chars().position(|digit| digit == c).map(|value| value as u32);
        let digit = ["0123456789", "０１２３４５６７８９", "零一二三四五六七八九", "〇"].into_iter().find_map(place);
        match (digit, place("十百千")) {
            (Some(digit), _) => pending = pending * 10 + digit,
            (_, Some(power)) => total += std::mem::take(&mut pending).clamp(1, 9) * 10u32.pow(power + 1),
            _ => break,
        }
        length += c.len_utf8();
    }
    (length > 0).then(|| (total + pending, &text[length..]))
}

/// Its runs of digits, with the points and commas inside them.
fn numbers_in(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|c: char| !c.is_ascii_digit() && !".,".contains(c)).map(|run| run.trim_matches(['.', ',']));
    runs.filter(|run| !run.is_empty())
}

/// `1,450.50` is `1450.5`, and `03` is `3`. `1,2` is two numbers, and the version `1.20.0` keeps its zeros.
fn values_of(number: &str) -> Vec<String> {
    let is_grouped =
        number.split(',').skip(1).all(|group| group.split('.').next().is_some_and(|digits| digits.len() == 3));
    let whole = if is_grouped { number.replace(',', "") } else { number.into() };
    let value = |one: &str| {
        let one = if one.matches('.').count() == 1 { one.trim_end_matches('0').trim_end_matches('.') } else { one };
        one.trim_start_matches('0').into()
    };
    whole.split(',').map(value).collect()
}

/// Each word that stands for a number, and each pair such as "twenty-five".
fn spelled_in(text: &str) -> Vec<usize> {
    let value = |word: &str| {
        NUMBER_WORDS.iter().find_map(|(words, step)| Some(step * (1 + words.split(' ').position(|own| own == word)?)))
    };
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphabetic()).map(value).collect();
    let pairs = words.windows(2).filter_map(|pair| Some(pair[0].filter(|tens| *tens >= 20)? + pair[1]?));
    let chinese = text.replace('两', "二");
    let chinese = chinese.split(|c| !"零〇一二三四五六七八九十百千".contains(c)).filter_map(numeral);
    words.iter().flatten().copied().chain(pairs).chain(chinese.map(|(number, _)| number as usize)).collect()
}

/// Those of `claim` that `quotes` does not have, as the claim writes them.
pub fn figures_lacking(claim: &str, quotes: &str) -> Vec<String> {
    let claim: String = claim.nfkc().collect();
    let quotes = quotes.nfkc().filter(|c| *c != '\\').collect::<String>().to_lowercase();
    let mut values: HashSet<String> = numbers_in(&quotes).flat_map(values_of).collect();
    values.extend(spelled_in(&quotes).iter().map(usize::to_string));
    let (mut lacking, mut seen) = (Vec::new(), HashSet::new());
    for word in claim.split(|c: char| is_cjk(c) || !c.is_alphanumeric() && !"_.,-:".contains(c)) {
        let word = word.trim_end_matches(['.', ',', ':', '-']);
        let is_an_identifier = word.trim_matches('_').contains('_') || word.contains("::") || word.starts_with("--");
        let is_lacking = match is_an_identifier {
            true => !quotes.contains(&word.to_lowercase()),
            false => numbers_in(word).flat_map(values_of).any(|value| !values.contains(&value)),
        };
        // "One" is often no number, and a quote with no figure may list the things that the claim counts.
        let spelled = spelled_in(&word.to_lowercase()).into_iter().max().filter(|value| *value > 1);
        let is_another = !values.is_empty() && spelled.is_some_and(|value| !values.contains(&value.to_string()));
        if (is_lacking || is_another) && seen.insert(word) {
            lacking.push(word.into());
        }
    }
    lacking
}

#[cfg(test)]
mod tests {
    use super::figures_lacking;

    #[test]
    fn a_figure_is_the_same_however_it_is_written() {
        for (claim, quote) in [
            ("It costs 1450.5 for 25MB.", "$1,450.50 for 25 MB"),
            ("Due on 2026-03-05, after 5 tries and 25 days.", "5 March 2026; five tries; twenty-five days"),
            ("保留30天，2次。", "保留三十天，共两次"),
            ("Set MAX_SIZE with --force in v1.2.3.", "`max\\_size`, --force, version 1.2.3"),
        ] {
            assert_eq!(figures_lacking(claim, quote), [""; 0]);
        }
        let lacking = figures_lacking(
            "35 MB from 2026-03-06, in 1.2.4, by max_rows; 35 or 5",
            "350 MB, 2026-03-05, 1.2.3, max_size",
        );
        assert_eq!(lacking, ["35", "2026-03-06", "1.2.4", "max_rows"]);
        assert_eq!(figures_lacking("One keeps it for thirty days, or seven.", "kept for 7 days"), ["thirty"]);
    }
}
