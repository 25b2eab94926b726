//! The date that a text gives itself. It counts as the start of that day in UTC, so that it shows as it was written.

use jiff::civil::Date;

use crate::Timestamp;
use crate::page::FrontMatter;

/// The keys of front matter, the most telling first.
const KEYS: [&str; 7] = ["updated", "modified", "lastmod", "date", "published", "pubDate", "created"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const MAX_HEADER_LINES: usize = 400;
const MAX_NAME_BYTES: usize = 300;

/// From its front matter, else a mail's header, else the first of `names` that holds a date, else its opening heading.
pub fn own_date(text: &str, names: &[&str]) -> Option<Timestamp> {
    let front = FrontMatter::with_any_of(text, &KEYS).unwrap_or_default();
    let stated = || KEYS.iter().find_map(|key| date_in(&front.string(key)?));
    let heading = FrontMatter::skip(text).trim_start().lines().next().and_then(|line| line.strip_prefix("# "));
    let named = || names.iter().copied().chain(front.string("title").as_deref()).chain(heading).find_map(date_in);
    Timestamp::parse(&stated().or_else(|| date_of_mail(text)).or_else(named)?.to_string())
}

/// The line of each heading that ends in a day and a time, such as `## User, 2026-03-05 14:02`, and that day.
pub fn dated_headings(text: &str) -> Vec<(usize, Timestamp)> {
    let day = |line: &str| Timestamp::parse(line.strip_prefix("##")?.rsplit_once(", ")?.1.split_once(' ')?.0);
    (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, day(line)?))).collect()
}

fn date_of_mail(text: &str) -> Option<Date> {
    let header = || text.lines().take(MAX_HEADER_LINES).take_while(|line| !line.trim().is_empty());
    let field =
        |name: &str| header().filter_map(|line| line.split_once(':')).find(|(key, _)| key.eq_ignore_ascii_case(name));
    field("from").and(field("date")).and_then(|(_, date)| date_in(date))
}

/// Such as `2026-03-05`, `20260305`, `2026年3月5日`, `5 March 2026` or `Mar 5th, 2026`. `05/03/2026` could be either.
fn date_in(name: &str) -> Option<Date> {
    let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
    let parts: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let year = |part: &str| part.parse().ok().filter(|year| part.len() == 4 && (1800..2200).contains(year));
    let number = |part: &str| part.parse::<i8>().ok().filter(|_| part.len() <= 2);
    let day = |part: &str| number(part.split(['T', 's', 'n', 'r', 't']).next()?);
    let month = |part: &str| {
        let is_it = |month: &&str| part.len() >= 3 && month.starts_with(&part.to_lowercase());
        MONTHS.iter().position(is_it).map(|index| index as i8 + 1)
    };
    let date = |year: Option<i16>, month: Option<i8>, day: Option<i8>| Date::new(year?, month?, day?).ok();
    let of_three = |three: &[&str]| {
        let (first, second, third) = (three[0], three[1], three[2]);
        date(year(first), number(second).or(month(second)), day(third))
            .or_else(|| date(year(third), month(second), day(first)))
            .or_else(|| date(year(third), month(first), day(second)))
    };
    let compact = |part: &&str| {
        let digits = part.split('T').next().filter(|digits| [8, 12, 14].contains(&digits.len()))?;
        digits
            .bytes()
            .all(|byte| byte.is_ascii_digit())
            .then(|| date(year(&digits[..4]), number(&digits[4..6]), number(&digits[6..8])))?
    };
    parts.windows(3).find_map(of_three).or_else(|| parts.iter().find_map(compact))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_found_as_people_write_it() {
        let found = |text: &str, name| own_date(text, &[name]).map(Timestamp::date);
        for name in [
            "2024-03-05.md",
            "notes_2024_3_5",
            "202403051230 Ideas",
            "会议2024年3月5日",
            "5 March 2024",
            "Mar 5th, 2024",
        ] {
            assert_eq!(found("", name).as_deref(), Some("2024-03-05"), "{name}");
        }
        let mail = "From: a@example.com\nDate: Tue, 5 Mar 2024 23:50:00 -0800\n\nHello";
        for text in
            ["---\ncreated: 2020-01-01\ndate: 2024-03-05T23:00:00-08:00\n---\n", mail, "# Stand-up, 2024-03-05\n"]
        {
            assert_eq!(found(text, "notes").as_deref(), Some("2024-03-05"), "{text}");
        }
        for name in ["05-03-2024", "v2024.13.1", "order 99887766", "2024 plans"] {
            assert_eq!(found("Date: 2024-03-05\n\nIt ends on 2024-03-05.", name), None, "{name}");
        }
    }
}
