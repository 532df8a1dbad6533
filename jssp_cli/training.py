"""`jssp train`."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from jssp.errors import InputError
from jssp.files.reading import as_instances
from jssp.files.saving import claim
from jssp.live.generators import KINDS as LIVE_KINDS
from jssp.problem.constraints import CONSTRAINTS
from jssp.problem.kinds import KINDS
from jssp.problem.objectives import OBJECTIVES
from jssp_cli.command import (
    Answer,
    ListOption,
    check_not_an_input,
    command,
    options,
    pop_reading_options,
    reading_options,
)
from jssp_cli.parts import imported, names_code
from jssp_cli.simulating import surprise_options


def _sizes(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    try:
        return text and [tuple(map(int, size.lower().split("x"))) for size in text.split(",")]
    except ValueError:
        raise click.BadParameter("write sizes as in 10x10,20x15") from None


problem_options = options(
    click.argument("strays", nargs=-1, metavar=""),  # to tell where they belong
    click.option(
        "--backend", type=click.Choice(["sb3", "rllib", "reference"]), help="[default: sb3]"
    ),
    click.option("--algo", type=click.Choice(["ppo", "a2c", "reinforce"]), help="[default: ppo]"),
    click.option(
        "--instances",
        cls=ListOption,
        metavar="PATH...",
        help="Your own files or folders, or a function as MODULE:NAME.",
    ),
    click.option("--validation", cls=ListOption, metavar="PATH...", help="Your held-out shops."),
    reading_options,
    click.option("--sizes", callback=_sizes, metavar="JxM,...", help="Sizes of the random shops."),
    click.option(
        "--kinds",
        callback=lambda _context, _option, text: text and text.split(","),
        metavar="NAME,...",
        help=f"Their kinds: {', '.join(KINDS)}; with + any of {', '.join(CONSTRAINTS)}. "
        f"Live: {', '.join(LIVE_KINDS)}.",
    ),
    click.option(
        "--objective",
        type=click.Choice(list(OBJECTIVES)),
        help="[default: tardiness, if there are due dates]",
    ),
    click.option("--curriculum", is_flag=True, default=None, help="Go from small sizes to large."),
    click.option("--env", type=click.Choice(["default", "live", "textbook"])),
    surprise_options,
    click.option(
        "--features",
        metavar="NAME",
        help="cheap, lookahead, graph, rollout, flexible, wide, wide-rollout or disjunctive.",
    ),
    click.option(
        "--network",
        metavar="NAME",
        help="pooling, attention, structure2vec, message-passing, or your own as MODULE:NAME.",
    ),
    click.option("--extra-features", metavar="MODULE:NAME", help="Your own function of the view."),
    click.option("--candidates", type=click.Choice(["default", "capped", "active", "non-delay"])),
    click.option("--max-operations", type=int, help="The disjunctive graph's padding."),
    click.option("--max-jobs", type=int, help="The textbook state's padding. [default: 20]"),
    click.option("--max-machines", type=int, help="Likewise. [default: 20]"),
    click.option(
        "--reward", metavar="NAME", help="bound, shaped, sparse, or your own as MODULE:NAME."
    ),
    click.option("--init", metavar="FILE|default", help="A policy to start from."),
    click.option(
        "--params", metavar="FILE", help="Any other settings, such as learning_rate, as JSON."
    ),
    click.option("--device", help="cpu or cuda. [default: cpu]"),
    click.option("--seed", type=int, help="[default: 0]"),
)


def gather_settings(out: str, params: str | None = None, **given: Any) -> dict[str, Any]:
    """Put the command line's settings over those of `--params`."""
    if strays := given.pop("strays", ()):
        raise InputError(f"Unexpected {strays[0]!r}. Shops to train on go after --instances.")
    check_not_an_input(out, [params])
    settings = {} if params is None else _read_params(params)
    reading = pop_reading_options(given)
    for name in given.keys() & {"network", "extra_features", "reward"}:
        given[name] = imported(given[name])
    for name in given.keys() & {"instances", "validation"}:
        if name == "instances" and len(given[name]) == 1 and names_code(given[name][0]):
            given[name] = imported(given[name][0])
            continue
        check_not_an_input(out, given[name])
        given[name] = as_instances(given[name], (settings | given).get("objective"), **reading)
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


def _default_out(resume: str | None) -> str:
    """Replace no file unasked, except a resumed one, all of which lives on in the new."""
    out = Path("policy.safetensors")
    if resume is not None:
        from jssp.training.checkpoint import out_of

        out = out_of(resume)
    if out.exists() and (resume is None or out != Path(resume)):
        raise InputError(f"{out} exists. Give --out another name, or this one to replace it.")
    return str(out)


@command
@click.option("--seconds", type=float, help="The budget, without start-up. [default: 60]")
@click.option(
    "--steps", "total_timesteps", type=float, metavar="N", help="The budget in steps instead."
)
@click.option("--out", metavar="FILE", help="[default: policy.safetensors, or the resumed run's]")
@problem_options
@click.option("--resume", metavar="FILE", help="Go on from a run's policy file or checkpoint.")
@click.option("--tensorboard", metavar="FOLDER", help="Log for TensorBoard.")
@click.option("--workers", type=int, help="RLlib: sampling processes. [default: one a CPU]")
@click.option("--address", help="RLlib: a running cluster's HOST:PORT, or auto.")
@click.option("--learners", type=int, help="RLlib: learning processes. [default: 0, this one]")
@click.option("--gpus-per-learner", type=float, help="RLlib.")
@click.option("--threads", type=int, help="[default: all cores]")
def train(out: str | None = None, backend: str = "sb3", **given: Any) -> Answer:
    """Train a dispatcher and save the best policy. Ctrl-C or SIGTERM stops early and saves."""
    for name in given.keys() & {"workers", "address", "learners", "gpus_per_learner"}:
        if backend != "rllib":
            raise InputError(f"--{name.replace('_', '-')} needs --backend rllib.")
    out = out or _default_out(given.get("resume"))
    with claim(out):  # now, for a short run could come and go while torch loads
        settings = gather_settings(out, **given)
        trainer = import_module(f"{backend}_jssp")
        recipe = trainer.to_policy(trainer.train(out=out, **settings)).recipe
    gap = recipe["validation_gap"]
    is_live = recipe["settings"]["env"] == "live"
    standing = f"costs {1 + gap / 100:.3f} as much as" if is_live else f"is {gap:.2f}% over"
    summary = (
        f"Saved {out} after {recipe['steps']:,} steps in {recipe['seconds']:.0f} s. On the "
        f"validation shops it {standing} {recipe['validation_reference']}."
    )
    return Answer(lambda: recipe | {"out": out}, lambda: summary)
