"""Run each page's `python` and `sh` blocks in order, as written, with the budgets cut down."""

import re
import shlex
import shutil

import pytest
from sb3_contrib import MaskablePPO

import jssp
import jssp_tuning
from jssp.solvers.solving import Solver
from jssp.training.settings import Settings
from recipes import feature_tables
from tests.conftest import ROOT

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def tiny_budgets(monkeypatch):
    resolve, learn, tune, prepare = (
        Settings.resolve,
        MaskablePPO.learn,
        jssp_tuning.tune,
        Solver.__post_init__,
    )
    small = {"seconds": None, "total_timesteps": 512, "n_envs": 8, "n_steps": 16, "batch_size": 64}

    def learn_briefly(model, steps, *rest, **options):
        if not rest:  # `train` passes a callback that stops it
            steps = 1
            model.n_epochs, model.n_steps = 1, 16
            model._setup_model()
        return learn(model, steps, *rest, **options)

    def prepare_briefly(solver):
        prepare(solver)
        solver.time_limit = solver.time_limit and min(
            solver.time_limit, 1 if solver.method == "cpsat" else 0.05
        )
        solver.samples = solver.samples and 4

    monkeypatch.setattr(Settings, "resolve", lambda given: resolve(dict(given) | small))
    monkeypatch.setattr(MaskablePPO, "learn", learn_briefly)
    monkeypatch.setattr(Solver, "__post_init__", prepare_briefly)
    monkeypatch.setattr(
        jssp_tuning, "tune", lambda trials, **options: tune(1, **options | {"reruns": 0})
    )


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.ray] * (page.stem == "rllib"))
        for page in PAGES
        if BLOCK.search(page.read_text("utf-8"))
    ],
)
def test_the_code_on_a_page_runs(page, cli, tmp_path, tiny_budgets):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            result = cli(*arguments)
            assert (program, result.exit_code) == ("jssp", 0), result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_features_page_is_what_the_declarations_say():
    assert feature_tables.PAGE.read_text("utf-8") == feature_tables.page()


def test_the_api_page_has_every_public_name():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in jssp.__all__ + jssp_tuning.__all__ if name not in text] == []
