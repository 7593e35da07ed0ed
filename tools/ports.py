"""Has Clang read the programs' sources as for Windows and for macOS. `./dev ports` runs it.

Nothing is linked or run, and the other libraries' headers are those of Linux.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compiling import (
    CLANG,
    ROOT,
    arguments_by_source,
    for_libcxx,
    for_windows,
    precompile,
    sources,
)

NOT_ON_WINDOWS = re.compile("(.*/(posix|mpi)|app/read)/")


# Qt for Linux lacks this header, which declares Windows's handles.
QT_HANDLES = "".join(
    f"using {name} = struct {name}__*;\n"
    for name in ("HBITMAP", "HDC", "HICON", "HMENU", "HMONITOR", "HRGN", "HWND")
)


def stand_ins(build: Path) -> list[str]:
    header = build / "ports/QtGui/qwindowdefs_win.h"
    header.parent.mkdir(parents=True, exist_ok=True)
    header.write_text(QT_HANDLES)
    # LibTorch knows only MSVC on Windows; this has it take the same way round thread_local.
    return [f"-isystem{header.parent.parent}", "-DC10_IPHONE"]


def parses(source: Path, arguments: list[str]) -> bool:
    command = [*CLANG, "-fsyntax-only", "-w", "-ferror-limit=6", *arguments, str(source)]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    print(done.stderr, end="", flush=True)
    return done.returncode == 0


def all_parse(jobs: dict[Path, list[str]]) -> bool:
    groups: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for path, arguments in jobs.items():
        groups[tuple(arguments)].append(path)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        headers = [Path(folder) / f"{number}.h" for number in range(len(groups))]
        shared = list(pool.map(precompile, groups.values(), groups, headers))
        verdicts = [
            pool.submit(parses, path, [*flags, *more])
            for (flags, paths), more in zip(groups.items(), shared, strict=True)
            for path in paths
        ]
    return all(verdict.result() for verdict in verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("files", nargs="*", default=["app/*.cpp", "engine/*.cpp", "ui/*.cpp"])
    args = parser.parse_args()
    commands = arguments_by_source(args.build)
    missing = stand_ins(args.build)
    windows, macos = {}, {}
    for name in sources(*args.files):
        path = ROOT / name
        if path.parent.name == "windows":
            windows[path] = commands[path]
            continue
        macos[path] = for_libcxx(commands[path])
        if not NOT_ON_WINDOWS.match(name):
            windows[path] = for_windows(commands[path]) + missing
    verdicts = {"MinGW": all_parse(windows), "libc++": all_parse(macos)}
    for name, passed in verdicts.items():
        print(f"{name}: {'clean' if passed else 'FAILED'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
