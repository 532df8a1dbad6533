"""Job-shop scheduling with sb3-contrib's MaskablePPO."""

from sb3_jssp.buffer import LeanRolloutBuffer
from sb3_jssp.extractors import JobShopExtractor, TextbookExtractor
from sb3_jssp.policy import JobShopPolicy
from sb3_jssp.training import to_policy, train
from sb3_jssp.vec_env import JobShopVecEnv, make_vec_env

__all__ = [
    "JobShopExtractor",
    "JobShopPolicy",
    "JobShopVecEnv",
    "LeanRolloutBuffer",
    "TextbookExtractor",
    "make_vec_env",
    "to_policy",
    "train",
]
