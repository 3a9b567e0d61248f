"""The baseline models."""

import saliency_bench as sb


def test_center_bias_is_exactly_leave_one_out(study):
    whole = sb.evaluate(sb.fit("center-bias", study.folder, "all"), study.folder)
    without = sb.evaluate(sb.fit("center-bias", study.folder, "five", limit=5), study.folder)
    assert whole.values["all"]["f"] == without.values["five"]["f"]
    assert "leave-one-out" in str(whole)
