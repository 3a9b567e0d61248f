"""Built-in models, datasets and protocols as a paper spells them. Other names stay as they are."""

import re

_MODELS = {
    **{name: name.upper() for name in ("aim", "aws", "bms", "fes", "gbvs", "unisal")},
    **{"iseel": "iSEEL", "edn": "eDN", "edn-2014": "eDN (2014)", "covsal": "CovSal"},
    **{"judd": "Judd", "itti-koch": "Itti-Koch", "dino-readout": "DINO read-out"},
    **{"dino-ensemble": "DINO ensemble", "dino-scanpath": "DINO scanpath"},
    **{"winner-take-all": "Winner-take-all", "other-image": "Humans on other images"},
    **{"gaussian": "Gaussian", "uniform": "Uniform", "center-bias": "Centre bias"},
    **{"human-one": "One human", "human-rest": "Other humans", "human-all": "All humans"},
    "human-ceiling": "Human ceiling",
    "unisal-mit1003": "UNISAL (MIT1003)",
}
_DATASETS = {
    **{name: name.upper() for name in ("mit1003", "osie", "cat2000", "salicon", "nusef")},
    **{"toronto": "Toronto", "eyecrowd": "EyeCrowd", "coco-freeview": "COCO-Freeview"},
    "salicon-2015": "SALICON (2015)",
}
PROTOCOLS = {"mit": "MIT", "tuebingen": "MIT/Tübingen"}


def model_name(label: str) -> str:
    """Marks and parameters follow it unchanged.

    >>> model_name("iseel [overlap]"), model_name("iseel-mine")
    ('iSEEL [overlap]', 'iseel-mine')
    """
    return re.sub(r"^[^ ,]+(?=$|,| [\[(])", lambda found: _MODELS.get(found[0], found[0]), label)


def dataset_name(name: str) -> str:
    return _DATASETS.get(name, name)
