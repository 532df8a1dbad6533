"""What an agent sees and chooses: the part of an environment that a policy is tied to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jssp.errors import InputError, check_choice, check_whole
from jssp.problem.generators import DEFAULT_SIZES, ShopSource, Size
from jssp.problem.instance import Instance
from jssp.simulator.features import FEATURE_SETS, FILLED, textbook
from jssp.simulator.state import SLOTS

ENV_IDS = {"default": "JobShop-v0", "textbook": "JobShopTextbook-v0"}
OPTIONS = ("env", "features", "max_jobs", "max_machines")
_MAX_PADDING = 10_000


@dataclass(frozen=True)
class Formulation:
    env: str = "default"
    features: str = "lookahead"  # for the default env
    max_jobs: int = 20  # for the textbook env
    max_machines: int = 20
    guessed: bool = False  # from a shape, which is enough to build a network but not to feed it

    def __post_init__(self) -> None:
        check_choice("env", self.env, ENV_IDS)
        check_choice("features", self.features, FEATURE_SETS)
        check_whole("max_jobs", self.max_jobs, high=_MAX_PADDING)
        check_whole("max_machines", self.max_machines, high=_MAX_PADDING)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of an environment with this formulation."""
        return {name: getattr(self, name) for name in OPTIONS}

    @property
    def is_textbook(self) -> bool:
        return self.env == "textbook"

    @property
    def n_actions(self) -> int:
        return self.max_jobs if self.is_textbook else SLOTS

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one observation."""
        if self.is_textbook:
            jobs = textbook.PER_JOB * self.max_jobs
            return (jobs + textbook.PER_MACHINE * self.max_machines + textbook.GLOBALS,)
        return SLOTS, len(FEATURE_SETS[self.features].names)

    def masks(self, observations: Any) -> Any:
        """Read the legal actions off a batch of observations, in NumPy or torch."""
        if not self.is_textbook:
            return observations[:, :, 0] > 0
        masks = observations[:, self._active_columns] > 0
        masks[:, 0] |= ~masks.any(1)  # trainers need one legal action even in a final observation
        return masks

    def look_unaltered(self, observations: Any) -> bool:
        """Whether the columns that hold the mask have only the two values that we write there."""
        flags, full = observations[..., 0], FILLED
        if self.is_textbook:
            flags, full = observations[:, self._active_columns], 1
        return bool(((flags == 0) | (flags == full)).all() and flags.any())

    @property
    def _active_columns(self) -> slice:
        return slice(textbook.ACTIVE, textbook.PER_JOB * self.max_jobs, textbook.PER_JOB)

    def source(
        self,
        instances: Sequence[Instance] | None = None,
        sizes: Sequence[Size] | None = None,
        kinds: Sequence[str] | None = None,
        curriculum: bool = False,
    ) -> ShopSource:
        """Return a source of shops that fit. Default sizes are cut down to any padding."""
        if self.is_textbook and instances is None and sizes is None:
            sizes = [(min(j, self.max_jobs), min(m, self.max_machines)) for j, m in DEFAULT_SIZES]
        source = ShopSource(instances, sizes, kinds, curriculum)
        self.check_fits(*source.largest)
        return source

    def check_fits(self, jobs: int, machines: int) -> None:
        if self.is_textbook and (jobs > self.max_jobs or machines > self.max_machines):
            raise InputError(
                f"A shop of {jobs} jobs and {machines} machines is larger than the textbook "
                f"state, padded to max_jobs={self.max_jobs} and max_machines={self.max_machines}. "
                "Train with larger ones, or with the default env, which takes any size."
            )
