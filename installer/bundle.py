"""Turns an installation into one that runs anywhere, with libraries from a conda environment."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PLUGINS = "lib/qt6/plugins"
# What is opened at run time, and so is in no list of needed libraries.
OPENED = (
    f"{PLUGINS}/platforms/libqxcb.so",
    f"{PLUGINS}/platforms/libqoffscreen.so",
    f"{PLUGINS}/imageformats/libqsvg.so",
    f"{PLUGINS}/iconengines/libqsvgicon.so",
    f"{PLUGINS}/platforminputcontexts/libcompose*.so",
    f"{PLUGINS}/platformthemes/libqxdgdesktopportal.so",
    "lib/pmix/*.so",
    "etc/openmpi-mca-params.conf",
    "share/openmpi/help-*.txt",
    "share/pmix/help-*.txt",
    "share/prte/help-*.txt",
)
OPENED_FOR_CUDA = (
    "lib/libcaffe2_nvrtc.so",
    "lib/libcudnn_*.so.[0-9]",
    "lib/libmkl_avx*.so.[0-9]",
    "lib/libmkl_def.so.[0-9]",
    "lib/libmkl_mc3.so.[0-9]",
    "lib/libmkl_vml_*.so.[0-9]",
    "lib/libnvrtc-builtins.so.*",
    "lib/libtorch_cuda_linalg.so",
)
LAUNCHERS = ("mpirun", "prterun", "prted")
COMPILED_IN = {
    "cli11",
    "eigen",
    "fast_float",
    "howardhinnant_date",
    "libboost-headers",
    "nlohmann_json",
}
SYSTEM = ("ld-linux", "libc.", "libm.", "libdl.", "libpthread.", "librt.", "libutil.", "libresolv.")
DRIVER = ("libcuda.", "libnvidia-")


def patchelf(*words: object) -> list[str]:
    return subprocess.check_output(["patchelf", *map(str, words)], text=True).split()


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


class Bundle:
    def __init__(self, root: Path, environment: Path, has_cuda: bool) -> None:
        self.root, self.environment, self.has_cuda = root, environment.resolve(), has_cuda
        self.taken: dict[Path, Path] = {}  # from a file of the environment to its copy

    def take(self, name: str, place: str = "") -> None:
        source, target = (self.environment / name).resolve(strict=True), self.root / (place or name)
        if target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if source in self.taken and self.taken[source].parent == target.parent:
            target.symlink_to(self.taken[source].name)
            return
        self.taken[source] = target
        shutil.copy(source, target)
        target.chmod(0o755 if is_elf(target) else 0o644)
        if is_elf(target):
            # NVIDIA's terms do not allow changing its libraries.
            if not self.has_cuda:
                subprocess.run(["strip", "--strip-debug", target], check=True)
            self.take_needs(target)

    def take_needs(self, binary: Path) -> None:
        for name in patchelf("--print-needed", binary):
            if not name.startswith(SYSTEM + DRIVER) and not (self.root / "lib" / name).exists():
                self.take(f"lib/{name}")

    def fill(self) -> None:
        for own in [*self.root.glob("bin/*"), *self.root.glob("lib/*.so")]:
            patchelf("--force-rpath", "--set-rpath", "$ORIGIN/../lib", own)
            self.take_needs(own)
        for pattern in OPENED + OPENED_FOR_CUDA:
            for path in self.environment.glob(pattern):
                self.take(str(path.relative_to(self.environment)))
        for name in LAUNCHERS:
            self.take(f"bin/{name}", f"libexec/{name}")
        self.take("fonts/DejaVuSans.ttf", "share/noisefloor/fonts/DejaVuSans.ttf")
        shutil.copy(HERE / "fonts.conf", self.root / "share/noisefloor/fonts")
        (self.root / "bin/qt.conf").write_text(f"[Paths]\nPrefix = ..\nPlugins = {PLUGINS}\n")

    def packages(self) -> list[dict[str, Any]]:
        """The records of the conda packages that a file or a header has come from."""
        names = {str(path.relative_to(self.environment)) for path in self.taken}
        paths = sorted(self.environment.glob("conda-meta/*.json"))
        records = [json.loads(path.read_text()) for path in paths]
        return [one for one in records if one["name"] in COMPILED_IN or names & set(one["files"])]

    def write_licences(self) -> None:
        """Refuses a library that does not go with the GPL, unless the package is marked so."""
        folder = self.root / "share/doc/noisefloor/third-party"
        lines = [(HERE / "third-party.md").read_text()]
        if self.has_cuda:
            shutil.copy(HERE / "NOT-TO-PASS-ON.md", self.root)
        for one in self.packages():
            name, licence = one["name"], one["license"]
            if not self.has_cuda and any(word in licence for word in ("Intel", "NVIDIA", "cuDNN")):
                raise SystemExit(f"{name} is under {licence}, which does not go with the GPL")
            texts = Path(one["extracted_package_dir"]) / "info/licenses"
            if texts.is_dir():
                shutil.copytree(texts, folder / name)
            lines.append(f"| {name} | {one['version']} {one['build']} | {licence} |\n")
        shutil.copytree(self.environment / "share/licenses", folder, dirs_exist_ok=True)
        (folder / "README.md").write_text("".join(lines))
