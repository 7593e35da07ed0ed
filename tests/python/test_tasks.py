"""next_token, multi_label, and models with several inputs."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from noisefloor import InputError
from noisefloor.programs import call
from oracle import Wrapped, check_step, next_token, save, write_experiment
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

ADAM = {"name": "adam", "learning_rate": 0.03}


def counting(records, padding=0):
    """Rows that count upwards among the tokens 1 to 10, and end in padding."""
    tokens = (torch.randint(10, (records, 1)) + torch.arange(8)) % 10 + 1
    return torch.where(torch.arange(8) < torch.randint(3, 9, (records, 1)), tokens, padding)


def language_model(**embedding):
    table = nn.Embedding(11, 8, **embedding)
    return Wrapped(lambda m, x: m.head(m.table(x)), table=table, head=nn.Linear(8, 11))


def predictions(model, **arrays):
    np.savez("new.npz", **arrays)
    call("predict", model, "new.npz", "--out=new.csv", "--overwrite")
    with Path("new.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("embedding", "data"), [({"padding_idx": 0}, {}), ({}, {"padding": 0})])
def test_padding_is_never_predicted(embedding, data):
    model, inputs = language_model(**embedding), {"x": counting(7)}
    save(model, inputs)
    result = check_step(model, inputs, None, next_token, data=data | {"task": "next_token"})

    model.load_state_dict(load_file("out/model.safetensors"))
    rows = [{"x": row[None]} for row in inputs["x"]]
    losses = torch.stack([next_token(model(**row), None, row) for row in rows]).detach()
    assert result["test_perplexity"] == pytest.approx(math.exp(losses.mean()), rel=1e-3)
    for row, tokens, loss in zip(predictions("out", **inputs), inputs["x"], losses, strict=True):
        assert int(row["prediction"]) == model(tokens[tokens > 0])[-1].argmax()
        assert float(row["perplexity"]) == pytest.approx(math.exp(loss), rel=1e-3)


def test_negative_ids_masks_and_labels_all_mark_what_is_not_predicted():
    tokens = counting(40, padding=-1)
    save(language_model(), {"x": tokens.abs()})
    forms = [
        {"x": tokens},
        {"input_ids": tokens.clamp(min=0), "attention_mask": tokens >= 0},
        {"x": tokens.clamp(min=0), "labels": tokens.masked_fill(tokens < 0, -100)},
    ]
    losses = set()
    for arrays in forms:
        data = {"public": "all", "test": "train.npz"}
        losses.add(
            call("train", write_experiment(arrays, data=data, training={"seed": 1, "steps": 3}))[
                "test_loss"
            ]
        )
    assert max(losses) - min(losses) < 1e-6
    with pytest.raises(InputError, match="the labels must be left out"):
        call(
            "train",
            write_experiment(
                {"x": tokens[:, :-1], "y": tokens[:, 1:]}, data={"task": "next_token"}
            ),
        )
    with pytest.raises(InputError, match="has 11 rows, but the data has the token id 11"):
        call("train", write_experiment({"x": tokens + 1}))


LAYERS = [
    {"type": "embedding", "num_embeddings": 11, "embedding_dim": 8},
    {"type": "linear", "out_features": 11},
]


@pytest.mark.parametrize(
    "model",
    [{"file": "model.pt2"}, {"layers": LAYERS}, {"preset": "lstm"}, {"preset": "transformer"}],
)
def test_a_certified_run_learns_the_next_token(model):
    tokens = counting(8000, padding=-1)
    save(language_model(), {"x": tokens.abs()})
    data = {"task": "next_token", "person": False}
    result = call(
        "train",
        write_experiment(
            {"x": tokens}, data=data, model=model, optimizer=ADAM, training={"epochs": 4}
        ),
        "--out=out",
    )
    assert result["certified"] and result["epsilon"] <= 3
    assert result["headline"] == "test_perplexity" and result["test_perplexity"] < 1.5
    shared = json.loads(Path("out/model.json").read_text())["scores"]
    assert shared["test_perplexity"] != result["test_perplexity"]
    assert (
        abs(shared["test_perplexity"] - result["test_perplexity"])
        < 3 * shared["margins"]["test_perplexity"]
    )
    assert "perplexity" in Path("out/report.html").read_text()
    assert predictions("out", x=np.array([[4, 5, 6, -1, -1, -1, -1, -1]]))[0]["prediction"] == "7"


def test_a_preset_cannot_read_the_token_that_it_predicts():
    tokens = torch.randint(8, (2000, 8))
    experiment = write_experiment(
        {"x": tokens},
        data={"task": "next_token", "public": "all"},
        model={"preset": "transformer"},
        privacy={"enabled": False},
    )
    assert call("train", experiment)["test_perplexity"] > 7.5


def test_a_model_that_reads_ahead_is_refused():
    model = Wrapped(lambda m, x: m.table(x).roll(-1, 1), table=nn.Embedding(11, 11))
    save(model, {"x": counting(2)})
    with pytest.raises(InputError, match="reads later tokens"):
        call("train", write_experiment({"x": counting(500)}, data={"public": "all"}))


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_model_may_end_in_probabilities(outputs):
    last = nn.Sigmoid() if outputs == 1 else nn.Softmax(1)
    model, inputs = (
        Wrapped(lambda m, x: m.last(m.head(x)), head=nn.Linear(5, outputs), last=last),
        {"x": torch.randn(7, 5)},
    )
    save(model, inputs)

    def loss(chances, truth, _):
        if outputs == 1:
            return functional.binary_cross_entropy(chances[0], truth.float())
        return functional.nll_loss(chances.log(), truth)

    check_step(
        model, inputs, torch.arange(7) % max(outputs, 2), loss, data={"task": "classification"}
    )


def test_floats_may_be_indices_and_one_out_of_range_names_its_module():
    model = Wrapped(lambda m, x: m.table(x[:, 0].long() - 1) * x[:, 1:], table=nn.Embedding(4, 3))
    inputs = {"x": torch.cat([torch.arange(7.0)[:, None] % 4 + 1, torch.randn(7, 3)], 1)}
    save(model, inputs)
    check_step(model, inputs, torch.arange(7) % 3)
    with pytest.raises(InputError, match='in module "table" .* out of its range'):
        call(
            "train",
            write_experiment(
                {"x": inputs["x"] + 1, "y": torch.arange(7) % 3},
                data={"public": "all", "test": "train.npz"},
            ),
        )


def test_a_step_with_many_labels_equals_pytorchs():
    model, inputs = Wrapped(lambda m, x: m.head(x), head=nn.Linear(5, 4)), {"x": torch.randn(7, 5)}
    labels = torch.rand(7, 4) < 0.4
    save(model, inputs)

    def loss(outputs, truth, _):
        return functional.binary_cross_entropy_with_logits(outputs, truth.float())

    result = check_step(model, inputs, labels, loss, data={"task": "multi_label"})
    model.load_state_dict(load_file("out/model.safetensors"))
    outputs = model(**inputs).detach()
    assert result["test_loss"] == pytest.approx(float(loss(outputs, labels, None)), rel=1e-4)
    assert result["test_accuracy"] == pytest.approx(float(((outputs > 0) == labels).float().mean()))
    for row, own in zip(predictions("out", **inputs), outputs, strict=True):
        assert row["prediction"].split() == [str(i) for i in range(4) if own[i] > 0]
        assert float(row["P(2)"]) == pytest.approx(float(own[2].sigmoid()), abs=1e-5)


def test_a_preset_learns_many_labels_under_noise():
    x = torch.randn(4000, 5)
    result = call(
        "train",
        write_experiment({"x": x, "y": x[:, :3] > 0.3}, data={"task": "multi_label"}, model={}),
        "--out=out",
    )
    shared = json.loads(Path("out/model.json").read_text())["scores"]
    assert result["certified"] and result["test_accuracy"] > 0.93 and shared["test_auc"] > 0.9
    with pytest.raises(InputError, match="a row of 0s and 1s"):
        call(
            "train",
            write_experiment({"x": x, "y": x[:, :3]}, data={"task": "multi_label"}, model={}),
        )


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.conv, self.head = nn.Embedding(9, 4), nn.Conv2d(1, 4, 3), nn.Linear(4, 1)

    def forward(self, picture, ward, y):
        return self.head(self.conv(picture).mean((2, 3)) * self.table(ward) + y).squeeze(1)


def test_several_inputs_and_one_logit():
    inputs = {
        "picture": torch.randn(7, 1, 5, 5),
        "ward": torch.randint(9, (7,)),
        "y": torch.randn(7, 4),
    }
    model, labels = Mixed(), torch.arange(7) % 2
    save(model, inputs)

    def loss(outputs, truth, _):
        return functional.binary_cross_entropy_with_logits(outputs, truth.float())

    check_step(model, inputs, labels, loss, data={"task": "classification"})
    model.load_state_dict(load_file("out/model.safetensors"))
    found = [float(row["P(1)"]) for row in predictions("out", **inputs)]
    assert found == pytest.approx(model(**inputs).sigmoid().tolist(), abs=1e-4)
    with pytest.raises(InputError, match='takes "ward" too, but there is no array "ward"'):
        call("train", write_experiment({"picture": inputs["picture"], "labels": labels}))
