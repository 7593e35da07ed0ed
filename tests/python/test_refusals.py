"""Models that could mix examples, and archives that cannot be read."""

import json
import random
import zipfile
from pathlib import Path

import pytest
import torch
from noisefloor import InputError
from noisefloor.programs import call
from oracle import Wrapped, save, write_experiment
from PIL import Image
from torch import nn
from torch.nn import functional

INPUTS = {"x": torch.linspace(-1, 1, 8 * 4 * 6).view(8, 4, 6)}


def remembering(m, x):
    m.memory.copy_(x)
    return x


def refusal(**sections):
    experiment = write_experiment(
        INPUTS | {"y": torch.arange(8) % 3}, data={"public": "all"}, **sections
    )
    with pytest.raises(InputError) as caught:
        call("train", experiment)
    return str(caught.value)


def around(function, **parts):
    mixer = Wrapped(function, **parts)
    mixer.register_buffer("memory", torch.zeros(4, 4, 6))
    return Wrapped(lambda m, x: m.head(m.mixer(x).flatten(1)), mixer=mixer, head=nn.Linear(24, 3))


# The batch has 4 examples, as many as a record has rows, so no size gives the mixing away.
MIXING = {
    "mean": (lambda m, x: x - x.mean(0), "aten.mean.dim"),
    "overall maximum": (lambda m, x: x / x.max(), "aten.max.default"),
    "softmax": (lambda m, x: x.softmax(0), "aten.softmax.int"),
    "cumulative sum": (lambda m, x: x.cumsum(0), "aten.cumsum.default"),
    "mixup": (lambda m, x: x + x.roll(1, 0), "aten.roll.default"),
    "flip": (lambda m, x: x.flip(0), "aten.flip.default"),
    "sort": (lambda m, x: x.sort(0).values, "aten.sort.default"),
    "shuffle": (lambda m, x: x[torch.randperm(4)], "aten.randperm.default"),
    "fixed order": (lambda m, x: x[torch.tensor([1, 0, 2, 3])], "aten.index.Tensor"),
    "first example": (lambda m, x: x - x[:1], "aten.slice.Tensor"),
    "similarities": (lambda m, x: (x[:, 0] @ x[:, 0].T)[..., None] * x, "aten.matmul.default"),
    "einsum": (lambda m, x: torch.einsum("btd,std->btd", x, x), "aten.einsum.default"),
    "broadcast": (lambda m, x: x + x.transpose(0, 1), "aten.add.Tensor"),
    "reshape": (
        lambda m, x: x.view(6, 4, 4).sum(2)[None, :, :1].view(1, 1, 6) + x,
        "aten.view.default",
    ),
    "shift by padding": (lambda m, x: functional.pad(x, (0, 0, 0, 0, 1, -1)), "aten.pad.default"),
    "layer norm": (lambda m, x: functional.layer_norm(x, x.shape), "aten.layer_norm.default"),
    "batch as channels": (
        lambda m, x: functional.conv2d(x, torch.ones(4, 4, 1, 1)),
        "aten.conv2d.default",
    ),
    "position in the batch": (lambda m, x: x + torch.arange(4.0).view(4, 1, 1), "aten.add.Tensor"),
    "weight for each place": (lambda m, x: x * m.w, "aten.mul.Tensor"),
    "memory": (remembering, "aten.copy_.default"),
    "strides": (lambda m, x: x.as_strided((4, 4, 6), (6, 24, 1)), "aten.as_strided.default"),
    # No trial on sample inputs would show these two.
    "rarely": (lambda m, x: x + (x.sum(0) > 1e6), "aten.sum.dim_IntList"),
    "once trained": (lambda m, x: x + m.w[0] * x.amax(0), "aten.amax.default"),
}


@pytest.mark.parametrize("case", MIXING)
def test_mixing_is_refused_with_its_module_and_operator(case):
    function, operator = MIXING[case]
    save(around(function, w=torch.zeros(4, 4, 6)), INPUTS, batch=4)
    assert f'in module "mixer" (Wrapped), the operator {operator}' in refusal()


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (nn.BatchNorm1d(4), 'Set model.batch_norm to "group_norm"'),
        (nn.InstanceNorm1d(4, track_running_stats=True), "track_running_stats"),
        (nn.LSTM(6, 6), "it may need batch_first=True"),
        (nn.TransformerEncoderLayer(6, 2, 8), "batch"),
    ],
)
def test_modules_that_mix_are_refused(part, words):
    save(around(lambda m, x: y[0] if isinstance(y := m.part(x), tuple) else y, part=part), INPUTS)
    message = refusal()
    assert 'in module "mixer.part' in message and words in message


def test_the_size_of_the_batch_may_not_enter_a_result():
    save(around(lambda m, x: x / x.shape[0]), INPUTS)
    assert "the number of examples in the batch" in refusal()


def test_a_batch_of_one_is_followed_too():
    save(around(lambda m, x: x - x.mean(0)), INPUTS, batch=1)
    assert "aten.mean.dim works along the batch axis" in refusal()


def test_a_write_that_cannot_be_followed_is_refused():
    def masked(m, x):
        y = x * 1
        y.diagonal(dim1=1, dim2=2).fill_(0)
        return y

    save(around(masked), INPUTS)
    assert "writes through a view that cannot be followed back" in refusal()


@pytest.mark.parametrize(
    ("count", "words"), [(200, "as large as the data"), (2003, "the limit is 256")]
)
def test_the_number_of_records_may_not_be_the_example_batch(count, words):
    inputs = {"x": torch.randn(count, 4, 6)}
    save(around(lambda m, x: x), inputs, batch=count)
    with pytest.raises(InputError, match=words):
        call("train", write_experiment(inputs | {"y": torch.arange(count) % 3}), "--out=out")


def test_an_unknown_operator_is_refused():
    save(around(lambda m, x: torch.linalg.solve_triangular(x[..., :4], x, upper=True)), INPUTS)
    assert "aten.linalg_solve_triangular.default is not one that Noisefloor can follow" in refusal()


def rewrite(change):
    """Passes each part of a sound archive through `change`, which gives None to leave it out."""
    with zipfile.ZipFile("sound.pt2") as sound, zipfile.ZipFile("model.pt2", "w") as changed:
        for name in sound.namelist():
            if (content := change(name, sound.read(name))) is not None:
                changed.writestr(name, content)


@pytest.mark.parametrize(
    ("ending", "change", "words"),
    [
        ("archive_version", lambda _: b"7", 'archive version is "7"'),
        ("model.json", lambda text: text.replace(b'"major": 8', b'"major": 9'), "schema version 9"),
        ("model.json", lambda text: text[:99], '"models/model.json" is damaged'),
        (
            "model.json",
            lambda _: b'{"a":' * 100_000 + b"1" + b"}" * 100_000,
            "its graph is damaged",
        ),
        (
            "model.json",
            lambda text: text.replace(b"aten.flatten.using_ints", b"aten.from_file.default"),
            "is not one that",
        ),
        ("weight_0", lambda values: values[:-4], "do not fit the bytes"),
        ("weight_0", lambda _: None, "lacks its part"),
        (
            "weights_config.json",
            lambda text: text.replace(b'"use_pickle": false', b'"use_pickle": true'),
            "stored as a pickle",
        ),
    ],
)
def test_a_damaged_archive_gets_a_clear_error(ending, change, words):
    save(around(lambda m, x: x), INPUTS, path="sound.pt2")
    rewrite(lambda name, content: change(content) if name.endswith(ending) else content)
    message = refusal()
    assert "model.pt2" in message and words in message


def test_other_files_are_named_for_what_they_are():
    sound = Path(save(around(lambda m, x: x), INPUTS)).read_bytes()
    Path("model.pt2").write_bytes(sound[: len(sound) // 2])
    assert "cut short" in refusal()
    torch.save(nn.Linear(2, 2).state_dict(), "model.pt2")
    assert "it is from torch.save" in refusal()
    for command in ("train", "inspect"):
        with pytest.raises(InputError, match="it is a PyTorch model. Name it in an experiment"):
            call(command, "model.pt2")
    Path("model.pt2").write_text("weights")
    assert "not an archive from torch.export.save" in refusal()


def test_a_changed_graph_trains_or_is_refused_and_never_crashes():
    layer = nn.TransformerEncoderLayer(6, 2, 8, batch_first=True)
    parts = dict(layer=layer, gru=nn.GRU(6, 6, batch_first=True), conv=nn.Conv1d(4, 4, 1))
    save(around(lambda m, x: m.conv(m.gru(m.layer(x))[0]), **parts), INPUTS, path="sound.pt2")
    experiment = write_experiment(
        INPUTS | {"y": torch.arange(8) % 3}, data={"public": "all"}, training={"steps": 1}
    )
    chance = random.Random(0)

    def places(node):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield node, key
            if isinstance(value, dict | list) and key != "metadata":
                yield from places(value)

    def change(name, content):
        if not name.endswith("models/model.json"):
            return content
        model = json.loads(content)
        everywhere = list(places(model["graph_module"]["graph"]["nodes"]))
        (node, key), (other, other_key) = chance.sample(everywhere, 2)
        is_number = isinstance(node[key], int)
        node[key] = chance.choice(
            [0, -1, 1, 2, 7, -9, 2**40, 2**62]
            if is_number
            else [None, [], {}, "x", 3, json.loads(json.dumps(other[other_key]))]
        )
        return json.dumps(model)

    refused = 0
    for _ in range(60):
        rewrite(change)
        try:
            call("train", experiment)
        except InputError:
            refused += 1
    assert refused > 20


def save_with_any_size(function, example, **parts):
    shapes = {"x": {axis: torch.export.Dim.AUTO for axis in (0, *range(example.ndim)[-2:])}}
    program = torch.export.export(Wrapped(function, **parts), (example,), dynamic_shapes=shapes)
    torch.export.save(program, "model.pt2")


def test_no_private_row_decides_the_width_of_a_dynamic_model():
    save_with_any_size(
        lambda m, x: m.head(x.mean(1, keepdim=True)), torch.ones(2, 3), head=nn.Linear(1, 2)
    )
    rows = (f"{i * 37 % 71},{i % 9},{i % 2}\n" for i in range(600))
    Path("table.csv").write_text("age,visits,label\n" + "".join(rows))
    with pytest.raises(InputError, match="needs a fixed width"):
        call("train", write_experiment({}, data={"train": "table.csv"}))
    public = write_experiment({}, data={"train": "table.csv", "public": "all"})
    assert call("train", public)["status"] == "finished"


def test_no_private_picture_decides_the_size_of_a_dynamic_model():
    save_with_any_size(
        lambda m, x: m.head(x.mean((2, 3))), torch.ones(2, 3, 8, 8), head=nn.Linear(3, 2)
    )
    for i in range(400):
        Path(f"pictures/{i % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (i % 256, i // 2, 0)).save(f"pictures/{i % 2}/{i}.png")
    data = {"train": "pictures", "person": False}
    with pytest.raises(InputError, match=r"set data\.image_size"):
        call("train", write_experiment({}, data=data))
    sized = write_experiment({}, data=data | {"image_size": 6}, privacy={"target_epsilon": 8})
    assert call("train", sized)["status"] == "finished"
