"""The ``tsadlib`` command. Each command imports its work when it runs, so that help is quick."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import tsadlib
from tsadlib.cli import options as o

EVENTS = 3  # the exit status for --fail-on-events

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})


@app.callback(invoke_without_command=True)
def root(
    ctx: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """Find anomalies in time series. New here? Run: tsadlib demo"""
    if version or ctx.invoked_subcommand is None:
        typer.echo(f"tsadlib {tsadlib.__version__}" if version else ctx.get_help())
        raise typer.Exit()


@app.command(cls=o.Command)
def demo(
    folder: Annotated[Path, typer.Option(help="Where to write the files.")] = Path("tsadlib-demo"),
    model: o.Model = None,
) -> None:
    """Write two example files, find the faults in one, and make a report."""
    from tsadlib.cli import jobs

    jobs.demo(folder, model)


@app.command(cls=o.Command)
@o.shared()
def detect(
    file: o.File,
    train: o.Train = None,
    train_rows: o.TrainRows = None,
    load: o.Load = None,
    state: o.State = None,
    format: o.Format = "table",
    report: o.Report = None,
    fail_on_events: o.Fail = False,
    any_interval: o.AnyInterval = False,
    **given: Any,
) -> int:
    """List the events in FILE. By default each part of it is judged by a model of the rest."""
    from tsadlib.cli import jobs

    source = jobs.Source(train or [], train_rows, load, state)
    n_events = jobs.detect(file, source, format, report, any_interval, *o.split(given))
    return EVENTS * (fail_on_events and n_events > 0)


@app.command(cls=o.Command)
@o.shared()
def fit(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="One for each run.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    train_rows: o.TrainRows = None,
    **given: Any,
) -> None:
    """Learn from the normal rows in each FILE, and save the model for --load."""
    from tsadlib.cli import jobs

    jobs.fit(files, output, train_rows, *o.split(given))


@app.command(cls=o.Command)
@o.shared("model", "window", "seed", "treat", "sheet", "header")
def watch(
    load: Annotated[Path, typer.Option(metavar="MODEL", help="A saved model.")],
    state: o.State = None,
    fail_on_events: o.Fail = False,
    **given: Any,
) -> int:
    """Judge rows of CSV or JSON from standard input, and write a line as events open and close."""
    from tsadlib.cli import running

    return EVENTS * (running.watch(load, state, *o.split(given)) > 0 and fail_on_events)


@app.command(cls=o.Command)
@o.shared("model", "sensitivity", "window", "settings", "treat")
def compare(
    file: o.File,
    train: o.Train = None,
    train_rows: o.TrainRows = None,
    budget: o.Budget = 1.0,
    model: o.Models = None,
    **given: Any,
) -> None:
    """Run every model on FILE, and print the command for the best by its --labels."""
    from tsadlib.cli import jobs

    jobs.compare(file, jobs.Source(train or [], train_rows), budget, model or [], *o.split(given))


@app.command()
def verify(
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Check a GPU, such as cuda, against the CPU.")
    ] = None,
) -> None:
    """Recompute the published figures that need no training, or check a GPU. A mismatch fails."""
    if device is None:
        from tsadlib.cli import numbers

        numbers.verify()
    else:
        from tsadlib.cli import hardware

        hardware.verify(device)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. A mistake gets one line, on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # redirected on Windows, it could not hold names
    try:
        return app(arguments, "tsadlib", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, status = f"{error.format_message()} See --help.", 2
    except OSError as error:
        message, status = (
            f"{error.filename}: {error.strerror}." if error.filename else str(error),
            1,
        )
    except (ValueError, FloatingPointError) as error:
        message, status = str(error), 1
    except MemoryError:
        message, status = "Out of memory. Use fewer rows or columns, or a shorter window.", 1
    print("error:", *message.split(), file=sys.stderr)
    return status
