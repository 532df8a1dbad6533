"""What an agent sees and chooses: the part of an environment that a policy is tied to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jssp.errors import InputError, check_choice, check_whole
from jssp.forks import remembered
from jssp.problem.generators import DEFAULT_SIZES, Shops, ShopSource, Size
from jssp.problem.inputs import MAX_OPERATIONS
from jssp.problem.instance import Instance
from jssp.simulator.columns import FILLED
from jssp.simulator.features import FEATURE_SETS, textbook
from jssp.simulator.floor import features as live
from jssp.simulator.state import OFFERS, SLOTS

ENV_IDS = {"default": "JobShop-v0", "textbook": "JobShopTextbook-v0", "live": "JobShopLive-v0"}
_ALWAYS = ("env", "features", "max_jobs", "max_machines", "candidates")
OPTIONS = (*_ALWAYS, "max_operations", "extra_features")
_MAX_PADDING = 10_000


def usual_features(shop: Instance) -> str:
    return "wide" if shop.has_extras else Formulation.features


@dataclass(frozen=True)
class Formulation:
    env: str = "default"
    features: str = "lookahead"  # for the default env
    max_jobs: int = 20  # for the textbook env
    max_machines: int = 20
    candidates: str = "default"
    max_operations: int | None = None  # for features of the whole shop; see `playing.fitted`
    extra_features: Callable[[Any], Any] | None = None
    n_extra: int = 0  # columns for each slot; see `playing.fitted`
    guessed: bool = False  # from a shape, which is enough to build a network but not to feed it

    def __post_init__(self) -> None:
        check_choice("env", self.env, ENV_IDS)
        check_choice("features", self.features, FEATURE_SETS)
        check_choice("candidates", self.candidates, OFFERS)
        check_whole("max_jobs", self.max_jobs, high=_MAX_PADDING)
        check_whole("max_machines", self.max_machines, high=_MAX_PADDING)
        check_whole("The number of extra features", self.n_extra, low=0, high=_MAX_PADDING)
        if self.max_operations is not None:
            check_whole("max_operations", self.max_operations, high=MAX_OPERATIONS)
            if not self.shows_whole_shop:
                raise InputError('max_operations is for features="disjunctive" in JobShop-v0.')
        if self.is_textbook and self.candidates != "default":
            raise InputError("The textbook env offers every job; candidates is for JobShop-v0.")
        if self.is_live and (self.features != Formulation.features or self.candidates == "capped"):
            raise InputError(
                'The live env has features of its own, and no "capped" candidates. '
                "Leave those out; extra_features adds columns."
            )
        if self.extra_features is not None and not callable(self.extra_features):
            raise InputError(f"extra_features is {self.extra_features!r:.40}; give a function.")

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of an environment with this formulation."""
        used = (name for name in OPTIONS if getattr(self, name) != getattr(Formulation, name))
        return {name: getattr(self, name) for name in (*_ALWAYS, *used)}

    @property
    def is_textbook(self) -> bool:
        return self.env == "textbook"

    @property
    def is_live(self) -> bool:
        return self.env == "live"

    @property
    def shows_whole_shop(self) -> bool:
        return not self.is_textbook and FEATURE_SETS[self.features].whole_shop

    @property
    def n_actions(self) -> int:
        return self.max_jobs if self.is_textbook else SLOTS

    @remembered
    def shape(self) -> tuple[int, ...]:
        """The shape of one observation."""
        if self.is_textbook:
            jobs = (textbook.PER_JOB + self.n_extra) * self.max_jobs
            return (jobs + textbook.PER_MACHINE * self.max_machines + textbook.GLOBALS,)
        rows = SLOTS + (self.max_operations or 0)
        names = live.NAMES if self.is_live else FEATURE_SETS[self.features].names
        return rows, len(names) + self.n_extra

    def extras(self, observations: Any) -> Any:
        """The (batch, slot, extra feature) part of some observations, not a copy."""
        if not self.is_textbook:
            return observations[:, :SLOTS, self.shape[1] - self.n_extra :]
        part = observations[:, self.shape[0] - self.n_extra * self.max_jobs :]
        return part.reshape(len(part), self.max_jobs, self.n_extra)

    def masks(self, observations: Any) -> Any:
        """Read the legal actions off a batch of observations, in NumPy or torch."""
        masks = self._flags(observations) > 0
        if self.is_textbook:  # trainers need one legal action even in a final observation
            masks[:, 0] |= ~masks.any(1)
        return masks

    def are_final(self, observations: Any) -> Any:
        """Which observations of a batch show a finished shop."""
        content = self._flags(observations) if self.is_textbook else observations[:, 0, 1:]
        return (content == 0).all(1)

    def look_unaltered(self, observations: Any) -> bool:
        """Whether the columns that hold the mask have only the two values that we write there."""
        flags, full = self._flags(observations), 1 if self.is_textbook else FILLED
        return bool(((flags == 0) | (flags == full)).all() and flags.any())

    def _flags(self, observations: Any) -> Any:
        if self.is_textbook:
            last = textbook.PER_JOB * self.max_jobs
            return observations[:, textbook.Job.active : last : textbook.PER_JOB]
        return observations[:, :SLOTS, 0]

    def cheapest(self) -> "Formulation":
        """The same decisions, for one who has no use for the observations."""
        features = self.features if self.is_live else "cheap"
        return replace(self, features=features, max_operations=None, extra_features=None, n_extra=0)

    def source(
        self,
        instances: Shops | None = None,
        sizes: Sequence[Size] | None = None,
        kinds: Sequence[str] | None = None,
        curriculum: bool = False,
        objective: str | None = None,
    ) -> ShopSource:
        """Return a source of shops that fit. Default sizes are cut down to any padding."""
        if self.is_textbook and instances is None and sizes is None:
            sizes = [(min(j, self.max_jobs), min(m, self.max_machines)) for j, m in DEFAULT_SIZES]
        source = ShopSource(instances, sizes, kinds, curriculum, objective)
        is_known = self.is_textbook and source.function is None
        self._check_room(*source.largest, is_known and source.widest().is_wide)
        return source

    def check_fits(self, shop: Instance) -> None:
        if self.is_live:
            raise InputError("This policy is for a live shop: use jssp.simulate, or jssp simulate.")
        machines = shop.without_idle_machines.n_machines
        self._check_room(shop.n_jobs, machines, shop.n_operations, shop.is_wide)

    def _check_room(self, jobs: int, machines: int, operations: int, is_wide: bool) -> None:
        if self.is_textbook and is_wide:
            raise InputError(
                "The textbook env plays classic shops for their makespan, and no flexible shop, "
                "nor waits, changeovers, downtime or another objective. Use the default env."
            )
        if self.is_textbook and (jobs > self.max_jobs or machines > self.max_machines):
            raise InputError(
                f"A shop of {jobs} jobs and {machines} machines is larger than the textbook "
                f"state, padded to max_jobs={self.max_jobs} and max_machines={self.max_machines}. "
                "Train with larger ones, or with the default env, which takes any size."
            )
        if operations > (self.max_operations or operations):
            raise InputError(
                f"A shop of up to {operations:,} operations does not fit in a graph that is "
                f"padded to max_operations={self.max_operations}. Raise that."
            )
