"""Lightning: fitting, validation, callbacks, logging and resuming."""

import csv
import tempfile
from functools import partial
from pathlib import Path

import lightning as L
import torch
import torchmetrics
from lightning.pytorch import callbacks, loggers
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Classifier(L.LightningModule):
    def __init__(self, lr=0.05):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(nn.Linear(4, 8, bias=False), nn.BatchNorm1d(8), nn.Linear(8, 3))
        self.accuracy = torchmetrics.Accuracy("multiclass", num_classes=3)
        self.example_input_array = torch.ones(2, 4)

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch):
        loss = nn.functional.cross_entropy(self(batch[0]), batch[1])
        self.log("loss", loss, on_epoch=True, prog_bar=True)
        return loss

    def validation_step(self, batch):
        self.accuracy(self(batch[0]), batch[1])
        self.log("accuracy", self.accuracy)

    test_step = validation_step

    def predict_step(self, batch):
        return self(batch[0])

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), self.hparams.lr, momentum=0.9)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)]


class Adversarial(Classifier):
    def __init__(self):
        super().__init__()
        self.automatic_optimization, self.critic = False, nn.Linear(3, 1)

    def training_step(self, batch):
        for sign, optimizer in zip((1, -1), self.optimizers()):
            self.toggle_optimizer(optimizer)
            self.manual_backward(sign * self.critic(self(batch[0])).tanh().mean())
            optimizer.step()
            optimizer.zero_grad()
            self.untoggle_optimizer(optimizer)

    def configure_optimizers(self):
        return [torch.optim.SGD(part.parameters(), 0.1) for part in (self.net, self.critic)]


def loaders(**options):
    data = TensorDataset(torch.randn(24, 4), torch.randint(3, (24,)))
    return DataLoader(data, 8, shuffle=True, **options), DataLoader(data, 12)


def trainer(**options):
    folder = tempfile.mkdtemp(dir=".")
    usual = {"max_epochs": 2, "logger": loggers.CSVLogger(folder), "log_every_n_steps": 1}
    return L.Trainer(default_root_dir=folder, **usual | options)


def fit(model=Classifier, callback=list, workers=0, **options):
    L.seed_everything(0, workers=True)
    model, fitter = model(), trainer(callbacks=callback(), **options)
    fitter.fit(model, *loaders(num_workers=workers, persistent_workers=workers > 0))
    return model.state_dict(), fitter.callback_metrics


def resume():
    data, best = loaders(), callbacks.ModelCheckpoint(monitor="accuracy", save_last=True)
    watchers = [best, callbacks.EarlyStopping("accuracy"), callbacks.LearningRateMonitor()]
    trainer(callbacks=watchers).fit(Classifier(), *data)
    model, second = Classifier(), trainer(max_epochs=4)
    second.fit(model, *data, ckpt_path=best.last_model_path)
    rows = csv.DictReader(Path(second.logger.log_dir, "metrics.csv").read_text().splitlines())
    logged = [float(row["loss_step"]) for row in rows if row["loss_step"]]
    loaded = Classifier.load_from_checkpoint(best.best_model_path)
    return model.state_dict(), logged, second.test(loaded, data[1]), second.predict(model, data[1])


def tuned():
    from lightning.pytorch.tuner import Tuner

    return Tuner(trainer()).lr_find(Classifier(), *loaders(), num_training=6).results["loss"]


def summary():
    from lightning.pytorch.utilities.model_summary import ModelSummary

    table = ModelSummary(Classifier(), max_depth=-1)
    return table.param_nums, repr(table.out_sizes), table.total_flops


def fabric():
    driver, model = L.Fabric(accelerator="cpu"), nn.Linear(4, 3)
    model, optimizer = driver.setup(model, torch.optim.AdamW(model.parameters()))
    for x, y in driver.setup_dataloaders(loaders()[0]):
        optimizer.zero_grad()
        driver.backward(nn.functional.cross_entropy(model(x), y))
        driver.clip_gradients(model, optimizer, max_norm=0.5)
        optimizer.step()
    driver.save("fabric.ckpt", {"model": model, "optimizer": optimizer})
    with driver.init_module():
        other = nn.Linear(4, 3)
    driver.load("fabric.ckpt", {"model": other})
    return other.state_dict()


CASES = {
    **{f.__name__: f for f in (resume, fit, tuned, summary, fabric)},
    "manual": partial(fit, Adversarial),
    "workers": partial(fit, workers=1),
    "accumulated": partial(fit, accumulate_grad_batches=2, gradient_clip_val=0.1),
    "double": partial(fit, precision="64-true", enable_model_summary=False),
    "mixed": lambda: fit(precision="bf16-mixed")[1]["accuracy"],
    "checked": partial(fit, detect_anomaly=True, deterministic=True, profiler="simple"),
    "profiled": partial(fit, profiler="pytorch"),
    "averaged": partial(fit, callback=lambda: callbacks.StochasticWeightAveraging(0.01, 1)),
    "moving_average": partial(fit, callback=callbacks.WeightAveraging),
    "pruned": partial(fit, callback=lambda: callbacks.ModelPruning("l1_unstructured", amount=0.2)),
}
