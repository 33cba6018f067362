"""The commands' options and their help."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from tsadlib.catalogue import BASELINES, DETECTORS, METHODS

NAMES = {kind: name for kind, (_, name) in DETECTORS.items()}
DEFAULT_MODEL = NAMES[METHODS[0]]


class Command(TyperCommand):
    """Refuses a second value for an option that takes one, which would replace the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            repeatable = option.multiple or getattr(option, "is_flag", False)
            if given.count(option) > 1 and not repeatable:
                ctx.fail(f"{option.opts[0]} takes one value, and is given more than once.")
        return super().parse_args(ctx, args)


def shared(*without: str) -> Callable[[Any], Any]:
    """Give a command the options of ``RECIPE`` and ``READING``, which reach it as ``**given``."""

    def add(command: Any) -> Any:
        *own, _ = signature(command).parameters.values()
        own += [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in (RECIPE | READING).items()
            if name not in without
        ]
        command.__signature__ = Signature(own)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return command

    return add


def split(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options that were given for reading files, and those for the model."""
    reading, recipe = (
        {name: given[name] for name in group if given.get(name) not in (None, (), [])}
        for group in (READING, RECIPE)
    )
    return reading, recipe


def _option(panel: str | None, value: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=value, help=text, rich_help_panel=panel, **more)


MODEL, COLUMNS, FILES = "The model", "Columns", "Only if a file is misread or ambiguous"

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, Parquet, xlsx or npy.")]
Train = Annotated[
    list[Path] | None,
    _option(None, "FILE", "Learn from this file of normal rows; repeat for more."),
]
TrainRows = Annotated[int | None, _option(None, "N", "Learn from FILE's first N rows.", min=1)]
Load = Annotated[Path | None, _option(None, "MODEL", "Use a saved model.")]
State = Annotated[Path | None, _option(None, "FILE", "Go on from the last call with this file.")]
Fail = Annotated[bool, typer.Option("--fail-on-events", help="Exit with 3 if there are events.")]
_ANY = "Allow another sampling interval than in training."
AnyInterval = Annotated[bool, typer.Option("--any-interval", help=_ANY, rich_help_panel=FILES)]
Format = Annotated[
    Literal["table", "csv", "json"],
    _option(None, "FORMAT", "table for people; csv or json for programs.", case_sensitive=False),
]
Report = Annotated[Path | None, _option(None, "HTML", "Also write a report with plots.")]

Budget = Annotated[float, _option(None, "N", "The most false alarms in 1,000 normal rows.", min=0)]
MODELS = (
    f"{', '.join(map(NAMES.__getitem__, METHODS))}; "
    f"or a baseline: {', '.join(map(NAMES.__getitem__, BASELINES))}."
)
Model = Annotated[str | None, _option(MODEL, "NAME", MODELS, "--model", show_default=DEFAULT_MODEL)]
Models = Annotated[
    list[str] | None, _option(MODEL, "NAME", f"{MODELS} Repeat for more.", show_default="all")
]


def _one(panel: str, value: str, text: str, kind: Any = str, **more: Any) -> Any:
    return Annotated[kind | None, _option(panel, value, text, **more)]


def _many(panel: str, value: str, text: str, *names: str) -> Any:
    return Annotated[list[str] | None, _option(panel, value, f"{text}; repeat for more.", *names)]


RECIPE = {
    "model": Model,
    "sensitivity": _one(MODEL, "S", "Above 1 for more alarms, below for fewer.", float),
    "window": _one(MODEL, "ROWS", "How far the model looks back.", int, min=2),
    "seed": _one(MODEL, "N", "The seed of training.", int, min=0),
    "device": _one(MODEL, "NAME", "auto (CUDA if it works), cpu, cuda, cuda:1, or mps (untested)."),
    "settings": _many(MODEL, "NAME=VALUE", "Any other setting", "--set"),
    "treat": _many(COLUMNS, "COLUMN=HOW", "counter, season, trend or plain"),
}
READING = {
    "time": _one(COLUMNS, "COLUMN", "The timestamps, if not found unaided."),
    "labels": _one(COLUMNS, "COLUMN", "True anomalies, which no model sees."),
    "normal_label": _one(COLUMNS, "VALUE", "The label of a normal row, if it is not 0."),
    "commands": _many(COLUMNS, "COLUMN", "A command for Telemanom", "--commands", "--command"),
    "ignore": _many(COLUMNS, "COLUMN", "Leave it out"),
    "keep": _many(COLUMNS, "COLUMN", "A sensor, whatever it looks like"),
    "every": _one(COLUMNS, "INTERVAL", "Make a row every 15min, say, from the last readings."),
    "tags": _many(FILES, "COLUMN", "It names the series of a long table"),
    "missing": _many(FILES, "MARK", "A mark of no reading, such as -9999"),
    "dates": _one(FILES, "ORDER", "day-first, month-first, year-first or a strptime format."),
    "decimal": _one(FILES, "MARK", "The decimal mark: '.' or ','."),
    "separator": _one(FILES, "MARK", "One character, or tab."),
    "encoding": _one(FILES, "NAME", "Such as cp1252, cp932 or gb18030."),
    "header": _one(FILES, "LINE", "The line of the names; 0 for none.", int, min=0),
    "sheet": _one(FILES, "NAME", "The workbook's sheet."),
}
