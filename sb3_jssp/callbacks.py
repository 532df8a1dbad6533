"""The callback through which a `Run` steers MaskablePPO."""

from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import ConstantSchedule

from jssp.training.run import Run


class RunCallback(BaseCallback):
    """Reports each update to the run, applies its schedules and stops when it says so."""

    model: Any

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run

    def _on_rollout_start(self) -> None:
        run, model = self._run, self.model
        if model.num_timesteps > run.steps:
            logged = self.logger.name_to_value.items()
            metrics = {name[6:]: value for name, value in logged if name.startswith("train/")}
            run.record(model.num_timesteps - run.steps, model.env.tally.take(), **metrics)
        model.lr_schedule, model.ent_coef = ConstantSchedule(run.learning_rate), run.ent_coef
        model.env.env_method("set_progress", run.progress)

    def _on_step(self) -> bool:
        return self._run.going()
