"""Writes the models and the records that own_model_test.cpp drops on the window.

write_models.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


def main(folder: Path) -> None:
    torch.manual_seed(0)
    filters = [nn.Conv2d(1, 8, 5, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.Flatten()]
    pictures = nn.Sequential(*filters, nn.Linear(512, 10))
    program = torch.export.export(pictures, (torch.zeros(2, 1, 28, 28),))
    torch.export.save(program, folder / "pictures.pt2")

    tokens = (torch.randint(10, (3000, 1)) + torch.arange(8)) % 10
    words = nn.Sequential(nn.Embedding(10, 8), nn.Linear(8, 10))
    torch.export.save(torch.export.export(words, (tokens[:2],)), folder / "words.pt2")
    np.savez(folder / "tokens.npz", x=tokens.numpy())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
