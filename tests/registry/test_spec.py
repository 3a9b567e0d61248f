"""Naming a model with a parameter file."""

from pathlib import Path

from tests.predictors.support import experiment, sign


def test_paths_in_a_parameter_file_are_relative_to_it(study):
    experiment("a", "def scaled(image, file): return 300.0 + image[..., 0] * np.load(file)", -1)
    Path("a/p.toml").write_text('model = "m.py:scaled"\n[parameters]\nfile = "w.npy"')
    assert sign("a/p.toml", study) == [-1]
