//! A number as Excel's format code shows it.

use ssfmt::{DateSystem, FormatOptions};

/// Of a format that every workbook has. The short dates follow each reader's country, so they are written as ISO does.
pub(crate) fn built_in(id: u32) -> Option<&'static str> {
    match id {
        14 | 27..=31 | 36 | 50..=54 | 57 | 58 => Some("yyyy-mm-dd"),
        22 => Some("yyyy-mm-dd hh:mm"),
        32..=35 | 55 | 56 => Some("hh:mm:ss"),
        5..=8 | 41..=44 => Some("#,##0.00"),
        _ => ssfmt::format_code_from_id(id),
    }
}

pub(crate) fn shown(value: f64, code: Option<&str>, counts_from_1904: bool) -> String {
    let date_system = if counts_from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let options = FormatOptions { date_system, ..FormatOptions::default() };
    // Excel rounds from 15 digits, so that 2.675 goes up.
    let nudged = if value.fract() == 0.0 { value } else { value * (1.0 + f64::EPSILON) };
    let formatted = code
        .filter(|code| !code.eq_ignore_ascii_case("general"))
        .and_then(|code| ssfmt::format(nudged, code, &options).ok());
    match formatted.filter(|text| value == 0.0 || text.contains(char::is_alphanumeric)) {
        Some(text) => with_sign(text.trim(), value),
        None => format!("{value:.14e}").parse().unwrap_or(value).to_string(),
    }
}

/// Some formats mark a loss only by its colour.
pub(crate) fn with_sign(shown: &str, value: f64) -> String {
    let is_bare = value < 0.0
        && !shown.contains(['-', '−', '(', '▲', '△', ':', '/'])
        && shown.contains(|c| matches!(c, '1'..='9'));
    format!("{}{shown}", if is_bare { "-" } else { "" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_reads_as_the_sheet_shows_it() {
        for (value, code, expected) in [
            (1.5, "[h]:mm", "36:00"),
            (0.75, "h:mm AM/PM", "6:00 PM"),
            (1234.0, "00000", "01234"),
            (5551234567.0, "(000) 000-0000", "(555) 123-4567"),
            (1.5, "# ?/?", "1 1/2"),
            (2.675, "0.00", "2.68"),
            (45352.0, "mmm-yy", "Mar-24"),
            (-1234.5, "#,##0.00;[Red]#,##0.00", "-1,234.50"),
            (-1234.5, r#"_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_)"#, "$(1,234.50)"),
            (0.1 + 0.2, "General", "0.3"),
        ] {
            assert_eq!(super::shown(value, Some(code), false), expected, "{code}");
        }
    }
}
