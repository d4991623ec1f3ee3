import pytest

from detector.base.errors import PedhogError
from detector.base.files import documents
from detector.base.files.documents import read_json, read_xml, read_yaml


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_xml, '<!DOCTYPE a [<!ENTITY b "x"><!ENTITY c "&b;&b;">]><a>&c;</a>', "entities"),
        (read_xml, '<!DOCTYPE a [<!ENTITY b SYSTEM "other.txt">]><a>&b;</a>', "entities"),
        (read_xml, "<a>" * 33 + "</a>" * 33, "nested"),
        (read_xml, "<b>" * 300 + "</b>" * 300, "nested"),
        (read_xml, "<?xml version='1.0' encoding='nonsense'?><a/>", "not valid XML"),
        (read_xml, "", "not valid XML"),
        (read_yaml, "a: &a [x, x]\nb: [*a, *a]", "aliases"),
        (read_yaml, "[" * 33 + "]" * 33, "nested"),
        (read_yaml, "a: 1\n\tb: 2", "line 2: not valid YAML"),
        (read_json, "[" * 100_000, "nested"),
        (read_json, '{\n"a": }', "line 2"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_refused(tmp_path, read, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(PedhogError, match=f"file.*{message}"):
        read(tmp_path / "file")


@pytest.mark.parametrize(
    ("read", "limit"),
    [
        (read_json, documents.MAX_TEXT_BYTES),
        (read_xml, documents.MAX_XML_BYTES),
        (read_yaml, documents.MAX_YAML_BYTES),
    ],
)
def test_an_oversized_file_is_refused(tmp_path, read, limit):
    with (tmp_path / "file").open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(PedhogError, match="larger than the limit"):
        read(tmp_path / "file")


def test_yaml_tags_build_no_objects(tmp_path):
    (tmp_path / "file").write_text("a: !!python/tuple [no, 1]")
    assert read_yaml(tmp_path / "file") == {"a": ["no", "1"]}
