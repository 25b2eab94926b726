//! The token that keeps other users of the machine out, and the cookie that stands for it.

use std::path::Path;
use std::sync::Mutex;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use lore_app::context::Context;
use lore_app::context::clock::random;
use lore_engine::{Hash, Result};
use serde_json::json;
use url::form_urlencoded;

use super::resumption::Resumption;
use super::routes::reply;

pub(super) struct Token {
    secret: String,
    /// Browsers send a cookie to every port of its host, so each dashboard's has a name of its own.
    cookie: String,
    /// Goes on the browser's command line, which other users can read, and so works only once.
    for_launch: Mutex<Option<String>>,
    pub resumption: Resumption,
}

pub(super) enum Admission {
    Refused,
    Known,
    /// By the address, so the reply sets the cookie.
    First,
}

/// By their hashes, so that the time taken tells nothing of how much was right.
fn are_same(given: &str, wanted: &str) -> bool {
    Hash::of(given) == Hash::of(wanted)
}

pub(super) fn fresh() -> Result<String> {
    Ok(random()?.to_string()[..32].into())
}

fn with_token(origin: &str, token: &str) -> String {
    format!("{origin}/?token={}", form_urlencoded::byte_serialize(token.as_bytes()).collect::<String>())
}

impl Token {
    pub(super) fn new(context: &Context, root: &Path, port: u16) -> Result<Self> {
        let secret = context.dashboard_token.clone().map_or_else(fresh, Ok)?;
        let cookie = format!("lore_{port}={}", Hash::of(&secret));
        let resumption = Resumption::begin(root, port, context.dashboard_token.as_deref())?;
        Ok(Self { secret, cookie, for_launch: Mutex::default(), resumption })
    }

    pub(super) fn url(&self, origin: &str) -> String {
        with_token(origin, &self.secret)
    }

    pub(super) fn url_for_launch(&mut self, origin: &str) -> Result<String> {
        let token = fresh()?;
        self.for_launch = Mutex::new(Some(token.clone()));
        Ok(with_token(origin, &token))
    }

    pub(super) fn admit(&self, request: &Request) -> Admission {
        let is_launch = |given: &str| {
            self.for_launch.lock().is_ok_and(|mut token| token.take_if(|token| are_same(given, token)).is_some())
        };
        let mut query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let is_known =
            |given: &str| [&self.secret].into_iter().chain(&self.resumption.proof).any(|it| are_same(given, it));
        if query.any(|(name, given)| name == "token" && (is_known(&given) || is_launch(&given))) {
            return Admission::First;
        }
        let values =
            |name| request.headers().get_all(name).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
        let is_bearer = |value: &str| {
            value.split_once(' ').is_some_and(|(scheme, given)| {
                scheme.eq_ignore_ascii_case("bearer") && are_same(given.trim(), &self.secret)
            })
        };
        let mut cookies = values(header::COOKIE).flat_map(|cookies| cookies.split(';'));
        if request.uri().path() == "/health"
            || values(header::AUTHORIZATION).any(is_bearer)
            || cookies.any(|cookie| are_same(cookie.trim(), &self.cookie))
        {
            return Admission::Known;
        }
        Admission::Refused
    }

    pub(super) fn set_cookie(&self, response: &mut Response) {
        if let Ok(cookie) = HeaderValue::try_from(format!("{}; Path=/; HttpOnly; SameSite=Lax", self.cookie)) {
            response.headers_mut().insert(header::SET_COOKIE, cookie);
        }
    }

    pub(super) fn refusal(&self) -> Response {
        let message = "This needs the dashboard's token. Open the address that `lore dashboard` printed.";
        let body = json!({"error": "unauthorized", "message": message, "challenge": self.resumption.challenge});
        let mut response = reply(StatusCode::UNAUTHORIZED, body);
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        response
    }
}
