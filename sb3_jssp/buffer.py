"""A rollout buffer that leaves observations where they are."""

from collections.abc import Generator

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

_COLUMNS = (
    "observations",
    "actions",
    "values",
    "log_probs",
    "advantages",
    "returns",
    "action_masks",
)


class LeanRolloutBuffer(MaskableRolloutBuffer):
    """The stock buffer reallocates and transposes all observations for each rollout."""

    def reset(self) -> None:
        if hasattr(self, "observations"):
            self.pos, self.full = 0, False
        else:
            super().reset()

    def get(  # type: ignore[override]
        self, batch_size: int | None = None
    ) -> Generator[MaskableRolloutBufferSamples, None, None]:
        columns = [torch.from_numpy(getattr(self, name)).flatten(0, 1) for name in _COLUMNS]
        order = torch.from_numpy(np.random.permutation(self.buffer_size * self.n_envs))  # noqa: NPY002
        for rows in order.split(batch_size or len(order)):
            batch = (column.index_select(0, rows).to(self.device) for column in columns)
            yield MaskableRolloutBufferSamples(*batch)
