"""The attention model (Kool, van Hoof and Welling, 2019) learns to build tours, by REINFORCE.

Usage: python examples/attention_tsp.py [UPDATES]
"""

import copy
import sys
from time import process_time

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn
from tqdm import trange

import graph_baselines as baselines
from jssp.policy.decoding import one_torch_thread
from jssp.policy.networks import MASKED, sample_actions
from pictures import save

WIDTH, HEADS, LAYERS = 64, 4, 3
BATCH, SAMPLES = 64, 8  # several tours share each encoding, which is the costly part
CHALLENGE_EVERY = 25  # updates


class AttentionModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(2, WIDTH)
        self.encoder = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, 0, batch_first=True)
                for _ in range(LAYERS)
            )
        )
        self.from_graph = nn.Linear(WIDTH, WIDTH)
        self.from_city = nn.Linear(WIDTH, 5 * WIDTH)

    def forward(self, cities: Tensor, samples: int = 0) -> tuple[Tensor, Tensor]:
        """Return tours (batch, sample, city) and their log-probabilities. 0 samples is greedy."""
        embeddings = self.encoder(self.embed(4 * cities - 2))
        as_first, as_last, keys, values, targets = self.from_city(embeddings).chunk(5, dim=2)
        keys, values = _by_head(keys), _by_head(values)
        # A tour is a loop, so it may as well begin at city 0.
        context = self.from_graph(embeddings.mean(1, keepdim=True)) + as_first[:, :1]
        tours = [torch.zeros(len(cities), max(samples, 1), dtype=torch.long)]
        left = (torch.arange(cities.shape[1]) > 0).expand(*tours[0].shape, -1)
        log_probs = torch.zeros(tours[0].shape)
        for _ in range(cities.shape[1] - 1):
            query = _by_head(context + as_last.take_along_dim(tours[-1][:, :, None], dim=1))
            attention = (query @ keys.mT / keys.shape[-1] ** 0.5).where(left[:, None], MASKED)
            glimpse = (attention.softmax(3) @ values).transpose(1, 2).flatten(2)
            logits = (10 * (glimpse @ targets.mT / WIDTH**0.5).tanh()).where(left, MASKED)
            flat = logits.detach().flatten(0, 1)
            city = (sample_actions(flat) if samples else flat.argmax(1)).view(*tours[0].shape, 1)
            log_probs = log_probs + logits.log_softmax(2).gather(2, city).squeeze(2)
            left = left.scatter(2, city, False)
            tours.append(city.squeeze(2))
        return torch.stack(tours, dim=2), log_probs


def _by_head(vectors: Tensor) -> Tensor:
    return vectors.unflatten(2, (HEADS, -1)).transpose(1, 2).contiguous()


def lengths(cities: Tensor, tours: Tensor) -> Tensor:
    stops = cities[:, None].take_along_dim(tours[..., None], dim=2)
    return (stops - stops.roll(1, dims=2)).norm(dim=3).sum(2)


@torch.no_grad()
def greedy_lengths(model: AttentionModel, cities: Tensor) -> Tensor:
    return lengths(cities, model(cities)[0])


def train(n_cities: int, updates: int) -> AttentionModel:
    """Make a tour likelier if it beats the greedy tour of the best model so far: the baseline."""
    torch.manual_seed(0)
    model, validation = AttentionModel(), torch.rand(512, n_cities, 2)
    baseline, record = copy.deepcopy(model), greedy_lengths(model, validation).mean()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    for done in trange(1, updates + 1, leave=False, disable=None):
        cities = torch.rand(BATCH, n_cities, 2)
        tours, log_probs = model(cities, SAMPLES)
        excess = lengths(cities, tours) - greedy_lengths(baseline, cities)
        optimizer.param_groups[0]["lr"] = 1e-3 * (1 - (done - 1) / updates)
        optimizer.zero_grad()
        ((excess - excess.mean()) * log_probs).mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        if (
            done % CHALLENGE_EVERY == 0
            and (length := greedy_lengths(model, validation).mean()) < record
        ):
            baseline, record = copy.deepcopy(model), length
    return baseline


def main(updates: int = 4500, n_cities: int = 20, instances: int = 200) -> dict[str, float]:
    cities = np.random.default_rng(1).random((instances, n_cities, 2))
    with one_torch_thread():
        began, model = process_time(), train(n_cities, updates)
        print(f"Trained for {process_time() - began:.0f} s of one core.")
        learned = model(torch.tensor(cities, dtype=torch.float32))[0][:, 0].tolist()
    maps = [baselines.distances_between(each) for each in cities]
    nearest = [baselines.nearest_neighbour(distances) for distances in maps]
    tours = {
        "attention model, greedy": learned,
        "nearest neighbour": nearest,
        "nearest neighbour and 2-opt": list(map(baselines.two_opt, maps, nearest)),
    }
    optima = np.array([baselines.best_tour_length(distances) for distances in maps])
    gaps, figure = {}, Figure((11, 3.5))
    for ax, (name, each) in zip(figure.subplots(1, 3), tours.items(), strict=True):
        gaps[name] = 100 * float(np.mean(list(map(baselines.tour_length, maps, each)) / optima) - 1)
        print(f"{name:<30}{gaps[name]:5.1f}% from optimal")
        ax.plot(*cities[0][[*each[0], 0]].T, "o-")
        ax.set(title=name, xticks=[], yticks=[])
    save(figure, "attention_tsp.png")
    return gaps


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
