"""RLlib configs whose defaults are the shared training settings."""

import math
from typing import Any, Self

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from jssp.errors import InputError
from jssp.simulator.formulation import ENV_IDS
from jssp.training.settings import Settings
from rllib_jssp.algorithms import JobShopA2C, JobShopPPO
from rllib_jssp.learners import A2CLearner, PPOLearner
from rllib_jssp.module import JobShopModule
from rllib_jssp.runner import ArrayEnvRunner


class JobShopPPOConfig(PPOConfig):
    _algo, _algorithm_class, _learner = "ppo", JobShopPPO, PPOLearner

    def __init__(self, algo_class: Any = None) -> None:
        super().__init__(algo_class=algo_class or self._algorithm_class)
        # RLlib's `seed` also puts torch in deterministic mode for the whole process.
        self.sampling_seed: int | None = None
        # Workers sample the next rollout while the learner updates. PPO's ratios allow for the lag.
        self.overlap = self._algo == "ppo"
        self.env_runners(
            env_runner_cls=ArrayEnvRunner,
            gym_env_vectorize_mode="vector_entry_point",
            merge_env_runner_states=False,  # no connector has state
            broadcast_env_runner_states=False,
            sample_timeout_s=600,  # the first call may compile; a dead runner fails at once anyway
        )
        self.fault_tolerance(
            restart_failed_env_runners=True,
            delay_between_env_runner_restarts_s=0,
            env_runner_restore_timeout_s=180,  # also how long a first start may take
        )
        # Otherwise RLlib zeroes NaN gradients, and a diverged run goes on in silence.
        self.framework("torch", torch_skip_nan_gradients=True)
        self.reporting(log_gradients=False)
        self.with_settings(Settings.resolve({"algo": self._algo}), workers=2)
        self.env_config: dict[str, Any] = {}  # so that another env id is not overruled

    def with_settings(self, settings: Settings, workers: int) -> Self:
        """Translate the shared settings. `n_envs` is split among the workers."""
        envs_each = math.ceil(settings.n_envs / max(workers, 1))
        self.environment(f"jssp_envs:{ENV_IDS[settings.env]}", env_config=settings.env_options())
        self.env_runners(num_env_runners=workers, num_envs_per_env_runner=envs_each)
        self._learn_on(settings.device)
        self.framework(torch_ddp_kwargs={"find_unused_parameters": callable(settings.network)})
        model = {"network": settings.network, "width": settings.width}
        self.rl_module(rl_module_spec=RLModuleSpec(JobShopModule, model_config=model))
        total, learners = envs_each * max(workers, 1) * settings.n_steps, max(self.num_learners, 1)
        is_ppo = self._algo == "ppo"
        return self.training(
            train_batch_size_per_learner=total // learners,
            minibatch_size=min(settings.batch_size, total) // learners if is_ppo else None,
            num_epochs=settings.n_epochs if is_ppo else 1,
            shuffle_batch_per_epoch=False,  # `assemble` has shuffled, at no cost
            lr=settings.learning_rate,
            gamma=settings.gamma,
            lambda_=settings.gae_lambda,
            clip_param=settings.clip_range,
            entropy_coeff=settings.ent_coef,
            vf_loss_coeff=settings.vf_coef,
            vf_clip_param=math.inf,
            use_kl_loss=False,
            grad_clip=settings.max_grad_norm,
            grad_clip_by="global_norm",
        )

    def _learn_on(self, device: str) -> None:
        index = torch.device(device).index or 0
        if index and self.num_learners:
            raise InputError(
                f"Ray picks the GPUs of learner processes, so they cannot be held to {device}. "
                "Use learners=0, or device cuda with CUDA_VISIBLE_DEVICES set where Ray starts."
            )
        self.learners(local_gpu_idx=index)

    def get_default_learner_class(self) -> type:
        return self._learner


class JobShopA2CConfig(JobShopPPOConfig):
    _algo, _algorithm_class, _learner = "a2c", JobShopA2C, A2CLearner
