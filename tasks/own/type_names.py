"""What a column's name says of the nodes that it holds: from_account_id holds accounts, as sources."""

import re
from typing import NamedTuple

from .table import folded

ID_WORDS = ("id", "ids", "key")
SOURCE_WORDS = frozenset({"source", "src", "from", "start", "sender", "payer", "origin", "orig"})
DESTINATION_WORDS = frozenset(
    {"target", "destination", "dest", "dst", "to", "end", "receiver", "recipient", "payee", "friend"}
)
END_NOUNS = ("source", "target", "origin", "destination")
# As in userid. These words only happen to end so.
JOINED_ID = re.compile(
    r"(?!.*(paid|valid|hybrid|liquid|android|steroid|thyroid|centroid|lipid)$)([a-z]{4,})id"
)


class Mention(NamedTuple):
    kind: str
    """The words that are left to name a type, if any."""
    is_id: bool
    end: int | None
    """0 for a source and 1 for a destination."""


def mention_in(name: str) -> Mention:
    words = re.findall(r"[^\W\d_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    if words and (joined := JOINED_ID.fullmatch(words[-1])):
        words[-1:] = joined[2], "id"
    is_id = bool(words) and (words[-1] in ID_WORDS or words[0] == "id")
    end = 0 if SOURCE_WORDS & {*words} else 1 if DESTINATION_WORDS & {*words} else None
    # A letter tells two ends apart, as in gene_a.
    rest = (each for each in words if each not in {"a", "b", *ID_WORDS, *SOURCE_WORDS, *DESTINATION_WORDS})
    return Mention("_".join(rest), is_id, end)


def type_key(name: str) -> str:
    """The same for a singular and its plural, as with company and companies."""
    letters = re.sub(r"[\W_]", "", folded(name))
    return letters.rstrip("eisy") or letters


def are_two_roles(first: str, second: str) -> bool:
    """Such as follower and followee, or home_team and away_team, which are nodes of one type."""
    stems = [re.fullmatch(r"(.{3,})(er|or|ee|ing|ed)", each) for each in (first, second)]
    has_one_noun = first.rpartition("_")[2] == second.rpartition("_")[2]
    return has_one_noun or bool(stems[0] and stems[1] and stems[0][1] == stems[1][1])
