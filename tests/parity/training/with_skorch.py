"""skorch: estimators, callbacks, resuming and a grid search."""

import pickle

import numpy as np
import skorch
import torch
from sklearn.model_selection import GridSearchCV
from skorch import callbacks
from torch import nn

X = np.random.default_rng(0).normal(size=(40, 4)).astype("float32")
Y = (X[:, 0] > X[:, 1]).astype("int64")


def network(width=6):
    return nn.Sequential(nn.Linear(4, width), nn.Dropout(0.1), nn.Linear(width, 2), nn.Softmax(-1))


def classifier(**options):
    return skorch.NeuralNetClassifier(network, max_epochs=2, batch_size=16, **options)


def resume():
    saved = callbacks.Checkpoint(monitor=None, dirname="skorch")
    watchers = [
        saved, callbacks.EarlyStopping(), callbacks.LRScheduler("StepLR", step_size=1),
        callbacks.GradientNormClipping(0.5), callbacks.EpochScoring("roc_auc"),
    ]  # fmt: skip
    options = {"optimizer": torch.optim.Adam, "iterator_train__shuffle": True}
    classifier(callbacks=watchers, **options).fit(X, Y)
    net = classifier(callbacks=[callbacks.LoadInitState(saved)], **options).fit(X, Y)
    return net.history[:, "train_loss"], pickle.loads(pickle.dumps(net)).predict_proba(X)


def search():
    found = GridSearchCV(classifier(), {"module__width": [2, 5]}, cv=2).fit(X, Y)
    return found.cv_results_["mean_test_score"], found.predict_proba(X)


def frozen():
    net = classifier(callbacks=[callbacks.Freezer("0.*"), callbacks.Unfreezer("0.*", at=2)])
    return net.fit(X, Y).set_params(lr=0.1).partial_fit(X, Y).predict_proba(X)


def regressor():
    net = skorch.NeuralNetRegressor(nn.Linear(4, 1), max_epochs=1, optimizer=torch.optim.LBFGS)
    return net.fit(X, X[:, :1]).predict(X)


CASES = {f.__name__: f for f in (resume, search, frozen, regressor)}
