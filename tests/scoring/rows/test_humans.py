"""The rows that score human observers."""

import numpy as np
import pytest
from scipy import ndimage

import saliency_bench as sb


def test_human_rows(study):
    result = sb.evaluate(
        ["human-one", "human-rest", "human-all"], study.folder, ["nss", "cc"], protocol="tuebingen"
    )

    def nss(predicting):
        counts, rest = np.zeros((64, 96)), []
        for image, subject, x, y in study.rows:
            if image == "d" and subject in predicting:
                counts[int(y), int(x)] += 1
            elif image == "d":
                rest.append((x, y))
        return sb.metrics.nss(ndimage.gaussian_filter(counts, 4), rest, protocol="tuebingen")

    everyone = {"s0", "s1", "s2", "s3"}
    assert result.values["human-one"]["d"]["nss"] == pytest.approx(
        np.mean([nss({s}) for s in everyone])
    )
    assert result.values["human-rest"]["d"]["nss"] == pytest.approx(
        np.mean([nss(everyone - {s}) for s in everyone])
    )
    assert result.means()["human-all"]["cc"] == pytest.approx(1)
    study.table.write_text(study.table.read_text().replace("subject", "other"))
    with pytest.raises(sb.BenchError, match="observer id"):
        sb.evaluate("human-rest", study.folder)
