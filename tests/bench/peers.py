"""Times one workload in plain PyTorch or in one of Opacus's modes. steps.py runs it.

peers.py WORKLOAD MODE DEVICE THREADS SECONDS
peers.py WORKLOAD FILE.pt2    saves the plain model for Noisefloor, and counts its matrix work
"""

import itertools
import json
import sys
import time
import warnings

import torch
from opacus import PrivacyEngine
from opacus.layers import DPLSTM, DPMultiheadAttention
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode
from workloads import CLASSES, WORKLOADS


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, body: list[nn.Module], shortcut: list[nn.Module]) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*body), nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


class Attention(nn.Module):  # type: ignore[misc]
    def __init__(self, private: bool) -> None:
        super().__init__()
        kind = DPMultiheadAttention if private else nn.MultiheadAttention
        self.heads = kind(128, 4, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.heads(x, x, x, need_weights=False)[0]


class LastState(nn.Module):  # type: ignore[misc]
    def __init__(self, private: bool) -> None:
        super().__init__()
        self.cells = (DPLSTM if private else nn.LSTM)(64, 128, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.cells(x)[0][:, -1]


class Mean(nn.Module):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


def normalised(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    filters = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return [filters, nn.GroupNorm(32, outputs)]


def resnet18() -> list[nn.Module]:
    layers = [*normalised(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for before, after in itertools.pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512]):
        stride = after // before
        body = [*normalised(before, after, 3, stride), nn.ReLU(), *normalised(after, after, 3)]
        layers += [Residual(body, normalised(before, after, 1, 2) if stride > 1 else []), nn.ReLU()]
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, CLASSES)]


def twin(name: str, private: bool) -> list[nn.Module]:
    if name == "mlp":
        hidden = [nn.Linear(784, 512), nn.Tanh(), nn.Linear(512, 256), nn.Tanh()]
        return [nn.Flatten(), *hidden, nn.Linear(256, CLASSES)]
    if name == "cnn":
        first = [nn.Conv2d(1, 16, 8, 2, 2), nn.Tanh(), nn.MaxPool2d(2, 1)]
        second = [nn.Conv2d(16, 32, 4, 2), nn.Tanh(), nn.MaxPool2d(2, 1)]
        head = [nn.Flatten(), nn.Linear(512, 32), nn.Tanh(), nn.Linear(32, CLASSES)]
        return first + second + head
    if name == "lstm":
        return [nn.Embedding(259, 64), LastState(private), nn.Linear(128, CLASSES)]
    if name == "resnet18":
        return resnet18()
    layers = [nn.Embedding(8000, 128)]
    for _ in range(2):
        for body in [Attention(private)], [nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128)]:
            layers.append(Residual([nn.LayerNorm(128), *body], []))
    return [*layers, Mean(), nn.Linear(128, CLASSES)]


def export(name: str, path: str) -> None:
    work = WORKLOADS[name]
    example = torch.ones(2, *work.example, dtype=torch.int64 if work.tokens else torch.float32)
    torch.export.save(torch.export.export(nn.Sequential(*twin(name, False)), (example,)), path)
    # Opacus's twins of the LSTM and of attention are made of plain products, which can be counted.
    with FlopCounterMode(display=False) as counter:
        nn.Sequential(*twin(name, True))(example).sum().backward()
    print(json.dumps({"operations": counter.get_total_flops() // len(example) * work.batch_size}))


def main(name: str, mode: str, device: str, threads: str, seconds: str) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(int(threads))
    work = WORKLOADS[name]
    shape = (work.batch_size, *work.example)
    x = (torch.randint(work.tokens, shape) if work.tokens else torch.randn(shape)).to(device)
    y = torch.randint(CLASSES, shape[:1]).to(device)
    model = nn.Sequential(*twin(name, mode != "plain")).to(device)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    optimizer, loss = torch.optim.SGD(model.parameters(), 0.01), nn.CrossEntropyLoss()
    if mode != "plain":
        model, optimizer, third, *_ = PrivacyEngine().make_private(
            module=model,
            optimizer=optimizer,
            criterion=loss,
            data_loader=torch.utils.data.DataLoader(list(zip(x, y, strict=True)), len(x)),
            noise_multiplier=1,
            max_grad_norm=1,
            grad_sample_mode=mode,
        )
        loss = third if mode == "ghost" else loss

    def pace(at_least: float) -> float:
        began = time.perf_counter()
        steps = 0
        while steps < 2 or time.perf_counter() < began + at_least:
            loss(model(x), y).backward()
            optimizer.step()
            optimizer.zero_grad()
            steps += 1
        next(model.parameters()).cpu()  # waits for a GPU
        return (time.perf_counter() - began) / steps

    pace(0.3)
    print(json.dumps({"seconds": pace(float(seconds)), "parameters": parameters}))


if __name__ == "__main__":
    export(*sys.argv[1:]) if sys.argv[2].endswith(".pt2") else main(*sys.argv[1:])
