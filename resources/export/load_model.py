"""Loads the model in this folder into PyTorch. It needs `torch` and `safetensors`.

    from load_model import load
    model = load(".")
    outputs = model(x)

model.json says how a record becomes a row of x, and names the classes. For a table, score.py
does that for you.
"""

import functools
import json
import math
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils import parametrize, rnn

Layer = dict[str, Any]
STOCK = {name.lower(): kind for name, kind in vars(nn).items() if isinstance(kind, type)}


class Padding:
    """Which positions hold a real token, for as long as axis 1 is the tokens' positions."""

    real: Tensor | None = None


class Ramps(nn.Module):  # type: ignore[misc]
    """Each input of a table as ramps between its knots, less their means and times a scale."""

    def __init__(self, inputs: list[Layer]) -> None:
        super().__init__()
        terms = [
            (source, start, end - start, mean, ramps["scale"])
            for source, ramps in enumerate(inputs)
            for start, end, mean in zip(
                ramps["knots"], ramps["knots"][1:], ramps["means"], strict=False
            )
        ]
        self.register_buffer("terms", torch.tensor(terms).T, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        sources, starts, lengths, means, scales = self.terms
        return (((x[:, sources.long()] - starts) / lengths).clamp(0, 1) - means) * scales


class Step(nn.Module):  # type: ignore[misc]
    """One layer, around the stock module that holds its weights, if there is one."""

    def __init__(self, layer: Layer, x: Tensor, padding: Padding) -> None:
        super().__init__()
        self.layer, self.padding = layer, padding
        kind = layer["type"]
        if kind == "residual":
            real = padding.real
            self.body = build(layer["body"], x, padding)
            padding.real = real
            self.shortcut = build(layer.get("shortcut", []), x, padding)
            padding.real = real
        elif kind == "ramps":
            self.stock: Any = Ramps(layer["inputs"])
        elif kind == "position_embedding":
            self.weight = nn.Parameter(torch.zeros(x.shape[1:]))
        else:
            self.stock = stock_module(layer, x)

    def forward(self, x: Tensor) -> Tensor:
        y = self.output(x, self.padding.real)
        if self.layer.get("mask_padding"):
            self.padding.real = x != self.stock.padding_idx
        elif y.dim() < 3 or y.shape[1] != x.shape[1] or self.layer["type"] == "transpose":
            self.padding.real = None
        return y

    def output(self, x: Tensor, real: Tensor | None) -> Tensor:
        layer, kind = self.layer, self.layer["type"]
        if real is None:
            real = torch.ones(x.shape[:2], dtype=torch.bool, device=x.device)
        if kind == "residual":
            before = self.padding.real
            body = self.body(x)
            self.padding.real = before
            return body + self.shortcut(x)
        if kind == "position_embedding":
            return x + self.weight
        if kind == "transpose":
            return x.transpose(layer.get("dim0", 1), layer.get("dim1", 2))
        if kind == "global_avg_pool":
            return x.flatten(2).mean(2)
        if kind == "mean_pool":
            return torch.einsum("nt,nt...->n...", real / real.sum(1, True).clamp(min=1), x)
        if kind == "last_step":
            return x[torch.arange(len(x)), real.cumsum(1).argmax(1)]
        if kind == "scattering":
            return whitened(scattering(x)) if layer.get("whiten") else scattering(x)
        if kind == "self_attention":
            later = real.new_ones(x.shape[1], x.shape[1]).triu(1)
            hidden = later if layer.get("is_causal") else None
            return self.stock(x, x, x, key_padding_mask=~real, attn_mask=hidden)[0]
        if kind in ("rnn", "gru", "lstm"):
            # Packing needs the padding to come last, as it does in a text.
            packed = rnn.pack_padded_sequence(x, real.sum(1).clamp(min=1).cpu(), True, False)
            return rnn.pad_packed_sequence(self.stock(packed)[0], True, 0, x.shape[1])[0]
        return self.stock(x)


class Standardised(nn.Module):  # type: ignore[misc]
    def forward(self, weight: Tensor) -> Tensor:
        centred = weight.flatten(1) - weight.flatten(1).mean(1, True)
        return (centred / (centred.square().sum(1, True) + 1e-4).sqrt()).view_as(weight)


def stock_module(layer: Layer, x: Tensor) -> nn.Module | None:
    own = {"type", "frozen", "tied_to", "zero_init"}
    own |= {"mask_padding", "weight_standardization", "is_causal"}
    kind, args = layer["type"], {key: value for key, value in layer.items() if key not in own}
    if kind in ("transpose", "global_avg_pool", "mean_pool", "last_step", "scattering"):
        return None
    if kind == "self_attention":
        return nn.MultiheadAttention(x.shape[-1], batch_first=True, **args)
    if kind == "instance_norm":
        return nn.GroupNorm(x.shape[1], x.shape[1], **{"affine": False, **args})
    if kind == "unflatten":
        return nn.Unflatten(args.get("dim", 1), args["unflattened_size"])
    stock = STOCK[kind.replace("_", "")]
    if kind in ("rnn", "gru", "lstm"):
        return stock(x.shape[-1], batch_first=True, **args)
    if kind in ("linear", "layer_norm", "rms_norm"):
        return stock(x.shape[-1], **args)
    if kind == "group_norm":
        return stock(num_channels=x.shape[1], **args)
    module = stock(x.shape[1], **args) if kind.startswith("conv") else stock(**args)
    if layer.get("weight_standardization"):
        parametrize.register_parametrization(module, "weight", Standardised())
    return module


def scattering(x: Tensor) -> Tensor:
    """The Morlet scattering transform of depth two, at two scales and eight angles."""
    sizes = [(size // 4 + 2) * 4 for size in x.shape[2:]]
    rows, columns = ((torch.arange(size) + size // 2) % size - size // 2 for size in sizes)
    theta = (3 - torch.arange(8)).view(8, 1, 1) * math.pi / 8
    along = rows[:, None] * theta.cos() + columns * theta.sin()
    across = columns * theta.cos() - rows[:, None] * theta.sin()

    def moduli(maps: Tensor, j: int) -> Tensor:
        variance = (0.8 * 2**j) ** 2
        envelope = torch.exp(-(along**2 + across**2 / 4) / (2 * variance)) / (
            4 * math.pi * variance
        )
        wave = torch.polar(envelope, along * 0.75 * math.pi / 2**j)
        wave -= envelope * wave.sum((1, 2), True) / envelope.sum((1, 2), True)
        spectra = torch.fft.fft2(maps).unsqueeze(2) * torch.fft.fft2(wave).real.to(x.device)
        return torch.fft.ifft2(spectra).abs().flatten(1, 2)[..., :: j + 1, :: j + 1]

    def blurred(maps: Tensor) -> Tensor:
        for size in sizes:
            places = torch.arange(0, size, size // maps.shape[2])[:, None]
            distance = (places - torch.arange(4, size - 4, 4) + size // 2) % size - size // 2
            weights = torch.exp(-(distance**2) / (2 * 1.6**2))
            maps = maps.mT @ (weights / weights.sum(0)).to(x.device)
        return maps

    tall, wide = (size - given for size, given in zip(sizes, x.shape[2:], strict=True))
    sides = (wide // 2, (wide + 1) // 2, tall // 2, (tall + 1) // 2)
    image = nn.functional.pad(x, sides, "reflect").flatten(0, 1).unsqueeze(1)
    fine = moduli(image, 0)
    paths = torch.cat([blurred(m) for m in (image, fine, moduli(image, 1), moduli(fine, 1))], 1)
    return paths.reshape(len(x), -1, *paths.shape[2:])


def normalised_paths(features: Tensor) -> Tensor:
    return nn.functional.group_norm(features.reshape(-1, 81, features[0, 0].numel()), 27)


@functools.cache
def whitening() -> Tensor:
    """The paths' covariance on made-up pictures of grey discs, to the power of -1/4."""
    numbers = torch.arange(1, 256 * 12 + 1).double().square().view(256, 12, 1, 1)
    top, left, size, grey = ((numbers * math.sqrt(prime)).frac() for prime in (2, 3, 5, 7))
    places = torch.arange(28)
    distances = (places[:, None] - 28 * top) ** 2 + (places - 28 * left) ** 2
    is_inside = distances < (12 * size**2 + 2) ** 2
    pictures = torch.zeros(256, 28, 28)
    for disc in range(12):
        pictures = torch.where(is_inside[:, disc], grey[:, disc], pictures)
    maps = normalised_paths(scattering(pictures[:, None].float())).double()
    centred = (maps - maps.mean(0)).transpose(0, 1).flatten(1)
    values, vectors = torch.linalg.eigh(centred @ centred.T)
    matrix = (vectors * (values + 0.01 * values.mean()) ** -0.25) @ vectors.T
    return matrix / (matrix @ maps).square().mean().sqrt()


def whitened(features: Tensor) -> Tensor:
    return (whitening().to(features) @ normalised_paths(features)).view(features.shape)


def build(layers: list[Layer], x: Tensor, padding: Padding) -> nn.Sequential:
    """Input sizes come from passing the example `x` through each layer in turn."""
    model = nn.Sequential()
    for layer in layers:
        model.append(Step(layer, x, padding).eval())
        x = model[-1](x)
    return model


def load(folder: str | Path) -> nn.Sequential:
    card = json.loads((Path(folder) / "model.json").read_text(encoding="utf-8"))
    takes_tokens = card["encoding"]["input"] in ("token ids", "bytes", "words")
    example = torch.ones(1, *card["encoding"]["input_shape"])
    if "ramps" in card["encoding"]:
        card["layers"][0]["inputs"] = card["encoding"]["ramps"]
    with torch.no_grad():
        model = build(card["layers"], example.long() if takes_tokens else example, Padding())
        weights = load_file(Path(folder) / "model.safetensors")
        for name, parameter in model.named_parameters():
            stored = name.replace(".stock.", ".").replace(
                "parametrizations.weight.original", "weight"
            )
            parameter.copy_(weights[stored])
    encoding = card["encoding"]
    if "vocabulary" in encoding:
        # Greater ids wrap round, as they did in training.
        model.register_forward_pre_hook(lambda _, inputs: inputs[0] % encoding["vocabulary"])
    if "target" in encoding:
        mean, scale = encoding["target"]["mean"], encoding["target"]["scale"]
        model.register_forward_hook(lambda _, __, y: y * scale + y.new_tensor(mean))
    return model.eval()
