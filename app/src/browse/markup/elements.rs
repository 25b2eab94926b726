//! The nodes that are shown the same on any page.

use lore_engine::page::markdown::Node;
use lore_engine::page::markdown::nodes::{CalloutFold, ListType, NodeValue, TableAlignment};
use serde_json::{Value, json};

/// What a node is, where that needs nothing but the node.
pub(super) fn element(node: Node) -> Value {
    let kind = match &node.data().value {
        NodeValue::Paragraph => "p",
        NodeValue::Heading(heading) => return json!({"kind": format!("h{}", heading.level)}),
        NodeValue::BlockQuote => "blockquote",
        NodeValue::Callout(callout) => {
            let is_open = (callout.fold != CalloutFold::None).then(|| callout.fold == CalloutFold::Expanded);
            return json!({"kind": "callout", "name": callout.callout_type.to_lowercase(), "is_open": is_open});
        }
        NodeValue::CalloutTitle => "callout_title",
        NodeValue::Math(math) => return formula(&math.literal, math.display_math),
        NodeValue::MathBlock(math) => return json!({"kind": "p", "children": [formula(&math.literal, true)]}),
        NodeValue::BlockId(id) => return json!({"kind": "block_id", "name": id.name}),
        NodeValue::List(list) if list.list_type == ListType::Ordered => {
            return json!({"kind": "ol", "start": list.start});
        }
        NodeValue::List(_) => "ul",
        NodeValue::Item(_) => "li",
        NodeValue::TaskItem(task) => return json!({"kind": "li", "is_done": task.symbol.is_some()}),
        NodeValue::CodeBlock(code) => return json!({"kind": "pre", "children": [code.literal.trim_end()]}),
        NodeValue::HtmlBlock(html) => return json!({"kind": "pre", "children": [html.literal.trim_end()]}),
        NodeValue::Code(code) => return json!({"kind": "code", "children": [code.literal]}),
        NodeValue::FootnoteDefinition(note) => return json!({"kind": "footnote", "name": note.name}),
        NodeValue::Table(_) => "table",
        NodeValue::TableRow(_) => "tr",
        NodeValue::TableCell => return cell(node),
        NodeValue::ThematicBreak(_) => "hr",
        NodeValue::LineBreak => "br",
        NodeValue::Emph(_) => "em",
        NodeValue::Strong(_) => "strong",
        NodeValue::Strikethrough(_) => "del",
        NodeValue::Highlight => "mark",
        _ => "span",
    };
    json!({"kind": kind})
}

fn formula(tex: &str, is_display: bool) -> Value {
    json!({"kind": "math", "is_display": is_display, "children": [tex]})
}

fn cell(node: Node) -> Value {
    let (mut kind, mut align) = ("td", None);
    for above in node.ancestors().take(3) {
        match &above.data().value {
            NodeValue::TableRow(row) if row.header => kind = "th",
            NodeValue::Table(table) => {
                align = match table.alignments.get(node.preceding_siblings().count() - 1) {
                    Some(TableAlignment::Center) => Some("center"),
                    Some(TableAlignment::Right) => Some("right"),
                    _ => None,
                }
            }
            _ => {}
        }
    }
    json!({"kind": kind, "align": align})
}
