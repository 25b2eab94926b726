//! The numbers of list items, as documents show them.

#[derive(Clone, Copy)]
pub(crate) enum Numerals {
    Decimal,
    TwoDigits,
    Letters { is_upper: bool },
    Roman { is_upper: bool },
    Chinese,
    Circled,
    Stems,
}

impl Numerals {
    /// By the name that Word gives it, or by its first number, as OpenDocument and HTML do.
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "lowerLetter" | "a" | "upperLetter" | "A" => Self::Letters { is_upper: name.starts_with(['u', 'A']) },
            "lowerRoman" | "i" | "upperRoman" | "I" => Self::Roman { is_upper: name.starts_with(['u', 'I']) },
            "decimalZero" => Self::TwoDigits,
            "ideographTraditional" => Self::Stems,
            _ if name.contains("EnclosedCircle") || name.starts_with('①') => Self::Circled,
            _ if ["chinese", "japanese", "taiwanese", "ideograph", "一"]
                .iter()
                .any(|start| name.starts_with(start)) =>
            {
                Self::Chinese
            }
            _ => Self::Decimal,
        }
    }

    pub(crate) fn of(self, number: usize) -> String {
        let cased = |text: String, is_upper| if is_upper { text.to_uppercase() } else { text };
        match self {
            Self::TwoDigits => format!("{number:02}"),
            // After z, Word goes on with aa and bb.
            Self::Letters { is_upper } if (1..1000).contains(&number) => {
                cased(char::from(b'a' + ((number - 1) % 26) as u8).to_string().repeat((number - 1) / 26 + 1), is_upper)
            }
            Self::Roman { is_upper } if (1..4000).contains(&number) => cased(roman(number), is_upper),
            Self::Chinese if (1..10_000).contains(&number) => chinese(number),
            Self::Circled if (1..=20).contains(&number) => ('①'..='⑳').skip(number - 1).take(1).collect(),
            Self::Stems if (1..=10).contains(&number) => {
                "甲乙丙丁戊己庚辛壬癸".chars().skip(number - 1).take(1).collect()
            }
            _ => number.to_string(),
        }
    }
}

fn roman(mut number: usize) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let signs = values.into_iter().zip("m cm d cd c xc l xl x ix v iv i".split(' '));
    let take = |(value, sign): (usize, &str)| {
        let times = number / value;
        number %= value;
        sign.repeat(times)
    };
    signs.map(take).collect()
}

fn chinese(number: usize) -> String {
    let mut text = String::new();
    for (place, unit) in [(1000, "千"), (100, "百"), (10, "十"), (1, "")] {
        match number / place % 10 {
            0 if text.is_empty() || text.ends_with('零') => {}
            0 => text.push('零'),
            1 if place == 10 && text.is_empty() => text += unit,
            digit => text.extend("零一二三四五六七八九".chars().nth(digit).into_iter().chain(unit.chars())),
        }
    }
    text.trim_end_matches('零').into()
}
