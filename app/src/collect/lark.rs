//! A Lark document, fetched by the user's own `lark-cli`.

use std::time::Duration;

use lore_base::child::{self, Ended};
use lore_engine::text::{one_line, shorten};
use lore_engine::{Code, Error, MAX_SOURCE_BYTES, Result, secrets};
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
    // With a `#share` anchor it would give only the part that was selected.
    let whole = input.split('#').next().unwrap_or(input);
    command.args(["docs", "+fetch", "--doc", whole, "--as", "user", "--format", "json", "--doc-format", "markdown"]);
    command.envs([("LARKSUITE_CLI_NO_UPDATE_NOTIFIER", "1"), ("LARKSUITE_CLI_NO_SKILLS_NOTIFIER", "1")]);
    let ended = child::run(&mut command, &[], gates.timeout.unwrap_or(DEADLINE), MAX_SOURCE_BYTES);
    let reply: Value = match ended.map_err(|error| missing(format!("{program} cannot be run: {error}")))? {
        Ended::Exited { success: true, stdout, .. } => {
            serde_json::from_slice(&stdout).map_err(|_| garbled("is not JSON"))?
        }
        Ended::Exited { stdout, stderr, .. } => {
            let said = complaint_in(if stderr.trim_ascii().is_empty() { &stdout } else { &stderr });
            return Err(missing(format!("{program} failed to fetch {input}{said}")));
        }
        Ended::TimedOut => return Err(missing(format!("{program} did not answer in time"))),
        Ended::PrintedTooMuch => return Err(too_large(input, MAX_SOURCE_BYTES)),
    };
    let document = &reply["data"]["document"];
    if reply["ok"] != true || !document.is_object() {
        let said = reply.get("error").map(|_| complaint_in(reply.to_string().as_bytes())).unwrap_or_default();
        return Err(missing(format!("{program} found no document at {input}{said}")));
    }
    let (id, content) = document["document_id"]
        .as_str()
        .zip(document["content"].as_str())
        .ok_or_else(|| garbled("lacks the document's id or content"))?;
    gates.refuse_secrets(content, "the document")?;

    let heading = content.lines().find_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
    let tagged = || content.split_once("<title")?.1.split(['>', '<']).nth(1);
    let title = tagged()
        .filter(|_| content.starts_with("<title"))
        .or(heading)
        .map(str::trim)
        .filter(|title| !title.is_empty())
        .map_or(format!("飞书文档 {id}"), String::from);
    let mut gathered = Collection::of_text(
        "lark_doc",
        format!("{URI_START}{}", utf8_percent_encode(id, ESCAPED)),
        title,
        "md",
        content.into(),
    );
    gathered
        .collected
        .collector
        .extend(document["revision_id"].as_number().map(|revision| format!("+revision.{revision}")));
    Ok(gathered)
}

/// What lark-cli says went wrong, for the end of a message.
fn complaint_in(printed: &[u8]) -> String {
    let printed = String::from_utf8_lossy(printed);
    let json = printed.find('{').and_then(|start| serde_json::from_str::<Value>(&printed[start..]).ok());
    let told = json.iter().flat_map(|json| ["message", "hint"].map(|key| json["error"][key].as_str())).flatten();
    let told = Some(Vec::from_iter(told).join(". ")).filter(|told| !told.is_empty());
    let said = one_line(told.as_deref().unwrap_or(&printed));
    if said.is_empty() || !secrets::kinds(&said).is_empty() {
        String::new()
    } else {
        format!(": {}", shorten(&said, 400))
    }
}
