"""Turn chapter sources, book/NN_name.md, into executed notebooks, notebooks/NN_name.ipynb."""

import argparse
import ast
import json
import re
import sys
import textwrap
import time
from base64 import b64decode, b64encode
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import jupytext
import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from traitlets.config import Config

from tsadlib import exercises
from tsadlib.datasets import data_folder
from tsadlib.plots.sliders import compact_png

ROOT = Path(__file__).resolve().parents[1]
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
INCLUDE = re.compile(r"^```\{literalinclude\} (\S+)\n:pyobject: (\S+)\n```$", re.MULTILINE)
PAGE_LINK = re.compile(r"\]\((?=[\w#])([\w/-]+\.md)?(?:#([\w-]+))?\)")
CHECK_PROMPTS = {"code_prompt_show": "Show the check", "code_prompt_hide": "Hide the check"}
FOLDED = {"jp-MarkdownHeadingCollapsed": True}
# Run All ends on the last cell, and opens the section that holds it.
CLOSING = "### End of the chapter\n\nTo open a solution, click the arrow beside its heading."


def sources() -> list[Path]:
    return sorted((ROOT / "book").glob("[0-9]*.md"))


def notebook_path(source: Path) -> Path:
    return source.parents[1] / "notebooks" / f"{source.stem}.ipynb"


def definition(path: Path, name: str) -> str:
    """Return the source of a function, a class or a method (``Class.method``)."""
    text = path.read_text(encoding="utf-8")
    node = ast.parse(text)
    for part in name.split("."):
        found = [child for child in node.body if getattr(child, "name", None) == part]
        if not found:
            raise ValueError(f"{path.name} does not define {name}.")
        node = found[-1]
    first = min(item.lineno for item in [node, *node.decorator_list])
    return textwrap.dedent("\n".join(text.splitlines()[first - 1 : node.end_lineno]))


def anchors(page: Path) -> dict[str, str]:
    """Map the site's anchors of a page's headings and named cells to JupyterLab's."""
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    names = re.findall(r"^:name: (.*)$", text, re.MULTILINE)
    prose = re.sub(r"^```.*?^```$", "", text, flags=re.MULTILINE | re.DOTALL)
    found: dict[str, str] = {}
    for title in re.findall(r"^#+ (.*)$", prose, re.MULTILINE):
        found.setdefault(default_slugify(title), re.sub("[`*]", "", title).replace(" ", "-"))
    for name in names:
        if name in found or not re.fullmatch("[a-z][a-z0-9-]*", name):
            raise ValueError(f"{name!r} must be in lower case, and name no other cell or heading.")
        found[name] = f"cell-id={name}"
    return found


def fold_solutions(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Put each solution under a collapsed heading of its own."""
    folded, inside = [], False
    for cell in cells:
        text = cell.source if cell.cell_type == "markdown" else ""
        before, heading, after = f"\n{text}\n".partition("\n## Solutions\n")
        if heading:
            folded += map(new_markdown_cell, [before.strip(), heading.strip()])
            inside, text = True, after
        if not (inside and text):
            folded.append(cell)
            continue
        rest, *pieces = re.split(r"^\*\*(\d+)\.\*\*", text, flags=re.MULTILINE)
        folded.append(new_markdown_cell(rest.strip()))
        for number, answer in zip(pieces[::2], pieces[1::2], strict=True):
            folded.append(new_markdown_cell(f"### Solution {number}", metadata=FOLDED))
            folded.append(new_markdown_cell(answer.strip()))
    if inside:
        folded.append(new_markdown_cell(CLOSING, metadata={"tags": ["remove-cell"]}))
    return [cell for cell in folded if cell.source]


def convert(source: Path) -> NotebookNode:
    """Return a chapter as a notebook that has not run, and that reads well in plain JupyterLab."""

    def include(match: re.Match[str]) -> str:
        code = definition(source.parent / match[1], match[2])
        return f"```python\n# {match[1].removeprefix('../')}\n{code}\n```"

    def link(match: re.Match[str]) -> str:
        page, anchor = match[1] or "", match[2]
        known = anchors(source.parent / page if page else source)
        path = page.replace(".md", ".ipynb") if page[:1].isdigit() else page and f"../book/{page}"
        return f"]({path}#{known.get(anchor, anchor)})" if anchor else f"]({path})"

    def alt(match: re.Match[str]) -> str:
        return f":mystnb: {json.dumps({'image': {'alt': match[1]}}, ensure_ascii=False)}"

    text = re.sub(r"^:alt: (.*)$", alt, source.read_text(encoding="utf-8"), flags=re.MULTILINE)
    anchors(source)  # refuses a bad name
    cells = fold_solutions(jupytext.reads(text, "md:myst").cells)
    for number, cell in enumerate(cells):
        cell.id = cell.metadata.get("name", f"cell-{number}")
        tags = cell.metadata.get("tags", [])
        if "check" in tags:
            cell.metadata.update(tags=[*tags, "hide-input"], mystnb=CHECK_PROMPTS)
        if "answer" in tags:
            cell.metadata.update(tags=[*tags, "remove-output"])  # the book omits "not answered"
        if {"check", "hide-input", "remove-input"} & set(tags):
            cell.metadata["jupyter"] = {"source_hidden": True}  # JupyterLab ignores the tags
        if cell.cell_type == "markdown":
            cell.source = INCLUDE.sub(include, PAGE_LINK.sub(link, cell.source))
            if directive := re.search(r"^(```|:::)+\{.*", cell.source, re.MULTILINE):
                raise ValueError(f"JupyterLab cannot show {directive[0]}")
    return nbformat.v4.new_notebook(cells=cells, metadata=METADATA)


def is_current(source: Path) -> bool:
    """Say whether a chapter's notebook has the source's cells, run once from top to bottom."""
    if not notebook_path(source).exists():
        return False
    cells = nbformat.read(notebook_path(source), 4).cells
    counts = [cell.execution_count for cell in cells if cell.cell_type == "code"]

    def content(cells: list[NotebookNode]) -> list[tuple]:
        return [(cell.cell_type, cell.source, cell.metadata) for cell in cells]

    in_order = counts == list(range(1, len(counts) + 1))
    return in_order and content(cells) == content(convert(source).cells)


def printed(cell: NotebookNode) -> str:
    return "".join(output.get("text", "") for output in cell.get("outputs", []))


def check_verdict(cell: NotebookNode) -> None:
    """Refuse a blank answer that its check lets through, and a solution that it does not."""
    text = printed(cell)
    if "answer" in cell.metadata.get("tags", []):
        if text.strip() != exercises.BLANK:
            raise ValueError(f"This blank answer must fail its check:\n\n{cell.source}\n\n{text}")
    elif exercises.WRONG in text or exercises.BLANK in text:
        raise ValueError(f"This solution fails its check:\n\n{cell.source}\n\n{text}")


def check_outputs(cell: NotebookNode) -> None:
    """Refuse outputs that would differ on another machine, and figures without alt text."""
    check_verdict(cell)
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        text = output.get("text", "") + "".join(data[k] for k in data if k.startswith("text/"))
        text = re.sub(r"base64,[\w+/=]+", "", text)
        if output.get("name") == "stderr":
            problem = f"writes to stderr:\n{text}"
        elif any(str(path) in text for path in (ROOT, data_folder().absolute(), sys.prefix)):
            problem = "prints a path of this machine"
        elif re.search(r" at 0x[0-9a-f]+>", text):
            problem = "prints an object's address; end it with plt.show()"
        elif "image/png" in data and "mystnb" not in cell.metadata:
            problem = "draws a figure but has no :alt: line"
        else:
            continue
        raise ValueError(f"This cell {problem}\n\n{cell.source}")


def pictures(cell: NotebookNode) -> list[str]:
    """Return a cell's figures and the frames of its sliders."""
    found = []
    for data in (output.get("data", {}) for output in cell.get("outputs", [])):
        found += re.findall(r"base64,([\w+/=]+)", data.get("text/html", ""))
        found += [data["image/png"]] if "image/png" in data else []
    return found


def check_redrawing(client: NotebookClient) -> None:
    """Refuse a chapter that has run, if one of its figures cannot now be drawn again."""
    cells, problems = client.nb.cells, []
    # Backwards, or an earlier figure's cell could restore a name that a later one needs.
    for index, cell in reversed([pair for pair in enumerate(cells) if pictures(pair[1])]):
        try:
            if pictures(client.execute_cell(deepcopy(cell), index)) != pictures(cell):
                problems.append(f"This cell draws something else:\n\n{cell.source}")
        except CellExecutionError as error:
            problems.append(f"This cell raises {error.ename}: {error.evalue}\n\n{cell.source}")
        cells[index] = cell  # the client has put the rerun in its place
    if problems:
        advice = "Rerun after the last cell, some figures change. Is a name rebound or mutated?"
        raise ValueError("\n\n".join([advice, *reversed(problems)]))


def build(source: Path) -> None:
    """Run a chapter, and write its notebook if all went well."""
    notebook, target = convert(source), notebook_path(source)
    config = Config(KernelManager={"transport_encryption": "auto"})  # or every kernel warns
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True, config=config)
    with TemporaryDirectory() as empty, client.setup_kernel(cwd=empty):
        client.execute(cleanup_kc=False)
        check_redrawing(client)
    notebook.metadata = nbformat.from_dict(METADATA)  # the kernel adds its version
    for cell in notebook.cells:
        check_outputs(cell)
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "image/png" in data:
                data["image/png"] = b64encode(compact_png(b64decode(data["image/png"]))).decode()
    nbformat.write(notebook, target)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="how chapters' names start; default: stale ones")
    parser.add_argument("--all", action="store_true", help="rebuild every chapter")
    arguments = parser.parse_args()
    prefixes = ("",) if arguments.all else tuple(Path(name).stem for name in arguments.names)
    for prefix in prefixes:
        if not any(source.stem.startswith(prefix) for source in sources()):
            parser.error(f"no chapter's name starts with {prefix!r}")

    failed = False
    for source in sources():
        started = time.perf_counter()
        try:
            if source.stem.startswith(prefixes) if prefixes else not is_current(source):
                build(source)
                print(f"{source.stem}: {time.perf_counter() - started:.0f} s", flush=True)
        except (CellExecutionError, ValueError) as error:
            print(f"{source.stem} failed: {error}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
