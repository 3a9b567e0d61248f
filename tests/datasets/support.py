"""Helpers that score a study, or some rows of its table."""

import saliency_bench as sb

METRICS = ["auc_judd", "auc_borji", "sauc", "nss", "cc", "sim", "kl", "emd"]


def scores(study, metrics=METRICS, **options):
    return sb.evaluate(study.maps_folder, study.folder, metrics, **options)


def scores_of_rows(study, rows, metrics=METRICS, **options):
    rows[["image", "subject", "x", "y"]].to_csv(study.table, index=False)
    return scores(study, metrics, **options).scores[metrics].to_numpy()
