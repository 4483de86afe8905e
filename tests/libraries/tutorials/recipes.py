"""Recipes from the tutorials of the other libraries."""

import csv
from pathlib import Path

import torch
import torch.nn.functional as F
from libraries.tutorials.common import fit, named, seeded
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def images(count=8, side=16):
    return torch.rand(count, 3, side, side), torch.arange(count) % 3


def small_cnn():
    layers = nn.Conv2d(3, 6, 3), nn.BatchNorm2d(6), nn.ReLU(), nn.AdaptiveAvgPool2d(2)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(24, 3))


def lightning_fit(logger, compiles=False, **options):
    import lightning
    import torchmetrics

    class Classifier(lightning.LightningModule):
        def __init__(self, rate=0.1):
            super().__init__()
            self.save_hyperparameters()
            self.net, self.accuracy = (
                small_cnn(),
                torchmetrics.Accuracy("multiclass", num_classes=3),
            )

        def training_step(self, batch, index):
            loss = F.cross_entropy(scores := self.net(batch[0]), batch[1])
            self.accuracy(scores, batch[1])
            self.log_dict({"loss": loss, "accuracy": self.accuracy}, on_epoch=True)
            return loss

        def validation_step(self, batch, index):
            self.log("val", F.cross_entropy(self.net(batch[0]), batch[1]))

        def configure_optimizers(self):
            optimizer = torch.optim.SGD(self.parameters(), self.hparams.rate)
            schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=8)
            return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    model, loader = Classifier(), DataLoader(TensorDataset(*images(16)), 4, shuffle=True)
    trainer = lightning.Trainer(
        max_epochs=2,
        logger=logger and logger(lightning.pytorch.loggers),
        log_every_n_steps=1,
        callbacks=[lightning.pytorch.callbacks.LearningRateMonitor()] if logger else [],
        enable_progress_bar=False,
        **options,
    )
    compiles = compiles and "glassgrad" in torch.__version__
    trainer.fit(torch.compile(model) if compiles else model, loader, loader)
    return trainer.callback_metrics


def events(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    found = EventAccumulator(str(next(Path(folder).rglob("events.*")).parent)).Reload()
    tags = [tag for tag in found.Tags()["scalars"] if not tag.startswith("time/")]
    scalars = {tag: [(each.step, each.value) for each in found.Scalars(tag)] for tag in tags}
    return scalars, sorted(found.PluginTagToContent("hparams"))


def lightning_csv():
    lightning_fit(lambda loggers: loggers.CSVLogger("logs"), precision="64-true")
    rows = csv.DictReader(next(Path("logs").rglob("metrics.csv")).read_text().splitlines())
    return [{key: float(value) for key, value in row.items() if value} for row in rows]


def lightning_tensorboard():
    lightning_fit(lambda loggers: True, gradient_clip_val=1.0, profiler="simple")
    return events("lightning_logs")


def lightning_compiled():
    return lightning_fit(False, compiles=True, deterministic=False)


def lightning_profiled():
    return lightning_fit(False, profiler="pytorch", detect_anomaly=True)


def baselines_tensorboard():
    from stable_baselines3 import PPO
    from stable_baselines3.common.logger import HParam

    model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1, seed=0, tensorboard_log="logs")
    model.learn(128).logger.record("hparams", HParam({"gamma": 0.99}, {"train/loss": 0.0}))
    model.logger.dump(128)
    model.logger.close()
    return events("logs")


def timm_optimizers():
    import timm.optim

    results, (x, y) = {}, images()
    for name in "sgdw adopt madgrad kron muon lars adan nadamw adafactorbv mars cadamw".split():
        model = seeded(nn.Sequential(nn.Flatten(), nn.Linear(48, 8), nn.Tanh(), nn.Linear(8, 3)))
        optimizer = timm.optim.create_optimizer_v2(model, name, lr=0.01, weight_decay=0.01)
        for _ in range(3):
            optimizer.zero_grad()
            (loss := F.cross_entropy(model(x[..., :4, :4]), y)).backward()
            optimizer.step()
        results[name] = round(loss.item(), 2 if name == "muon" else 6)
    return results


def timm_recipe():
    import timm
    import timm.loss
    import timm.scheduler

    model = timm.create_model("test_vit", num_classes=3, img_size=32, drop_path_rate=0.1)
    average, (x, y) = timm.utils.ModelEmaV3(seeded(model)), images(side=32)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    schedule = timm.scheduler.CosineLRScheduler(optimizer, 6, warmup_t=2, warmup_lr_init=1e-6)
    run = torch.compile(model) if "glassgrad" in torch.__version__ else model
    for step in range(6):
        optimizer.zero_grad()
        timm.loss.LabelSmoothingCrossEntropy()(run(x), y).backward()
        timm.utils.dispatch_clip_grad(model.parameters(), 0.1, mode="agc")
        optimizer.step()
        average.update(model, step=step)
        schedule.step(step + 1)
    with torch.no_grad():
        return average.module(x)


def transfer_learning():
    import kornia.augmentation as K
    import torchmetrics
    import torchvision
    from captum.attr import LayerGradCam
    from torchvision.transforms import v2

    model = torchvision.models.shufflenet_v2_x0_5().requires_grad_(False)
    model.fc, (x, y) = nn.Linear(1024, 3), images(side=32)
    augment = K.AugmentationSequential(K.RandomHorizontalFlip(), K.RandomAffine(10))
    mix = v2.RandomChoice([v2.CutMix(num_classes=3), v2.MixUp(num_classes=3)])

    def loss_of():
        mixed, targets = mix(augment(x), y)
        return F.cross_entropy(model(mixed), targets)

    losses = fit(model, loss_of, rate=0.001)
    with torch.no_grad():
        score = torchmetrics.F1Score("multiclass", num_classes=3)(model.eval()(x), y)
    return losses, score, LayerGradCam(model, model.stage4).attribute(x[:2], 0)


def drawing():
    import torchvision
    from torchvision import ops, utils

    image = torch.randint(256, (3, 16, 16), dtype=torch.uint8)
    boxes, scores = torch.tensor([[1.0, 1, 9, 9], [2, 2, 12, 10]]), torch.randn(4, 3)
    pyramid = ops.FeaturePyramidNetwork([3, 3], 4)
    return (
        utils.draw_bounding_boxes(image, boxes, colors="red"),
        utils.draw_segmentation_masks(image, image[0] > 128, colors="blue"),
        utils.draw_keypoints(image, boxes.view(1, 4, 2), colors="blue"),
        utils.flow_to_image(torch.randn(2, 4, 4)),
        ops.masks_to_boxes(image > 250),
        ops.complete_box_iou_loss(boxes, boxes.flip(0)),
        ops.sigmoid_focal_loss(scores, (scores > 0).float()),
        ops.drop_block2d(torch.rand(1, 2, 6, 6), 0.3, 3),
        pyramid({"a": torch.rand(1, 3, 4, 4), "b": torch.rand(1, 3, 2, 2)}),
        torchvision.datasets.FakeData(2, (3, 4, 4), transform=torchvision.transforms.ToTensor())[1],
    )


def registration():
    import kornia

    source = kornia.filters.gaussian_blur2d(torch.rand(1, 1, 32, 32), (7, 7), (2.0, 2.0))
    target = kornia.geometry.translate(source, torch.tensor([[1.0, 0.5]]))
    finder = kornia.geometry.ImageRegistrator("similarity", num_iterations=4, pyramid_levels=2)
    points = torch.rand(1, 12, 2) * 20
    return (
        finder.register(source, target),
        kornia.geometry.find_homography_dlt(points, points * 1.1 + 1),
        kornia.contrib.distance_transform((source > 0.55).float()),
        kornia.morphology.opening(source, torch.ones(3, 3)),
        kornia.enhance.equalize_clahe(source, grid_size=(2, 2)),
        kornia.filters.canny(source)[0],
        kornia.geometry.ScalePyramid()(source)[0][0].mean(),
    )


def graph(nodes=12):
    from torch_geometric.data import Data

    edges = torch.randint(nodes, (2, 4 * nodes))
    return Data(torch.randn(nodes, 4), edges, y=torch.arange(nodes) % 3, pos=torch.rand(nodes, 3))


def graph_models():
    from torch_geometric import nn as gnn

    data, results = graph(), []
    kinds = data.edge_index[0] % 2
    for model, more in (
        (gnn.RGCNConv(4, 3, 2, num_bases=2), [kinds]),
        (gnn.GIN(4, 8, 2, 3, jk="lstm", norm="graph_norm"), []),
        (gnn.GENConv(4, 3, learn_t=True), []),
        (gnn.GPSConv(4, gnn.SAGEConv(4, 4), heads=2), []),
        (gnn.GatedGraphConv(4, 2), []),
        (gnn.GraphUNet(4, 8, 3, 2), []),
        (gnn.SAGEConv(4, 3, aggr=["median", "std", "softmax"]), []),
    ):
        loss_of = lambda: F.cross_entropy(model(data.x, data.edge_index, *more), data.y)  # noqa: B023, E731
        results.append(fit(model, loss_of))
    return results


def graph_mask():
    from torch_geometric.explain import Explainer, GraphMaskExplainer
    from torch_geometric.nn import GCN

    data, model = graph(), GCN(4, 4, 2, 4)
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    algorithm = GraphMaskExplainer(2, epochs=2, log=False)
    explainer = Explainer(model, algorithm, "model", config, "attributes", "object")
    return explainer(data.x, data.edge_index, index=1).edge_mask


def graph_compiled():
    from torch_geometric.nn import GAT

    model, graphs = GAT(4, 8, 2, 3, heads=2), iter([graph() for _ in range(6)])
    run = torch.compile(model, dynamic=True) if "glassgrad" in torch.__version__ else model
    return fit(model, lambda: F.cross_entropy(run((g := next(graphs)).x, g.edge_index), g.y), 6)


def deep_kernel():
    import gpytorch

    x, kernels = torch.randn(20, 3), gpytorch.kernels
    likelihood = gpytorch.likelihoods.GaussianLikelihood()

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(x, x[:, 0].sin(), likelihood)
            self.features, self.mean = nn.Linear(3, 2), gpytorch.means.LinearMean(2)
            self.kernel = kernels.SpectralMixtureKernel(2, 2) + kernels.RQKernel()

        def forward(self, x):
            x = self.features(x)
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    model = Model()
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, model)
    losses = fit(model, lambda: -evidence(model(x), model.train_targets))
    with torch.no_grad(), gpytorch.settings.fast_pred_var():
        return losses, likelihood(model.eval()(x[:4] + 0.1)).confidence_region()


def pyro_vae():
    import pyro
    import pyro.distributions as dist

    pyro.clear_param_store()
    encoder, decoder, x = nn.Linear(6, 4), nn.Linear(2, 6), torch.rand(8, 6).round()

    def model():
        with pyro.plate("data", 8):
            z = pyro.sample("z", dist.Normal(torch.zeros(2), 1).to_event(1))
            pyro.sample("x", dist.Bernoulli(logits=pyro.module("d", decoder)(z)).to_event(1), obs=x)

    def guide():
        with pyro.plate("data", 8):
            mean, spread = pyro.module("e", encoder)(x).chunk(2, -1)
            pyro.sample("z", dist.Normal(mean, spread.exp()).to_event(1))

    svi = pyro.infer.SVI(
        model, guide, pyro.optim.ClippedAdam({"lr": 0.01}), pyro.infer.Trace_ELBO()
    )
    return [svi.step() for _ in range(6)], pyro.infer.Predictive(
        model, guide=guide, num_samples=2
    )()


def pyro_lost_gradient():
    """A discrete guide learns only if Pyro can follow its samples through the model."""
    import pyro
    import pyro.distributions as dist

    def model():
        coin = pyro.sample("coin", dist.Bernoulli(0.5))
        pyro.sample("seen", dist.Normal(3 * coin, 1.0), obs=torch.tensor(3.0))

    def guide():
        pyro.sample("coin", dist.Bernoulli(logits=pyro.param("logit", torch.tensor(0.0))))

    pyro.clear_param_store()
    svi = pyro.infer.SVI(model, guide, pyro.optim.Adam({"lr": 0.1}), pyro.infer.TraceGraph_ELBO())
    losses = [svi.step() for _ in range(8)]
    assert pyro.param("logit") != 0
    return (
        losses,
        pyro.param("logit"),
        pyro.infer.inspect.get_model_relations(model)["sample_sample"],
    )


JOBS = named(
    lightning_csv,
    lightning_tensorboard,
    lightning_compiled,
    lightning_profiled,
    baselines_tensorboard,
    timm_optimizers,
    timm_recipe,
    transfer_learning,
    drawing,
    registration,
    graph_models,
    graph_mask,
    graph_compiled,
    deep_kernel,
    pyro_vae,
    pyro_lost_gradient,
)
