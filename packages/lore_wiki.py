"""`uvx lore-wiki` runs the command that has the package's name. That is this, and it hands over to `lore`."""

import os
import subprocess
import sys
from importlib.metadata import files


def main() -> None:
    [program] = [str(path.locate()) for path in files("lore-wiki") or [] if path.name in ("lore", "lore.exe")]
    if sys.platform == "win32":
        # There an exec would return to the shell before lore has ended.
        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    os.execv(program, ["lore", *sys.argv[1:]])
