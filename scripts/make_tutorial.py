"""Run docs/tutorial.md as a reader would, and renew its printed output and its pictures.

python scripts/make_tutorial.py

A `text` block holds what the block before it prints. The pictures go to docs/tutorial/.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

TUTORIAL = Path(__file__).resolve().parents[1] / "docs" / "tutorial.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INTERPRETERS = {"sh": ["bash", "-e", "-c"], "python": [sys.executable, "-c"]}
LARGEST_PICTURE = (900, 900)  # pixels


def run(language: str, code: str, folder: Path) -> str:
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        [*INTERPRETERS[language], code],
        cwd=folder,
        env=os.environ | {"PATH": programs},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


def main(folder: Path) -> None:
    printed = ""

    def renew(block: re.Match[str]) -> str:
        nonlocal printed
        language, code = block.groups()
        if language == "text":
            return f"```text\n{printed}```"
        if "pip install" not in code:
            printed = run(language, code, folder)
        return block[0]

    TUTORIAL.write_text(BLOCK.sub(renew, TUTORIAL.read_text("utf-8")), "utf-8")
    for path in folder.glob("*.png"):
        picture = Image.open(path).convert("RGB")
        picture.thumbnail(LARGEST_PICTURE, Image.Resampling.LANCZOS)
        few_colours = picture.quantize(128, Image.Quantize.MAXCOVERAGE)
        few_colours.save(TUTORIAL.with_suffix("") / path.name, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
