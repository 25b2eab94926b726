"""Remembers, compiles, answers and withdraws through the official client, with the old handshake and the new."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

from mcp import Client, StdioServerParameters
from mcp.types import Implementation, TextContent

BUDGET = 24_000
LIMIT = "Label requests are retried up to five times."


async def reply(client: Client, tool: str, **arguments: object) -> Any:
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert isinstance(content, TextContent) and len(content.text.encode()) <= BUDGET
    envelope = json.loads(content.text)
    assert result.is_error != envelope["ok"], envelope
    return envelope


async def data(client: Client, tool: str, **arguments: object) -> Any:
    envelope = await reply(client, tool, **arguments)
    assert envelope["ok"], envelope
    return envelope["data"]


async def compile_into(client: Client, page: str, document: Path) -> None:
    added = await data(client, "add_source", location=str(document))
    whole, content, parts = document.read_text(encoding="utf-8"), "", 0
    while len(content) < len(whole):
        prepared = await data(client, "compile_prepare", source_id=added["source"]["source_id"])
        run, part = prepared["run"]["run_id"], prepared["packet"]["input"]["content"]
        content, parts = content + part, parts + 1
        words, label, quote = (
            ("Five retries at most.", "limit", LIMIT) if LIMIT in part else (f"Part {parts}.", "a", "A label")
        )
        concept = {"body": f"{words}[^{label}]", "lore": {"evidence": [{"id": label, "quote": quote}]}}
        changes = [{"action": "append", "target": {"path": page}, "concept": concept}]
        submitted = await data(client, "compile_submit", run_id=run, summary="Record a part", changes=changes)
        assert f"+{words}" in submitted["diff"]
        assert (await data(client, "compile_apply", run_id=run))["run"]["status"] == "applied"
    assert parts > 1 and content == whole


async def four_jobs(client: Client, home: Path) -> None:
    assert len((await client.list_tools()).tools) == 19 and "consent" in (client.instructions or "")
    assert (await reply(client, "search", query="retries"))["error"]["code"] == "vault_not_found"

    page = (await data(client, "remember", text="Label requests are retried with backoff.", title="Retries"))["page"]
    assert (await data(client, "history"))[0]["actor"] == "four-jobs/1"

    document = home / "carrier.md"
    document.write_text("# Retries\n\n" + "A label 📦 names its 收件人.\n" * 1500 + LIMIT + "\n", encoding="utf-8")
    await compile_into(client, page, document)

    passages = (await data(client, "context", question="How many retries do label requests get?"))["passages"]
    assert any(LIMIT in passage["text"] for passage in passages)
    found = (await data(client, "query", question="How many retries do label requests get?"))["wiki_candidates"][0]
    [cited] = (item for item in found["frontmatter"]["lore"]["evidence"] if item["id"] == "limit")
    assert (await data(client, "read", source_id=cited["source_id"], locator=cited["locator"]))["content"] == LIMIT

    [source] = await data(client, "list", what="sources", containing="carrier")
    assert "-Five retries" in (await data(client, "withdraw_preview", source_id=source["source_id"]))["diff"]
    await data(client, "withdraw", source_id=source["source_id"])
    body = (await data(client, "read", page=page))["body"]
    assert "with backoff" in body and "Five retries" not in body


async def connect(lore: str, mode: Literal["auto", "legacy"]) -> None:
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "LORE_HOME": home, "RUST_LOG": "trace"}
        server = StdioServerParameters(command=lore, args=["mcp"], env=environment, cwd=home)
        async with Client(server, mode=mode, client_info=Implementation(name="four-jobs", version="1")) as client:
            await four_jobs(client, Path(home))
            print(f"The four jobs work over protocol {client.protocol_version}.")


if __name__ == "__main__":
    asyncio.run(connect(sys.argv[1], "legacy"))
    asyncio.run(connect(sys.argv[1], "auto"))
