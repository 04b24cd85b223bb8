import json

import pytest

import kgzl
from kgzl.cli import main
from kgzl.data import Query, read_labels, read_pairs, read_queries

CITIES = {"cp1251": "Москва", "gb18030": "北京", "cp1252": "Genève", "utf-16-le": "Oslo"}


@pytest.mark.parametrize(("encoding", "city"), CITIES.items())
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding, city):
    files = {
        "train.tsv": f"a\tin\t{city}\n",
        "entities.csv": f"id,name\na,{city}\n",
        "relations.csv": f"id,name\nin,{city}\n",
        "candidates.csv": f"relation,entity\nin,{city}\n",
        "queries.csv": f"{city},in\n",
        "labels.txt": f"{city}\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding=encoding)
    with pytest.raises(ValueError, match=r"line 1: this is not text in UTF-8.*--encoding"):
        kgzl.inspect(tmp_path)
    data = kgzl.load_dataset(tmp_path, encoding=encoding).without_test()
    assert data.train.to_labels() == [("a", "in", city)]
    assert (data.text_of("a").name, data.relation_names) == (city, {"in": city})
    assert data.pools == {"in": [city]}
    assert read_queries(tmp_path / "queries.csv", encoding) == [Query(city, "in", None)]
    assert read_pairs(tmp_path / "train.tsv", encoding) == [("a", city)]
    assert read_labels(tmp_path / "labels.txt", encoding) == [city]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_one_row_in_another_encoding_is_named(tmp_path, line_end):
    rows = ["Köln,on,Rhine".encode(), b"", "Bonn,near,Köln".encode("cp1252")]
    (tmp_path / "f.csv").write_bytes(line_end.join(rows))
    with pytest.raises(ValueError, match="line 3: this is not text in UTF-8"):
        kgzl.inspect(tmp_path / "f.csv")


def test_a_byte_order_mark_outranks_the_option(tmp_path, capsys):
    (tmp_path / "train.csv").write_text("Köln,on,Rhine", encoding="cp1252")
    (tmp_path / "test.csv").write_text("Köln,near,Bonn", encoding="utf-8-sig")
    assert main(["inspect", str(tmp_path), "--encoding", "cp1252", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["entities"] == 3
    with pytest.raises(ValueError, match="'ansi 9' is not the name of an encoding"):
        kgzl.inspect(tmp_path, encoding="ansi 9")
