"""Where envs get their shops, and the live env its scenarios."""

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.random import Generator

from jssp.errors import InputError
from jssp.files.reading import as_instances
from jssp.live import generators
from jssp.live.scenario import Scenario
from jssp.live.worlds import TrainingWorlds
from jssp.parts import returned_error
from jssp.problem.generators import ShopSource, Size, listed_option
from jssp.problem.instance import Instance
from jssp.simulator.batch import Simulator
from jssp.simulator.formulation import Formulation

SURPRISES = ("utilisation", "noise", "breakdowns")
_JOBS = 1000  # of an episode: long enough to fill the shop, and short enough to see many
_UTILISATIONS, _DUE_FACTORS = (0.8, 0.97), (1.3, 4.5)


def as_shops_or_scenarios(given: Any, objective: str | None = None) -> Any:
    """Read the shops to train on, unless a function makes them or there are none."""
    if given is None or callable(given):
        return given
    sources = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not any(isinstance(source, Scenario) for source in sources):
        return as_instances(sources, objective)
    return [
        each
        for source in sources
        for each in (
            [source.minimising(objective)]
            if isinstance(source, Scenario)
            else as_instances(source, objective)
        )
    ]


def source_for(formulation: Formulation, instances: Any = None, **options: Any) -> Any:
    """A source of what this env plays."""
    surprises = {name: it for name in SURPRISES if (it := options.pop(name, None)) is not None}
    if formulation.is_live:
        return ScenarioSource(instances, **options, **surprises)
    if isinstance(instances, list) and any(isinstance(each, Scenario) for each in instances):
        surprises["A Scenario"] = True
    for name in surprises:
        raise InputError(f'{name} is for the live env; give env="live", or --env live.')
    return formulation.source(instances, **options)


def batch_for(formulation: Formulation) -> Any:
    """The class that plays it."""
    return TrainingWorlds if formulation.is_live else Simulator


class ScenarioSource:
    """As a `ShopSource`. A shop among `instances` gets fresh surprises for each episode.

    With no `instances` it generates standard shops, whose `sizes` are (jobs, machines).
    """

    progress = 0.0

    def __init__(
        self,
        instances: Any = None,
        sizes: Sequence[Size] | None = None,
        kinds: Sequence[str] | None = None,
        curriculum: bool = False,
        objective: str | None = None,
        **surprises: Any,
    ) -> None:
        if curriculum:
            raise InputError("The live env has no curriculum; leave it out.")
        given = ShopSource(instances, sizes, kinds if instances else None, objective=objective)
        self.function, self.instances, self.objective = given.function, given.instances, objective
        self.sizes = [(_JOBS, 10)] if sizes is None else given.sizes
        self.kinds = listed_option("kinds", "standard" if kinds is None else kinds, str)
        self.surprises = surprises
        for kind in self.kinds:
            generators.standard(jobs=1, kind=kind, **self.surprises)  # which checks them all
        if self.surprises and any(isinstance(each, Scenario) for each in self.instances):
            raise InputError(
                f"A Scenario has its own truth; leave out {' and '.join(self.surprises)}."
            )

    def draw(self, rng: Generator) -> Scenario:
        if self.function is not None:
            if not isinstance(shop := self.function(rng), Instance | Scenario):
                problem = f"{shop!r:.40}; expected a jssp.Scenario or a jssp.Instance"
                raise returned_error("instances", self.function, problem)
            return self.prepared(shop, rng)
        if self.instances:
            return self.prepared(self.instances[rng.integers(len(self.instances))], rng)
        jobs, machines = self.sizes[rng.integers(len(self.sizes))]
        options: dict[str, Any] = {
            "utilisation": rng.uniform(*_UTILISATIONS),
            "due_factor": rng.uniform(*_DUE_FACTORS),
        }
        kind = self.kinds[rng.integers(len(self.kinds))]
        drawn = generators.standard(
            **options | self.surprises, machines=machines, jobs=jobs, kind=kind, seed=rng
        )
        return drawn.minimising(self.objective)

    def prepared(self, shop: Instance | Scenario, rng: Generator) -> Scenario:
        if isinstance(shop, Instance):
            jobs = _JOBS if "utilisation" in self.surprises else None
            shop = generators.like(shop, **self.surprises, jobs=jobs, seed=rng)
        return shop.minimising(self.objective)
