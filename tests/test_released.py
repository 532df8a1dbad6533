"""What a release stored opens whole, and what it computed for classic shops stays the same."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

import jssp
import jssp_tuning
import sb3_jssp
from tests.conftest import ROOT
from tests.released.record import POLICIES, STUDY, behaviour


@pytest.fixture(params=["0.1"])
def release(request, tmp_path):
    return shutil.copytree(ROOT / "tests/released" / request.param, tmp_path / "release")


def test_observations_and_schedules_are_as_released(release):
    recorded, found = np.load(release / "behaviour.npz"), behaviour(release)
    assert list(recorded) == list(found)
    for name, values in found.items():
        np.testing.assert_allclose(values, recorded[name], rtol=0, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("name", POLICIES)
def test_a_released_policy_opens_with_all_its_weights_and_its_recipe(release, name):
    path = release / f"{name}.safetensors"
    policy = jssp.Policy.load(path)
    weights = {f"network/{key}": value for key, value in policy.network.state_dict().items()}
    torch.testing.assert_close(weights, safetensors.torch.load_file(path), rtol=0, atol=0)
    assert policy.recipe["settings"].items() >= POLICIES[name].items()


def test_a_released_checkpoint_resumes_with_its_history_and_optimiser(release):
    path = release / "run.checkpoint"
    before = jssp.Policy.load(path).recipe
    updates = safetensors.torch.load_file(path)["adam/actor.bias/step"].item()
    model = sb3_jssp.train(resume=path, progress=False)
    assert before["steps"] < 4000 <= model.recipe["steps"] < 5000
    assert model.recipe["history"][0] == before["history"][0]
    for name, value in before["settings"].items():
        assert value in (None, model.recipe["settings"][name])
    assert model.policy.optimizer.state[model.policy.network.actor.bias]["step"] == pytest.approx(
        updates * model.recipe["steps"] / before["steps"]
    )


def test_a_released_study_opens_and_goes_on(release):
    storage = release / "study.journal"
    before = [(trial.params, trial.value) for trial in jssp_tuning.tune(0, storage=storage).trials]
    study = jssp_tuning.tune(1, storage=storage, progress=False, **STUDY)
    assert [(trial.params, trial.value) for trial in study.trials[:-1]] == before
    assert [trial.state.name for trial in study.trials] == ["COMPLETE"] * 4


def test_a_released_schedule_is_still_a_feasible_plan(release):
    verdict = jssp.check(jssp.read(release / "shops.json", "ragged"), release / "plan.json")
    assert verdict.feasible
    assert verdict.makespan == json.loads((release / "plan.json").read_text())["makespan"]
