"""The commands' options and their help."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tsadlib.catalogue import BASELINES, DETECTORS, METHODS

NAMES = {kind: name for kind, (_, name) in DETECTORS.items()}
DEFAULT_MODEL = NAMES[METHODS[0]]
RECIPE = ("model", "sensitivity", "window", "seed", "device", "settings", "treat")
READING = (
    *("time", "labels", "commands", "ignore", "keep"),
    *("missing", "dates", "decimal", "separator", "encoding", "header", "sheet"),
)


def split(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options that were given for reading files, and those for the model."""
    reading, recipe = (
        {name: given[name] for name in group if given[name] not in (None, (), [])}
        for group in (READING, RECIPE)
    )
    return reading, recipe


def _option(panel: str | None, value: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=value, help=text, rich_help_panel=panel, **more)


MODEL, COLUMNS, FILES = "The model", "Columns", "Only if a file is misread or ambiguous"

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, Parquet, xlsx or npy.")]
Train = Annotated[Path | None, _option(None, "FILE", "Learn from this file of normal rows.")]
TrainRows = Annotated[int | None, _option(None, "N", "Learn from FILE's first N rows.", min=1)]
Load = Annotated[Path | None, _option(None, "MODEL", "Use a saved model.")]
Format = Annotated[
    Literal["table", "csv", "json"],
    _option(None, "FORMAT", "table for people; csv or json for programs.", case_sensitive=False),
]
Report = Annotated[Path | None, _option(None, "HTML", "Also write a report with plots.")]

Model = Annotated[
    str | None,
    _option(
        MODEL,
        "NAME",
        f"{', '.join(map(NAMES.__getitem__, METHODS))}; "
        f"or a baseline: {', '.join(map(NAMES.__getitem__, BASELINES))}.",
        "--model",
        show_default=DEFAULT_MODEL,
    ),
]
Sensitivity = Annotated[
    float | None, _option(MODEL, "S", "Above 1 for more alarms, below for fewer.")
]
Window = Annotated[int | None, _option(MODEL, "ROWS", "How far the model looks back.", min=2)]
Seed = Annotated[int | None, _option(MODEL, "N", "The seed of training.", min=0)]
Device = Annotated[
    str | None,
    _option(MODEL, "NAME", "auto (CUDA if it works), cpu, cuda, cuda:1, or mps (untested)."),
]
Settings = Annotated[
    list[str] | None, _option(MODEL, "NAME=VALUE", "Any other setting; repeat for more.", "--set")
]

Time = Annotated[str | None, _option(COLUMNS, "COLUMN", "The timestamps, if not found unaided.")]
Labels = Annotated[str | None, _option(COLUMNS, "COLUMN", "True anomalies, for metrics only.")]
Commands = Annotated[
    list[str] | None,
    _option(
        COLUMNS, "COLUMN", "A command for Telemanom; repeat for more.", "--commands", "--command"
    ),
]
Ignore = Annotated[list[str] | None, _option(COLUMNS, "COLUMN", "Leave it out; repeat for more.")]
Keep = Annotated[
    list[str] | None,
    _option(COLUMNS, "COLUMN", "A sensor, whatever it looks like; repeat for more."),
]
Treat = Annotated[
    list[str] | None,
    _option(COLUMNS, "COLUMN=HOW", "counter, season, trend or plain; repeat for more."),
]

Missing = Annotated[
    list[str] | None, _option(FILES, "MARK", "A mark of no reading, such as -9999.")
]
Dates = Annotated[
    str | None, _option(FILES, "ORDER", "day-first, month-first, year-first or a strptime format.")
]
Decimal = Annotated[str | None, _option(FILES, "MARK", "The decimal mark: '.' or ','.")]
Separator = Annotated[str | None, _option(FILES, "MARK", "One character, or tab.")]
Encoding = Annotated[str | None, _option(FILES, "NAME", "Such as cp1252, cp932 or gb18030.")]
Header = Annotated[int | None, _option(FILES, "LINE", "The line of the names; 0 for none.", min=0)]
Sheet = Annotated[str | None, _option(FILES, "NAME", "The workbook's sheet.")]
AnyInterval = Annotated[
    bool,
    typer.Option(
        "--any-interval",
        help="Allow another sampling interval than in training.",
        rich_help_panel=FILES,
    ),
]
