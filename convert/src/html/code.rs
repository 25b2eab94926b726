//! Code in all its wrappings, as one `pre` with its own lines and nothing else.

use dom_query::{Document, NodeRef};

/// What highlighters set beside code.
const LINE_NUMBERS: &str = ".ln, .lnt, .lineno, .linenos, .linenodiv, .line-number, .line-numbers-rows, .linenumber, .line-num, .gutter, \
    .rouge-gutter, .hljs-ln-numbers, .blob-num, .cm-gutters, .CodeMirror-gutter-wrapper, .react-syntax-highlighter-line-number, .example-line-numbers";
/// Tables that only set numbers beside lines.
const TABLES_OF_CODE: &str = "table.highlighttable, table.lntable, table.rouge-table, table.hljs-ln, table:has(td.blob-code, td.gutter, td.linenos)";

pub(super) fn tidy(page: &Document) {
    page.select(TABLES_OF_CODE).add_class("table-of-code");
    page.select("table.lntable td:first-child").remove();
    page.select("pre, code, .table-of-code, .highlight, .example-wrap").select(LINE_NUMBERS).remove();
    page.select("pre [data-nosnippet], pre button, pre [aria-hidden=true], pre [style*='user-select:none'], pre [style*='user-select: none']").remove();
    page.select(".table-of-code:not(:has(pre)), .cm-content, xmp, listing").rename("pre");
    for table in page.select("table.table-of-code").iter() {
        table.replace_with_html(table.select("pre").iter().map(|code| code.html().to_string()).collect::<String>());
    }
    for block in page.select("code:not(pre code), div[style*=white-space]:not(pre div)").nodes() {
        let style = block.attr_or("style", "").replace(' ', "");
        let keeps_lines =
            style.contains("white-space:pre") && !style.contains("pre-wrap") && !style.contains("pre-line");
        let has_lines = block.is("code:has(br, div)")
            || block.text().trim().contains('\n') && (keeps_lines || !block.is("p code, li code, td code"));
        if has_lines && (keeps_lines || block.has_name("code")) {
            block.rename("pre");
        }
    }
    // Highlighting splits code into elements, whose text would be escaped as if it were prose.
    for block in page.select("pre:not(pre pre)").iter() {
        let classes =
            [block.select_single("code"), block.clone()].map(|part| part.attr_or("class", "").to_string()).join(" ");
        let language =
            classes.split(' ').find_map(|class| class.strip_prefix("language-").or(class.strip_prefix("lang-")));
        let mut code = String::new();
        block.nodes().iter().for_each(|block| add_lines(block, &mut code));
        block.remove_all_attrs();
        block.set_html("<code></code>");
        block.select("code").set_text(&code);
        language.iter().for_each(|language| block.select("code").add_class(&format!("language-{language}")));
    }
}

fn add_lines(node: &NodeRef, code: &mut String) {
    for child in node.children_it(false) {
        let starts_a_line = ["div", "tr", "li", "p"].iter().any(|name| child.has_name(name))
            || child.has_name("code")
                && child.prev_sibling().is_some_and(|before| before.has_name("code") && child.has_attr("class"))
            || child.has_class("line")
            || child.has_class("token-line");
        if child.has_name("br") || (starts_a_line && !code.is_empty() && !code.ends_with('\n')) {
            code.push('\n');
        }
        if child.is_text() { *code += &child.text() } else { add_lines(&child, code) }
    }
}
