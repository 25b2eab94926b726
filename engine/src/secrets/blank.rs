//! Takes secrets out of text that its owner cannot be asked to mend, such as a conversation.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::shapes::is_placeholder;
use super::{compiled, patterns_for, private_keys, without_escapes};

const MARK: &str = "[secret]";

/// People paste their settings into a chat, and the values there have no shape of their own.
static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(?i:pass(?:w(?:or)?d|phrase)?|pwd|secret|token|(?:api|access|secret|private)[_ -]?key)";
    let name = format!(r#"(?<name>{word}(?i:_key|_base|_value|_?\d+|_prod\w*|_live)*)["'`*]*(?: *(?::|=>?) *| is )"#);
    let flag = r"--(?:password|token|secret|api-key) | -p| (?:-u|--user) [\w.@-]+:";
    let value =
        r#""(?<double>[!#-~][ !#-~]{5,199})"|'(?<single>[!-&(-~][ -&(-~]{5,199})'|["'`]?(?<bare>[!#-&(-_a-~]{6,})"#;
    compiled(&format!(r"(?:{name}|{flag})[ *]*(?:{value})"))
});

/// Where the value of a match of [`ASSIGNED`] is, unless it is code or an ordinary word.
fn assigned_secret(groups: &Captures) -> Option<Range<usize>> {
    let (name, quoted) = (groups.name("name"), groups.name("double").or(groups.name("single")));
    let value = quoted.or(groups.name("bare"))?;
    let (name, text) = (name.map_or(&[][..], |name| name.as_bytes()), value.as_bytes());
    let has = |test: fn(&u8) -> bool| text.iter().any(test);
    let is_of_the_environment = !name.is_empty() && !name.iter().any(u8::is_ascii_lowercase);
    let is_password = name.to_ascii_lowercase().starts_with(b"pass");
    // In code the value is a name or a call, which seldom has a digit.
    let is_code = quoted.is_none() && has(|c| b"([".contains(c)) || b"$<{".contains(&text[0]);
    let is_secret = match has(u8::is_ascii_digit) {
        true => has(u8::is_ascii_alphabetic) || is_password || is_of_the_environment,
        false => !is_code && (is_of_the_environment || (is_password && quoted.is_some())),
    };
    is_secret.then(|| value.range())
}

/// The text with a mark for each secret, and how many there were.
pub fn blanked(text: &str) -> (String, usize) {
    let plain = without_escapes(text.as_bytes());
    let plain = String::from_utf8_lossy(&plain);
    let line_end = |at: usize| plain[at..].find('\n').map_or(plain.len(), |end| at + end);
    let mut spans: Vec<Range<usize>> =
        private_keys(&plain).into_iter().map(|key| key.start..line_end(key.end)).collect();
    for (kind, pattern) in patterns_for(plain.as_bytes()) {
        let secrets =
            pattern.captures_iter(plain.as_bytes()).filter_map(|groups| groups.iter().skip(2).flatten().next());
        let real = secrets.filter(|secret| !is_placeholder(kind, &String::from_utf8_lossy(secret.as_bytes())));
        spans.extend(real.map(|secret| secret.range()));
    }
    spans.extend(ASSIGNED.captures_iter(plain.as_bytes()).filter_map(|groups| assigned_secret(&groups)));
    if spans.is_empty() {
        return (text.into(), 0);
    }

    spans.sort_by_key(|span| span.start);
    let (mut kept, mut done, mut count) = (String::new(), 0, 0);
    for span in spans {
        if span.start >= done {
            kept.extend([&plain[done..plain.floor_char_boundary(span.start)], MARK]);
            count += 1;
        }
        done = done.max(plain.ceil_char_boundary(span.end));
    }
    (kept + &plain[done..], count)
}

#[cfg(test)]
mod tests {
    use super::blanked;

    #[test]
    fn a_value_with_no_shape_is_blanked_whole_and_code_stays() {
        for (before, value, after) in [
            ("SECRET_KEY_BASE=", "9f8e7d6c5b4a", "\n"),
            ("PASSWORD=", "Xk9;mP2vLq8w", " next"),
            ("POSTGRES_PASSWORD=", "correcthorsebattery", ""),
            ("password: ", "84629173", ""),
            ("password = \"", "Abcd12(efgh99ZZ", "\""),
            ("'passphrase': '", "blue horse stable", "',"),
        ] {
            assert_eq!(blanked(&[before, value, after].concat()).0, [before, "[secret]", after].concat());
        }
        for code in
            ["let token = next_token();", "PASSWORD=$DB_PASSWORD", "TOKEN = os.environ[name]", "max_token: 100000"]
        {
            assert_eq!(blanked(code).0, code);
        }
    }
}
