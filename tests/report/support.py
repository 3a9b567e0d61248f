"""Results with simulated scores, so that a test knows the truth and needs no model."""

import numpy as np

import saliency_bench as sb
from tests.support import make_study

NASTY = [
    "<b>a&b</b></script><script>document.title='run'</script>",
    "=1+2 50%_x",
    r"[$a^b$] #1 {\x} ~|* é 模型",
]
_METRICS = {"nss": ("NSS", True), "cc": ("CC", True), "kl": ("KL", False)}


def made_result(rows, dataset="study", categories=None, **more):
    """`rows` has each row's scores, by label and metric. `more` goes into the record."""
    count = len(next(iter(next(iter(rows.values())).values())))
    images = {f"i{n}": categories[n] if categories else "" for n in range(count)}
    record = {
        "format_version": 1,
        "saliency_bench": sb.__version__,
        "protocol": {"name": "mit"},
        "dataset": {
            **{"name": dataset, "content_hash": dataset, "simulated": True, "sigma": 4.0},
            **{"density": "computed", "split": None, "limit": None, "partial": False},
            **{"images": count, "images_in_split": count},
        },
        "metrics": [
            {"name": name, "label": label, "higher_is_better": higher}
            for name, (label, higher) in _METRICS.items()
            if any(name in scores for scores in rows.values())
        ],
        "models": [_row(label, scores) for label, scores in rows.items()],
        **{"information": None, "excluded": {}, "notes": [], "libraries": {}, **more},
    }
    values = {
        label: {image: {m: float(s[n]) for m, s in own.items()} for n, image in enumerate(images)}
        for label, own in rows.items()
    }
    return sb.Result(record, values, images)


def _row(label, scores):
    return {
        **{"label": label, "model": label, "metrics": list(scores), "output": "map"},
        "kind": "human" if label.startswith("human-") else "model",
        "code_hash": "built in" if label in ("gaussian", "center-bias") else "own",
        **{"marks": [], "maps": {}, "notes": []},
    }


def noisy(means, images=30, seed=0, noise=0.2):
    """Rows whose NSS has exactly the given means, on images that differ in difficulty."""
    random = np.random.RandomState(seed)
    difficulty = random.normal(0, 0.5, images)
    rows = {label: difficulty + random.normal(0, noise, images) for label in means}
    return {label: {"nss": one - one.mean() + means[label]} for label, one in rows.items()}


def numbers(row, *columns):
    return [float(row[column]) for column in columns]


def write_nasty_report(folder):
    """Its names mean something in HTML, LaTeX or a spreadsheet. Its result is in `result`."""
    study = make_study(folder / "R&D_100%", ids=("=a<i>/1", "=a<i>/2", "_b$%&/1", "_b$%&/@2"))
    maps = (
        lambda image: image.mean(axis=2),
        lambda image: image.mean(axis=2) ** 2,
        lambda image: 255 - image.mean(axis=2),
    )
    models = dict(zip(NASTY, maps, strict=True)) | {"gaussian": "gaussian"}
    sb.evaluate(models, study.folder, out=folder / "result")
    return sb.write_report(folder / "result", folder / "report", published=True)
