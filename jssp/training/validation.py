"""Score a network by the objective on fixed shops. Rewards cannot, as shaping changes them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jssp.budget import Budget
from jssp.live.scenario import Scenario
from jssp.live.worlds import REFERENCE_RULES, Worlds, reference_of
from jssp.policy.decoding import play_greedily, play_with
from jssp.policy.networks import Network
from jssp.problem.instance import Instance
from jssp.solvers.references import Reference, reference_in_words
from jssp.training.settings import Settings

MOST_SHOPS = 192
# A small budget gets fewer shops, so that validation stays a fraction of it.
_STEPS_A_SHOP, _SECONDS_A_SHOP = 1000, 0.3
_OPERATIONS = 200_000
# Training seeds are one word long, so no run draws from this stream.
VALIDATION_SEED = (2**40, 1)


def affordable_count(settings: Settings) -> int:
    """How many validation shops suit the budget."""
    steps, seconds = settings.total_timesteps or np.inf, settings.seconds or np.inf
    return int(np.clip(min(steps / _STEPS_A_SHOP, seconds / _SECONDS_A_SHOP), 16, MOST_SHOPS))


def validation_shops(settings: Settings, count: int | None = None) -> Sequence[Any]:
    """The user's validation shops, else up to `count` of their training or of synthetic shops.

    For the live env they are scenarios, of which one shop gives any number.
    """
    source = replace(settings, curriculum=False).source()
    rng, is_live = np.random.default_rng(VALIDATION_SEED), settings.env == "live"
    given, count = settings.validation or source.instances, count or affordable_count(settings)
    repeats = is_live and all(isinstance(shop, Instance) for shop in given)
    if settings.validation is not None and not repeats:
        return [source.prepared(shop, rng) for shop in given]
    shops, operations = [], 0
    for index in rng.permutation(count if repeats else len(given) or count)[:count]:
        shops.append(source.prepared(given[index % len(given)], rng) if given else source.draw(rng))
        operations += len(shops[-1].actual if is_live else shops[-1].alternatives.machines)
        if operations > _OPERATIONS:
            break
    return shops


class Validator:
    def __init__(self, shops: Sequence[Instance], threads: int | None = None) -> None:
        self._shops, self._threads = shops, threads
        self._references, self.reference = [*map(Reference, shops)], reference_in_words(shops)

    def score(self, network: Network) -> float:
        """The mean gap of greedy schedules to the shops' references, in percent."""
        ranks = play_greedily(network, self._shops, self._threads).ranks()
        return float(
            np.mean(
                [each.gap(cost) for each, (cost, _) in zip(self._references, ranks, strict=True)]
            )
        )


class LiveValidator:
    def __init__(self, scenarios: Sequence[Scenario], threads: int | None = None) -> None:
        self._scenarios, self._threads = scenarios, threads
        self._values, self._scales = np.transpose([*map(reference_of, scenarios)])
        rules = {REFERENCE_RULES[scenario.shop.objective.name] for scenario in scenarios}
        self.reference = f"the {' or '.join(sorted(rules))} rule"

    def score(self, network: Network) -> float:
        """The mean gap to a rule, in percent: -20 is a ratio of 0.8."""
        worlds = Worlds(len(self._scenarios), network.formulation, threads=self._threads)
        for row, scenario in enumerate(self._scenarios):
            worlds.load(row, scenario)
        play_with(network, worlds, Budget())
        values = np.array([*map(worlds.value, range(len(self._scenarios)))])
        return float(100 * np.mean((values - self._values) / self._scales))
