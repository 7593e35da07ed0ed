"""Finds Noisefloor's programs, and runs them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .errors import Error, InputError, ProgramNotFoundError

BAD_INPUT = 2  # the exit status
TEMPORARY_PREFIX = "noisefloor-temporary-"  # the engine keeps no records of files in such a folder
BAR = ("█", "░")  # what a line of progress starts with


def find(name: str) -> str:
    """The program's path: in $NOISEFLOOR_BIN, or else on the PATH or in this checkout's build."""
    built = Path(__file__).resolve().parents[2] / "build" / "release" / "bin"
    chosen = os.environ.get("NOISEFLOOR_BIN")
    found = shutil.which(name, path=chosen or os.pathsep.join([*os.get_exec_path(), str(built)]))
    if found is None:
        raise ProgramNotFoundError(
            f"{name} is not {f'in {chosen}' if chosen else 'on the PATH'}. This package only "
            "drives Noisefloor's programs. To get them, install Noisefloor's .deb, unpack its "
            ".tar.xz, or run `./dev build` in a clone of its repository. Then put their folder "
            "(`bin`, or `build/release/bin`) on the PATH, or name it in NOISEFLOOR_BIN."
        )
    return found


def flags(options: Mapping[str, object]) -> list[str]:
    """{"batch_size": 8} as ["--batch-size=8"]. An option that is None is left out."""
    given = {name: value for name, value in options.items() if value is not None}
    return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]


@contextmanager
def _started(command: list[str], **streams: Any) -> Iterator["subprocess.Popen[str]"]:
    """Runs the block while the program runs, and passes Ctrl+C on to the program."""
    # In a session of its own, the program does not get a terminal's Ctrl+C a second time.
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        **streams,
    ) as process:
        try:
            yield process
            process.wait()
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
        finally:
            process.kill()


def _follow(lines: IO[str], shows_progress: bool) -> str:
    """Shows the program's notes and its progress bar, and returns its error message."""
    error: list[str] = []
    width = 0
    for line in (line.rstrip("\n") for line in lines):
        if error or line.startswith("error: "):
            error.append(line.removeprefix("error: "))
        elif line.startswith(BAR):
            if shows_progress:
                print("\r" + line.ljust(width), end="", file=sys.stderr, flush=True)
                width = len(line)
        elif shows_progress or line.startswith("note: "):
            print("\r" + line.ljust(width) if width else line, file=sys.stderr, flush=True)
            width = 0
    if width:
        print("\r" + " " * width, end="\r", file=sys.stderr, flush=True)
    return "\n".join(error)


def call(*arguments: str, shows_progress: bool = False) -> dict[str, Any]:
    """Runs a subcommand of noisefloor-cli, and returns its result."""
    command = [find("noisefloor-cli"), *arguments, "--json"]
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        with _started(command, stdout=output, stderr=subprocess.PIPE) as process:
            assert process.stderr is not None
            error = _follow(process.stderr, shows_progress)
        if process.returncode == BAD_INPUT:
            raise InputError(error)
        if process.returncode != 0:
            raise Error(error or f"noisefloor-cli ended with status {process.returncode}")
        output.seek(0)
        result: dict[str, Any] = json.load(output)
        return result


def show_window(*arguments: str) -> None:
    """Opens the window, and returns once it is closed."""
    with _started([find("noisefloor"), *arguments], stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        error = _follow(process.stderr, shows_progress=False)
    if process.returncode != 0:
        raise Error(error or f"noisefloor ended with status {process.returncode}")
