import json
import math
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from safetensors import safe_open

import jssp
from jssp import InputError
from jssp.policy.encoders import ENCODERS
from jssp.policy.networks import MASKED, Architecture, sample_actions
from jssp.policy.policy import checksum
from jssp.simulator.batch import Simulator
from jssp.simulator.formulation import Formulation
from tests.shops import SMALL

BIAS = "network/actor.bias"


@pytest.fixture
def saved(tmp_path):
    jssp.Policy.load().save(tmp_path / "policy.safetensors")
    return tmp_path / "policy.safetensors"


@pytest.mark.parametrize("name", ENCODERS)
def test_the_order_of_candidates_does_not_matter(name):
    features = ENCODERS[name].needs or "lookahead"
    formulation = Formulation(features=features, max_operations=80 if "dis" in features else None)
    architecture = Architecture.of(formulation, name)
    network, simulator = architecture.build(), Simulator(4, architecture.formulation)
    for row in range(4):
        simulator.load(row, jssp.generate(20, 4, seed=row))
    observations, order = torch.from_numpy(simulator.observe()), torch.randperm(16)
    (logits, values), (shuffled, same_values) = (
        network(observations),
        network(torch.cat([observations[:, order], observations[:, 16:]], dim=1)),
    )
    torch.testing.assert_close(logits[:, order], shuffled)
    torch.testing.assert_close(values, same_values)
    torch.testing.assert_close(network(observations[2:3])[0], logits[2:3])


def test_sampling_follows_the_probabilities_and_the_mask():
    logits = torch.tensor([MASKED, math.log(0.2), MASKED, math.log(0.8), MASKED]).expand(50_000, 5)
    counts = sample_actions(logits, torch.Generator().manual_seed(0)).bincount(minlength=5)
    assert counts[[0, 2, 4]].sum() == 0
    assert counts[1] / 50_000 == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("factor", [1000, 0.37, 1 / 60])
def test_scaling_all_durations_changes_no_greedy_decision(factor):
    shop = jssp.generate(12, 8, seed=0)
    scaled = jssp.Instance.from_jobs([[(m, time * factor) for m, time in job] for job in shop.jobs])
    original, result = jssp.solve(shop, "policy"), jssp.solve(scaled, "policy")
    assert result.schedule.starts.tolist() == original.schedule.starts.tolist()
    assert result.makespan == pytest.approx(original.makespan * factor)


def test_sampling_is_seeded_and_beats_the_greedy_pass():
    shops = [jssp.generate(10, 10, seed=seed) for seed in range(4)]
    first, again = (jssp.evaluate(shops, "policy", samples=24, seed=3) for _ in range(2))
    greedy = jssp.evaluate(shops, "policy")
    assert first.gaps == again.gaps
    assert all(sampled <= one for sampled, one in zip(first.gaps, greedy.gaps, strict=True))
    assert first.mean_gap < greedy.mean_gap


def test_a_saved_policy_loads_whole(saved):
    loaded, shipped = jssp.Policy.load(saved), jssp.Policy.load()
    assert loaded.recipe == shipped.recipe
    torch.testing.assert_close(loaded.network.state_dict(), shipped.network.state_dict())


def rewrite(path, change, sign=True):
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    tensors = {name: value.clone() for name, value in safetensors.torch.load_file(path).items()}
    change(tensors, metadata)
    if sign:  # so that the change itself is what gets refused
        del metadata["checksum"]
        metadata["checksum"] = checksum(tensors, metadata)
    path.write_bytes(safetensors.torch.save(tensors, metadata))


def widen(_tensors, metadata):
    metadata["architecture"] = json.dumps(json.loads(metadata["architecture"]) | {"width": 10**9})


DAMAGE = {
    "header": lambda path: path.write_bytes(b""),
    "incomplete": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "deserializing": lambda path: path.write_bytes(pickle.dumps({"weights": 1})),
    "another program": lambda path: safetensors.torch.save_file({"w": torch.zeros(1)}, path),
    "format_version": lambda path: rewrite(path, lambda _, about: about.update(format_version="9")),
    "feature_version": lambda path: rewrite(path, lambda _, it: it.update(feature_version="0")),
    "width": lambda path: rewrite(path, widen),
    "missing": lambda path: rewrite(path, lambda tensors, _: tensors.popitem()),
    "not finite": lambda path: rewrite(path, lambda tensors, _: tensors[BIAS].fill_(math.nan)),
    "checksum": lambda path: rewrite(path, lambda tensors, _: tensors[BIAS].add_(1), sign=False),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_or_foreign_file_is_refused_with_its_cause(saved, cause):
    DAMAGE[cause](saved)
    with pytest.raises(InputError, match=f"not a usable policy file: .*{cause}"):
        jssp.solve(SMALL, "policy", policy=saved)


def test_dropout_is_off_whenever_a_policy_plays():
    policy, shop = jssp.Policy.load(), jssp.generate(10, 10, seed=0)
    expected = jssp.solve(shop, "policy", policy=policy).schedule
    policy.network.actor = torch.nn.Sequential(torch.nn.Dropout(0.9), policy.network.actor)
    assert jssp.solve(shop, "policy", policy=policy).schedule == expected
    observations = np.random.default_rng(0).random((50, *policy.network.formulation.shape))
    assert policy.act(observations).tolist() == policy.act(observations).tolist()
    assert policy.network.training
