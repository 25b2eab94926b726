//! From each path to its use case. Only `/health`, `/api/dashboard` and `/api/wiki` are an interface; `/view/` is the page's own.

use std::collections::HashMap;

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use lore_app::browse::{self, findings, graph, overview, reader, sources, timeline};
use lore_app::context::Context;
use lore_app::find::history::LogRequest;
use lore_app::find::wiki;
use lore_app::look_after::usage::{self, MAX_DAYS};
use lore_engine::{Code, Error, Result};
use serde::Serialize;
use serde_json::json;

use super::{Days, assets};

const LISTED: usize = 50;

struct Parameters(HashMap<String, String>);

impl Parameters {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn need(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| Error::invalid(format!("the address has no `{name}`"), "Follow a link to it"))
    }

    fn days(&self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok().filter(|days| (1..=MAX_DAYS).contains(days))
    }

    fn count(&self, name: &str, usual: usize) -> usize {
        self.get(name).and_then(|count| count.parse().ok()).unwrap_or(usual).clamp(1, 100_000)
    }
}

pub(super) fn answer(context: &Context, uri: &Uri, days: Days) -> Response {
    if let Some((media_type, text)) = assets::at(uri.path()) {
        return ([(header::CONTENT_TYPE, media_type)], text).into_response();
    }
    let given =
        Parameters(url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect());
    route(context, uri.path(), &given, days).unwrap_or_else(|error| failure(&error))
}

fn route(context: &Context, path: &str, given: &Parameters, days: Days) -> Result<Response> {
    let (window, cold) = (given.days("window").unwrap_or(days.window), given.days("cold").or(days.cold));
    let (limit, text) = (given.count("limit", LISTED), |name| given.get(name).map(String::from));
    Ok(match path {
        "/health" => ok(json!({"ok": true})),
        "/api/dashboard" => ok(usage::stats(context, window, cold)?),
        "/api/wiki" => match given.get("path") {
            Some(path) => ok(wiki::show(context, path, None)?),
            None => refused(StatusCode::BAD_REQUEST, "missing_path"),
        },
        "/view/pulse" => ok(browse::pulse(context)?),
        "/view/overview" => ok(overview::overview(context, window, cold)?),
        "/view/pages" => ok(reader::find(context, given.get("q").unwrap_or_default(), limit)?),
        "/view/page" => ok(reader::page(context, given.need("path")?, given.get("at"))?),
        "/view/picture" => {
            let (media_type, bytes) = reader::picture(context, given.need("path")?)?;
            // An SVG that is opened on its own is a document, and could run script.
            let policy = "default-src 'none'; style-src 'unsafe-inline'; sandbox";
            ([(header::CONTENT_TYPE, media_type), (header::CONTENT_SECURITY_POLICY, policy)], bytes).into_response()
        }
        "/view/lines" => {
            ok(sources::lines(context, given.need("source")?, given.need("snapshot")?, given.get("locator"))?)
        }
        "/view/history" => {
            let request =
                LogRequest { limit, page: text("page"), source: text("source"), actor: text("actor"), device: false };
            ok(timeline::timeline(context, request)?)
        }
        "/view/change" => ok(timeline::change(context, given.need("id")?, given.get("page"))?),
        "/view/sources" => ok(sources::list(context, given.get("q").unwrap_or_default(), limit)?),
        "/view/source" => ok(sources::source(context, given.need("id")?)?),
        "/view/withdrawal" => ok(sources::withdrawal(context, given.need("id")?)?),
        "/view/graph" => ok(graph::graph(context, given.get("path"), given.count("depth", 1))?),
        "/view/findings" => ok(findings::findings(context, given.get("quotes").is_some(), limit)?),
        _ => refused(StatusCode::NOT_FOUND, "not_found"),
    })
}

pub(super) fn reply(status: StatusCode, body: impl Serialize) -> Response {
    match serde_json::to_vec(&body) {
        Ok(json) => (status, [(header::CONTENT_TYPE, "application/json; charset=utf-8")], json).into_response(),
        Err(error) => failure(&Error::internal(error)),
    }
}

fn ok(body: impl Serialize) -> Response {
    reply(StatusCode::OK, body)
}

pub(super) fn refused(status: StatusCode, error: &str) -> Response {
    reply(status, json!({"error": error}))
}

pub(super) fn failure(error: &Error) -> Response {
    let (status, name) = match error.code {
        Code::InvalidArgument | Code::PathEscapesVault => (StatusCode::BAD_REQUEST, "bad_request"),
        Code::PageNotFound | Code::SourceNotFound | Code::TransactionNotFound => (StatusCode::NOT_FOUND, "not_found"),
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "dashboard_error"),
    };
    reply(status, json!({"error": name, "message": error.to_string()}))
}
