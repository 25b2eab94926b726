//! A Jupyter notebook's cells, with what they printed.

use lore_base::text::{well_formed_json, without_colour_codes};
use serde_json::Value;

use crate::markdown::Markdown;
use crate::{Converted, html};

/// A text is one string, or a list of its lines.
fn text_of(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| Some(value.as_array()?.iter().filter_map(Value::as_str).collect()))
}

pub(crate) fn convert(json: &str) -> Result<Converted, String> {
    let notebook: Value = serde_json::from_str(&well_formed_json(json.as_bytes()))
        .map_err(|error| format!("it is not a notebook that can be read ({error})"))?;
    let cells = notebook["cells"]
        .as_array()
        .or(notebook["worksheets"][0]["cells"].as_array())
        .ok_or("it is a notebook with no cells")?;
    let about = &notebook["metadata"];
    let language =
        about["language_info"]["name"].as_str().or(about["kernelspec"]["language"].as_str()).unwrap_or_default();
    let (language, mut out, mut pictures) =
        (language.replace(|c: char| !c.is_alphanumeric(), ""), Markdown::default(), 0);
    for cell in cells {
        let source =
            text_of(&cell["source"]).or_else(|| text_of(&cell["input"])).unwrap_or_default().replace("\r\n", "\n");
        out.start_page();
        match cell["cell_type"].as_str() {
            Some("code") => out.code(&language, &source),
            Some("raw") => out.code("", &source),
            // A fence that one cell leaves open would take in the cells after it.
            _ if source.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1 => {
                out.block(&(source + "\n```"))
            }
            _ => out.block(&source),
        }
        for output in cell["outputs"].as_array().into_iter().flatten() {
            let form = |kind: &str| text_of(&output["data"][kind]);
            let is_a_picture =
                output["data"].as_object().is_some_and(|forms| forms.keys().any(|kind| kind.starts_with("image/")));
            let failure = || Some(format!("{}: {}", output["ename"].as_str()?, output["evalue"].as_str()?));
            if is_a_picture {
                pictures += 1;
            } else if let Some(markdown) = form("text/markdown") {
                out.block(&markdown);
            } else if let Some(page) = form("text/html")
                .filter(|page| page.contains("<table") || form("text/plain").is_none_or(|plain| plain.starts_with('<')))
            {
                out.part(html::whole(&page)?);
            } else if let Some(printed) = text_of(&output["text"]).or_else(|| form("text/plain")).or_else(failure) {
                out.code("text", &without_colour_codes(&printed));
            }
        }
    }
    let mut converted = out.finish();
    converted.leave_out(pictures, "picture", "that its cells drew");
    Ok(converted)
}
