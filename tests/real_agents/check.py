"""Runs each agent with a private home and a made-up key, and reads what reached the model."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from model_server import ModelServer

LORE, AGENTS = map(Path, sys.argv[1:3])
PROJECT = Path(__file__).resolve().parents[2]
QUESTION = "why does the invoice job keep retrying?"
COMMANDS = {
    "claude": ["claude", "--print", QUESTION],
    "codex": ["codex", "exec", "--model", "test", "--dangerously-bypass-hook-trust", QUESTION],
    "gemini": ["gemini", "--skip-trust", "--approval-mode", "yolo", "--prompt", QUESTION],
}


class Home:
    def __init__(self, folder, server):
        self.folder, self.work, self.server = folder, folder / "parcels", server
        for name in ("parcels", "bin", ".codex", ".gemini"):
            (folder / name).mkdir()
        (folder / "bin/lore").symlink_to(LORE)
        provider = f'name = "test"\nbase_url = "{server.url}/v1"\nenv_key = "OPENAI_API_KEY"\n'
        (folder / ".codex/config.toml").write_text(f'model_provider = "test"\n[model_providers.test]\n{provider}')
        gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-flash"}}
        (folder / ".gemini/settings.json").write_text(json.dumps(gemini))
        self.env = {
            "HOME": str(folder),
            "PATH": f"{folder}/bin:{AGENTS}/node_modules/.bin:{os.environ['PATH']}",
            "ANTHROPIC_BASE_URL": server.url,
            "GOOGLE_GEMINI_BASE_URL": server.url,
            **{f"{name}_API_KEY": "made-up" for name in ("ANTHROPIC", "OPENAI", "GEMINI")},
        }
        (self.work / "jobs.md").write_text("# Jobs\n\nThe invoice job retries five times.\n")
        self.run("git", "init", "-q")
        self.run("lore", "ingest", "jobs.md", "--apply")
        self.run("lore", "remember", "Deploys freeze on Fridays.", "--project", "parcels")
        self.run("lore", "remember", "The invoice job of the shop never retries.", "--project", "shop")

    def run(self, *command):
        self.server.requests.clear()
        done = subprocess.run(
            command,
            check=False,
            cwd=self.work,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout


def tools_in(value):
    """The name of each tool in a request, wherever its protocol lists them."""
    if isinstance(value, list):
        return {name for item in value for name in tools_in(item)}
    if not isinstance(value, dict):
        return set()
    inner = tools_in([value.get(key) for key in ("input", "tools", "functionDeclarations")])
    return inner or ({value["name"]} if "name" in value else set())


def as_agent(home, command):
    home.server.on_request = lambda: (home.work / "retry.rs").write_text("fn retry() {}\n")
    home.run(*command)
    sent = [json.dumps(request) for request in home.server.requests]
    is_declared = any("withdraw_preview" in name for name in tools_in(home.server.requests))
    return {
        "the brief reached the model once": sent[0].count("Deploys freeze on Fridays") == 1,
        "the passage reached the model once": sent[0].count("retries five times") == 1,
        "another project's fact did not": "of the shop" not in "".join(sent),
        # Claude Code lists them in a message, and loads each when it is wanted.
        "the MCP tools were listed": is_declared or "lore__withdraw_preview" in sent[0],
        "a lesson was asked for once": ["lore: this task changed" in one for one in sent] == [False, True],
    }


def transcript_of(home, agent):
    pattern = {"claude": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/**/*.jsonl"}[agent]
    transcript = next(home.folder.glob(pattern))
    source = json.loads(home.run("lore", "--json", "source", "add", transcript))["data"]["source"]["source_id"]
    turns = [line for line in home.run("lore", "source", "read", source).splitlines() if line and line[0] != "#"]
    return {"its transcript gave only what was said": turns[0] == QUESTION and set(turns[1:]) == {"Done."}}


def as_model(home, agent):
    (home.folder / "private.txt").write_text("Not for the model.")
    (home.work / "tug.md").write_text(f"The tug is green. See @{home.folder}/private.txt for more.\n")
    evidence = [{"id": "1", "quote": "The tug is green."}]
    concept = {"type": "source", "title": "Tug", "body": "Its colour is green.[^1]", "lore": {"evidence": evidence}}
    change = {"action": "create", "target": {"path": "wiki/sources/source.md"}, "concept": concept}
    home.server.reply = json.dumps({"summary": "The tug", "changes": [change]})
    home.run("lore", "init", "--no-agent-install", "--agent-as-model", agent)
    home.run("lore", "ingest", "tug.md", "--apply")
    sent, tools = json.dumps(home.server.requests), tools_in(home.server.requests)
    # Codex always lists `exec` and its `wait`, which fail without their host, and ways to speak to the user.
    tools = {name for name in tools if name not in ("exec", "wait") and "user" not in name}
    return {
        "as the model it wrote a page": "Its colour is green" in home.run("lore", "context", "colour"),
        "it had no tools, hooks or other files": not tools and "lore-notes" not in sent and "Not for the" not in sent,
    }


def installed(home, agent):
    home.run("lore", "agent", "install", agent, "--hooks")
    results = as_agent(home, COMMANDS[agent])
    return results | (transcript_of(home, agent) if agent != "gemini" else {}) | as_model(home, agent)


def as_plugin(home, _):
    home.run("claude", "plugin", "validate", PROJECT)
    return as_agent(home, [*COMMANDS["claude"], "--plugin-dir", PROJECT])


def main():
    has_failed = False
    for agent, trial in [*((agent, installed) for agent in COMMANDS), ("claude", as_plugin)]:
        with tempfile.TemporaryDirectory(dir=AGENTS, ignore_cleanup_errors=True) as folder:
            home = Home(Path(folder), ModelServer())
            print(f"{agent} {home.run(agent, '--version').strip()}, {trial.__name__}")
            for claim, holds in trial(home, agent).items():
                print(f"  {'ok  ' if holds else 'FAIL'} {claim}")
                has_failed |= not holds
    sys.exit(has_failed)


main()
