"""Options mean the same in every command, and in Python."""

import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import saliency_bench as sb
from saliency_bench.cli import app
from tests.support import read_rows

FUNCTIONS = {name: name for name in ("predict", "fit", "tune", "export", "figure", "inspect")}


def contents(folder):
    return [path.read_bytes() for path in sorted(Path(folder).rglob("[!.]*.*"))]


@pytest.mark.parametrize(("command", "function"), [("run", "evaluate"), *FUNCTIONS.items()])
def test_each_flag_is_an_explained_keyword(command, function):
    flags = {parameter.name for parameter in get_command(app).commands[command].params}
    keywords = inspect.signature(getattr(sb, function)).parameters
    assert {"dataset" if name == "datasets" else name for name in flags} - {"as_json"} == {
        *keywords
    }
    assert set(re.findall(r"(?m)^(\w+) : ", getattr(sb, function).__doc__)) == {*keywords}
    with pytest.raises(TypeError, match="limt"):
        getattr(sb, function)(**dict.fromkeys(keywords), limt=1)


@pytest.mark.parametrize(
    "words",
    [
        "run -m gaussian --metric nss --limit 2 --out OUT",
        "predict -m gaussian --limit 2 --out OUT",
        "fit -m center-bias --out OUT",
        "tune -m gaussian --trials 1 --limit 2 --out OUT/tuned.toml",
    ],
)
def test_a_split_is_named_in_either_way_but_not_in_both(bench, words):
    bench(*words.replace("OUT", "first").split(), "-d", "demo:test")
    bench(*words.replace("OUT", "second").split(), "-d", "demo", "--split", "test")
    assert contents("first") == contents("second") != []
    assert "two splits" in bench(*words.split(), "-d", "demo:test", "--split", "train", code=2).err


def test_commands_without_the_option_take_a_split_too():
    assert sb.export("gaussian", "demo:test", "maps.zip") == sb.validate("maps.zip", "demo:test")
    assert (
        sb.validate("maps.zip", "demo:test").maps == len(sb.load_dataset("demo:test").stimuli) == 10
    )
    sb.inspect("demo:test", "page")
    assert len({row["image"] for row in read_rows("page/fixations.csv")}) == 10


def test_among_several_datasets_the_split_is_for_those_without_their_own():
    sb.evaluate("uniform", ["demo:test", "demo"], ["nss"], split="train", limit=1, out="out")
    assert {path.name for path in Path("out").glob("[!.]*")} == {"demo-test", "demo-train"}


@pytest.mark.parametrize(
    "twice", ["--time 0:1 --time 1:2", "--sigma 3 --sigma=4", "--set sigma=0.1 --set sigma=0.2"]
)
def test_an_option_that_is_given_twice_is_refused(bench, twice):
    error = bench("run", "-m", "gaussian", "-d", "demo", *twice.split(), code=2).err
    assert twice.split()[0] in error
    assert re.search("takes one|two values", error)
