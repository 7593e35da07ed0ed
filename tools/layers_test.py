"""The check of includes must fail on each thing that it forbids."""

import unittest
from pathlib import Path

from layers import Include, folder_cycles, upward_includes

DECLARED = "base: \ndata: base\n"


def pairs(*lines: str) -> list[Include]:
    return [(Path(file), Path(header)) for file, header in map(str.split, lines)]


class LayersTest(unittest.TestCase):
    def test_a_layer_uses_only_what_it_names(self) -> None:
        down = pairs("engine/data/a.cpp engine/base/b.h", "ui/base/a.cpp engine/data/a.h")
        self.assertEqual(upward_includes(down, DECLARED), [])
        for line in (
            "engine/base/b.h engine/data/a.h",
            "engine/data/a.cpp ui/base/a.h",
            "engine/undeclared/a.cpp engine/base/b.h",
        ):
            self.assertEqual(len(upward_includes(pairs(line), DECLARED)), 1, line)

    def test_a_cycle_of_folders_is_found(self) -> None:
        chain = pairs("ui/a/x.h ui/b/x.h", "ui/b/x.h ui/c/x.h")
        self.assertEqual(folder_cycles(chain), [])
        self.assertEqual(len(folder_cycles(chain + pairs("ui/c/y.cpp ui/a/y.h"))), 1)


if __name__ == "__main__":
    unittest.main()
