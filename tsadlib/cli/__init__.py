"""The ``tsadlib`` command. Each command imports its work when it runs, so that help is quick."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import tsadlib
from tsadlib.cli import options as o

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


@app.command()
def demo(
    folder: Annotated[Path, typer.Option(help="Where to write the files.")] = Path("tsadlib-demo"),
    model: o.Model = None,
) -> None:
    """Write two example files, find the faults in one, and make a report."""
    from tsadlib.cli import jobs

    jobs.demo(folder, model)


@app.command()
def detect(
    ctx: typer.Context,
    file: o.File,
    train: o.Train = None,
    train_rows: o.TrainRows = None,
    load: o.Load = None,
    format: o.Format = "table",
    report: o.Report = None,
    model: o.Model = None,
    sensitivity: o.Sensitivity = None,
    window: o.Window = None,
    seed: o.Seed = None,
    device: o.Device = None,
    settings: o.Settings = None,
    time: o.Time = None,
    labels: o.Labels = None,
    commands: o.Commands = None,
    ignore: o.Ignore = None,
    keep: o.Keep = None,
    treat: o.Treat = None,
    missing: o.Missing = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    any_interval: o.AnyInterval = False,
) -> None:
    """List the events in FILE. Say what is normal with --train, --train-rows or --load."""
    from tsadlib.cli import jobs

    reading, recipe = o.split(ctx.params)
    jobs.detect(file, train, train_rows, load, format, report, any_interval, reading, recipe)


@app.command()
def fit(
    ctx: typer.Context,
    file: o.File,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    train_rows: o.TrainRows = None,
    model: o.Model = None,
    sensitivity: o.Sensitivity = None,
    window: o.Window = None,
    seed: o.Seed = None,
    device: o.Device = None,
    settings: o.Settings = None,
    time: o.Time = None,
    labels: o.Labels = None,
    commands: o.Commands = None,
    ignore: o.Ignore = None,
    keep: o.Keep = None,
    treat: o.Treat = None,
    missing: o.Missing = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
) -> None:
    """Learn from the normal rows in FILE, and save the model for detect --load."""
    from tsadlib.cli import jobs

    jobs.fit(file, output, train_rows, *o.split(ctx.params))


@app.command()
def verify() -> None:
    """Recompute the published figures that need no training or download. A mismatch fails."""
    from tsadlib.cli import numbers

    numbers.verify()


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
