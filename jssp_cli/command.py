"""What all subcommands share: `--json`, one-line errors and safe text."""

import functools
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import click

from jssp.budget import sigterm_as_ctrl_c
from jssp.errors import InputError, MissingExtraError, NoScheduleError
from jssp.files.reading import files_at
from jssp.training.display import Expendable, expendable_output

INTERRUPTED = 130
_JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")


class Answer(NamedTuple):
    data: Callable[[], dict[str, Any]]  # for --json
    text: Callable[[], str]  # for people
    exit_code: int = 0


class ListOption(click.Option):
    """An option that may be repeated, and takes all the words after it for which `takes` holds."""

    def __init__(self, *names: Any, takes: Callable[[str], Any] = bool, **details: Any) -> None:
        details["multiple"] = True
        super().__init__(*names, **details)
        self.takes = takes


class _ListTakingCommand(click.Command):
    """Reads `--instances a b` as `--instances a --instances b`, which is all that click knows."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = (param for param in self.params if isinstance(param, ListOption))
        takes = {name: param.takes for param in lists for name in param.opts}
        words: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-") and word != "-":
                option = word.partition("=")[0]
            elif option in takes and words[-1] != option:
                option = option if takes[option](word) else ""
                words += [option] if option else []
            words.append(word)
        return super().parse_args(ctx, words)


def command(run: Callable[..., Answer]) -> click.Command:
    """Make a subcommand of a function that returns an `Answer`."""

    @functools.wraps(run)
    def respond(as_json: bool, **options: Any) -> None:
        given = {name: value for name, value in options.items() if value not in (None, ())}
        try:
            # Libraries print; stdout is for the answer.
            with sigterm_as_ctrl_c(), expendable_output(), redirect_stdout(sys.stderr):
                answer = run(**given)
            click.echo(json.dumps(answer.data()) if as_json else printable(answer.text()))
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (InputError, MissingExtraError, NoScheduleError, FloatingPointError) as error:
            _fail(str(error))
        except OSError as error:
            _fail(f"{error.filename or 'Cannot go on'}: {error.strerror or error}.")
        except KeyboardInterrupt as interruption:
            _fail(f"Interrupted. {interruption}".strip(), INTERRUPTED)
        sys.exit(answer.exit_code)

    made = click.command(cls=_ListTakingCommand)(respond)
    made.params.append(_JSON)
    return made


def options(*decorators: Callable[..., Any]) -> Callable[..., Any]:
    """Bundle click options that several subcommands take."""
    return lambda function: functools.reduce(lambda f, add: add(f), reversed(decorators), function)


reading_options = options(
    click.option("--columns", metavar="ROLE=HEADING,...", help="As in job=Part,duration=Hours."),
    click.option("--sheet", metavar="NAME", help="The one sheet of a workbook to read."),
    click.option("--decimal", type=click.Choice([".", ","]), help="Where numbers could be either."),
    click.option("--encoding", help="If not UTF-8, UTF-16 or Windows-1252."),
)


def pop_reading_options(given: dict[str, Any]) -> dict[str, Any]:
    names = "sheet", "columns", "decimal", "encoding"
    return {name: given.pop(name) for name in names if name in given}


def check_not_an_input(output: str, inputs: Iterable[str | None]) -> None:
    for source in (file for path in inputs if path for file in files_at(path)):
        if Path(source).exists() and Path(output).exists() and Path(source).samefile(output):
            raise InputError(f"Writing {output} would replace an input; name another file.")


def printable(text: str) -> str:
    """Keep control codes in a user's names from steering the terminal, and escape what it lacks."""
    safe = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    return safe.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


def _fail(message: str, exit_code: int = 2) -> None:
    print(printable(f"jssp: {message}"), file=Expendable(sys.stderr), flush=True)
    sys.exit(exit_code)
