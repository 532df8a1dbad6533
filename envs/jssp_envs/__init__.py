"""Gymnasium environments for the job shop. Importing this registers their ids."""

import gymnasium

from jssp.simulator.formulation import ENV_IDS
from jssp_envs.single import JobShopEnv
from jssp_envs.spaces import formulation_of
from jssp_envs.vector import JobShopVectorEnv

__all__ = ["JobShopEnv", "JobShopVectorEnv", "formulation_of"]

for _env, _id in ENV_IDS.items():
    gymnasium.register(
        _id,
        entry_point="jssp_envs:JobShopEnv",
        vector_entry_point="jssp_envs:JobShopVectorEnv",
        kwargs={"env": _env},
        # A wrapper would hide `action_masks` and its like; the env checks call order itself.
        order_enforce=False,
        disable_env_checker=True,
    )
