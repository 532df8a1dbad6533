"""Read shops from files, by their content and whatever their extension."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from jssp.errors import InputError, check_names
from jssp.files.content import STDIN, decode, errors_in, read_bytes
from jssp.files.saving import PathLike
from jssp.files.shops import arrays, books, documents, layouts, routings, sections
from jssp.files.shops.routings import REQUIRED
from jssp.files.tables import sheets, workbooks
from jssp.files.tables.table import Columns, find_header, parse_columns
from jssp.problem.instance import Instance
from jssp.problem.public import TAILLARD_NAMES, public_name, taillard

Sources = Instance | PathLike | Iterable[Instance | PathLike]
Named = list[tuple[str, Instance]]  # "" where the file gives no name
_ASIDE = re.compile(r"[.~]|readme|licen[sc]e|thumbs\.db|desktop\.ini", re.IGNORECASE)


def read(path: PathLike, name: str | None = None, **options: Any) -> Instance:
    """Read one shop. `name` picks it or its sheet from several; `options` are as in `read_all`."""
    check_names("reading option", options, ("sheet", "columns", "decimal", "encoding", "objective"))
    shops = _read_shops(path, **{"sheet": name} | options)
    chosen = [
        shop for shop in shops if name is None or shop.name.casefold() == str(name).casefold()
    ]
    if len(chosen) != 1:
        holding = f"{len(shops)} shops" if name is None else f"no one shop called {name!r}"
        names = ", ".join(shop.name for shop in shops[:200])
        with errors_in(path):
            raise InputError(f"It holds {holding}. Pick one with --instance: {names}.")
    return chosen[0]


def read_all(
    path: PathLike,
    *,
    sheet: str | None = None,
    columns: Columns = None,
    decimal: str | None = None,
    encoding: str | None = None,
    objective: str | None = None,
) -> list[Instance]:
    """Read every shop in a file, or on standard input if `path` is "-".

    Parameters
    ----------
    sheet
        The one sheet of a workbook to read.
    columns
        A table's headings by role, where they are not recognised: `{"duration": "Run hours"}`.
    decimal
        "." or ",", where a table's numbers could be read either way.
    encoding
        For text that is not in UTF-8, UTF-16 or Windows-1252.
    objective
        What the shops minimise. It decides whether a doubt about weights must be settled.
    """
    return _read_shops(path, sheet, columns, decimal, encoding, objective)


def _read_shops(
    path: PathLike,
    sheet: str | None,
    columns: Columns = None,
    decimal: str | None = None,
    encoding: str | None = None,
    objective: str | None = None,
) -> list[Instance]:
    chosen = parse_columns(columns)
    with errors_in(path):
        content = read_bytes(path)
        if content.startswith(workbooks.MARK):
            found = books.from_book(
                workbooks.read_sheets(content), sheet, chosen, decimal, objective
            )
        elif content.startswith(arrays.MARK):
            found = [("", shop) for shop in arrays.from_npy(content)]
        else:
            found = _from_text(decode(content, encoding), chosen, decimal, objective)
        if not found:
            raise InputError(f"It holds no shop. {sections.KNOWN}")
    stem = "stdin" if path == STDIN else Path(path).stem
    if len(found) == 1:
        return [found[0][1].changed(name=found[0][0] or stem).minimising(objective)]
    names = [name or public_name(shop) for name, shop in found]
    uses = Counter(names)  # each needs a name of its own, to be picked by
    shops = (
        shop.changed(name=name if name and uses[name] == 1 else f"{name or stem}-{number}")
        for number, (name, (_, shop)) in enumerate(zip(names, found, strict=True), 1)
    )
    return [shop.minimising(objective) for shop in shops]


def from_table(
    table: Any,
    columns: Mapping[str, str] | None = None,
    *,
    name: str = "shop",
    decimal: str | None = None,
) -> Instance:
    """Build a shop from a DataFrame, or a list of dicts, with a row for each operation.

    Headings are recognised as in `jssp.read`; `columns` maps roles to any others.
    """
    shop = routings.from_operation_rows(sheets.from_records(table), parse_columns(columns), decimal)
    return shop.changed(name=name)


def _from_text(
    text: str, chosen: Mapping[str, str], decimal: str | None, objective: str | None
) -> Named:
    if documents.looks_like_json(text):
        return documents.from_json(documents.parse_json(text), chosen, decimal, objective)
    header = partial(find_header, roles=REQUIRED, chosen=chosen)
    separator, (roles, n_headings, _) = sheets.best_separator(text, header)
    if roles < len(REQUIRED) and not chosen:
        if sections.looks_numeric(text):
            return [
                (part.name, layouts.from_section(part)) for part in sections.read_sections(text)
            ]
        if not n_headings:
            return []
    sheet = sheets.from_text(text, separator)
    return [("", routings.from_operation_rows(sheet, chosen, decimal, objective))]


def as_instance(
    source: Instance | PathLike, objective: str | None = None, **options: Any
) -> Instance:
    """Take a shop as it is, from its file, or by its name among Taillard's."""
    if isinstance(source, Instance):
        return source.minimising(objective)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected an Instance or a path; found {source!r:.60}.")
    if source in TAILLARD_NAMES and not Path(source).is_file():
        if options.get("name") not in (None, source):
            raise InputError(f"{source} is one shop, not a collection; drop --instance.")
        return taillard(str(source)).minimising(objective)
    if re.fullmatch(r"(?i)ta\d+|taillard", str(source)) and not Path(source).exists():
        raise InputError(f"There is no file {source}, and Taillard's shops are ta01 to ta80.")
    return read(source, objective=objective, **options)


def as_instances(sources: Sources, objective: str | None = None, **options: Any) -> list[Instance]:
    """Gather shops from instances, files, folders, Taillard's names and "taillard" for all 80."""
    shops: list[Instance] = []
    if isinstance(sources, str) or not isinstance(sources, Iterable):
        sources = [sources]
    for source in sources:
        if source == "taillard":
            shops += (taillard(name).minimising(objective) for name in TAILLARD_NAMES)
        elif isinstance(source, str | os.PathLike) and (source == STDIN or Path(source).exists()):
            for file in files_at(source):
                shops += read_all(file, objective=objective, **options)
        else:
            shops.append(as_instance(source, objective))
    if not shops:
        raise InputError(f"There are no shops in {list(map(str, sources))}.")
    return shops


def files_at(path: PathLike) -> list[PathLike]:
    """A file itself, or a folder's files without the hidden ones, Excel's locks and notes."""
    if not Path(path).is_dir():
        return [path]
    files = sorted(Path(path).iterdir())
    return [file for file in files if file.is_file() and not _ASIDE.match(file.name)]
