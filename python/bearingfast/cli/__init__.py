"""The command line. A command's module imports the library only when the command runs."""

import gc
import io
import logging
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from bearingfast._text import visible
from bearingfast.cli.common import BAD_INPUT, complain, flags, is_closed_pipe, note, silence
from bearingfast.errors import BearingfastError

COMMANDS = (
    "demo",
    "diagnose",
    "trend",
    "train",
    "predict",
    "info",
    "evaluate",
    "preprocess",
    "monitor",
    "export",
    "reproduce",
)

# Typer exports only this subclass of the error for any mistyped command line.
_UsageError: Any = typer.BadParameter.__base__


class _Notes(logging.Handler):
    """Shows what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        note(visible(record.getMessage()))


class _Command(TyperCommand):
    """What holds for every command."""

    def invoke(self, ctx: Any) -> None:
        flags.clear()
        for parameter in self.params:
            if (flag := parameter.opts[0]).startswith("--"):
                flags[str(parameter.name)] = flags[flag[2:].replace("-", "_")] = flag
        logger, notes = logging.getLogger("bearingfast"), _Notes(logging.WARNING)
        logger.addHandler(notes)
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except OSError as error:
            if not is_closed_pipe(error):
                raise
            silence(sys.stdout)
        finally:
            logger.removeHandler(notes)


app = typer.Typer(
    help="Rolling-bearing fault diagnosis from vibration.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in COMMANDS:
    _command = getattr(import_module(f"{__name__}.{_name}"), _name)
    app.command(_name, cls=_Command, short_help=_command.__doc__.splitlines()[0])(_command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(import_module("bearingfast._core").__version__)
        raise typer.Exit


def main(args: list[str] | None = None) -> None:
    """Run one command. Bad input ends in one line on standard error and exit status 2."""
    # At the default, the collector rescans torch's modules all through their import.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a pipe's code page may lack a letter
    try:
        sys.exit(app(args, prog_name="bearingfast", standalone_mode=False))
    except (BearingfastError, OSError) as error:
        complain(error)
    except MemoryError:
        complain("there is not enough memory; give shorter or fewer recordings")
    except _UsageError as error:
        if type(error).__name__ == "NoArgsIsHelpError":
            note(error.format_message())
        else:
            command = error.ctx.command_path if error.ctx else "bearingfast"
            complain(
                f"{error.format_message().rstrip('.')}; see {command} --help".replace("?;", "?")
            )
    sys.exit(BAD_INPUT)
