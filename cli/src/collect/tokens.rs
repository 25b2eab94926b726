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
/// One of these may also be what names the page, as in a link that shares it.
const PERHAPS_CREDENTIALS: [&str; 8] = ["token", "key", "sig", "auth", "code", "session", "sessionid", "ticket"];

/// An address as it may be stored, and the tokens that it had.
pub(super) fn without_tokens(url: &Url) -> (Url, Vec<String>) {
    let (mut clean, mut tokens, mut pairs) = (url.clone(), Vec::new(), Vec::new());
    for pair in url.query().unwrap_or_default().split('&') {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let plain = name.to_lowercase().replace(['-', '_', '.'], "");
        let is_random = value.len() >= 16 && value.contains(char::is_alphabetic) && value.contains(char::is_numeric);
        let stand_in = if value.is_empty() || value.starts_with(REDACTED) {
            None
        } else if CREDENTIALS.iter().any(|ending| plain.ends_with(ending)) {
            Some(REDACTED.to_owned())
        } else if PERHAPS_CREDENTIALS.iter().any(|ending| plain.ends_with(ending)) && (is_random || plain == "token") {
            // Enough to keep two such pages apart, and too little to confirm a guess.
            Some(format!("{REDACTED}-{}", &sha256(value)[..6]))
        } else {
            None
        };
        if stand_in.is_some() {
            tokens.extend([value.to_owned(), percent_decode_str(value).decode_utf8_lossy().into()]);
        }
        pairs.push(stand_in.map_or(pair.into(), |stand_in| format!("{name}={stand_in}")));
    }
    if !tokens.is_empty() {
        clean.set_query(Some(&pairs.join("&")));
    }
    (clean, tokens)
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
