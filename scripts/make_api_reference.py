"""Write docs/api.md from the docstrings of the public names.

python scripts/make_api_reference.py

griffe reads the source without importing it, so this needs no TensorFlow.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import griffe

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "api.md"
# Each module's names on the page. None stands for all that it exports.
MODULES: dict[str, list[str] | None] = {
    "sspkeras": None,
    "sspkeras.sources": ["open_surface", "SurfaceArchive", "read_atlas"],
    "sspkeras.outputs": ["write_point", "write_estimates", "write_box", "profile_dataset"],
    "sspkeras_edge": None,
    "sspkeras_edge.acoustics": [
        "direct_path",
        "DirectPath",
        "NoDirectPath",
        "absorption",
        "francois_garrison",
        "Survey",
        "survey_advice",
        "Advice",
        "change_matters",
        "trace_ray",
        "depth_error",
        "depth_error_std",
    ],
    "sspkeras_edge.writers": ["as_dict"],
}
INTRODUCTION = """\
# API reference

<!-- Made by scripts/make_api_reference.py. Edit the docstrings, and run it again. -->

`sspkeras` is the shore library: it reads providers' files, trains and exports, and answers in
xarray. `sspkeras_edge` is the on-board one, with NumPy in and out. Both raise `InputError` for bad
input. [predict.md](predict.md#from-python) shows them in use.

The examples assume that you have imported the name being described, and NumPy as `np`."""


def load_packages() -> griffe.ModulesCollection:
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "edge"], allow_inspection=False)
    for package in ("sspkeras", "sspkeras_edge"):
        loader.load(package)
    return loader.modules_collection


def reference(packages: griffe.ModulesCollection) -> str:
    contents, body = ["| Module | Names |", "|---|---|"], []
    described: dict[str, str] = {}  # a name that two modules export is described under the first
    for path, chosen in MODULES.items():
        module, links = packages[path], []
        body.append(f"## {path}")
        for name in chosen or exported(module):
            member, title = module[name], f"{path}.{name}"
            if described.setdefault(member.canonical_path, title) == title:
                body.extend(describe(member, title, level=3))
            anchor = described[member.canonical_path].replace(".", "").lower()
            links.append(f"[`{name}`](#{anchor})")
        contents.append(f"| `{path}` | {', '.join(links)} |")
    return "\n\n".join([INTRODUCTION, "\n".join(contents), *body]) + "\n"


def exported(module: griffe.Module) -> list[str]:
    """The names in a package's `__init__.pyi`."""
    return sorted(name for name, source in module.imports.items() if source.startswith("sspkeras"))


def describe(member: griffe.Object | griffe.Alias, title: str, level: int) -> Iterator[str]:
    yield f"{'#' * level} {title}"
    if call := signature(member):
        yield f"`{call}`"
    # Parsed apart from its function, so that types stay as the docstring words them.
    docstring = griffe.Docstring(member.docstring.value if member.docstring else "")
    for section in docstring.parse("numpy", warnings=False):
        yield from paragraphs(section)
    if member.is_class:
        for name, part in member.members.items():
            if part.docstring and not name.startswith("_"):
                yield from describe(part, f"{member.name}.{name}", level + 1)


def signature(member: griffe.Object | griffe.Alias) -> str | None:
    """Names and defaults only: the docstring gives the types, in words."""
    if member.is_attribute or (member.is_class and "__init__" not in member.members):
        return None
    kinds, parts = griffe.ParameterKind, []
    for parameter in member.parameters:
        if parameter.kind is kinds.var_positional:
            parts.append(f"*{parameter.name}")
        elif parameter.kind is kinds.var_keyword:
            parts.append(f"**{parameter.name}")
        elif parameter.name not in ("self", "cls"):
            if parameter.kind is kinds.keyword_only and not any(p[0] == "*" for p in parts):
                parts.append("*")
            default = "" if parameter.default is None else f"={parameter.default}"
            parts.append(parameter.name + default)
    return f"{member.name}({', '.join(parts)})"


def paragraphs(section: griffe.DocstringSection) -> Iterator[str]:
    heading = f"**{(section.title or section.kind.value).capitalize()}**"
    match section.kind.value:
        case "text":
            yield section.value
        case "admonition":
            yield from (heading, section.value.description)
        case "examples":
            yield heading
            for kind, text in section.value:
                yield text if kind.value == "text" else f"```pycon\n{text}\n```"
        case _:
            yield from (heading, "\n".join(bullets(section.value)))


def bullets(items: list[griffe.DocstringElement]) -> Iterator[str]:
    # griffe splits `latitude, longitude : float` into two items with one description.
    for description, group in groupby(items, lambda item: item.description):
        alike = list(group)
        names = ", ".join(f"`{item.name}`" for item in alike if getattr(item, "name", ""))
        kind = f"*{alike[0].annotation}*" if alike[0].annotation else ""
        yield f"- {', '.join(filter(None, [names, kind]))}: {' '.join(description.split())}"


if __name__ == "__main__":
    PAGE.write_text(reference(load_packages()), "utf-8")
