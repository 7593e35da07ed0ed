"""Makes the .tar.xz and the .deb. `./dev package` runs it."""

import argparse
import gzip
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from bundle import HERE, Bundle

MOST_MEGABYTES = 250
NAMES = {False: "noisefloor", True: "noisefloor-cuda"}
# The desktop finds these only under /usr/share.
SHARED = ("applications", "bash-completion", "doc", "icons", "man", "metainfo", "mime")
CONTROL = """\
Package: {name}
Version: {version}
Architecture: amd64
Maintainer: The Noisefloor maintainers
Installed-Size: {kilobytes}
Depends: libc6 (>= 2.34)
Conflicts: {other}
Replaces: {other}
Recommends: ca-certificates
Section: science
Priority: optional
Description: workbench for training models with differential privacy
 A window and a command line for DP-SGD, with live charts of loss, accuracy
 and epsilon, sweeps, reports and lessons. It carries its own Qt and LibTorch.
"""


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def write_manual_pages(root: Path, version: str) -> None:
    """From the programs' own help."""
    window, cli = root / "bin/noisefloor", root / "bin/noisefloor-cli"
    overview = output(cli, "--help")
    names = re.findall(r"^  ([a-z]+) ", overview.split("SUBCOMMANDS")[1], re.MULTILINE)
    pages = {
        window: {"DESCRIPTION": output(window, "-platform", "offscreen", "--help")},
        cli: {"DESCRIPTION": overview} | {name: output(cli, name, "--help") for name in names},
    }
    folder = root / "share/man/man1"
    folder.mkdir(parents=True)
    for program, sections in pages.items():
        lines = [f'.TH {program.name.upper()} 1 "" "Noisefloor {version}"', ".SH NAME"]
        lines.append(f"{program.name} \\- train models with differential privacy")
        for title, text in sections.items():
            plain = text.replace(f"{program.parent}/", "").replace("\\", "\\e").replace("-", "\\-")
            body = [
                "\\&" + line.rstrip() for line in re.sub(r"\n\s*\n", "\n\n", plain).splitlines()
            ]
            lines += [f".SH {title.upper()}", ".nf", *body, ".fi"]
        lines += [".SH SEE ALSO", "The manual, under Help in the window.\n"]
        (folder / f"{program.name}.1.gz").write_bytes(gzip.compress("\n".join(lines).encode()))


def pack(archive: Path, folder: Path, name: str, has_cuda: bool) -> None:
    plain = ["--owner=0", "--group=0", "--numeric-owner", "--sort=name", "--mode=go=rX"]
    # CUDA's libraries are gigabytes, and mostly compressed already.
    output(
        "tar", "-I", f"xz -{0 if has_cuda else 4} -T0", *plain, "-cf", archive, "-C", folder, name
    )


def write_deb(deb: Path, root: Path, version: str, has_cuda: bool) -> None:
    """It moves `root` to /opt/noisefloor. No file of it is in a user's home."""
    work = root.parent / "deb"
    usr = work / "data/usr"
    for folder in usr / "bin", usr / "share", work / "data/opt", work / "control":
        folder.mkdir(parents=True)
    for name in SHARED:
        shutil.move(root / "share" / name, usr / "share")
    shutil.copy(usr / "share/doc/noisefloor/LICENSE", usr / "share/doc/noisefloor/copyright")
    for name in "noisefloor", "noisefloor-cli":
        (usr / "bin" / name).symlink_to(f"/opt/noisefloor/bin/{name}")
    shutil.move(root, work / "data/opt/noisefloor")
    kilobytes = sum(path.lstat().st_size for path in (work / "data").rglob("*")) // 1024
    control = CONTROL.format(
        name=NAMES[has_cuda], other=NAMES[not has_cuda], version=version, kilobytes=kilobytes
    )
    (work / "control/control").write_text(control)
    (work / "debian-binary").write_text("2.0\n")
    for part in "control", "data":
        pack(work / f"{part}.tar.xz", work / part, ".", has_cuda)
    deb.unlink(missing_ok=True)
    members = ("debian-binary", "control.tar.xz", "data.tar.xz")
    output("ar", "rcD", deb, *(work / name for name in members))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--libraries", type=Path, required=True, help="a conda environment")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--flavour", choices=("cpu", "cuda"), required=True)
    args = parser.parse_args()
    has_cuda = args.flavour == "cuda"
    os.umask(0o022)
    args.out.mkdir(parents=True, exist_ok=True)
    version = output(args.build / "bin/noisefloor-cli", "--version").strip()
    with tempfile.TemporaryDirectory(dir=args.out.resolve()) as work:
        root = Path(work) / f"{NAMES[has_cuda]}-{version}"
        output("cmake", "--install", args.build, "--prefix", root, "--component", "runtime")
        bundle = Bundle(root, args.libraries, has_cuda)
        bundle.fill()
        bundle.write_licences()
        source = root / "share/doc/noisefloor/source.tar.gz"
        # The data is in the package already.
        output("git", "-C", HERE.parent, "archive", "-o", source, "HEAD", ":!resources/data")
        # The programs were linked to another build of LibTorch, so they prove themselves on this.
        print(output(root / "bin/noisefloor-cli", "selftest").splitlines()[-1])
        write_manual_pages(root, version)
        archive = args.out / f"{root.name}-linux-x86_64.tar.xz"
        pack(archive, root.parent, root.name, has_cuda)
        deb = args.out / f"{NAMES[has_cuda]}_{version}_amd64.deb"
        write_deb(deb, root, version, has_cuda)
    for path in archive, deb:
        print(f"{path}: {path.stat().st_size / 1e6:.0f} MB")
    if has_cuda:
        print((HERE / "NOT-TO-PASS-ON.md").read_text())
    elif archive.stat().st_size > MOST_MEGABYTES * 1e6:
        raise SystemExit(f"the archive is over {MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()
