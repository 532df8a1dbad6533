"""Refuse what would change the plan if it were left out."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from jssp.errors import InputError
from jssp.files.tables import headings
from jssp.files.tables.labels import Place
from jssp.files.tables.roles import NOTHING, ROLES
from jssp.problem.inputs import Label

FLEXIBLE = "Alternative machines make a flexible job shop, which is not supported"
_LIST = re.compile(r"\S\s*([|,;/+]| or | oder )\s*\w|^[\[({][^ ,]*[ ,].+[\])}]$", re.IGNORECASE)
_JOINT = re.compile(r" ?& ?| and | ")  # which the names of single machines often have
_COUNTER = re.compile(r"(\d+|(?<=[a-z_-])[A-Z])$")  # as in "M1 M2" and "sawA sawB"


def that_matter(
    roles: Iterable[str],
    names: Sequence[str],
    texts: Callable[[int], Iterable[str]],
    chosen: Mapping[str, str],
) -> list[tuple[str, str]]:
    """The role and name of each column or key whose `texts` could change the plan."""
    return [
        (role, names[index])
        for role in roles
        for index in headings.all_matches(names, role, chosen)
        if ROLES[role].matters([text for text in set(texts(index)) if not NOTHING.fullmatch(text)])
    ]


def refuse(found: Sequence[tuple[str, str]], advice: str = "") -> None:
    if found:
        listed = " and ".join(f"the {ROLES[role].holds} in {name!r}" for role, name in found)
        switches = ",".join(dict.fromkeys(f"{role}=" for role, _ in found))
        raise InputError(
            f"Cannot plan with {listed}: that is not supported. {advice}"
            f"To plan without, add --columns {switches}"
        )


def check_single_machines(labels: Sequence[Label], place: Place, chosen: Mapping[str, str]) -> None:
    if headings.is_off("alternative", chosen):
        return
    names = dict.fromkeys(labels)
    for name in (name for name in names if isinstance(name, str)):
        parts = _JOINT.split(name)
        stem, *other_stems = {_COUNTER.sub("#", part) for part in parts}
        are_machines = all(part in names for part in parts) or ("#" in stem and not other_stems)
        if _LIST.search(name) or (len(parts) > 1 and are_machines):
            raise InputError(
                f"{place(labels.index(name))}: {name!r} seems to list several machines. "
                f"{FLEXIBLE}; keep one. If it is one machine's name, add --columns alternative="
            )
