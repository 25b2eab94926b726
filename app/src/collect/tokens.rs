//! Keeps the tokens in a web address out of the log. They are used for the one request, and never stored.

use lore_engine::sha256;
use percent_encoding::percent_decode_str;
use url::Url;

/// Stands where a token was, so that the source is known to need one.
const REDACTED: &str = "redacted";
/// A parameter whose name ends so lets the reader in, and says nothing of what they read.
const CREDENTIALS: [&str; 17] = [
    "accesstoken",
    "authtoken",
    "apitoken",
    "privatetoken",
    "idtoken",
    "refreshtoken",
    "securitytoken",
    "apikey",
    "accesskey",
    "accesskeyid",
    "secret",
    "password",
    "passwd",
    "pwd",
    "signature",
    "credential",
    "jwt",
];
/// So does one that ends so, if its value is long enough. It may also be all that names the page, as in a link that shares it.
const PERHAPS_CREDENTIALS: [&str; 5] = ["token", "sig", "auth", "session", "sessionid"];
/// These are as often the name of a thing, so only a value that looks random counts.
const SELDOM_CREDENTIALS: [&str; 7] = ["key", "code", "ticket", "sharekey", "accesscode", "authcode", "invitecode"];

/// An address as it may be stored, and the tokens that it had.
pub(super) fn without_tokens(url: &Url) -> (Url, Vec<String>) {
    let (mut clean, mut cleaner) =
        (url.clone(), Cleaner { tokens: Vec::new(), names_its_page: url.path().matches('/').count() > 1 });
    cleaner.names_its_page |= url.path().contains('.');
    let (path, query) = (cleaner.pairs(url.path(), ";", "="), url.query().map(|query| cleaner.pairs(query, "&", "=")));
    if !cleaner.tokens.is_empty() {
        clean.set_path(&path);
        clean.set_query(query.as_deref());
    }
    (clean, cleaner.tokens)
}

struct Cleaner {
    tokens: Vec<String>,
    /// Whether the path says which page it is, so that a renewed token leads to the same source.
    names_its_page: bool,
}

impl Cleaner {
    fn pairs(&mut self, text: &str, between: &str, equals: &str) -> String {
        let pair = |pair: &str| match pair.split_once(equals).filter(|(name, _)| !name.contains('/')) {
            Some((name, value)) => format!("{name}{equals}{}", self.value(name, value)),
            None => pair.into(),
        };
        text.split(between).map(pair).collect::<Vec<_>>().join(between)
    }

    fn value(&mut self, name: &str, value: &str) -> String {
        let name = name.to_lowercase().replace(['-', '_', '.'], "");
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let classes = [char::is_lowercase, char::is_uppercase, char::is_numeric];
        let is_random = value.len() >= 16 && classes.into_iter().filter(|class| value.contains(class)).count() > 1;
        let is_likely = ends_in(&PERHAPS_CREDENTIALS) && value.len() >= 6;
        let stand_in = if value.is_empty() || value.starts_with(REDACTED) {
            return value.into();
        } else if ends_in(&CREDENTIALS) || (is_likely && self.names_its_page) {
            REDACTED.to_owned()
        } else if is_likely || (SELDOM_CREDENTIALS.contains(&name.as_str()) && is_random) {
            // Enough to keep two such pages apart, and too little to confirm a guess.
            format!("{REDACTED}-{}", &sha256(value)[..6])
        } else {
            // It may be another address, with parameters of its own.
            let Some((address, query)) = value.split_once("%3F") else { return value.into() };
            return format!("{address}%3F{}", self.pairs(query, "%26", "%3D"));
        };
        self.tokens.extend([value.to_owned(), percent_decode_str(value).decode_utf8_lossy().into()]);
        stand_in
    }
}

pub(super) fn had_token(url: &Url) -> bool {
    url.query_pairs().any(|(_, value)| value.split('-').next() == Some(REDACTED))
}

/// A page may repeat its own address, in its links or its scripts.
pub(super) fn mask(bytes: &mut [u8], tokens: &[String]) {
    const MIN_BYTES: usize = 8;
    for token in tokens.iter().map(String::as_bytes).filter(|token| token.len() >= MIN_BYTES) {
        for at in 0..bytes.len() {
            if bytes[at..].starts_with(token) {
                bytes[at..][..token.len()].fill(b'x');
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_wherever_it_stands_and_a_name_stays() {
        let clean = |rest: &str| {
            let url = Url::parse(&format!("https://example.com{rest}")).unwrap();
            without_tokens(&url).0.as_str()["https://example.com".len()..].to_owned()
        };
        for (given, stored) in [
            ("/a.md?share_token=IiKqZxLmPvNwTbHj&page=2", "/a.md?share_token=redacted&page=2"),
            ("/docs/a;jsessionid=Hh7Kq9Zx2L", "/docs/a;jsessionid=redacted"),
            ("/docs/a?next=%2Fx%3Fa%3D1%26token%3DHh7Kq9Zx2L", "/docs/a?next=%2Fx%3Fa%3D1%26token%3Dredacted"),
            ("/shop?productcode=WH1000XM5BLACK2024EU&token=BTC", "/shop?productcode=WH1000XM5BLACK2024EU&token=BTC"),
        ] {
            assert_eq!(clean(given), stored);
        }
        let [one, other] = ["EeKqZxLmPvNwTbHj", "FfKqZxLmPvNwTbHj"].map(|key| clean(&format!("/view?key={key}")));
        assert!(one != other && one.starts_with("/view?key=redacted-"));
    }
}
