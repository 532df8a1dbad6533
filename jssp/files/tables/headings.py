"""What the headings of a table mean."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

_PARTS = "product part item article sku"
# For each role, groups of synonyms from the most to the least explicit.
_SYNONYMS = {
    "job": (
        "job jobs",
        "order workorder productionorder shoporder wo routing lot batch auftrag",
        _PARTS,
    ),
    "machine": (
        "machine machines maschine",
        "workcenter workcentre workstation station resource equipment arbeitsplatz",
        "department subdivision",
    ),
    "step": (
        "step sequence seq position schritt operationsequence operationseq opsequence opseq "
        "operationorder steporder routingstep processstep",
        "operation op task stage vorgang arbeitsgang",
        "order",
    ),
    "duration": (
        "duration dur processing processingtime processtime proctime pt operationtime optime "
        "machinetime operationduration taskduration dauer bearbeitungszeit",
        "time run runtime cycle cycletime stdtime standardtime unitonly setup setuptime zeit",
    ),
    "job_available": (
        "jobavailable arrival arrivaltime arrivaldate release releasetime releasedate ready "
        "readytime earlieststart availablefrom availableat",
    ),
    "machine_available": ("machineavailable machineavailablefrom machineready machinerelease",),
    "start": ("start starttime begin beginn from",),
    "end": ("end endtime finish finishtime completion completiontime to ende",),
}
SHOP_ROLES = tuple(role for role in _SYNONYMS if role not in ("start", "end"))
_UNITS = {
    word: unit
    for unit, words in {
        "seconds": "s sec secs second seconds",
        "minutes": "min mins minute minutes",
        "hours": "h hr hrs hour hours",
        "days": "d day days",
    }.items()
    for word in words.split()
}
_NAMED_BY_ID = ("job", "machine", "step")  # the other roles are times
_IDENTIFIERS = ("id", "no", "nr", "num", "number", "name", "code", "index", "idx")


def _words(heading: Any) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", str(heading)[:200]))
    return re.findall(r"[^\W_]+", spaced.casefold())


def _key(heading: Any, role: str) -> str:
    """Reduce "JOBID" to "job", and "Run Time (min)" or "run_hours_per_unit" to what was timed.

    What may be dropped depends on the role: "Machine Hours" is no machine, nor "Release No" a time.
    """
    words = _words(re.sub(r"[(\[].*", "", str(heading)[:200]))
    if role in _NAMED_BY_ID:
        return re.sub(f"({'|'.join(_IDENTIFIERS)})$", "", "".join(words))
    words = words[: words.index("per")] if "per" in words else words
    key = "".join(word for word in words if word != "in" and word not in _UNITS)
    return "unitonly" if not key and any(len(word) > 2 for word in words) else key


def unit_in(heading: Any) -> str | None:
    return next((_UNITS[word] for word in _words(heading) if word in _UNITS), None)


def are_units(heading: Any, texts: Sequence[str]) -> bool:
    """Whether a column holds units of time. Letters alone, such as shifts D and S, need not."""
    is_titled = bool(re.search("unit|uom|einheit", "".join(_words(heading))))
    words = [text.casefold().rstrip(".") for text in texts]
    return all(word in _UNITS for word in words) and (is_titled or any(word[1:] for word in words))


def is_part(heading: Any) -> bool:
    return _key(heading, "job") in _PARTS.split()


def is_explicit(heading: Any, role: str) -> bool:
    return _key(heading, role) in _SYNONYMS[role][0].split()


def is_setup(heading: Any) -> bool:
    return "setup" in "".join(_words(heading))


def matches(header: Sequence[Any], role: str, chosen: Mapping[str, str]) -> list[list[int]]:
    """The columns that could have a role, in groups from the likeliest. The user's choice rules."""
    if role in chosen:
        name = chosen[role].strip()
        exact = [index for index, heading in enumerate(header) if str(heading).strip() == name]
        alike = [index for index, heading in enumerate(header) if _words(heading) == _words(name)]
        return [exact or alike] if name and (exact or alike) else []
    taken = {
        index for other in chosen for group in matches(header, other, chosen) for index in group
    }
    keys = {
        index: _key(heading, role) for index, heading in enumerate(header) if index not in taken
    }
    groups = (
        [index for index, key in keys.items() if key in words.split()] for words in _SYNONYMS[role]
    )
    return [group for group in groups if group]
