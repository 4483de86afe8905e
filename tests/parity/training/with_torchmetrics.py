"""TorchMetrics: metrics of each family, accumulated over batches."""

from functools import partial

import torch
from torchmetrics import MetricCollection, audio, clustering, image, nominal, regression, text
from torchmetrics import classification as classes


def scores():
    return torch.randn(20, 3).softmax(1), torch.randint(3, (20,))


def labels():
    return torch.randint(3, (2, 20))


def numbers():
    return torch.rand(2, 20)


def images():
    return torch.rand(2, 2, 3, 16, 16)


def accumulated(make, batch, *args, **options):
    metric = make(*args, **options)
    return [metric(*batch()) for _ in range(2)], metric.clone().compute()


def collection():
    return MetricCollection([classes.MulticlassAccuracy(3), classes.MulticlassF1Score(3)])


def family(module, names, batch, *args):
    return {n: partial(accumulated, getattr(module, n), batch, *args) for n in names.split()}


CLASSES = """AUROC AveragePrecision CalibrationError CohenKappa ConfusionMatrix JaccardIndex ROC
    MatthewsCorrCoef PrecisionRecallCurve HingeLoss Specificity"""
REGRESSION = """MeanSquaredError R2Score PearsonCorrCoef SpearmanCorrCoef KendallRankCorrCoef
    ExplainedVariance ConcordanceCorrCoef TweedieDevianceScore"""
CASES = {
    "collection": partial(accumulated, collection, scores),
    "binned": partial(accumulated, classes.MulticlassAUROC, scores, 3, thresholds=5),
    "top_k": partial(accumulated, classes.MulticlassAccuracy, scores, 3, top_k=2),
    **family(classes, " ".join(f"Multiclass{name}" for name in CLASSES.split()), scores, 3),
    **family(regression, REGRESSION, numbers),
    **family(image, "StructuralSimilarityIndexMeasure UniversalImageQualityIndex", images),
    **family(image, "PeakSignalNoiseRatio", images, 1.0),
    **family(clustering, "AdjustedRandScore AdjustedMutualInfoScore", labels),
    **family(nominal, "CramersV TheilsU", labels, 3),
    **family(audio, "ScaleInvariantSignalNoiseRatio", numbers),
    **family(text, "BLEUScore CHRFScore", lambda: (["a b c d e"], [["a b c d f"]])),
    **family(text, "Perplexity", lambda: [part[None] for part in scores()]),
}
