"""RLlib's PPO learner with our optimiser, and the A2C learner that RLlib lacks."""

from typing import Any

from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.learner import ENTROPY_KEY, POLICY_LOSS_KEY, VF_LOSS_KEY
from ray.rllib.utils.schedules.scheduler import Scheduler
from torch import Tensor

from jssp.training.checkpoint import make_optimizer


class PPOLearner(PPOTorchLearner):
    """The loss is RLlib's own."""

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        module = self.module[module_id]
        self.register_optimizer(
            module_id=module_id,
            optimizer=make_optimizer(module, learning_rate=0),
            params=self.get_parameters(module),
            lr_or_lr_schedule=config.lr,
        )

    def set_rates(self, learning_rate: float, ent_coef: float) -> None:
        """Set them for the next update. RLlib's schedules count steps, never seconds."""
        for group in self.get_optimizer().param_groups:
            group["lr"] = learning_rate
        constant = Scheduler(
            fixed_value_or_schedule=ent_coef, framework="torch", device=self.device
        )
        self.entropy_coeff_schedulers_per_module[DEFAULT_MODULE_ID] = constant


class A2CLearner(PPOLearner):
    def compute_loss_for_module(
        self, *, module_id: str, config: Any, batch: dict[str, Any], fwd_out: dict[str, Tensor]
    ) -> Tensor:
        module = self.module[module_id].unwrapped()
        logits = fwd_out[Columns.ACTION_DIST_INPUTS]
        policy = module.get_train_action_dist_cls().from_logits(logits)
        values = module.compute_values(batch, embeddings=fwd_out.get(Columns.EMBEDDINGS))
        advantages = batch[Columns.VALUE_TARGETS] - values  # the batch's own are standardised
        terms = {
            POLICY_LOSS_KEY: -policy.logp(batch[Columns.ACTIONS]) * advantages.detach(),
            VF_LOSS_KEY: advantages.square(),
            ENTROPY_KEY: policy.entropy(),
        }
        real = batch.get(Columns.LOSS_MASK, slice(None))  # the stock runner pads each episode
        terms = {name: term[real].mean() for name, term in terms.items()}
        self.metrics.log_dict(terms, key=module_id, window=1)
        ent_coef = self.entropy_coeff_schedulers_per_module[module_id].get_current_value()
        value_loss = config.vf_loss_coeff * terms[VF_LOSS_KEY]
        return terms[POLICY_LOSS_KEY] + value_loss - ent_coef * terms[ENTROPY_KEY]
