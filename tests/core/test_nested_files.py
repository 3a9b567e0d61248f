"""Deeply nested JSON and TOML are refused by every reader."""

import json
from pathlib import Path

import pytest

import saliency_bench as sb
from saliency_bench.core.files import parse_shallow
from tests.support import write_files


def nested(depth):
    return "[" * depth + "]" * depth


def test_the_limit_is_50_levels():
    assert parse_shallow(json.loads, nested(50)) == json.loads(nested(50))
    with pytest.raises(sb.BenchError, match="50 levels"):
        parse_shallow(json.loads, nested(51))


@pytest.mark.parametrize("depth", [400, 100_000])
@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("out/run.json", '{"format_version": 1, "models": %s}', "report out --out page"),
        ("fit/model.json", '{"format_version": 1, "parameters": %s}', "run -m fit -d study"),
        ("study/fixations.json", "%s", "run -m gaussian -d study"),
        ("study/dataset.toml", "sigma = %s", "run -m gaussian -d study"),
        ("p.toml", "model = 'gaussian'\nsigma = %s", "run -m p.toml -d study"),
    ],
)
def test_a_nested_file_is_named(bench, study, name, content, command, depth):
    if "fixations" in name:
        study.table.unlink()
    write_files(Path(), {name: (content % nested(depth)).encode()})
    error = bench(*command.split(), code=2).err
    assert Path(name).name in error
    assert "nested" in error


@pytest.mark.parametrize(
    "value", [nested(5000), "{" + "a." * 2000 + "a = 1}"], ids=["list", "keys"]
)
def test_a_nested_setting_is_refused(bench, study, value):
    error = bench("run", "-m", "gaussian", "-d", "study", "--set", f"sigma={value}", code=2).err
    assert "nested" in error
