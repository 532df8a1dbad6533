"""What the headings of a table mean."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from jssp.files.tables.roles import PARTS, ROLES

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
_PIECE = "(unit|piece|pc|pce|pcs|part|item|each|ea|stk|stück)"
# "Setup cost" is about a setup, but is none.
_REMARK = (
    r"costs?|prices?|rate|value|eur|usd|notes?|comments?|remarks?|description|instructions?|"
    r"reason|sheet|stock|on hand|operators?|workers?|crew|staff|tools?(?! change)"
)


def _words(heading: Any) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", str(heading)[:200]))
    return re.findall(r"[^\W_]+", spaced.casefold())


def _key(heading: Any, role: str) -> str:
    """Reduce "JOBID" to "job", and "Run Time (min)" or "run_hours_per_unit" to what was timed.

    What may be dropped depends on the role: "Machine Hours" is no machine, nor "Release No" a time.
    """
    words = _words(re.sub(r"[(\[].*", "", str(heading)[:200]))
    if role in _NAMED_BY_ID:
        key = "".join(words)
        if key in ROLES["step"].synonyms[0].split():  # "order index" is no order
            return key
        return re.sub(f"({'|'.join(_IDENTIFIERS)})$", "", key)
    words = re.sub(rf"\bper\b.*| {_PIECE}$", "", " ".join(words)).split()
    key = "".join(word for word in words if word != "in" and word not in _UNITS)
    return "unitonly" if not key and any(len(word) > 2 for word in words) else key


def mentions(heading: Any, phrase: str) -> bool:
    return bool(phrase and re.search(rf"\b(?:{phrase})\b", " ".join(_words(heading))))


def is_remark(heading: Any) -> bool:
    return mentions(heading, _REMARK)


def is_per_piece(heading: Any) -> bool:
    return mentions(str(heading).replace("/", " per "), rf"per {_PIECE}|(?<= ){_PIECE}$")


def unit_in(heading: Any) -> str | None:
    return next((_UNITS[word] for word in _words(heading) if word in _UNITS), None)


def are_units(heading: Any, texts: Sequence[str]) -> bool:
    """Whether a column holds units of time. Letters alone, such as shifts D and S, need not."""
    is_titled = bool(re.search("unit|uom|einheit", "".join(_words(heading))))
    words = [text.casefold().rstrip(".") for text in texts]
    return all(word in _UNITS for word in words) and (is_titled or any(word[1:] for word in words))


def is_part(heading: Any) -> bool:
    return _key(heading, "job") in PARTS.split()


def is_explicit(heading: Any, role: str) -> bool:
    return _key(heading, role) in ROLES[role].synonyms[0].split()


def is_off(role: str, chosen: Mapping[str, str]) -> bool:
    return role in chosen and not chosen[role].strip()


def matches(header: Sequence[Any], role: str, chosen: Mapping[str, str]) -> list[list[int]]:
    """The columns that could have a role, in groups from the likeliest. The user's choice rules."""
    if role in chosen:
        name = chosen[role].strip()
        exact = [index for index, heading in enumerate(header) if str(heading).strip() == name]
        alike = [index for index, heading in enumerate(header) if _words(heading) == _words(name)]
        return [exact or alike] if name and (exact or alike) else []
    taken = {index for other in chosen for index in all_matches(header, other, chosen)}
    keys = {
        index: _key(heading, role) for index, heading in enumerate(header) if index not in taken
    }
    synonyms, phrase = ROLES[role][:2]
    groups = [[index for index, key in keys.items() if key in words.split()] for words in synonyms]
    groups.append([i for i in keys if mentions(header[i], phrase) and not is_remark(header[i])])
    return [group for group in groups if group]


def all_matches(header: Sequence[Any], role: str, chosen: Mapping[str, str]) -> list[int]:
    return list(dict.fromkeys(index for group in matches(header, role, chosen) for index in group))
