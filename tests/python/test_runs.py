"""An imported model in everything that a run can do."""

import json
import runpy
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
from noisefloor import InputError
from noisefloor.programs import call, find
from oracle import Wrapped, check_step, save, write_experiment
from safetensors.torch import load_file
from torch import nn


def network(dropout=0.0, norm=nn.Identity):
    body = nn.Sequential(
        nn.Linear(6, 16), norm(16), nn.Dropout(dropout), nn.ReLU(), nn.Linear(16, 2)
    )
    return Wrapped(lambda m, x: m.body(x), body=body)


def records(count=1500):
    x = torch.randn(count, 6)
    return {"x": x, "y": (x[:, 0] > 0).long()}


def weights(folder):
    return torch.cat([one.flatten() for one in load_file(f"{folder}/model.safetensors").values()])


def test_dropout_follows_the_seed_and_not_the_chunks():
    arrays = records(200)
    model = network(0.5)
    save(model, {"x": arrays["x"]})

    def trained(seed, chunk):
        training = {"seed": seed, "steps": 2, "batch_size": 200, "physical_batch_size": chunk}
        data = {"public": "all", "test": "train.npz"}
        result = call(
            "train",
            write_experiment(arrays, data=data, privacy={"noise_multiplier": 0}, training=training),
            "--out=out",
        )
        return weights("out"), result

    first, result = trained(1, 64)
    model.load_state_dict(load_file("out/model.safetensors"))
    unmasked = nn.functional.cross_entropy(model.eval()(arrays["x"]), arrays["y"])
    assert result["test_loss"] == pytest.approx(unmasked.item(), rel=1e-4)
    assert torch.allclose(first, trained(1, 7)[0], atol=1e-6)
    assert not torch.allclose(first, trained(2, 64)[0], atol=1e-4)


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [
        (lambda x: nn.functional.dropout(x + 1, 0.2), 1, 0.25),
        (lambda x: nn.functional.dropout1d(x[..., None] + 1, 0.5)[..., 0], 1, 1),
        (lambda x: torch.empty_like(x).bernoulli_(0.3), 0.3, 0.21),
        (torch.rand_like, 0.5, 1 / 12),
        (lambda x: torch.randn(x.shape), 0, 1),
    ],
)
def test_random_values_have_their_distribution(draw, mean, variance):
    # With a target of 0, the gradient of (w·r)² is 2·w·r², so one step measures the mean of r².
    model = Wrapped(lambda m, x: m.w * (draw(x) + x - mean), w=torch.ones(1))
    arrays = {"x": torch.zeros(20_000, 1), "y": torch.zeros(20_000)}
    save(model, {"x": arrays["x"]})
    experiment = write_experiment(
        arrays,
        data={"public": "all", "test": "train.npz", "task": "regression", "person": False},
        optimizer={"learning_rate": 0.5},
        privacy={"enabled": False},
        training={"steps": 1, "batch_size": 20_000, "seed": 1},
    )
    assert call("train", experiment, "--out=out")["test_loss"] < 1e-9
    assert 1 - weights("out").item() == pytest.approx(variance, rel=0.05)


def test_an_export_holds_no_example_and_no_path(tmp_path):
    arrays = records()
    model = network(norm=nn.BatchNorm1d)
    example = torch.full((2, 6), 1234.5678)
    model(arrays["x"][:4])
    archive = Path(save(model, {"x": example})).read_bytes()
    secrets = [
        example[0].numpy().tobytes(),
        b"oracle.py",
        model.body[1].running_mean.numpy().tobytes(),
    ]
    assert all(secret in archive for secret in secrets)
    result = call(
        "train",
        write_experiment(arrays, model={"file": "model.pt2", "batch_norm": "group_norm"}),
        "--out=out",
    )
    assert result["certified"] and result["test_accuracy"] > 0.9
    for file in Path("out").iterdir():
        assert not any(secret in file.read_bytes() for secret in [*secrets, bytes(tmp_path)]), file
    assert "buffers and constants count as public" in Path("out/report.html").read_text()

    # Neither the export nor the run needs the archive any more.
    Path("model.pt2").unlink()
    call("export", result["id"], "--out=again")
    assert torch.equal(weights("again"), weights("out"))
    call("predict", "again", "train.npz", "--out=new.csv")
    predicted = [float(line.split(",")[3]) for line in Path("new.csv").read_text().splitlines()[1:]]
    loaded = runpy.run_path("out/load_model.py")["load"]("out", model)
    assert predicted == pytest.approx(loaded(arrays["x"]).softmax(1)[:, 1].tolist(), abs=1e-5)


def test_a_stopped_run_resumes_to_the_same_weights_and_only_with_its_model():
    arrays = records()
    save(network(0.2), {"x": arrays["x"]})
    experiment = write_experiment(arrays, training={"seed": 3, "steps": 4000})
    call("train", experiment, "--out=whole")
    command = [find("noisefloor-cli"), "train", experiment, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if line.startswith("Run "))
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        stopped = json.loads(process.communicate()[0])
    assert stopped["status"] == "stopped"

    Path("model.pt2").rename("first.pt2")
    save(network(0.2), {"x": arrays["x"]})
    with pytest.raises(InputError, match="model.pt2 has changed since"):
        call("resume", stopped["id"])
    Path("first.pt2").replace("model.pt2")
    call("resume", stopped["id"], "--out=resumed")
    assert torch.equal(weights("resumed"), weights("whole"))


def test_two_workers_take_pytorchs_step():
    model, arrays = network(), records(9)
    save(model, {"x": arrays["x"]})
    assert (
        check_step(model, {"x": arrays["x"]}, arrays["y"], flags=["--workers=2", "--threads=1"])[
            "workers"
        ]
        == 2
    )


def test_steering_sweeps_and_attacks_take_it():
    arrays = records()
    save(network(), {"x": arrays["x"]})
    privacy = {"clipping": "per_layer"}
    experiment = write_experiment(arrays, privacy=privacy, training={"steps": 40})
    parent = call("train", experiment, "--snapshots")
    branch = call("branch", parent["id"], "--step=20", "--noise-multiplier=9")
    assert branch["steered"] and branch["epsilon"] < parent["epsilon"]
    assert call("export", branch["id"], "--out=out")["certified"]
    call("sweep", experiment, "--learning-rate=0.0001,0.5", "--best=best.json")
    assert json.loads(Path("best.json").read_text())["optimizer"]["learning_rate"] == 0.5
    assert call("train", "best.json")["test_accuracy"] > 0.85
    # Without a seed, a sound audit refutes its claim up to once in 1,000 times.
    seeded = write_experiment(arrays, privacy=privacy, training={"steps": 40, "seed": 1})
    assert not call("audit", seeded)["refuted"]
    assert call("audit", seeded, "--fault=weak_noise")["refuted"]
