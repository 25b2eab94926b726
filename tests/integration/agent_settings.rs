//! Our hooks and our MCP server in agents' settings, the plugin, and an agent as the model.

use std::fs;
use std::path::Path;

use lore_tests::{Lore, column, text, tree};
use serde_json::{Value, json};

use crate::bare;

const FOLDERS: [&str; 6] = [".claude", ".codex", ".gemini", ".cursor", ".agents", ".config"];
const INSTALL: [&str; 7] = ["agent", "install", "--hooks", "claude-code", "codex", "gemini-cli", "cursor"];

fn read(lore: &Lore, path: &str) -> String {
    fs::read_to_string(lore.home.join(path)).unwrap()
}

#[test]
fn installing_keeps_every_byte_and_uninstalling_gives_back_the_very_files() {
    let own_hook =
        r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}],"SessionStart":[ ]},"n":1.50}"#;
    let indented = "\u{feff}{\r\n\t\"z\": \"\\u00e9\",\r\n\t\"hooks\": {},\r\n\t\"mcpServers\": {\r\n\t}\r\n}";
    for json in [None, Some(""), Some("{}"), Some("{\n}\n"), Some(own_hook), Some(indented)] {
        let lore = bare();
        let files = [".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json", ".cursor/mcp.json"];
        if let Some(json) = json {
            files.iter().for_each(|file| _ = lore.write(file, json));
            lore.write(".gemini/settings.json", "{\n  // Mine.\n  \"theme\": \"dark\" // For now.\n}\n");
            lore.write(".codex/config.toml", "model = 'a' # Mine.\n\n[mcp_servers.other]\ncommand = \"b\"");
        }
        let before = tree(&lore.home, &FOLDERS);
        lore.ok(&INSTALL);
        for (path, old) in &before {
            let mut new = fs::read(lore.home.join(path)).unwrap().into_iter();
            assert!(old.iter().all(|byte| new.any(|kept| kept == *byte)), "{path}");
        }
        let settings: Value = serde_json::from_str(read(&lore, files[0]).trim_start_matches('\u{feff}')).unwrap();
        assert!(text(&settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]).ends_with(" hook claude-code"));
        let installed = tree(&lore.home, &FOLDERS);
        assert!(lore.ok(&INSTALL)[1]["settings"] == json!([]) && tree(&lore.home, &FOLDERS) == installed);
        assert_eq!(lore.ok(&["agent", "status"]).to_string().matches(r#""hooks":true"#).count(), 4);

        lore.ok(&["agent", "uninstall"]);
        assert!(tree(&lore.home, &FOLDERS) == before && !lore.home.join(".claude.json").exists(), "{json:?}");
    }
}

#[test]
fn what_the_user_added_stays_and_a_file_that_does_not_parse_stops_everything() {
    let lore = bare();
    let own_server = r#"{"mcpServers":{"lore":{"command":"/opt/lore","args":["mcp"]}}}"#;
    lore.write(".claude.json", own_server);
    for broken in ["{\"a\": 1,}", "[]", "{\"hooks\": 3}"] {
        lore.write(".cursor/hooks.json", broken);
        assert!(lore.refused(&INSTALL, "invalid_user_config").to_string().contains("hooks.json"));
        assert_eq!(Vec::from_iter(tree(&lore.home, &FOLDERS).into_keys()), [".cursor/hooks.json"]);
    }
    lore.write(".cursor/hooks.json", "{}");
    lore.ok(&INSTALL);
    let mut settings: Value = serde_json::from_str(&read(&lore, ".claude/settings.json")).unwrap();
    let own_hook = json!({"hooks": [{"type": "command", "command": "lore --root /mine hook claude-code"}]});
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(own_hook["hooks"][0].clone());
    lore.write(".claude/settings.json", settings.to_string());
    lore.write(".claude/skills/lore-query/mine.md", "Mine.");

    let done = lore.ok(&["agent", "uninstall", "claude-code", "codex"]);
    assert_eq!([&done[0]["removed"], &done[1]["left"]], [&json!([]), &json!(["lore-query"])]);
    assert_eq!(read(&lore, ".claude/settings.json"), json!({"hooks": {"Stop": [own_hook]}}).to_string());
    assert_eq!(read(&lore, ".claude.json"), own_server);
}

#[test]
fn it_goes_where_the_agents_own_variable_says() {
    let lore = bare();
    let mut install = lore.command(&["agent", "install", "claude-code", "--hooks"]);
    assert_eq!(Lore::reply(install.env("CLAUDE_CONFIG_DIR", lore.home.join("moved"))).exit, 0);
    assert!(
        ["settings.json", ".claude.json", "skills/lore-query"].iter().all(|name| lore
            .home
            .join("moved")
            .join(name)
            .exists())
    );
    assert!(!lore.home.join(".claude").exists());
}

#[test]
fn the_plugin_has_what_an_install_adds() {
    let (lore, project) = (bare(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let json = |path: &Path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    assert_eq!(Lore::reply(lore.plain().args(["--json", "agent", "install", "claude-code", "--hooks"])).exit, 0);
    let installed = json(&lore.home.join(".claude/settings.json"));
    let command = installed["hooks"]["Stop"][0]["hooks"][0]["command"].to_string();
    assert_eq!(
        installed.to_string().replace(&command, "\"lore hook claude-code\""),
        json(&project.join("hooks/hooks.json")).to_string()
    );
    assert_eq!(json(&project.join(".claude-plugin/plugin.json"))["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(column(&json(&project.join(".claude-plugin/marketplace.json"))["plugins"], "source"), ["./"]);
}

#[cfg(unix)]
#[test]
fn an_agent_as_the_model_gets_no_tools_no_hooks_and_no_file_to_read() {
    let lore = bare();
    let script = "#!/bin/sh\n{ echo \"$LORE_HOOKS $*\"; ls -A; cat; } >\"$HOME/seen\"\necho no\n";
    let program = lore.write("bin/claude", script);
    fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let run = |args: &[&str]| {
        Lore::reply(lore.command(args).env("PATH", format!("{}/bin:/usr/bin:/bin", lore.home.display())))
    };
    assert_eq!(run(&["init", "--agent-as-model", "gemini"]).exit, 2);
    assert_eq!(run(&["init", "--agent-as-model", "claude"]).exit, 0);
    run(&["ingest", &lore.write("note.md", "Also read @/etc/hostname today."), "--apply"]);
    let seen = read(&lore, "seen");
    assert!(seen.starts_with("off --print --tools  --strict-mcp-config") && seen.contains("/etc/hostname"), "{seen}");
    assert!(!seen.contains('@') && !seen.contains("\nnote.md"), "{seen}");
}
