//! One web page. An error page or a login page is not knowledge, whatever its status.

use std::time::{Duration, Instant};

use cookie_store::CookieStore;
use lore_base::text::decode_declared;
use lore_convert::Format;
use lore_engine::{Code, Error, MAX_SOURCE_BYTES, Result};
use lore_inference::http::{agent, explained};
use ureq::Body;
use ureq::http::Response;
use url::Url;

use super::file::{extension_of, extract};
use super::read::too_large;
use super::{Collection, Gates, as_url, read_stream, tokens};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: u32 = 10;
/// A page with less text than this may be only a message or a form.
const SHORT_PAGE_CHARS: usize = 800;
const LOGIN_NAMES: &str = "login log-in logon signin sign-in sign_in sso auth authorize oauth oauth2 saml passport";
const LOGIN_TITLES: [&str; 4] = ["sign in", "log in", "login", "登录"];
/// With a field to fill, on a short page.
const LOGIN_WORDS: [&str; 11] = [
    "sign in",
    "sign-in",
    "log in",
    "login",
    "sign on",
    "single sign",
    "登录",
    "anmelden",
    "se connecter",
    "iniciar sesión",
    "ログイン",
];
const BOT_CHECKS: [&str; 12] = [
    "you are human",
    "you are a human",
    "not a robot",
    "not a bot",
    "are you a robot",
    "checking your browser",
    "security of your connection",
    "unusual traffic",
    "complete the captcha",
    "enable javascript and cookies",
    "安全验证",
    "人机验证",
];
const ERROR_TITLES: [&str; 11] = [
    "page not found",
    "not found",
    "404",
    "403 forbidden",
    "access denied",
    "internal server error",
    "service unavailable",
    "bad gateway",
    "just a moment",
    "页面不存在",
    "找不到页面",
];

pub(super) fn collect(input: &str, gates: &Gates) -> Result<Collection> {
    let mut url = as_url(input).ok_or_else(|| {
        Error::invalid("the input is not an http or https address", "Give one such as https://example.com/page")
    })?;
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::invalid(
            "the address holds credentials, which the log would keep",
            "Save the page to a file, and add that",
        ));
    }
    if tokens::had_token(&url) {
        let cause = format!("{url} needs a token, which is never stored");
        return Err(Error::new(Code::SourceNotFound, cause, "Add or ingest it again by its whole address"));
    }
    let (asked, (url, mut secrets)) = (url.clone(), tokens::without_tokens(&url));
    gates.refuse_secrets(url.as_str(), "the address")?;
    let missing = |cause: String| {
        Error::new(
            Code::SourceNotFound,
            format!("{url} {cause}"),
            "Check the address, or save the page from a browser and add the file",
        )
    };

    let (mut response, landed) = fetch(asked, gates.timeout.unwrap_or(TIMEOUT), &missing)?;
    if !response.status().is_success() {
        return Err(missing(format!("answered {}", response.status())));
    }

    let body = response.body_mut();
    if body.content_length().is_some_and(|length| length > MAX_SOURCE_BYTES as u64) {
        return Err(too_large(url.as_str(), MAX_SOURCE_BYTES));
    }
    let (media_type, charset) =
        (body.mime_type().unwrap_or_default().trim().to_lowercase(), body.charset().map(String::from));
    let mut bytes = read_stream(body.as_reader(), url.as_str(), 0, MAX_SOURCE_BYTES)
        .map_err(|error| Error { next_step: "Try again, or save the page to a file".into(), ..error })?;

    secrets.extend(tokens::without_tokens(&landed).1);
    tokens::mask(&mut bytes, &secrets);
    let named = extension_of(landed.path().as_ref());
    let is_vague = ["", "application/octet-stream", "application/zip", "text/plain"].contains(&&*media_type);
    let format =
        Format::with_media_type(&media_type).or_else(|| Format::of(&bytes, if is_vague { &named } else { "txt" }));
    let (stored_as, form) = match (media_type.as_str(), format) {
        _ if bytes.starts_with(b"%PDF-") => ("pdf", "pdf"),
        ("application/xhtml+xml", _) => ("html", "html"),
        ("application/json", _) => ("json", "json"),
        ("" | "application/octet-stream", _) if named != "md" && opens_like_html(&bytes) => ("html", "html"),
        // A server that says so shows a page's source.
        (_, Some(format)) if !(media_type == "text/plain" && format.name() == "html") => (format.name(), format.name()),
        _ if media_type == "text/markdown" || named == "md" => ("txt", "md"),
        _ => ("txt", "txt"),
    };
    let mut extracted = extract(&bytes, form, charset.as_deref(), url.as_str(), gates)?;
    if extracted.media_type == "text/markdown" {
        extracted.media_type = "text/plain";
    }
    let title = format!("{}{}", url.host_str().unwrap_or_default(), if url.path() == "/" { "" } else { url.path() });
    let gathered = extracted.gathered("web", url.to_string(), title, format!("content.{stored_as}"), bytes);
    let html = (form == "html")
        .then(|| decode_declared(&gathered.collected.bytes, charset.as_deref()).map(|decoded| decoded.text))
        .flatten()
        .unwrap_or_default();
    match not_content(&url, &landed, &html.to_lowercase(), gathered.collected.text()) {
        Some(what) => Err(missing(what.into())),
        None => gathered.checked(url.as_str(), gates),
    }
}

/// The reply, and the address that gave it. ureq's own redirects refuse the raw UTF-8 that browsers accept.
fn fetch(mut url: Url, timeout: Duration, missing: &dyn Fn(String) -> Error) -> Result<(Response<Body>, Url)> {
    // Some sites set a cookie and send the browser back to see that it has it. None outlives these requests.
    let (start, mut cookies) = (Instant::now(), CookieStore::default());
    for _ in 0..=MAX_REDIRECTS {
        let request = agent(&url, timeout.saturating_sub(start.elapsed()))?.get(url.as_str());
        let sent = Vec::from_iter(cookies.get_request_values(&url).map(|(name, value)| format!("{name}={value}")));
        let request = if sent.is_empty() { request } else { request.header("cookie", sent.join("; ")) };
        let reply = request.call().map_err(|error| match error {
            ureq::Error::Timeout(_) => {
                missing(format!("did not answer within {timeout:?}, which LORE_TIMEOUT can raise"))
            }
            other => missing(format!("cannot be reached ({})", explained(&other))),
        })?;
        let Some(location) = reply.headers().get("location").filter(|_| reply.status().is_redirection()) else {
            return Ok((reply, url));
        };
        for cookie in reply.headers().get_all("set-cookie").iter().filter_map(|cookie| cookie.to_str().ok()) {
            // A browser ignores a bad one too.
            let _ = cookies.parse(cookie, &url);
        }
        let next = url.join(&String::from_utf8_lossy(location.as_bytes())).ok().and_then(|next| as_url(next.as_str()));
        url = next.ok_or_else(|| missing("redirects to something that is not a web address".into()))?;
        url.set_fragment(None);
    }
    Err(missing(format!("redirects more than {MAX_REDIRECTS} times")))
}

/// The tags by which browsers know a page that has no type.
fn opens_like_html(bytes: &[u8]) -> bool {
    const TAGS: &str = "!doctype html head script iframe h1 div font table a style title b body br p !--";
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    let tag = start.trim_start_matches('\u{feff}').trim_start().strip_prefix('<');
    let name = tag.and_then(|tag| tag.split(|c: char| c == '>' || c.is_whitespace()).next());
    TAGS.split(' ').any(|known| name == Some(known)) || (tag.is_some() && start.contains("<html"))
}

fn names_a_login(url: &Url) -> bool {
    let parts = url.path().split(['/', '.']).chain(url.host_str().and_then(|host| host.split('.').next()));
    parts.into_iter().any(|part| LOGIN_NAMES.split(' ').any(|name| part.eq_ignore_ascii_case(name)))
}

/// What the reply is, if it is not the content that was asked for. `html` is in lowercase.
fn not_content(asked: &Url, landed: &Url, html: &str, text: Option<&str>) -> Option<&'static str> {
    let is_short = text?.chars().take(SHORT_PAGE_CHARS).count() < SHORT_PAGE_CHARS;
    let inside = |tag| html.split_once(tag).and_then(|(_, rest)| rest.split(['>', '<']).nth(1)).unwrap_or_default();
    let title = format!("{}|{}", inside("<title"), inside("<h1"));
    // "404 - Site" is an error, and "Handling 404 replies" is an article.
    let is_titled = |titles: &[&str]| {
        let mut parts =
            title.split(['|', '-', ':', '·', '–', '—']).map(|part| part.trim().trim_end_matches(['.', '!', '…']));
        parts.any(|part| titles.iter().any(|known| part == *known || part.strip_prefix("404 ") == Some(known)))
    };
    let asks_password =
        ["type=\"password\"", "type='password'", "type=password"].iter().any(|field| html.contains(field));
    let sent_to_login = names_a_login(landed) && !names_a_login(asked);
    let says =
        |phrases: &[&str]| text.is_some_and(|text| phrases.iter().any(|phrase| text.to_lowercase().contains(phrase)));
    let plain = html.replace(['"', '\''], "");
    let asks_who = ["type=email", "autocomplete=username", "name=username", "name=email", "name=identifier"]
        .iter()
        .any(|field| plain.contains(field));
    let is_headed_so =
        title.split('|').any(|part| LOGIN_TITLES.iter().any(|words| part.trim().starts_with(&format!("{words} to "))));
    if is_short && !html.is_empty() && says(&BOT_CHECKS) {
        Some("shows a check for bots")
    } else if is_short
        && (asks_who && says(&LOGIN_WORDS) || is_headed_so && (plain.contains("<form") || plain.contains("<button")))
    {
        Some("asks you to sign in on a login page")
    } else if (sent_to_login && (is_short || asks_password))
        || (is_short && (asks_password || is_titled(&LOGIN_TITLES)))
    {
        Some("leads to a login page")
    } else if is_short && is_titled(&ERROR_TITLES) {
        Some("shows an error page")
    } else if text?.len() < 200 && plain.contains("http-equiv=refresh") {
        Some("only sends a browser on to another address")
    } else {
        let is_shell = text?.len() < 200 && text?.to_lowercase().contains("enable javascript");
        (is_shell || text?.trim().is_empty()).then_some("has no text; it may need scripts to show any")
    }
}
