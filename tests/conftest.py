import os
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent

# Kernels are tested with bounds checks, in a cache of their own.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".kernel_cache")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("ray") and [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("Ray probes outside addresses; run `.ci/isolated .venv/bin/pytest -m ray`")


@pytest.fixture(scope="session")
def shared():
    """Public instances and sample files, which belong to their authors and are not kept here."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder of public instances and sample files")
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the `jssp` command in this process, in an empty folder."""
    from click.testing import CliRunner

    from jssp_cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, **options):
        words = [str(argument) for argument in arguments]
        return CliRunner().invoke(main, words, catch_exceptions=False, **options)

    return run
