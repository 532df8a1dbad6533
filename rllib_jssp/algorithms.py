"""PPO and A2C, with a training step that learns from whole arrays."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest.mock import patch

import numpy as np
from ray.rllib.algorithms.ppo import PPO
from ray.rllib.core import COMPONENT_LEARNER, COMPONENT_RL_MODULE, DEFAULT_MODULE_ID
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from ray.rllib.utils import metrics as keys

from jssp.training.episodes import Ended
from rllib_jssp.remote import RunnerGroup, update_learners
from rllib_jssp.runner import ArrayEnvRunner, Fragment, assemble


class JobShopPPO(PPO):
    progress = 0.0  # of training, from 0 to 1, for a curriculum
    ended = Ended()  # the episodes of the latest rollout
    _unlearned: Sequence[Fragment] = ()
    _steps_learned = 0

    @classmethod
    def get_default_config(cls) -> Any:
        from rllib_jssp.configs import JobShopPPOConfig

        return JobShopPPOConfig()

    def setup(self, config: Any) -> None:
        try:
            # RLlib has no setting for the group's class.
            with patch("ray.rllib.algorithms.algorithm.EnvRunnerGroup", RunnerGroup):
                super().setup(config)
        except BaseException:
            self.cleanup()  # or the runners that did start would keep their CPUs
            raise

    @property
    def steps_sampled(self) -> int:
        key = keys.ENV_RUNNER_RESULTS, keys.NUM_ENV_STEPS_SAMPLED_LIFETIME
        return int(self.metrics.peek(key, default=0))

    def training_step(self) -> None:
        if not isinstance(self.env_runner, ArrayEnvRunner):
            return super().training_step()
        if self.config.overlap and self.config.num_env_runners:
            with ThreadPoolExecutor(1) as pool:
                sampling = pool.submit(self.sample_fragments)
                self.learn_from(self._unlearned)
                self._unlearned = sampling.result()
        else:
            self.learn_from(self.sample_fragments())
        return self.env_runner.set_state(self._weights())

    def catch_up(self) -> None:
        """Learn from the rollout that was sampled during the last update."""
        self.learn_from(self._unlearned)
        self._unlearned = ()
        self.env_runner.set_state(self._weights())

    def sample_fragments(self) -> list[Fragment]:
        """Sample on every healthy runner. Only steps that arrive are counted."""
        # The local runner's weights stand still while the learner's change.
        weights = {COMPONENT_RL_MODULE: self.get_module().get_state()}
        arguments = weights, self.steps_sampled, self.progress
        fragments = self.env_runner_group.ask(lambda runner: runner.sample_arrays(*arguments))
        steps = sum(len(fragment.filled) for fragment in fragments)
        self.ended = ended = Ended.joined(fragment.ended for fragment in fragments)
        for key, value, reduce in (
            (keys.NUM_ENV_STEPS_SAMPLED, steps, "sum"),
            (keys.NUM_ENV_STEPS_SAMPLED_LIFETIME, steps, "lifetime_sum"),
            (keys.NUM_EPISODES_LIFETIME, ended.episodes, "lifetime_sum"),
        ):
            self.metrics.log_value((keys.ENV_RUNNER_RESULTS, key), value, reduce=reduce)
        if ended.episodes:
            means = {
                keys.EPISODE_RETURN_MEAN: ended.mean_return,
                keys.EPISODE_LEN_MEAN: ended.mean_length,
            }
            self.metrics.log_dict(means, key=keys.ENV_RUNNER_RESULTS, window=1)
        return fragments

    def learn_from(self, fragments: Sequence[Fragment]) -> None:
        if not fragments:
            return
        self._steps_learned += sum(len(fragment.filled) for fragment in fragments)
        config, steps = self.config, self._steps_learned
        shape = self.get_module().observation_space.shape
        batch = SampleBatch(assemble(fragments, shape, np.random.default_rng(steps)))
        results = update_learners(
            self.learner_group,
            MultiAgentBatch({DEFAULT_MODULE_ID: batch}, len(batch)),
            timesteps={keys.NUM_ENV_STEPS_SAMPLED_LIFETIME: steps},
            num_epochs=config.num_epochs,
            minibatch_size=config.minibatch_size and min(config.minibatch_size, len(batch)),
            shuffle_batch_per_epoch=config.shuffle_batch_per_epoch,
        )
        self.metrics.aggregate(results, key=keys.LEARNER_RESULTS)

    def _weights(self) -> dict[str, Any]:
        state = self.learner_group.get_state(
            components=f"{COMPONENT_LEARNER}/{COMPONENT_RL_MODULE}"
        )
        return {COMPONENT_RL_MODULE: state[COMPONENT_LEARNER][COMPONENT_RL_MODULE]}


class JobShopA2C(JobShopPPO):
    @classmethod
    def get_default_config(cls) -> Any:
        from rllib_jssp.configs import JobShopA2CConfig

        return JobShopA2CConfig()
