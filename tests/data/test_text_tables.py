import csv
import io

import pytest

from kgzl.data import Dataset, EntityText

HEADER = "id,name,description,types\n"
ROWS = "q1,Léa,a pilot,person|pilot\nq2,Oslo,a city,\n007,Bond,,\n"
CSV = HEADER + ROWS
TEXTS = {
    "q1": EntityText("Léa", "a pilot", ("person", "pilot")),
    "q2": EntityText("Oslo", "a city"),
    "007": EntityText("Bond"),
}
TRIMMED = "".join(line.rstrip(",") + "\n" for line in CSV.splitlines())


def read(tmp_path, content, stem="entities"):
    (tmp_path / stem).write_bytes(content.encode())
    data = Dataset("texts", {stem: tmp_path / stem})
    return data.entity_texts if stem == "entities" else data.relation_names


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace("\n", "\r\n,,,\r\n\r\n"),
        HEADER.upper() + ROWS,
        "Id,Label,Desc,Type\n" + ROWS,
        "Our entities, by id, 2026\n\n" + CSV.replace(",", ";"),
        "Our entities\t\n" + CSV,
        TRIMMED,
        TRIMMED.replace(",", "\t"),
        CSV + CSV,
        CSV + "007,Bond\n",
    ],
)
def test_entities_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == TEXTS


@pytest.mark.parametrize(
    "description",
    ['one\n\nred, green, blue\n"two"', "with\ta tab", "long " * 40_000 + "text"],
    ids=["lines", "tab", "long"],
)
@pytest.mark.parametrize(
    "dialect", [{}, {"delimiter": ";"}, {"delimiter": "\t", "quoting": csv.QUOTE_ALL}]
)
def test_a_quoted_description_may_hold_anything(tmp_path, description, dialect):
    content = io.StringIO()
    rows = [("id", "name", "description"), ("a", "A", description), ("b", "B", description)]
    csv.writer(content, **dialect).writerows(rows)
    expected = {"a": EntityText("A", description), "b": EntityText("B", description)}
    assert read(tmp_path, content.getvalue()) == expected


def test_spaces_may_surround_a_cell_that_spans_lines(tmp_path):
    content = 'id , description , name\na , "one\ntwo" , "A" \n'
    assert read(tmp_path, content) == {"a": EntityText("A", "one\ntwo")}


@pytest.mark.parametrize("stem", ["entities", "relations"])
@pytest.mark.parametrize(
    "rest",
    ["", "\n", "\nc,C\n", '\nc,"C, too"\nd,D\n', '\nc,the "C"\n', '\nc,""\n', "\nc,C" * 50_000],
    ids=["end", "last line", "plain", "quoted", "inner quotes", "empty quotes", "long"],
)
def test_an_unclosed_quote_swallows_no_rows(tmp_path, stem, rest):
    with pytest.raises(ValueError, match=f"{stem}, line 4: a quote is not closed"):
        read(tmp_path, 'id,name\na,"two\nlines"\nb,"B' + rest, stem)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV + "q2,Oslo,a capital,\n", "line 5: 'q2' has different text on line 3"),
        (CSV + "q3,Rome,big, old,city\n", "line 5: expected 4 comma-separated cells but found 5"),
        (CSV + "q3,Rome,a city\nin Italy,city\n", "line 6: this looks like the rest of line 5"),
        ("id\tname\ttypes\nq3\tRome\nin Italy\tcity\n", "line 3: this looks like the rest"),
        (ROWS, "no header row names id"),
        ("", "the file is empty"),
    ],
)
def test_a_broken_table_is_named_with_its_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=f"entities.*{message}"):
        read(tmp_path, content)


def test_relations(tmp_path):
    content = "Relations\n\nLabel;ID\nborn in;P19\n;\n;P20\nborn in;P19\n"
    assert read(tmp_path, content, "relations") == {"P19": "born in", "P20": "P20"}
    with pytest.raises(ValueError, match="line 8: 'P19' has different text on line 4"):
        read(tmp_path, content + "from;P19\n", "relations")
