"""The Python package, as its users call it."""

import collections
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import noisefloor
import numpy as np
import pandas as pd
import peft
import pytest
import torch
import transformers
from noisefloor.programs import call
from oracle import Wrapped
from safetensors.torch import load_file
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset

ROOT = Path(__file__).parents[2]


def network(norm=nn.Identity):
    return nn.Sequential(nn.Linear(6, 16), norm(16), nn.ReLU(inplace=True), nn.Linear(16, 3))


def records(count=2000):
    x = torch.randn(count, 6)
    return x, x[:, :3].argmax(1)


def accuracy(model, x, y):
    return (model(x).argmax(1) == y).float().mean().item()


def leftovers():
    return list(Path(tempfile.gettempdir()).glob("noisefloor*"))


@pytest.mark.parametrize(
    "form",
    [
        TensorDataset,
        lambda x, y: (x, y),
        lambda x, y: (x.double().numpy(), y.numpy()),
        lambda x, y: list(zip(x, y.tolist(), strict=True)),
    ],
)
def test_the_weights_come_back(form):
    model, test = network(), records(500)
    run = noisefloor.train(model, form(*records()), form(*test), target_epsilon=3)
    assert run.certified and 2.9 < run.epsilon <= 3 and run.unit == "row"
    assert accuracy(model, *test) == pytest.approx(run.test_accuracy) and run.test_accuracy > 0.85
    assert not leftovers()


def test_the_same_cell_twice_claims_both_runs():
    model, data = network(), records()
    first = noisefloor.train(model, data, target_epsilon=1, epochs=1)
    second = noisefloor.train(model, data, target_epsilon=1, epochs=1)
    assert (
        second.epsilon == pytest.approx(2, abs=0.02)
        and second["inherited_epsilon"] == first.epsilon
    )
    # A new head does not hide where the other weights came from.
    model[3] = nn.Linear(16, 3)
    assert noisefloor.train(model, data, target_epsilon=1, epochs=1).epsilon == pytest.approx(
        3, abs=0.03
    )
    assert noisefloor.train(network(), data, target_epsilon=1, epochs=1).epsilon <= 1


def spent(model, data, **settings):
    return noisefloor.train(model, data, target_epsilon=1, steps=2, **settings).epsilon


def test_the_same_records_are_known_in_another_form():
    x, y = records()
    model = network()
    spent(model, (x, y))
    model[3] = nn.Linear(16, 1)
    assert spent(model, (x, x[:, 0] * 2)) > 1.9

    pixels = torch.randint(256, (2000, 3, 8, 8), dtype=torch.uint8)
    model = nn.Sequential(nn.Flatten(), nn.Linear(192, 3))
    spent(model, (pixels, y))
    assert spent(model, ((pixels / 255 - torch.rand(3, 1, 1)) / 0.25, y)) > 1.9
    assert spent(model, (torch.randn(2000, 3, 8, 8), y)) <= 1

    tokens = torch.randint(50, (2000, 12))
    model = nn.Sequential(nn.Embedding(50, 4), nn.Linear(4, 50))
    spent(model, tokens, max_length=9, out="cut")
    assert json.loads(Path("cut/model.json").read_text())["encoding"]["input_shape"] == [9]
    assert spent(nn.Sequential(model[0], nn.Flatten(), nn.Linear(48, 3)), (tokens, y)) > 1.9


def test_resized_pictures_may_be_the_same_people():
    def model():
        return nn.Sequential(
            nn.Conv2d(3, 4, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)
        )

    large, y = torch.rand(2000, 3, 12, 12), records()[1]
    small = nn.functional.interpolate(large, size=8, mode="bilinear")
    certified, seeded, public = model(), model(), model()
    spent(certified, (large, y))
    assert spent(certified, (small, y)) > 1.9

    spent(seeded, (large, y), seed=1)
    with pytest.raises(noisefloor.Error, match="arrays of 3×12×12 and this is arrays of 3×8×8"):
        spent(seeded, (small, y))

    spent(public, (large, y), seed=2, public="all")
    assert spent(public, (small, y)) <= 1


@pytest.mark.parametrize("is_table", [False, True])
def test_a_layer_of_a_preset_brings_its_cost(is_table):
    x, y = records()
    data = pd.DataFrame(x.numpy()).add_prefix("c").assign(y=y) if is_table else (x, y)
    noisefloor.train(
        data,
        preset="mlp",
        target_epsilon=1,
        steps=2,
        out="first",
        **{"label": "y"} if is_table else {},
    )
    weights = load_file("first/model.safetensors")
    model = nn.Sequential(nn.Linear(6, 128), nn.Linear(128, 3))
    model[0].bias.data = next(one for one in weights.values() if one.shape == (128,))
    assert spent(model, (x, y)) > 1.9


def test_the_label_that_is_named_is_the_one_that_is_learned():
    (x, y), model = records(), network()
    noisefloor.train(
        model, {"input": x, "outcome": y, "y": 2 - y}, label="outcome", lr=0.5, target_delta=1e-5
    )
    assert accuracy(model, x, y) > 0.85


def test_texts_of_any_length_are_classified():
    config = transformers.BertConfig(
        vocab_size=30,
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
    )
    texts = [torch.randint(1, 30, (5 + i % 9,)).tolist() for i in range(900)]
    data = {
        "input_ids": texts,
        "attention_mask": [[1] * len(text) for text in texts],
        "label": [i % 2 for i in range(900)],
    }
    assert spent(transformers.BertForSequenceClassification(config), data, max_length=10) <= 1


def test_weights_from_a_run_without_a_guarantee_are_refused():
    model, data = network(), records()
    assert not noisefloor.train(model, data, seed=1, epochs=1).certified
    before = model[0].weight.clone()
    with pytest.raises(noisefloor.InputError, match="a run that was not certified"):
        noisefloor.train(model, data, epochs=1)
    assert torch.equal(model[0].weight, before) and not leftovers()


def test_batch_norm_is_refused_and_then_replaced_in_the_model():
    model, train, test = network(nn.BatchNorm1d), records(), records(500)
    with pytest.raises(
        noisefloor.InputError, match=r'^Sequential.pt2: in module "1" \(BatchNorm1d\)'
    ):
        noisefloor.train(model, train, test)
    run = noisefloor.train(model, train, test, batch_norm="group_norm")
    assert isinstance(model[1], nn.GroupNorm)
    assert accuracy(model, *test) == pytest.approx(run.test_accuracy)


def test_lora_on_a_language_model_with_texts_of_any_length():
    config = transformers.GPT2Config(
        vocab_size=12, n_embd=16, n_layer=1, n_head=2, initializer_range=0.3
    )
    model = peft.get_peft_model(
        transformers.GPT2LMHeadModel(config),
        peft.LoraConfig(task_type="CAUSAL_LM", target_modules=["c_attn", "c_fc"]),
    )
    rows = [
        {"input_ids": [(i + t) % 12 for t in range(3 + i % 5)], "text": "…", "author": i // 2}
        for i in range(3000)
    ]
    with pytest.raises(noisefloor.InputError, match="set max_length"):
        noisefloor.train(model, rows)
    ids = torch.arange(7)[None]
    before = model.eval()(input_ids=ids, labels=ids).loss.item()
    run = noisefloor.train(
        model.train(),
        rows,
        max_length=7,
        person="author",
        optimizer="adam",
        learning_rate=0.02,
        epochs=3,
    )
    assert run.unit == "person" and run["headline"] == "test_perplexity" and config.use_cache
    assert model.eval()(input_ids=ids, labels=ids).loss.item() < 0.75 * before


def test_a_file_and_a_data_frame_train_the_same_model():
    x, y = records()
    frame = pd.DataFrame(x.numpy().round(3), columns=list("abcdef")).assign(
        outcome=np.array(["é", "b,c", "NA b"])[y]
    )
    frame.to_csv("patients.csv", index=False)
    runs = [noisefloor.train(data, label="outcome", seed=1) for data in ("patients.csv", frame)]
    assert runs[0].test_loss == runs[1].test_loss and runs[0].test_accuracy > 0.85

    run = noisefloor.train(frame.rename_axis("patient_id"), label="outcome", out="first")
    assert run.certified and run.unit == "person"
    assert (run.export("again") / "model.safetensors").read_bytes() == Path(
        "first/model.safetensors"
    ).read_bytes()
    predicted = [
        row["prediction"] for row in run.predict(frame.head(200).rename_axis("patient_id"))
    ]
    assert (predicted == frame.outcome[:200]).mean() > 0.85 and not leftovers()


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x.view_as(x))
    backward = staticmethod(lambda _, gradient: -gradient)


def after_network(function):
    return Wrapped(lambda m, x: function(m.body(x)), body=network())


def test_only_the_first_of_several_outputs_is_used():
    outputs = collections.namedtuple("Outputs", "logits other")
    assert spent(after_network(lambda y: outputs(y.view(len(y), -1), y.sum())), records()) <= 1


class Jittered(Dataset):
    def __len__(self):
        return 100

    def __getitem__(self, i):
        return torch.randn(6), i % 3


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        ((network(), DataLoader(TensorDataset(*records()))), {}, "draws the batches itself"),
        ((network(), Jittered()), {}, "different each time"),
        ((network().half(), records()), {}, "call model.float()"),
        ((nn.Linear(5, 3), records()), {}, "torch.export cannot trace the model on a batch of"),
        ((network(), records()), {"epoch": 3}, 'the nearest is "epochs"'),
        ((network(), records()), {"epochs": -1}, "training.epochs"),
        ((after_network(Reversed.apply), records()), {}, "drops the backward of Reversed"),
        ((after_network(lambda y: y / len(y)), records()), {}, "the number of examples"),
        ((network(), (records()[0], records()[1] + 1)), {}, "the labels must be 0 to 2"),
        ((network(), *records()), {}, "the data has no labels"),
        ((network(), (records()[0], torch.ones(2000, 3).long())), {}, 'task="multi_label"'),
        ((network(), records()), {"loss": nn.MSELoss()}, "but one is MSELoss()"),
        (("absent.csv",), {}, "absent.csv"),
    ],
)
def test_errors_are_exceptions(arguments, settings, words):
    with pytest.raises(noisefloor.InputError) as caught:
        noisefloor.train(*arguments, **settings)
    assert words in str(caught.value) and not leftovers()


def test_ctrl_c_stops_the_run_and_leaves_nothing():
    script = """if True:
        import numpy, noisefloor, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        x = numpy.random.randn(999, 4)
        noisefloor.train((x, (x[:, 0] > 0) * 1), steps=10**7, noise_multiplier=99, accountant="rdp")
    """
    with subprocess.Popen(
        [sys.executable, "-c", script], stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "% " in line and " left" in line)
        assert [stat.S_IMODE(folder.stat().st_mode) for folder in leftovers()] == [0o700]
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate()[1]
    assert [run["status"] for run in call("runs")["runs"]] == ["stopped"] and not leftovers()


def test_open_gives_the_window_an_experiment_that_trains(tmp_path, monkeypatch):
    programs = Path(os.environ["NOISEFLOOR_BIN"])
    (tmp_path / "noisefloor-cli").symlink_to(programs / "noisefloor-cli")
    (tmp_path / "noisefloor").write_text(
        f'#!/bin/sh\nexec "{programs}/noisefloor-cli" train "$@"\n'
    )
    (tmp_path / "noisefloor").chmod(0o700)
    monkeypatch.setenv("NOISEFLOOR_BIN", str(tmp_path))
    noisefloor.open(network(), records(), epochs=1)
    assert [run["model"] for run in call("runs")["runs"]] == ["Sequential"] and not leftovers()

    monkeypatch.setenv("NOISEFLOOR_BIN", str(programs))
    for variable in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(noisefloor.Error, match="there is no display"):
        noisefloor.open(network(), records())


def test_epsilon_and_calibrate():
    assert noisefloor.epsilon(1, sample_rate=0.2, steps=10) == pytest.approx(4.984, abs=0.02)
    assert noisefloor.epsilon(0, sample_rate=0.2, steps=10) == float("inf")
    with pytest.raises(noisefloor.InputError, match="--noise-multipler"):
        noisefloor.epsilon(noise_multipler=1, sample_rate=0.2, steps=10)
    plan = {"dataset_size": 60_000, "batch_size": 256, "epochs": 10}
    assert 2.97 < noisefloor.epsilon(noisefloor.calibrate(3, **plan), **plan) <= 3


def test_a_wheel_installs_and_says_how_to_get_the_programs(tmp_path):
    shutil.copytree(ROOT / "python", "source")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "./source"], check=True)
    wheel = next(tmp_path.glob("noisefloor-*-py3-none-any.whl"))
    assert wheel.name.split("-")[1] in subprocess.check_output(
        [noisefloor.programs.find("noisefloor-cli"), "--version"], text=True
    )
    subprocess.run([*pip, "install", "--no-deps", "--target=site", wheel], check=True)
    assert Path("site/noisefloor/py.typed").exists()
    script = "import sys, noisefloor; assert 'torch' not in sys.modules; noisefloor.epsilon(1)"
    done = subprocess.run(
        [sys.executable, "-c", script],
        env={"PYTHONPATH": "site", "PATH": ""},
        capture_output=True,
        text=True,
    )
    assert "ProgramNotFoundError" in done.stderr and "./dev build" in done.stderr


def test_one_records_type_decides_nothing():
    from noisefloor.records import read_records

    x = np.zeros((4, 2), np.float32)
    assert read_records((x, [0, 1, 0, 1]), {}).task() == "classification"
    with pytest.raises(noisefloor.InputError, match="record 2 holds floats"):
        read_records((x, [0, 1, 0.5, 1]), {})
