//! The real Claude Code, Codex and Gemini CLI, against a model server of our own.

use std::path::Path;
use std::process::Command;

use crate::bare;

#[test]
#[ignore = "installs three agents from npm, and needs Linux's network namespaces"]
fn real_agents_get_the_brief_the_passages_and_the_tools() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("real_agents/run");
    assert!(Command::new(script).arg(bare().plain().get_program()).status().unwrap().success());
}
