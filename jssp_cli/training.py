"""`jssp train`."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from jssp.errors import InputError
from jssp.files.reading import as_instances
from jssp_cli.command import (
    Answer,
    check_not_an_input,
    command,
    options,
    pop_reading_options,
    reading_options,
)


def _sizes(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    try:
        return text and [tuple(map(int, size.lower().split("x"))) for size in text.split(",")]
    except ValueError:
        raise click.BadParameter("write sizes as in 10x10,20x15") from None


problem_options = options(
    click.argument("more_instances", nargs=-1, metavar=""),  # so that --instances takes a list
    click.option(
        "--backend", type=click.Choice(["sb3", "rllib", "reference"]), help="[default: sb3]"
    ),
    click.option("--algo", type=click.Choice(["ppo", "a2c", "reinforce"]), help="[default: ppo]"),
    click.option(
        "--instances", multiple=True, metavar="PATH...", help="Your own files or folders."
    ),
    click.option("--validation", multiple=True, metavar="PATH", help="Your own held-out shops."),
    reading_options,
    click.option("--sizes", callback=_sizes, metavar="JxM,...", help="Sizes of the random shops."),
    click.option("--curriculum", is_flag=True, default=None, help="Go from small sizes to large."),
    click.option("--env", type=click.Choice(["default", "textbook"])),
    click.option("--features", metavar="NAME", help="cheap, lookahead, graph or rollout."),
    click.option("--network", metavar="NAME", help="pooling, attention or structure2vec."),
    click.option("--max-jobs", type=int, help="The textbook state's padding. [default: 20]"),
    click.option("--max-machines", type=int, help="Likewise. [default: 20]"),
    click.option("--reward", type=click.Choice(["bound", "shaped", "sparse"])),
    click.option("--init", metavar="FILE|default", help="A policy to start from."),
    click.option("--params", metavar="FILE", help="Settings as JSON, such as a study's best.json."),
    click.option("--device", help="cpu or cuda. [default: cpu]"),
    click.option("--seed", type=int, help="[default: 0]"),
)


def gather_settings(
    out: str,
    params: str | None = None,
    instances: tuple[str, ...] = (),
    more_instances: tuple[str, ...] = (),
    **given: Any,
) -> dict[str, Any]:
    """Put the command line's settings over those of `--params`."""
    if more_instances and not instances:
        raise InputError(
            f"Unexpected {more_instances[0]!r}. Shops to train on go after --instances."
        )
    settings = {} if params is None else _read_params(params)
    reading = pop_reading_options(given)
    for name, paths in (
        ("instances", instances + more_instances),
        ("validation", given.pop("validation", ())),
    ):
        check_not_an_input(out, paths)
        if paths:
            settings[name] = as_instances(paths, **reading)
    if given.keys() & {"seconds", "total_timesteps"}:
        settings |= {"seconds": None, "total_timesteps": None}
    return settings | given


def _read_params(path: str) -> dict[str, Any]:
    from jssp.training.settings import Settings

    try:
        params = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    if not isinstance(params, dict):
        raise InputError(f'{path} must hold one object, such as {{"clip_range": 0.2}}.')
    allowed = Settings().recipe()  # a file may not name paths or clusters
    for name in params.keys() - allowed.keys():
        raise InputError(f"{path} has {name!r}; it may have: {', '.join(allowed)}.")
    return params


@command
@click.option("--seconds", type=float, help="The budget, without start-up. [default: 60]")
@click.option("--steps", "total_timesteps", type=int, help="The budget in steps instead.")
@click.option("--out", metavar="FILE", default="policy.safetensors", show_default=True)
@problem_options
@click.option("--resume", metavar="FILE", help="Go on from a run's policy file or checkpoint.")
@click.option("--tensorboard", metavar="FOLDER", help="Log for TensorBoard.")
@click.option("--workers", type=int, help="RLlib: sampling processes. [default: one a CPU]")
@click.option("--address", help="RLlib: a running cluster's HOST:PORT, or auto.")
@click.option("--learners", type=int, help="RLlib: learning processes. [default: 0, this one]")
@click.option("--gpus-per-learner", type=float, help="RLlib.")
@click.option("--threads", type=int, help="[default: all cores]")
def train(out: str, backend: str = "sb3", **given: Any) -> Answer:
    """Train a dispatcher and save the best policy. Ctrl-C stops early and still saves it."""
    for name in given.keys() & {"workers", "address", "learners", "gpus_per_learner"}:
        if backend != "rllib":
            raise InputError(f"--{name.replace('_', '-')} needs --backend rllib.")
    settings = gather_settings(out, **given)
    trainer = import_module(f"{backend}_jssp")
    recipe = trainer.to_policy(trainer.train(out=out, **settings)).recipe
    summary = (
        f"Saved {out} after {recipe['steps']:,} steps in {recipe['seconds']:.0f} s. On the "
        f"validation shops it is {recipe['validation_gap']:.2f}% over the lower bound."
    )
    return Answer(lambda: recipe | {"out": out}, lambda: summary)
