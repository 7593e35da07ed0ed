"""How Clang is to read each source, as the build's compiler does or as another system's would."""

import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
LIBRARY_INCLUDE = re.compile(r"^#include <[^>]+>", re.MULTILINE)
CLANG = ("clang-22", "--driver-mode=g++")
UNITY_MEMBER = re.compile(r'^#include "(/[^"]+\.cpp)"', re.MULTILINE)
# Flags that only GCC knows, or that name its precompiled header.
GCC_ONLY = re.compile(
    r"-Winvalid-pch|-fcx-limited-range|-fno-semantic-int.*|-fpch-preprocess|-Wno-maybe-uninit.*"
)


def sources(*patterns: str) -> list[str]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [name for name in names.splitlines() if Path(name).exists()]


def with_headers(source: Path, found: set[Path]) -> set[Path]:
    if source not in found and source.is_file():
        found.add(source)
        for name in INCLUDE.findall(source.read_text()):
            with_headers(ROOT / ("include" if name.startswith("noisefloor/") else "") / name, found)
    return found


def clang_arguments(command: str) -> list[str]:
    """The compiler's arguments without its output, its source and its precompiled header."""
    words = iter(shlex.split(command))
    prefix = Path(next(words)).parent.parent
    kept = [f"--gcc-toolchain={prefix}"]
    for word in words:
        if word in ("-o", "-c", "-include"):
            next(words)
        elif not GCC_ONLY.fullmatch(word) and not word.startswith("-O"):
            kept.append(word)
    # The environment's GCC has these two built in.
    sysroot = prefix / "x86_64-conda-linux-gnu" / "sysroot"
    built_in = [f"--sysroot={sysroot}", f"-isystem{prefix / 'include'}"]
    return [*kept, *built_in, "--no-default-config", "-Wno-error"]


def for_windows(arguments: list[str]) -> list[str]:
    """With MinGW's headers, which are in the environment that this Python is from."""
    target, tools = "x86_64-w64-mingw32", Path(sys.prefix)
    standard = next(tools.glob(f"lib/gcc/{target}/*/include/c++"))
    return [
        *(word for word in arguments if not re.match("--gcc-toolchain|--sysroot|-fPI", word)),
        f"--target={target}",
        "-nostdlibinc",
        *(f"-isystem{folder}" for folder in (standard, standard / target, standard / "backward")),
        f"-idirafter{tools / target / 'sysroot/usr/include'}",
        "-DNOMINMAX",
        "-D_USE_MATH_DEFINES",
    ]


def for_libcxx(arguments: list[str]) -> list[str]:
    """With the standard library of macOS, over this system's C library."""
    return ["-nostdinc++", f"-isystem{Path(sys.prefix) / 'include/c++/v1'}", *arguments]


def arguments_by_source(build: Path) -> dict[Path, list[str]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    found: dict[Path, list[str]] = {}
    for entry in entries:
        file = Path(entry["file"])
        # A unity build's file includes the sources. Each of those must also compile by itself.
        members = UNITY_MEMBER.findall(file.read_text()) if file.parent.name == "Unity" else [file]
        found |= {Path(member).resolve(): clang_arguments(entry["command"]) for member in members}
    twin = for_windows(found[ROOT / "engine/runs/posix/local_workers.cpp"])
    return found | dict.fromkeys(ROOT.glob("engine/**/windows/*.cpp"), twin)


def precompile(files: list[Path], arguments: tuple[str, ...], header: Path) -> list[str]:
    """The flags for a header of the libraries that a quarter of these files include."""
    if len(files) < 4:
        return []
    uses: Counter[str] = Counter()
    for source in files:
        texts = (path.read_text() for path in with_headers(source, set()))
        uses.update({line for text in texts for line in LIBRARY_INCLUDE.findall(text)})
    shared = [line for line, count in uses.items() if count > 2 and 4 * count >= len(files)]
    header.write_text("\n".join(sorted(shared)))
    flags = ["-x", "c++-header", "-fpch-instantiate-templates", "-o", f"{header}.pch"]
    subprocess.run([*CLANG, *arguments, *flags, header], check=True)
    return ["-include-pch", f"{header}.pch"]
