import tempfile

import pytest
import torch


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Each test has a workspace, a temporary folder and a seed of its own."""
    for variable in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "TMPDIR"):
        (tmp_path / variable).mkdir()
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.delenv("NOISEFLOOR_WORKSPACE", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
