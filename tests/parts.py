"""A researcher's own parts, in a module that the command line can name."""

import numpy as np
from torch import nn

import jssp


class Mine(nn.Module):
    def __init__(self, shape, n_actions):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(shape[1], 32),
            nn.ReLU(),
            nn.Flatten(0, 1),
            nn.BatchNorm1d(32),
            nn.Dropout(0.1),
        )
        self.actor, self.critic = nn.Linear(32, 1), nn.Linear(32, 1)

    def forward(self, observations):
        rows = self.body(observations).unflatten(0, observations.shape[:2])
        return self.actor(rows).squeeze(2), self.critic(rows[:, 0]).squeeze(1)


def two_features(view):
    return np.stack([view.duration, view.work_left / view.duration], axis=2) / 100


def shorter(before, after):
    return before.makespan - after.makespan


def six_by_six(rng):
    return jssp.generate(6, 6, seed=rng)


def shortest_first(shop):
    return jssp.dispatch(shop, lambda view: -view.duration)


ALL = {"network": Mine, "extra_features": two_features, "reward": shorter, "instances": six_by_six}
TO_LOAD = {"network": Mine, "extra_features": two_features}
