"""What the single and the vector environment share: options, fresh shops and state queries."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError, check_choice, check_names, counted
from jssp.files.reading import Sources
from jssp.live.sources import as_shops_or_scenarios, batch_for, source_for
from jssp.problem.generators import Shops, Size
from jssp.problem.instance import Instance
from jssp.problem.schedule import Schedule
from jssp.simulator.formulation import OPTIONS, Formulation, usual_features
from jssp.simulator.playing import fitted
from jssp.simulator.rewards import OwnReward
from jssp.simulator.view import View

RENDER_MODES = ["ansi", "rgb_array"]
Env = TypeVar("Env")


class Episodes:
    """A batch of running episodes. Its keywords are those of both environments."""

    def __init__(
        self,
        size: int,
        /,
        *,
        instances: Sources | Shops | None = None,
        sizes: Sequence[Size] | None = None,
        kinds: Sequence[str] | None = None,
        curriculum: bool = False,
        objective: str | None = None,
        utilisation: float | None = None,
        noise: float | None = None,
        breakdowns: float | None = None,
        reward: str | OwnReward = "bound",
        shaping_lambda: float = 0.0,
        threads: int | None = None,
        render_mode: str | None = None,
        **formulation: Any,
    ) -> None:
        known = [*Episodes.__init__.__kwdefaults__, *OPTIONS]  # type: ignore[misc]
        check_names("environment option", formulation, known)
        asked = Formulation(**formulation)
        self.source = source_for(
            asked,
            as_shops_or_scenarios(instances, objective),
            sizes=sizes,
            kinds=kinds,
            curriculum=curriculum,
            objective=objective,
            utilisation=utilisation,
            noise=noise,
            breakdowns=breakdowns,
        )
        if (
            "features" not in formulation
            and asked.env == "default"
            and (objective or not self.source.function)
        ):
            asked = replace(asked, features=usual_features(self.source.widest()))
        self.formulation = fitted(asked, self.source, batch := batch_for(asked))
        self.simulator = batch(size, self.formulation, reward, shaping_lambda, threads)
        self._last_ended: list[tuple[Instance, NDArray, Any] | None] = [None] * size
        if render_mode is not None:
            check_choice("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        self._masks: NDArray[np.bool_] | None = None

    def restart(
        self, rows: Sequence[int] | NDArray, rng: np.random.Generator, options: Any = None
    ) -> None:
        """Put a fresh shop in each row: from `options["instance"]`, or else from the source."""
        check_names("reset option", options or (), ["instance"])
        given = (options or {}).get("instance")
        if given is None:
            shops = [self.source.draw(rng) for _ in rows]
        else:
            shops = [self.source.prepared(shop, rng) for shop in as_shops_or_scenarios(given)]
        if len(shops) not in (1, len(rows)):
            raise InputError(
                f"reset got {len(shops)} shops for {counted(len(rows), 'env')}. Give one for each "
                "or one for all; to draw from many, make the env with instances=."
            )
        # Before any row changes. Loading checks the first, and a live env takes any.
        for shop in () if self.formulation.is_live else shops[1:]:
            self.formulation.check_fits(shop)
        for row, shop in zip(rows, cycle(shops)):
            self.simulator.load(row, shop)

    def clone(self) -> "Episodes":
        twin = copy.copy(self)
        twin.source, twin.simulator = copy.copy(self.source), self.simulator.clone()
        twin._last_ended = list(self._last_ended)
        return twin

    def keep_schedule(self, row: int) -> None:
        """Remember a finished row, which is about to restart."""
        simulator = self.simulator
        ended = simulator.instances[row], simulator.starts(row), simulator.machines(row)
        self._last_ended[row] = None if simulator.truncated[row] else ended

    def forget_schedules(self) -> None:
        self._last_ended = [None] * len(self._last_ended)

    def last_schedule(self, row: int) -> Schedule | None:
        self.check_started()
        ended = self._last_ended[row]
        return ended and Schedule(*ended)

    def view(self) -> View:
        self.check_started()
        return self.simulator.view()

    def note(self, observations: NDArray) -> NDArray:
        """Record the masks of what the agent is about to see."""
        self._masks = self.formulation.masks(observations)
        return observations

    def check_started(self) -> None:
        if self._masks is None:
            raise InputError("The environment has no shop yet; call reset() first.")

    def masks(self) -> NDArray[np.bool_]:
        self.check_started()
        return np.array(self._masks)

    def state(self) -> NDArray[np.float32]:
        self.check_started()
        return self.simulator.observe()

    def available_actions(self, row: int) -> list[int]:
        masks = self.masks()
        return [] if self.simulator.done[row] else np.flatnonzero(masks[row]).tolist()

    def makespan(self, row: int) -> float:
        self.check_started()
        return self.simulator.instances[row].to_time(self.simulator.makespans[row])

    def outcome(self, row: int) -> dict[str, float]:
        """What `info` says of a finished row."""
        shop, makespan = self.simulator.instances[row], self.makespan(row)
        if shop.objective.targets is None:
            return {"makespan": makespan, "value": makespan}
        return {"makespan": makespan, "value": self.simulator.value(row)}

    def render(self, row: int) -> Any:
        from jssp.files.charts import gantt

        self.check_started()
        if self.render_mode is None:
            return None
        draw = gantt.as_text if self.render_mode == "ansi" else gantt.as_pixels
        shop, machines = self.simulator.instances[row], self.simulator.machines(row)
        return draw(shop if machines is None else shop.assign(machines), self.simulator.starts(row))


def clone_env(env: Env) -> Env:
    """An env that goes on from the same state, and would draw the same shops."""
    twin: Any = copy.copy(env)
    twin.episodes, twin._np_random = twin.episodes.clone(), copy.deepcopy(twin._np_random)
    return twin
