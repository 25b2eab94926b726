//! From each path to its use case. Only `/health`, `/api/dashboard` and `/api/wiki` are an interface; `/view/` is the page's own.

use std::collections::HashMap;

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use lore_app::browse::overview::{self, OverviewRequest};
use lore_app::browse::text::{self, Extent, TextRequest};
use lore_app::browse::{self, DiffLimits, findings, graph, pictures, reader, search, sources, timeline};
use lore_app::context::Context;
use lore_app::find::context::DEFAULT_BYTES;
use lore_app::find::filters::Filters;
use lore_app::find::history::LogRequest;
use lore_app::find::wiki;
use lore_app::look_after::usage::{self, MAX_DAYS};
use lore_engine::{Code, Error, Result, Timestamp};
use serde::Serialize;
use serde_json::json;

use super::{Days, assets};

const LISTED: usize = 50;
const DIFFS: DiffLimits = DiffLimits { pages: 30, lines: 400 };

#[derive(Serialize)]
struct Pulse<'a> {
    #[serde(flatten)]
    of_vault: browse::Pulse,
    window: u32,
    /// With it the page can go on after a restart.
    key: &'a str,
    /// Commands are then quoted for PowerShell.
    is_windows: bool,
}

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
        self.get(name).and_then(|count| count.parse().ok()).unwrap_or(usual).clamp(1, 1_000_000)
    }

    fn lines(&self, extent: Extent) -> Result<TextRequest<'_>> {
        Ok(TextRequest {
            source: self.need("source")?,
            snapshot: self.get("snapshot"),
            locator: self.get("locator"),
            extent,
        })
    }
}

pub(super) fn answer(context: &Context, uri: &Uri, days: Days, key: &str) -> Response {
    if let Some((media_type, text)) = assets::at(uri.path()) {
        return ([(header::CONTENT_TYPE, media_type)], text).into_response();
    }
    let given =
        Parameters(url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect());
    route(context, uri.path(), &given, days, key).unwrap_or_else(|error| failure(&error))
}

fn route(context: &Context, path: &str, given: &Parameters, days: Days, key: &str) -> Result<Response> {
    let (window, cold) = (given.days("window").unwrap_or(days.window), given.days("cold").or(days.cold));
    let (limit, owned) = (given.count("limit", LISTED), |name| given.get(name).map(String::from));
    let filters = Filters { project: owned("project"), tag: owned("tag"), ..Filters::default() };
    let diffs = DiffLimits { pages: given.count("diffs", DIFFS.pages), lines: given.count("lines", DIFFS.lines) };
    Ok(match path {
        "/health" => ok(json!({"ok": true})),
        "/api/dashboard" => ok(usage::stats(context, window, cold)?),
        "/api/wiki" => match given.get("path") {
            Some(path) => ok(wiki::show(context, path, None)?),
            None => refused(StatusCode::BAD_REQUEST, "missing_path"),
        },
        "/view/pulse" => view(
            context,
            Pulse { of_vault: browse::pulse(context)?, window: days.window, key, is_windows: cfg!(windows) },
        ),
        "/view/overview" => {
            let since = Timestamp(given.get("since").and_then(|time| time.parse().ok()).unwrap_or_default());
            view(context, overview::overview(context, OverviewRequest { since, cold_after_days: cold, limit })?)
        }
        "/view/answer" => {
            view(context, search::answer(context, given.need("q")?, filters, given.count("budget", DEFAULT_BYTES))?)
        }
        "/view/pages" => view(context, search::pages(context, given.get("q").unwrap_or_default(), filters, limit)?),
        "/view/page" => match given.get("at") {
            Some(at) => view(context, reader::page_as_it_was(context, given.need("path")?, at)?),
            None => view(context, reader::page(context, given.need("path")?, given.get("block"))?),
        },
        "/view/picture" => {
            let (media_type, bytes) = pictures::picture(context, given.need("path")?)?;
            // An SVG that is opened on its own is a document, and could run script.
            let policy = "default-src 'none'; style-src 'unsafe-inline'; sandbox";
            ([(header::CONTENT_TYPE, media_type), (header::CONTENT_SECURITY_POLICY, policy)], bytes).into_response()
        }
        "/view/quote" => view(context, text::text(context, &given.lines(Extent::Quote)?)?),
        "/view/text" => {
            let from = given.get("from").and_then(|line| line.parse().ok());
            view(context, text::text(context, &given.lines(Extent::Part(from))?)?)
        }
        "/view/history" => {
            let [page, source, actor] = ["page", "source", "actor"].map(owned);
            view(context, timeline::timeline(context, LogRequest { limit, page, source, actor, device: false })?)
        }
        "/view/change" => view(context, timeline::change(context, given.need("id")?, given.get("page"), diffs)?),
        "/view/sources" => view(context, sources::list(context, given.get("q").unwrap_or_default(), limit)?),
        "/view/source" => view(context, sources::source(context, given.need("id")?)?),
        "/view/withdrawal" => view(context, sources::withdrawal(context, given.need("id")?, diffs)?),
        "/view/graph" => view(context, graph::graph(context, given.get("path"), given.count("depth", 1))?),
        "/view/findings" => view(context, findings::findings(context, given.get("quotes").is_some(), limit)?),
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

/// Any request may restore a file or leave one out, and the page is the only place to say so.
fn view(context: &Context, view: impl Serialize) -> Response {
    #[derive(Serialize)]
    struct Told<T> {
        #[serde(flatten)]
        view: T,
        notices: Vec<String>,
    }
    ok(Told { view, notices: context.take_notices() })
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
