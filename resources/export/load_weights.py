"""Puts the weights of this export into the PyTorch model that they were trained for.

    from load_model import load
    model = load(".", MyModel())

It needs PyTorch and safetensors.
"""

import json
from pathlib import Path

from safetensors.torch import load_file
from torch import nn


def load(folder: str | Path, model: nn.Module) -> nn.Module:
    """Loads the weights into `model`, and returns it, ready to predict."""
    card = json.loads((Path(folder) / "model.json").read_text(encoding="utf-8"))
    model.load_state_dict(load_file(Path(folder) / "model.safetensors"))
    # These modules were trained as GroupNorm, so they must predict as GroupNorm.
    for name, groups in card["imported"]["group_norms"].items():
        old = model.get_submodule(name)
        new = nn.GroupNorm(groups, old.num_features, old.eps, old.affine)
        new.weight, new.bias = old.weight, old.bias
        model.set_submodule(name, new)
    return model.eval()
