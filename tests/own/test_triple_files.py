"""Triples in the forms that tools write."""

import csv

import numpy as np
import pandas as pd
import pytest

from gnngrid.tasks.data import DataError
from gnngrid.tasks.own import read_triples
from gnngrid.tasks.own.triples import read_queries
from samples import lines_of
from support import write

RNG = np.random.default_rng(0)
FACTS = sorted({(f"e{a}", f"r{r}", f"e{b}") for a, r, b in RNG.integers(0, [25, 3, 25], (150, 3))})
HEADER = ("head", "relation", "tail")


def facts_in(text, name="t.txt", **keys):
    write(name, text)
    return facts_of(read_triples(name, **keys))


def facts_of(data):
    rows = data.triples[np.concatenate(list(data.splits[0].values()))].tolist()
    return sorted((data.entities[h], data.relations[r], data.entities[t]) for h, r, t in rows)


def test_spaces_comments_and_quoting():
    frame = pd.DataFrame(FACTS, columns=HEADER)
    for text in (
        lines_of(FACTS, " "),
        "# Made on Monday\n" + lines_of(FACTS, "  ") + "# the end\n",
        "# head tail relation\n" + lines_of(((h, t, r) for h, r, t in FACTS), " "),
        *(frame.to_csv(sep=each, quoting=csv.QUOTE_ALL, index=False) for each in "\t "),
        frame.to_csv(sep="\t", quoting=csv.QUOTE_NONNUMERIC),
    ):
        assert facts_in(text) == FACTS


def test_quotes_between_tabs_are_letters_unless_a_program_put_them_there():
    for names in (['"Tide"', "Tide"], ['"Big_Jo"_Band', "#tag"], ['"Open', '12"'], ['"Open', '"Again']):
        rows = [*((name, "r0", "e1") for name in names), *FACTS]
        assert facts_in(lines_of(rows, "\t")) == facts_in(lines_of([HEADER, *rows], "\t")) == sorted(rows)
    rows = [('"Tide"', "r0", "e1"), ("a\tb", "r0", "e1"), *FACTS]
    assert facts_in(pd.DataFrame(rows).to_csv(sep="\t", header=False, index=False)) == sorted(rows)


def test_numbered_entities_however_they_are_written():
    numbers = [(h[1:], r, t[1:]) for h, r, t in FACTS]
    assert facts_in(lines_of((h, r, f"{t}.0") for h, r, t in numbers)) == sorted(numbers)


def test_a_stray_full_stop_makes_no_relation():
    (head, relation, tail), *rest = FACTS
    assert facts_in(lines_of([(head, f"{relation}.", tail), *rest])) == FACTS


def test_n_triples():
    lines = [f"<urn:{h}> <urn:{r}>\t<urn:{t}>." for h, r, t in FACTS]
    lines += ["# note", r"_:b1 <urn:R0> <urn:caf\u00E9> . # too", r'<urn:e1> <urn:name> "a \"b\" . c"@en .']
    expected = [tuple(f"urn:{name}" for name in fact) for fact in FACTS] + [("_:b1", "urn:R0", "urn:café")]
    assert facts_in("\n".join(lines), "t.nt") == sorted(expected)
    assert (
        f"give a literal, which is no entity, and are left out: rows {len(lines)}"
        in read_triples("t.nt").notes[2]
    )
    with pytest.raises(DataError, match=r"row 1: .* is no statement"):
        facts_in("@prefix a: <urn:> .", "t.nt")
    with pytest.raises(DataError, match=r"is a \.ttl file"):
        facts_in("a:b a:c a:d.\n" * 9, "t.ttl")


@pytest.mark.parametrize("separator", " \t")
def test_a_line_of_sif_has_any_number_of_targets(separator):
    grouped = pd.DataFrame(FACTS).groupby([0, 1])[2].agg(list)
    rows = [["alone"], *([*key, *tails] for key, tails in grouped.items())]
    assert facts_in(lines_of(rows, separator), "t.sif") == FACTS


@pytest.mark.parametrize("words", [("1", "-1"), ("True", "False"), ("1.0", "0.0")])
def test_false_triples_are_no_facts(words):
    rows = [(*fact, words[k % 2]) for k, fact in enumerate(FACTS)]
    assert facts_in(lines_of([(*HEADER, "Label"), *rows])) == FACTS[::2]
    assert facts_in(lines_of([(*HEADER, "Label"), *rows]), truth=False) == FACTS
    for text, name in ((lines_of([(*HEADER, "checked"), *rows]), "checked"), (lines_of(rows), "4")):
        with pytest.raises(DataError, match=rf"task\.truth={name}"):
            facts_in(text)
        assert facts_in(text, truth=name) == FACTS[::2]
        assert facts_in(text, ignore=[name]) == FACTS
    write("kg/train.txt", lines_of(FACTS[20:], "\t"))
    write("kg/test.txt", lines_of(rows[:20], "\t"))
    assert facts_of(read_triples("kg", truth="4")) == FACTS[:20:2] + FACTS[20:]


@pytest.mark.parametrize("spell", [str, lambda name: name[1:]])
def test_another_order_stops_until_it_is_given(spell):
    facts = sorted(tuple(map(spell, fact)) for fact in FACTS)
    for order in ((0, 2, 1), (1, 0, 2)):
        text = lines_of([fact[place] for place in order] for fact in facts)
        keys = {name: str(order.index(place) + 1) for place, name in enumerate(HEADER)}
        with pytest.raises(DataError, match=" ".join(f"task.{key}={name}" for key, name in keys.items())):
            facts_in(text)
        assert facts_in(text, **keys) == facts == sorted(map(tuple, read_queries("t.txt", keys)[1]))
    assert facts_in(lines_of(facts)) == facts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines_of([each] for each in FACTS), "begins a list"),
        (lines_of((h, t, RNG.random()) for h, _, t in FACTS), "another order"),
        (lines_of([(0, 1, 2), *((h[1:], r, t[1:]) for h, r, t in FACTS)]), "looks like a header"),
    ],
    ids=["tuples", "weighted edges", "numbered columns"],
)
def test_other_files_of_three_columns(text, message):
    with pytest.raises(DataError, match=message):
        facts_in(text)


def test_a_few_entities_may_have_many_relations():
    facts = sorted({(f"e{a}", f"r{r}", f"e{b}") for a, r, b in RNG.integers(0, [8, 30, 8], (200, 3))})
    assert facts_in(lines_of(facts)) == facts


def test_keys_name_any_header_and_the_parts_may_differ_in_theirs():
    text = lines_of([("note", "drug", "ill", "effect"), *(("x", h, t, r) for h, r, t in FACTS)])
    with pytest.raises(DataError, match=r"task\.head"):
        facts_in(text)
    assert facts_in(text, head="drug", relation="effect", tail="ill") == FACTS
    write("kg/train.txt", lines_of(FACTS[20:]))
    write("kg/test.txt", lines_of([("object", "predicate", "subject"), *(each[::-1] for each in FACTS[:20])]))
    assert facts_of(read_triples("kg")) == FACTS
