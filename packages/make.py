"""Makes the npm packages and the Python wheel from a lore binary that runs on this machine.

Usage: make.py <binary> <folder>
"""

import base64
import hashlib
import io
import json
import os
import platform
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAME = "lore-wiki"
SUMMARY = "Compiles sources into a cited Markdown wiki for people and their coding agents"
# The systems that a release is built for, as Node.js names them.
SYSTEMS = ["linux-x64", "linux-arm64", "darwin-arm64", "win32-x64"]
CPUS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}

# Each file's bytes and mode, by its path.
Files = dict[str, tuple[bytes, int]]


def text(content: str) -> tuple[bytes, int]:
    return content.encode(), 0o644


def copy(path: Path, mode: int = 0o644) -> tuple[bytes, int]:
    return path.read_bytes(), mode


def write_npm(folder: Path, name: str, version: str, fields: dict[str, object], files: Files) -> None:
    manifest = {"name": name, "version": version, "description": SUMMARY, "license": "MIT"} | fields
    # npm refuses a workflow's package unless it names that workflow's repository.
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        manifest["repository"] = {"type": "git", "url": f"git+{os.environ['GITHUB_SERVER_URL']}/{repository}.git"}
    files = files | {"package.json": text(json.dumps(manifest, indent=2)), "LICENSE": copy(HERE.parent / "LICENSE")}
    with tarfile.open(folder / f"{name}-{version}.tgz", "w:gz", compresslevel=6) as archive:
        for path, (content, mode) in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size, entry.mode = len(content), mode
            archive.addfile(entry, io.BytesIO(content))


def wheel_platform(binary: bytes) -> str:
    machine = platform.machine().lower()
    if sys.platform == "linux":
        # The newest glibc symbol that the binary asks for is the oldest glibc that runs it.
        newest = max(int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", binary))
        return f"manylinux_2_{newest}_{machine}"
    return f"macosx_11_0_{machine}" if sys.platform == "darwin" else f"win_{machine}"


def write_wheel(folder: Path, version: str, program: str, binary: bytes) -> None:
    stem, tag = f"lore_wiki-{version}", f"py3-none-{wheel_platform(binary)}"
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {version}",
        f"Summary: {SUMMARY}",
        "License-Expression: MIT",
        "License-File: LICENSE",
        "Requires-Python: >=3.9",
        "Description-Content-Type: text/markdown",
        "",
        (HERE.parent / "README.md").read_text(encoding="utf-8"),
    ]
    files: Files = {
        "lore_wiki.py": copy(HERE / "lore_wiki.py"),
        f"{stem}.data/scripts/{program}": (binary, 0o755),
        f"{stem}.dist-info/METADATA": text("\n".join(metadata)),
        f"{stem}.dist-info/WHEEL": text(f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\nTag: {tag}\n"),
        f"{stem}.dist-info/entry_points.txt": text(f"[console_scripts]\n{NAME} = lore_wiki:main\n"),
        f"{stem}.dist-info/licenses/LICENSE": copy(HERE.parent / "LICENSE"),
    }
    record = ""
    for path, (content, _) in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        record += f"{path},sha256={digest},{len(content)}\n"
    files[f"{stem}.dist-info/RECORD"] = text(f"{record}{stem}.dist-info/RECORD,,\n")
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as archive:
        for path, (content, mode) in files.items():
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 3, (0o100000 | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    path, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    cpu = CPUS.get(platform.machine().lower())
    system = f"{sys.platform}-{cpu}"
    if system not in SYSTEMS:
        sys.exit(f"There are no packages for {sys.platform} on {platform.machine()}. Add it to SYSTEMS.")
    version = subprocess.run([path, "--version"], check=True, capture_output=True, text=True).stdout.strip()
    program, binary = "lore.exe" if sys.platform == "win32" else "lore", path.read_bytes()
    folder.mkdir(parents=True, exist_ok=True)

    fits: dict[str, object] = {"os": [sys.platform], "cpu": [cpu]}
    if sys.platform == "linux":
        fits["libc"] = ["glibc"]
    write_npm(folder, f"{NAME}-{system}", version, fits, {program: (binary, 0o755)})
    # npm installs only the one of these that fits the machine, so no install script has to run.
    launcher: dict[str, object] = {
        "type": "module",
        "bin": {"lore": "lore.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"{NAME}-{other}": version for other in SYSTEMS},
    }
    files = {"lore.js": copy(HERE / "lore.js", 0o755), "README.md": copy(HERE.parent / "README.md")}
    write_npm(folder, NAME, version, launcher, files)
    write_wheel(folder, version, program, binary)


if __name__ == "__main__":
    main()
