import pytest

from measurement import InputError
from measurement.config.sources import SourcesSettings
from measurement.intake.yaml_file import read_yaml


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        path = tmp_path / "settings.yaml"
        path.write_bytes(text.encode(encoding))
        return read_yaml(path)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_stay_as_typed(read, encoding):
    text = "treated:\xa0[NO, 01234, 1e3, Köln]\r\nstart: 2024-01-01\r\nmodel:\r\n"
    assert read(text, encoding) == {
        "treated": ["NO", "01234", "1e3", "Köln"],
        "start": "2024-01-01",
    }


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n"])
def test_an_empty_file_has_no_settings(read, text):
    assert read(text) == {}


def test_anchors_merge(read):
    assert read("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")["b"] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: 'a' is given twice"),
        ("a:\n\tb: 1", "line 2: .*spaces, not tabs"),
        ("spend: *_spend", "line 1: .*in quotes"),
        ("name: {{ brand }}", "needs quotes"),
        ("- a\n- b", "name: value"),
        ("a: &a [*a]", "without end"),
        ("a: \x00", "control characters"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "more than 500,000 values",
        ),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"missing_kip": "zero"}, "Did you mean 'missing_kpi'"),
        ({"kpi": {"colums": {}}}, "Did you mean 'columns'"),
        ({"kpi": {"columns": {"sales": "kpi"}}}, "Our name goes on the left"),
        ({"kpi": {"timezone": "Europe/Berln"}}, "Europe/Berlin"),
        ({"kpi": {"encoding": "klingon"}}, "no encoding"),
        ({"kpi": {"table": "sales"}}, "needs the path of a DuckDB file"),
        ({"start": "2024-02-01", "end": "2024-01-01"}, "start lies after end"),
    ],
)
def test_a_mistyped_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        SourcesSettings(**settings)


@pytest.mark.parametrize("key", ["postgres_env", "path"])
def test_a_url_in_the_settings_is_refused_without_being_repeated(key):
    with pytest.raises(InputError) as error:
        SourcesSettings(kpi={key: "postgresql://me:hunter2@127.0.0.1/db", "table": "t"})
    assert "hunter2" not in str(error.value)
