import os

import numpy as np
import pytest

from csc4d.cli import main

# The tests already run in two processes. Those about threads ask for their own.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def quicker(request, monkeypatch):
    """Estimating the error repeats much of a small run, so only tests that are marked for it do that."""
    if not request.node.get_closest_marker("estimates"):
        monkeypatch.setattr("csc4d.execution.window._assessed", lambda window, outcome: outcome)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `csc4d` in an empty folder, and return (exit status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return stop.value.code or 0, *capsys.readouterr()

    return run
