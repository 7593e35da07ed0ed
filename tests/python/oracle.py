"""One noiseless step by the program, beside the same step by PyTorch, one example at a time."""

import copy
import json
from pathlib import Path

import numpy as np
import torch
from noisefloor.programs import call
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

RATE = 30.0  # so large that the step is far above the weights' rounding


class Wrapped(nn.Module):
    """A module from a function of (self, x), and the parts that it uses."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, nn.Parameter(part) if torch.is_tensor(part) else part)

    def forward(self, x):
        return self.function(self, x)


def save(model, inputs, batch="any", core=False, path="model.pt2"):
    """Exports for a batch of that size, or of any; with `core`, in Core ATen's operators."""
    examples = {
        name: value[: 2 if batch == "any" else batch].clone() for name, value in inputs.items()
    }
    shapes = {name: {0: torch.export.Dim.AUTO} for name in inputs} if batch == "any" else None
    program = torch.export.export(model, (), examples, dynamic_shapes=shapes)
    torch.export.save(program.run_decompositions() if core else program, path)
    return path


def write_experiment(arrays, **sections):
    np.savez("train.npz", **{name: np.asarray(value) for name, value in arrays.items()})
    sections["data"] = {"train": "train.npz"} | sections.get("data", {})
    sections.setdefault("model", {"file": "model.pt2"})
    Path("experiment.json").write_text(json.dumps(sections))
    return "experiment.json"


def scores(model, inputs):
    outputs = model(**inputs)
    return getattr(outputs, "logits", outputs)


def cross_entropy(outputs, labels, _inputs):
    return functional.cross_entropy(outputs, labels)


def next_token(outputs, _labels, inputs):
    ids = inputs.get("input_ids", inputs.get("x"))
    targets = ids.masked_fill(inputs.get("attention_mask", ids) == 0, -100)
    return functional.cross_entropy(outputs[0, :-1], targets[0, 1:])


def unit_gradients(model, inputs, labels, loss, persons):
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    units = {}
    for i, person in enumerate(persons):
        example = {name: value[i : i + 1].clone() for name, value in inputs.items()}
        value = loss(scores(model, example), None if labels is None else labels[i : i + 1], example)
        parts = torch.autograd.grad(value, trained, materialize_grads=True)
        units.setdefault(person, []).append(torch.cat([part.flatten() for part in parts]))
    return torch.stack([torch.stack(rows).mean(0) for rows in units.values()])


def check_step(
    model, inputs, labels, loss=cross_entropy, reference=None, persons=None, flags=(), **sections
):
    """Trains model.pt2, which is `model`. It should behave as `reference`, if that is given."""
    reference = copy.deepcopy(reference or model)
    count = len(next(iter(inputs.values())))
    gradients = unit_gradients(reference, inputs, labels, loss, persons or range(count))
    norms = gradients.double().norm(dim=1)
    bound = float(norms.median())  # so that some are clipped, and some are not
    expected = -RATE / bound * ((bound / norms).clamp(max=1)[:, None] * gradients).mean(0)

    arrays = (
        inputs
        | ({} if labels is None else {"labels": labels})
        | ({"patient": persons} if persons else {})
    )
    # The held-out records are the same, but for their persons.
    np.savez("test.npz", **arrays | ({"patient": [-1] * count} if persons else {}))
    experiment = write_experiment(
        arrays,
        data={"test": "test.npz", "public": "all"} | sections.get("data", {}),
        model=sections.get("model_settings", {"file": "model.pt2"}),
        optimizer={"name": "sgd", "learning_rate": RATE / bound, "momentum": 0},
        privacy={"noise_multiplier": 0, "max_grad_norm": bound},
        training={
            "batch_size": len(gradients),
            "steps": 1,
            "physical_batch_size": 3,
            "ema_decay": 0,
        },
    )
    result = call("train", experiment, "--out=out", *flags)

    after = load_file("out/model.safetensors")
    before = model.state_dict()
    assert after.keys() == before.keys()
    trained = {name: one for name, one in reference.named_parameters() if one.requires_grad}
    tied = {before[name].data_ptr() for name in trained}
    for name, value in before.items():
        assert value.data_ptr() in tied or torch.equal(after[name], value), f"{name} is frozen"
    parts = expected.split([one.numel() for one in trained.values()])
    step = [(after[name] - before[name]).flatten().double() for name in trained]
    assert (torch.cat(step) - expected).norm() < 1e-3 * expected.norm()
    for name, own, wanted in zip(trained, step, parts, strict=True):
        assert (own - wanted).norm() < 1e-3 * wanted.norm() + 2e-5 * expected.norm(), name
    return result
