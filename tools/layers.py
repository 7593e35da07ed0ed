"""Checks every #include against the layers that engine/CMakeLists.txt declares."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

from compiling import INCLUDE, ROOT, sources, with_headers

# What the code of each part may not reach, even through another header.
FORBIDDEN = {"engine": r"#include <Q[A-Za-z]", "ui": r"#include <(torch|ATen|c10)/"}
# The parts whose headers each part may include.
PARTS = {"engine": {"engine"}, "ui": {"engine", "ui"}, "app": {"engine", "ui", "app"}}

Include = tuple[Path, Path]


def includes() -> list[Include]:
    """Each file of the programs, with each of the project's private headers that it includes."""
    names = sources(*(f"{part}/*.{ending}" for part in PARTS for ending in ("cpp", "cu", "h")))
    return [
        (Path(name), Path(header))
        for name in names
        for header in INCLUDE.findall((ROOT / name).read_text())
        if not header.startswith("noisefloor/")
    ]


def upward_includes(found: list[Include], declared: str) -> list[str]:
    """`declared` has a line for each layer: its name, a colon, and the layers that it may use."""
    lines = (line.split(":") for line in declared.splitlines())
    allowed = {name: {name, *uses.split()} for name, uses in lines}
    faults = []
    for file, header in found:
        (part, layer, *_), (other_part, other_layer, *_) = file.parts, header.parts
        if other_part not in PARTS[part]:
            faults.append(f"{file} includes {header}, but {part}/ may not use {other_part}/")
        elif part == "engine" and other_layer not in allowed.get(layer, ()):
            faults.append(f"{file} includes {header}, but {layer} may not use {other_layer}")
    return faults


def folder_cycles(found: list[Include]) -> list[str]:
    uses: dict[str, set[str]] = defaultdict(set)
    for file, header in found:
        if file.parent != header.parent:
            uses[str(file.parent)].add(str(header.parent))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return ["These folders include each other: " + " → ".join(reversed(error.args[1]))]
    return []


def forbidden_libraries() -> list[str]:
    return [
        f"{name} reaches a forbidden header through {path.relative_to(ROOT)}"
        for folder, pattern in FORBIDDEN.items()
        for name in sources(f"{folder}/*.cpp")
        for path in with_headers(ROOT / name, set())
        if re.search(pattern, path.read_text())
    ]


def layers_are_kept(build: Path) -> bool:
    found = includes()
    declared = (build / "layers.txt").read_text()
    faults = upward_includes(found, declared) + folder_cycles(found) + forbidden_libraries()
    for fault in faults:
        print(fault)
    return not faults
