"""Job-shop scheduling with RLlib's PPO, and an A2C built on it."""

from jssp.errors import require_extra

require_extra("ray", "rllib")

from rllib_jssp.algorithms import JobShopA2C, JobShopPPO  # noqa: E402
from rllib_jssp.cluster import connect  # noqa: E402
from rllib_jssp.configs import JobShopA2CConfig, JobShopPPOConfig  # noqa: E402
from rllib_jssp.module import JobShopModule  # noqa: E402
from rllib_jssp.runner import ArrayEnvRunner  # noqa: E402
from rllib_jssp.training import to_policy, train  # noqa: E402

__all__ = [
    "ArrayEnvRunner",
    "JobShopA2C",
    "JobShopA2CConfig",
    "JobShopModule",
    "JobShopPPO",
    "JobShopPPOConfig",
    "connect",
    "to_policy",
    "train",
]
