"""The `jssp` command. Each subcommand imports what it needs only when it runs."""

import click

from jssp_cli.evaluating import evaluate
from jssp_cli.simulating import simulate
from jssp_cli.solving import check, solve
from jssp_cli.training import train
from jssp_cli.tuning import tune


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="jssp-rl")
def main() -> None:
    """Job-shop scheduling with reinforcement learning and search."""


for _command in (train, solve, check, evaluate, simulate, tune):
    main.add_command(_command)
