//! A Lark document, fetched by the user's own `lark-cli`.

use std::time::Duration;

use lore_base::child::{self, Ended};
use lore_engine::{Code, Error, MAX_SOURCE_BYTES, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use super::read::too_large;
use super::{Collection, Gates};

const URI_START: &str = "lark+doc://document/";
const DEADLINE: Duration = Duration::from_secs(120);
/// What JavaScript's `encodeURIComponent` escapes, since source ids come from the URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub(super) fn is_document(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let is_lark = [".feishu.cn", ".larksuite.com", ".larkoffice.com"].iter().any(|domain| host.ends_with(domain));
    is_lark && ["/docx/", "/docs/", "/doc/", "/wiki/"].iter().any(|start| url.path().starts_with(start))
}

pub(super) fn document_id(uri: &str) -> Option<String> {
    Some(percent_decode_str(uri.strip_prefix(URI_START)?).decode_utf8_lossy().into())
}

pub(super) fn collect(input: &str, gates: &Gates) -> Result<Collection> {
    if input.starts_with('-') {
        return Err(Error::invalid("a Lark document's id cannot start with a hyphen", "Give its address or its id"));
    }
    let program = gates.lark_cli.display();
    let missing = |cause: String| {
        Error::new(
            Code::SourceNotFound,
            cause,
            format!("Check that `{program} docs +fetch` can read it, or set LORE_LARK_CLI_BIN"),
        )
    };
    let garbled = |what: &str| Error::new(Code::Conflict, format!("the reply of {program} {what}"), "Update lark-cli");
    let mut command = child::command(&gates.lark_cli);
    command.args(["docs", "+fetch", "--doc", input, "--as", "user", "--format", "json"]);
    command.envs([("LARKSUITE_CLI_NO_UPDATE_NOTIFIER", "1"), ("LARKSUITE_CLI_NO_SKILLS_NOTIFIER", "1")]);
    let ended = child::run(&mut command, &[], gates.timeout.unwrap_or(DEADLINE), MAX_SOURCE_BYTES);
    let reply: Value = match ended.map_err(|error| missing(format!("{program} cannot be run: {error}")))? {
        Ended::Exited { success: true, stdout, .. } => {
            serde_json::from_slice(&stdout).map_err(|_| garbled("is not JSON"))?
        }
        Ended::Exited { .. } => return Err(missing(format!("{program} failed to fetch {input}"))),
        Ended::TimedOut => return Err(missing(format!("{program} did not answer in time"))),
        Ended::PrintedTooMuch => return Err(too_large(input, MAX_SOURCE_BYTES)),
    };
    let document = &reply["data"]["document"];
    if reply["ok"] != true || !document.is_object() {
        return Err(missing(format!("{program} found no document at {input}")));
    }
    let (id, content) = document["document_id"]
        .as_str()
        .zip(document["content"].as_str())
        .ok_or_else(|| garbled("lacks the document's id or content"))?;
    gates.refuse_secrets(content, "the document")?;

    let heading = content.lines().find_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
    let tagged = || content.split_once("<title")?.1.split(['>', '<']).nth(1);
    let title = heading
        .or_else(tagged)
        .map(str::trim)
        .filter(|title| !title.is_empty())
        .map_or(format!("飞书文档 {id}"), String::from);
    let mut gathered = Collection::of_text(
        "lark_doc",
        format!("{URI_START}{}", utf8_percent_encode(id, ESCAPED)),
        title,
        "xml",
        content.into(),
    );
    gathered
        .collected
        .collector
        .extend(document["revision_id"].as_number().map(|revision| format!("+revision.{revision}")));
    Ok(Collection { form: "md".into(), ..gathered })
}
