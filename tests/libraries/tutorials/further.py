"""Parts of the libraries that their later tutorials reach."""

import numpy as np
import torch
import torch.nn.functional as F
from libraries.tutorials.common import fit, named, seeded
from libraries.tutorials.families import build, inputs_of
from libraries.tutorials.recipes import graph, images, small_cnn
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def trainer_with_logs():
    import transformers as hf

    rows = [{"input_ids": (ids := torch.randint(3, 40, (6,))), "labels": ids} for _ in range(8)]
    options = hf.Seq2SeqTrainingArguments(
        "out",
        num_train_epochs=2,
        per_device_train_batch_size=4,
        optim="adafactor",
        eval_strategy="epoch",
        save_strategy="epoch",
        load_best_model_at_end=True,
        predict_with_generate=True,
        generation_max_length=4,
        report_to="tensorboard",
        disable_tqdm=True,
    )
    trainer = hf.Seq2SeqTrainer(build("longt5"), options, train_dataset=rows, eval_dataset=rows)
    return trainer.train().training_loss, trainer.predict(rows).predictions


def compiled_trainer():
    import transformers as hf

    rows = [{"input_ids": (ids := torch.randint(3, 40, (6,))), "labels": ids} for _ in range(16)]
    compiles = "glassgrad" in torch.__version__
    options = hf.TrainingArguments(
        "out", max_steps=6, learning_rate=0.01, torch_compile=compiles, neftune_noise_alpha=1.0
    )
    return hf.Trainer(build("opt"), options, train_dataset=rows).train().training_loss


def surgery():
    import peft
    from peft.utils.hotswap import hotswap_adapter

    model, inputs = build("phi3").eval(), inputs_of("phi3")
    model.resize_token_embeddings(44, mean_resizing=False)
    config = peft.LoraConfig(r=2, target_modules=["o_proj"], init_lora_weights=False)
    model = peft.get_peft_model(model, config, "a")
    model.add_adapter("b", config)
    model.add_weighted_adapter(["a", "b"], [0.5, 0.5], "c", "ties", density=0.5)
    model.save_pretrained("saved")
    hotswap_adapter(model, "saved/c", "a")
    return model(**inputs).loss


def token_attributions():
    from captum import attr

    model, ids = build("deberta-v2").eval(), inputs_of("deberta-v2")["input_ids"]
    method = attr.LayerIntegratedGradients(lambda x: model(x).logits, model.deberta.embeddings)
    return method.attribute(ids, 0 * ids, target=1, n_steps=4, return_convergence_delta=True)


def influence():
    from captum import attr, influence

    model, data = small_cnn().eval(), TensorDataset(*images())
    torch.save(model.state_dict(), "model.pt")

    def load(model, path):
        model.load_state_dict(torch.load(path))
        return 1.0

    loss = nn.CrossEntropyLoss(reduction="none")
    method = influence.TracInCP(model, data, ["model.pt"], load, loss_fn=loss, batch_size=4)
    mask = (torch.arange(16) // 4).expand(1, 3, 16, 16)
    lime = attr.KernelShap(model).attribute(data[:1][0], target=0, feature_mask=mask)
    return method.influence(data[:2]), lime


def private_in_small_batches():
    from opacus import PrivacyEngine
    from opacus.utils.batch_memory_manager import BatchMemoryManager
    from opacus.validators import ModuleValidator

    model = ModuleValidator.fix(small_cnn())
    model, optimizer, loader = PrivacyEngine(accountant="rdp").make_private_with_epsilon(
        module=model,
        optimizer=torch.optim.RMSprop(model.parameters(), 1e-3),
        data_loader=DataLoader(TensorDataset(*images(32)), 8),
        epochs=1,
        target_epsilon=5,
        target_delta=1e-3,
        max_grad_norm=1.2,
    )
    with BatchMemoryManager(
        data_loader=loader, max_physical_batch_size=3, optimizer=optimizer
    ) as batches:
        for x, y in batches:
            optimizer.zero_grad()
            F.cross_entropy(model(x), y).backward()
            optimizer.step()
    return list(model.parameters())


def spiking_convolutions():
    import snntorch
    from snntorch import functional, utils

    first = nn.Conv2d(3, 4, 3), nn.MaxPool2d(2), snntorch.Leaky(0.5, 0.3, init_hidden=True)
    last = nn.Linear(196, 3), snntorch.Leaky(0.5, 0.3, init_hidden=True, output=True)
    model, (x, y) = nn.Sequential(*first, nn.Flatten(), *last), images()
    run = torch.compile(model) if "glassgrad" in torch.__version__ else model

    def loss_of():
        utils.reset(model)
        return functional.ce_rate_loss()(torch.stack([run(x)[0] for _ in range(5)]), y)

    return fit(model, loss_of, steps=6, rate=0.1)


def other_policies():
    from stable_baselines3 import DDPG, PPO, SAC, HerReplayBuffer
    from stable_baselines3.common.envs import BitFlippingEnv, FakeImageEnv

    short = {"n_steps": 16, "batch_size": 8, "n_epochs": 1, "seed": 0}
    early = {"learning_starts": 12, "batch_size": 8, "seed": 0, "policy_kwargs": {"net_arch": [8]}}
    flips = BitFlippingEnv(4, continuous=True, max_steps=4)
    screens = FakeImageEnv(screen_height=40, screen_width=40)
    screens.observation_space.seed(0)
    models = [
        PPO("CnnPolicy", screens, **short),
        PPO("MlpPolicy", "Pendulum-v1", use_sde=True, **short),
        DDPG("MlpPolicy", "Pendulum-v1", **early),
        SAC("MultiInputPolicy", flips, replay_buffer_class=HerReplayBuffer, **early),
    ]
    return [list(model.learn(20).policy.parameters())[-1] for model in models]


def graph_recipes():
    from torch_geometric import nn as gnn
    from torch_geometric import transforms, utils

    data, batch = graph(), torch.arange(12) // 6
    dense = utils.to_dense_batch(data.x, batch)[0], utils.to_dense_adj(data.edge_index % 6)
    knowledge = gnn.RotatE(12, 2, 4)
    triples = data.edge_index[0], data.edge_index[0] % 2, data.edge_index[1]
    return (
        fit(knowledge, lambda: knowledge.loss(*triples)),
        gnn.dense_mincut_pool(dense[0], dense[1].expand(2, 6, 6), torch.randn(2, 6, 2)),
        gnn.ASAPooling(4)(data.x, data.edge_index)[0],
        gnn.LightGCN(12, 4, 2).recommend(data.edge_index, k=2),
        gnn.aggr.Set2Set(4, 2)(data.x, batch),
        gnn.LabelPropagation(2, 0.9)(data.y, data.edge_index, data.y > 0),
        transforms.AddRandomWalkPE(3)(data).random_walk_pe,
        transforms.GDC(sparsification_kwargs={"method": "threshold", "eps": 0.01})(data).edge_attr,
        transforms.SIGN(2)(data).x2,
        utils.sparse.get_sparse_diag(3).to_dense(),
        utils.k_hop_subgraph(0, 2, data.edge_index, relabel_nodes=True),
        utils.trim_to_layer(1, [6, 6], [24, 24], data.x, data.edge_index)[:2],
        utils.assortativity(data.edge_index),
    )


def hidden_markov():
    import pyro
    import pyro.distributions as dist
    from pyro.contrib import gp

    pyro.clear_param_store()
    seen = torch.randn(6)

    @pyro.infer.config_enumerate
    def model():
        moves = pyro.param("moves", torch.eye(2) / 2 + 0.25, constraint=dist.constraints.simplex)
        state = 0
        for t in pyro.markov(range(6)):
            state = pyro.sample(f"state{t}", dist.Categorical(moves[state]))
            pyro.sample(f"seen{t}", dist.Normal(2.0 * state - 1, 1), obs=seen[t])

    loss = pyro.infer.TraceEnum_ELBO(max_plate_nesting=0)
    svi = pyro.infer.SVI(model, lambda: None, pyro.optim.Adam({"lr": 0.1}), loss)
    losses = [svi.step() for _ in range(3)]
    decoded = pyro.infer.infer_discrete(model, first_available_dim=-1, temperature=0)
    path = pyro.poutine.trace(decoded).get_trace().nodes["state3"]["value"]
    noise = dist.MultivariateNormal(torch.zeros(1), torch.eye(1))
    kalman = dist.GaussianHMM(noise, torch.eye(1), noise, torch.eye(1), noise, duration=6)
    sparse = gp.models.SparseGPRegression(seen, seen.sin(), gp.kernels.Matern52(1), seen[:3] + 0)
    return losses, path, kalman.log_prob(seen[:, None]), gp.util.train(sparse, num_steps=3)


def more_metrics():
    from torchmetrics import functional as M
    from torchmetrics import wrappers
    from torchmetrics.classification import BinaryAccuracy
    from torchmetrics.functional import detection, segmentation, shape

    scores, truth = torch.rand(20), torch.arange(20) % 2
    a, b = images(2, 48)[0], images(2, 48)[0]
    resampled = wrappers.BootStrapper(BinaryAccuracy(), 3, quantile=0.5)
    return (
        resampled(scores, truth),
        M.retrieval.retrieval_normalized_dcg(scores, truth),
        M.kendall_rank_corrcoef(scores, scores.roll(1), t_test=True),
        M.nominal.theils_u(truth, (scores > 0.3).long()),
        segmentation.hausdorff_distance((a > 0.9).long(), (b > 0.9).long(), 3),
        M.image.visual_information_fidelity(a, b),
        detection.intersection_over_union(torch.tensor([[0.0, 0, 2, 2]]), torch.eye(4) + 1),
        shape.procrustes_disparity(a[0], b[0]),
    )


def summaries():
    import timm
    import torchinfo
    from torchvision import models

    results = []
    for model, shape in (
        (models.VisionTransformer(16, 8, 1, 2, 8, 8, num_classes=3), (2, 3, 16, 16)),
        (timm.create_model("test_resnet", output_stride=8), (1, 3, 32, 32)),
        (nn.Transformer(8, 2, 1, 1, 8), [(3, 2, 8), (4, 2, 8)]),
    ):
        results.append(str(torchinfo.summary(seeded(model), shape, verbose=0)))
    return results


def calibrated_pipeline():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from skorch import NeuralNetBinaryClassifier, callbacks

    x = np.random.randn(40, 4).astype("float32")
    extras = [callbacks.LRScheduler("StepLR", step_size=1), callbacks.GradientNormClipping(1.0)]
    net = NeuralNetBinaryClassifier(
        nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)),
        max_epochs=3,
        callbacks=extras,
        compile="glassgrad" in torch.__version__,
        verbose=0,
    )
    pipeline = make_pipeline(StandardScaler(), net).fit(x, (x[:, 0] > 0).astype("float32"))
    return pipeline.predict_proba(x)


JOBS = named(
    trainer_with_logs,
    compiled_trainer,
    surgery,
    token_attributions,
    influence,
    private_in_small_batches,
    spiking_convolutions,
    other_policies,
    graph_recipes,
    hidden_markov,
    more_metrics,
    summaries,
    calibrated_pipeline,
)
