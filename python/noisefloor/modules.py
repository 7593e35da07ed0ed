"""Saves a PyTorch module for the program, and gives it its trained weights."""

import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from .errors import InputError
from .records import Array
from .tracing import traced


def keywords_of(module: Any) -> set[str]:
    """The arguments of its forward, and of those inside it, to which a wrapper may pass them on."""
    return {
        name for part in module.modules() for name in inspect.signature(part.forward).parameters
    }


def save(module: Any, inputs: Mapping[str | int, Array], path: Path) -> dict[str | int, str]:
    """Writes the module as a .pt2 file, and returns the name that each input has there."""
    for name, parameter in module.named_parameters():
        # The ledger would not recognise weights that were rounded on their way back.
        if parameter.dtype != torch.float32:
            raise InputError(
                f"{name} is {parameter.dtype}, but training needs float32; call model.float()"
            )
    program = traced(module, inputs)
    torch.export.save(program, path)
    names = program.graph_signature.user_inputs
    return {key: str(names[key]) if isinstance(key, int) else key for key in inputs}


def _read_weights(path: Path) -> dict[str, Any]:
    """The float tensors of a safetensors file: a header's length, the JSON header, the values."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        values = bytearray(file.read())
    return {
        name: torch.frombuffer(values[slice(*entry["data_offsets"])], dtype=torch.float32).view(
            entry["shape"]
        )
        for name, entry in header.items()
        if entry.get("dtype") == "F32" and 0 not in entry["shape"]
    }


def load_trained(module: Any, export: Path) -> None:
    """Copies an export's weights into the module, and replaces each BatchNorm that the run did."""
    weights = _read_weights(export / "model.safetensors")
    with torch.no_grad():
        for name, parameter in module.named_parameters():
            if parameter.requires_grad and name in weights:
                parameter.copy_(weights[name])
    card = json.loads((export / "model.json").read_text(encoding="utf-8"))
    for name, groups in card["imported"]["group_norms"].items():
        old = module.get_submodule(name)
        new = torch.nn.GroupNorm(groups, old.num_features, old.eps, old.affine)
        new.weight, new.bias = old.weight, old.bias
        module.set_submodule(name, new)
