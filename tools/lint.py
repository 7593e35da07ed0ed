"""Runs every linter over the tracked sources. `./dev lint` puts the tools on the path.

clang-tidy's verdict on a file is cached under a hash of the file, the project's headers that it
includes, its compiler flags, the checks and the tool's version. Most of its time would go to
parsing libraries, so files with the same flags share those as a precompiled header.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compiling import ROOT, arguments_by_source, precompile, sources, with_headers
from layers import layers_are_kept


def stamp_name(source: Path, arguments: tuple[str, ...], salt: bytes) -> str:
    digest = hashlib.sha256(salt + " ".join(arguments).replace(str(ROOT), "").encode())
    for path in sorted(with_headers(source, set())):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def tidy(source: Path, arguments: list[str], stamp: Path) -> bool:
    command = ["clang-tidy", "--quiet", str(source), "--", *arguments]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def tidy_all(build: Path, cache: Path) -> bool:
    cache.mkdir(parents=True, exist_ok=True)
    commands = arguments_by_source(build)
    files = [ROOT / name for name in sources("*.cpp")]
    if unbuilt := [str(path) for path in files if path not in commands]:
        print("No target compiles", ", ".join(unbuilt))
        return False
    version = subprocess.run(["clang-tidy", "--version"], check=True, capture_output=True).stdout
    salt = version + (ROOT / ".clang-tidy").read_bytes()
    stamps: dict[Path, Path] = {}
    groups: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for path in files:
        arguments = tuple(commands[path])
        stamps[path] = cache / stamp_name(path, arguments, salt)
        if not stamps[path].exists():
            groups[arguments].append(path)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        headers = [Path(folder) / f"{number}.h" for number in range(len(groups))]
        shared = list(pool.map(precompile, groups.values(), groups, headers))
        verdicts = [
            pool.submit(tidy, path, [*flags, *more], stamps[path])
            for (flags, paths), more in zip(groups.items(), shared, strict=True)
            for path in paths
        ]
    return all(verdict.result() for verdict in verdicts)


def succeeds(*command: str) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--fix", action="store_true", help="reformat instead of complaining")
    args = parser.parse_args()
    os.chdir(ROOT)
    python = sources("*.py")
    format_mode = ["-i"] if args.fix else ["--dry-run", "--Werror"]
    verdicts = {
        "clang-format": succeeds("clang-format", *format_mode, *sources("*.cpp", "*.cu", "*.h")),
        "ruff format": succeeds("ruff", "format", "-q", *([] if args.fix else ["--diff"]), *python),
        "ruff": succeeds("ruff", "check", "-q", *python),
        "mypy": succeeds("mypy", *(name for name in python if "tests/python/" not in name)),
        "shellcheck": succeeds("shellcheck", "-x", "dev", ".ci/run", *sources("*.sh", "*.bash")),
        "layering": layers_are_kept(args.build)
        and succeeds(sys.executable, "-B", "tools/layers_test.py", "--quiet"),
        "clang-tidy": tidy_all(args.build, args.cache),
    }
    for name, passed in verdicts.items():
        print(f"{name}: {'clean' if passed else 'FAILED'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
