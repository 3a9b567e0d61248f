"""Functions, classes and torch modules as models."""

from pathlib import Path

import pytest

import saliency_bench as sb
from tests.support import write_plugin


def test_every_kind_of_model_gives_the_same_scores(study):
    import torch

    class Module(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.dropout = torch.nn.Dropout()

        def forward(self, batch):
            return self.dropout(batch.mean(1, keepdim=True))

    class Declared(sb.Model):
        def predict(self, image):
            return image.mean(axis=2)

    file = write_plugin("""
        print("chatter")

        class Plain:
            def __init__(self, sign=-1):
                self.sign = sign

            def predict(self, image):
                image //= 1
                return self.sign * image.mean(axis=2)
        """)
    Path("mine.toml").write_text(f'model = "{file}:Plain"\n[parameters]\nsign = 1\n')
    module = Module()
    models = [
        lambda image: image.mean(axis=2),
        module,
        Declared(),
        "mine.toml",
        sb.load_model(f"{file}:Plain", sign=1),
    ]
    nss = sb.evaluate(models, study.folder, ["nss"]).summary().nss
    assert list(nss) == pytest.approx([nss.iloc[0]] * 5)
    assert nss.iloc[0] > 2
    assert module.training
