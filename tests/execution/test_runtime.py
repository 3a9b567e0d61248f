"""The precision that a model runs in."""

import saliency_bench as sb


def test_the_default_precision_depends_on_the_model_alone():
    def default(name, **options):
        return sb.load_model(name, **options).describe().facts["precision"]

    assert [default(name, device="cpu") for name in ("iseel", "dino-readout", "edn", "judd")] == [
        *("int8", "float32", "float32", "float32")
    ]
    assert default("iseel", device="cuda") == default("iseel", precision="float32") == "float32"
