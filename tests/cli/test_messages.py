"""A mistake on the command line gets a short message."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("-m gausian -d demo", "Did you mean 'gaussian'"),
        ("-m gaussian -d mit103", "Did you mean 'mit1003'"),
        ("-m gaussian -d demo --metric nns", "Did you mean 'nss'"),
        ("-m iseel -d demo --set alhpa=2", "Did you mean 'alpha'"),
        ("-m iseel -d demo --set n=0", "n = 0"),
        ("-m iseel -d demo --set hidden=5", "fitted with hidden = 20"),
        ("-m iseel -m gaussian -d demo --set sigma=2", "--set iseel.sigma=VALUE"),
        ("-m gaussian -d demo --metric auc", "--protocol tuebingen"),
        ("-m gaussian -d demo --metric ig", "--convert"),
        ("-m gaussian -d demo --split tset", "Did you mean 'test'"),
        ("-m gaussian -d demo --folds 3", "trainable"),
        ("-m gaussian -d demo --sigma 0", "sigma must"),
        ("-m missing.py:Model -d demo", "missing.py does not exist"),
    ],
)
def test_mistakes_get_a_short_message(bench, arguments, hint):
    error = bench("run", *arguments.split(), code=2).err
    assert hint in error
    assert len(error.splitlines()) <= 3
