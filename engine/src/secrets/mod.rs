//! The gate that keeps credentials out of a log that never forgets.

mod blank;
mod shapes;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use encoding_rs::{UTF_16BE, UTF_16LE};
use regex::bytes::{Regex, RegexBuilder};
use serde_json::json;

pub use self::blank::blanked;
use self::shapes::{PRIVATE_KEY, SHAPES, is_placeholder};
use crate::text::{one_line, shorten};
use crate::{Code, Error, Result, packed};

/// On a line, this says that what looks like a secret there is none.
pub const ALLOW_MARK: &str = "lore:allow-secret";

/// A key may touch Chinese text, an underscore or an escape such as `\n` or `%3D`, but is not the end of a word.
const WORD_START: &str = r"(?:^|[^A-Za-z0-9]|\\.|%..)";

/// Finds the kinds that a text might hold, so that a command compiles only the patterns which it needs.
static HINTS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let hints =
        SHAPES.iter().enumerate().flat_map(|(shape, (_, hints, _))| hints.iter().map(move |hint| (*hint, shape)));
    let (hints, shapes): (Vec<&str>, Vec<usize>) = hints.unzip();
    (AhoCorasick::builder().ascii_case_insensitive(true).build(hints).expect("the hints are constant"), shapes)
});
static PATTERNS: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

fn compiled(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the patterns are constant and tested")
}

/// Each kind that `text` might hold, with its pattern.
fn patterns_for(text: &[u8]) -> impl Iterator<Item = (&'static str, &'static Regex)> + use<> {
    let mut is_hinted = [false; SHAPES.len()];
    HINTS.0.find_overlapping_iter(text).for_each(|hint| is_hinted[HINTS.1[hint.pattern()]] = true);
    SHAPES.iter().enumerate().filter(move |(index, _)| is_hinted[*index]).map(|(index, (kind, _, shape))| {
        let start = if shape.starts_with(':') { "" } else { WORD_START };
        (*kind, PATTERNS[index].get_or_init(|| compiled(&format!("{start}({shape})"))))
    })
}

struct Found {
    kind: &'static str,
    /// Such as "on line 3".
    place: String,
}

/// The first secret of each kind in `text`, other than those that `known` has too.
fn find(text: &[u8], known: &str) -> Vec<Found> {
    let (text, known) = (without_escapes(text), without_escapes(known.as_bytes()));
    let (mut found, mut taken) = (Vec::new(), Vec::<Range<usize>>::new());
    for (kind, pattern) in patterns_for(&text) {
        for groups in pattern.captures_iter(&text) {
            let mut groups = groups.iter().skip(1).flatten();
            let (Some(whole), Some(secret)) = (groups.next(), groups.next()) else { continue };
            // A key of Anthropic's has the shape of OpenAI's too.
            let is_named = taken.iter().any(|other| other.end == secret.end());
            let is_known = || known.windows(secret.len()).any(|bytes| bytes == secret.as_bytes());
            if is_named || is_placeholder(kind, &String::from_utf8_lossy(secret.as_bytes())) {
                continue;
            }
            if !is_allowed(&text, whole.start()) && !is_known() {
                let line = text[..whole.start()].iter().filter(|byte| **byte == b'\n').count() + 1;
                found.push(Found { kind, place: format!("on line {line}") });
                taken.push(secret.range());
                break;
            }
        }
    }
    found
}

/// Markdown writes `_` as `\_`.
fn without_escapes(text: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| compiled(r"\\+_"));
    if text.contains(&b'\\') { ESCAPE.replace_all(text, b"_") } else { text.into() }
}

fn is_allowed(text: &[u8], at: usize) -> bool {
    const MAX_DISTANCE: usize = 4096;
    let before = text[at.saturating_sub(MAX_DISTANCE)..at].rsplit(|byte| *byte == b'\n').next();
    let after = text[at..text.len().min(at + MAX_DISTANCE)].split(|byte| *byte == b'\n').next();
    before.into_iter().chain(after).any(|side| String::from_utf8_lossy(side).contains(ALLOW_MARK))
}

/// Looks through a whole file, in any encoding, and through whatever is packed in it.
fn find_in_file(bytes: &[u8]) -> Vec<Found> {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"</?\w+:(?:r|t|rPr|proofErr|rFonts|lang|sz\w*|[biu])\b[^<>]*>"));
    static WIDE_ASCII: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?:[ -~]\x00){8}"));
    let in_any_encoding = |bytes: &[u8]| {
        let mut found = find(bytes, "");
        // Every other encoding keeps ASCII as it is. UTF-16 is tried in any file, as it may have no byte-order mark.
        if bytes.contains(&0) && WIDE_ASCII.is_match(bytes) {
            for encoding in [UTF_16LE, UTF_16BE] {
                if found.is_empty() {
                    found = find(encoding.decode(bytes).0.as_bytes(), "");
                }
            }
        }
        found
    };
    let mut found = in_any_encoding(bytes);
    packed::each_part(bytes, |name, plain, _| {
        // Office cuts text into runs wherever its spelling or its looks change.
        let plain = if name.ends_with(".xml") { TAG.replace_all(plain, b"") } else { plain.into() };
        for Found { kind, .. } in in_any_encoding(&plain) {
            let is_plain = !name.is_empty() && find(name.as_bytes(), "").is_empty();
            let part = if is_plain { shorten(&one_line(name), 60) } else { "a compressed part".into() };
            if found.iter().all(|known| known.kind != kind) {
                found.push(Found { kind, place: format!("in {part}") });
            }
        }
    });
    found
}

pub fn kinds(text: impl AsRef<[u8]>) -> Vec<&'static str> {
    find(text.as_ref(), "").into_iter().map(|found| found.kind).collect()
}

/// Refuses `text` if it holds a secret, naming each kind and its first line but never the secret.
pub fn refuse(text: impl AsRef<[u8]>, what: &str, next_step: &str) -> Result<()> {
    refusal(&find(text.as_ref(), ""), what, next_step)
}

/// Refuses only the secrets that `known`, the version before, lacks. Someone has let the others in already.
pub fn refuse_new(text: &str, known: &str, what: &str, next_step: &str) -> Result<()> {
    refusal(&find(text.as_bytes(), known), what, next_step)
}

/// Refuses a file that holds a secret, even inside a document or an archive.
pub fn refuse_in_file(bytes: &[u8], what: &str, next_step: &str) -> Result<()> {
    refusal(&find_in_file(bytes), what, next_step)
}

fn refusal(found: &[Found], what: &str, next_step: &str) -> Result<()> {
    if found.is_empty() {
        return Ok(());
    }
    let places: Vec<_> = found.iter().map(|Found { kind, place }| format!("{kind} {place}")).collect();
    let kinds: Vec<_> = found.iter().map(|found| found.kind).collect();
    let cause = format!("{what} seems to hold a secret ({})", places.join(", "));
    Err(Error::new(Code::SensitiveContentDetected, cause, next_step).with_details(json!({ "kinds": kinds })))
}

/// Where a text's private keys are. Each runs to its last line, or to the end of the text if it has none.
pub fn private_keys(text: &str) -> Vec<Range<usize>> {
    static START: LazyLock<Regex> = LazyLock::new(|| compiled(PRIVATE_KEY.2));
    let mut keys: Vec<Range<usize>> = Vec::new();
    if text.contains("PRIVATE KEY") {
        for start in START.find_iter(text.as_bytes()).map(|key| key.start()) {
            if keys.last().is_none_or(|last| last.end <= start) {
                keys.push(start..text[start..].find("-----END ").map_or(text.len(), |end| start + end + 1));
            }
        }
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each `@n` becomes that many letters and digits, and each `#n` that many hex digits.
    fn filled(sample: &str) -> String {
        let fill = |groups: &regex::bytes::Captures| {
            let alphabet: &[u8] = if &groups[1] == b"@" { b"aB3dE5gH7j" } else { b"a73f0c9e" };
            let length = String::from_utf8_lossy(&groups[2]).parse().unwrap();
            Vec::from_iter(alphabet.iter().copied().cycle().take(length))
        };
        String::from_utf8(compiled(r"([@#])(\d+)").replace_all(sample.as_bytes(), fill).into()).unwrap()
    }

    #[test]
    fn each_kind_is_named_with_its_line_and_never_echoed() {
        let (key, capitals) = (format!("-----BEGIN {} KEY-----\n@64", "RSA PRIVATE"), "A1".repeat(29));
        let (aws, age) = (format!("AKIA{}", &capitals[..16]), format!("AGE-SECRET-KEY-1{capitals}"));
        let samples = [
            &*key,
            &aws,
            "gho_@36",
            "glrt-@20",
            "xoxc-1234-@40",
            "sk-ant-api03-@50",
            "AIza@35",
            "sk_live_@24",
            "sk-proj-@50",
            "aws_secret_access_key = @40",
            "AccountKey=@86",
            "ya29.@150",
            "eyJ@20.eyJ@20.@43",
            "npm_@36",
            "pypi-AgE@90",
            "rubygems_#48",
            "dckr_pat_@27",
            "hf_@34",
            "gsk_@52",
            "xai-@80",
            "pplx-@48",
            "r8_@37",
            "SG.@22.@43",
            "#32-us6",
            "SK#32",
            "110201543:AA@33",
            "discord.com/api/webhooks/113355779911335577/@68",
            "dop_v1_#64",
            "shpat_#32",
            "sq0atp-@22",
            "ATATT3@186",
            "lin_api_@40",
            "ntn_@46",
            "PMAK-#24-#34",
            "dapi#32",
            "glsa_@32_#8",
            "sntryu_#64",
            "sbp_#40",
            "hvs.@90",
            "@14.atlasv1.@67",
            "dp.pt.@43",
            "pul-#40",
            "tskey-auth-@12-@32",
            &age,
            "LTAI@20",
            "AKID@32",
            "postgres://app:@16@db.example.com/app",
            "https://example.com/a?page=2&access_token=@30",
            "Authorization: Bearer @40",
        ];
        assert_eq!(samples.len(), SHAPES.len());
        for (sample, (kind, ..)) in samples.iter().zip(SHAPES) {
            let error = refuse(format!("one\n密钥{} end", filled(sample)), "the note", "Remove it").expect_err(kind);
            assert_eq!(error.cause, format!("the note seems to hold a secret ({kind} on line 2)"));
        }
    }

    #[test]
    fn a_key_is_found_whatever_it_touches() {
        let samples = [
            r"x\nghp_@36",
            "_ghp_@36_",
            "TOKEN_ghp_@36",
            "a%3Dghp_@36",
            r"ghp\_@36",
            "whsec_@36",
            "https://a.example.net/cb#access_token=@28",
            "https://a.example.net/c/f?sv=2020&sig=@43%3D",
            "https://a.example.net/x?user=app&password=@14",
            "postgres://app:MyPassw0rd@8@db.internal/app",
            "GOCSPX-@36",
            "task-runner-ghp_@36",
            "risk-sk-proj-@36",
            "sk-YOUR_OPENAI_API_KEY_GOES_HERE_PLEASE, or sk-@48",
        ];
        for sample in samples {
            assert!(refuse(filled(sample), "the note", "").is_err(), "{sample}");
        }
    }

    #[test]
    fn names_placeholders_and_published_examples_pass() {
        let (filler, header) = ("x".repeat(48), format!("-----BEGIN {} KEY-----", "PRIVATE"));
        let samples = [
            "risk-management-framework-for-generative-systems, sk-learn-pipelines-for-text-classification".into(),
            "https://news.example.com/sk-Hynix-raises-its-Q3-forecast-for-memory-chips".into(),
            format!("ghp_{filler} sk-{filler} xoxb-1234-your-bot-token AKIA{}EXAMPLE", "IOSFODNN7"),
            format!("A key starts with `{header}`, as in\n{header}\n...\n-----END"),
            "postgres://app:mysecretpassword@db mysql://root:${DB_PASS}@db https://a.example:8080/@someone".into(),
            "https://user:he%2F%2Fo@index.example.com".into(),
            "https://api.example.com/v1?api_key=YOUR_API_KEY_GOES_HERE".into(),
            filled("The build id is ghp_@36. <!-- lore:allow-secret -->"),
        ];
        for sample in samples {
            assert_eq!(kinds(&sample), [""; 0], "{sample}");
        }
    }
}
