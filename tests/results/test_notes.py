"""Only the notes that change how a table is read stand beside it, each once."""

import html
import re

import saliency_bench as sb


def density(power):
    def model(image):
        return (1.0 + image[..., 0]) ** power

    model.output = "density"
    return model


def test_the_terminal_and_the_page_keep_the_same_notes(study):
    study.write_table([*study.rows, ("d", "s0", -5, 3)])
    models = {"a": density(1), "b": density(2)}
    models |= {name: name for name in ("center-bias", "uniform", "human-all")}
    result = sb.evaluate(models, study.folder, ["nss", "ig"])
    page = html.unescape(sb.write_report(result, "report").read_text("utf-8"))
    beside = re.search(r'<ul class="notes">(.*?)</ul>', page)[1]
    for text in (str(result), beside):
        for kept in ("each metric is scored on the map", "Dropped 1 fixation", "ig is in bits"):
            assert text.count(kept) == 1
        for routine in ("fitted on", "constant", "EMD", "explains"):
            assert routine not in text
            assert any(routine in note for note in result.notes())
    assert "a, b: a density" in str(result)
    assert re.search("Training data of center-bias: .*none of these images", str(result))
    assert "center-bias: fitted on" in page.replace("Centre bias", "center-bias")
    assert f"{result.record['models'][0]['explained_information']:.1%}" in str(result)
