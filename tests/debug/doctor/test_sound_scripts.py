"""A sound script gets no finding, and computes what it would have without the doctor."""

import json
import runpy

import pytest
from support.patients import examined
from support.programs import ROOT, run

SOUND = {
    "plain": """
        model = mlp(3, nn.ReLU, nn.BatchNorm1d(20), nn.Dropout())
        opt = Adam(model.parameters(), 0.01)
        schedule, log = lr_scheduler.CosineAnnealingLR(opt, 30), []
        def score(step):
            schedule.step()
            model.eval()
            with torch.no_grad():
                log.append(F.cross_entropy(model(X), Y).item())
            model.train()
        fit(model, opt=opt, steps=30, after=score)
    """,
    "gan": """
        G = mlp(6, nn.ReLU, nn.BatchNorm1d(20))
        D = mlp(1, nn.LeakyReLU, nn.Dropout(0.2))
        for_g, for_d = Adam(G.parameters(), 2e-3), Adam(D.parameters(), 2e-3)
        for step in range(20):
            fake = G(torch.randn(48, 6))
            for_d.zero_grad()
            (F.softplus(-D(X)) + F.softplus(D(fake.detach()))).mean().backward()
            for_d.step()
            for_g.zero_grad()
            F.softplus(-D(fake)).mean().backward()
            for_g.step()
            with torch.no_grad():
                G(torch.randn(8, 6)).numpy()
    """,
    "frozen-body": """
        model = nn.Sequential(mlp(8, nn.ReLU, nn.BatchNorm1d(20)), nn.Dropout(), nn.Linear(8, 3))
        model[0].requires_grad_(False).eval()
        fit(model)
    """,
    "loaded-body": """
        model = Net(torch.relu)
        model.body.load_state_dict(nn.Linear(6, 20).state_dict())
        fit(model, opt=Adam(model.head.parameters(), 0.01))
    """,
    "body-under-no-grad": """
        body, head = mlp(8, nn.ReLU, nn.Dropout()).eval(), nn.Linear(8, 3)
        fit(head, lambda _: F.cross_entropy(head(torch.no_grad()(body)(X)), Y))
    """,
    "target-network": """
        model = mlp(3, nn.ReLU, nn.BatchNorm1d(20))
        target = copy.deepcopy(model)
        def loss_of(step):
            with torch.no_grad():
                goal = T + 0.9 * target(X.flip(0)).max(1).values
            print(goal.mean().item())
            return F.smooth_l1_loss(model(X).gather(1, Y[:, None]).squeeze(1), goal)
        def copy_over(step):
            if step % 9 == 0:
                target.load_state_dict(model.state_dict())
        fit(model, loss_of, steps=20, after=copy_over)
    """,
    "straight-through": """
        class Sign(torch.autograd.Function):
            forward = staticmethod(lambda ctx, x: x.sign())
            backward = staticmethod(lambda ctx, g: g)
        class Reverse(torch.autograd.Function):
            forward = staticmethod(lambda ctx, x: x.view_as(x))
            backward = staticmethod(lambda ctx, g: -0.1 * g)
        fit(Net(Sign.apply))
        fit(Net(Reverse.apply))
        fit(Net(lambda h: h + (h.round() - h).detach()))
        fit(Net(lambda h: F.gumbel_softmax(h, hard=True)))
    """,
    "right-function": """
        class Swish(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return (x * x.sigmoid()).to(DTYPE or x.dtype)
            @staticmethod
            def backward(ctx, g):
                s = ctx.saved_tensors[0].sigmoid()
                return g * s * (1 + ctx.saved_tensors[0] * (1 - s))
        DTYPE = None
        fit(Net(lambda h: Swish.apply(h)))
        DTYPE = torch.float32
        fit(Net(lambda h: Swish.apply(h)))
    """,
    "pairs": """
        model = mlp(1)
        def loss_of(step):
            s = model(X).squeeze(1)
            return ((s[:, None] - s) * (T[:, None] - T).sign()).neg().sigmoid().mean()
        fit(model, loss_of)
    """,
    "contrastive": """
        model = mlp(8)
        def loss_of(step):
            scores = F.normalize(model(X)) @ F.normalize(model(X + 0.1)).T
            own = torch.arange(48)
            return F.cross_entropy(scores, own) + F.nll_loss(scores.log_softmax(0), own)
        fit(model, loss_of)
    """,
    "masked-attention": """
        layer = nn.TransformerEncoderLayer(6, 2, 16, batch_first=True)
        mask = nn.Transformer.generate_square_subsequent_mask(12)
        fit(layer, lambda _: F.cross_entropy(layer(X.view(4, 12, 6), mask).view(48, 6), Y))
    """,
    "time-first": """
        class Reader(nn.Module):
            def __init__(self):
                super().__init__()
                self.gru, self.head = nn.GRU(6, 5), nn.Linear(5, 3)
            def forward(self, x):
                out = self.gru(x)[0]
                return self.head((out.sum(-1, keepdim=True).softmax(0) * out).sum(0))
        model = Reader()
        fit(model, lambda _: F.cross_entropy(model(X.view(12, 4, 6)), Y[:4]))
    """,
    "heads-of-unlike-scale": """
        actor, critic = mlp(3), mlp(1)
        def loss_of(step):
            return 1e-6 * F.cross_entropy(actor(X), Y) + F.mse_loss(critic(X)[:, 0], T)
        fit(nn.ModuleList([actor, critic]), loss_of)
    """,
    "hyperparameter-from-zero": """
        raw = nn.Parameter(torch.zeros(1, 1))
        fit(None, lambda _: 5 + (raw - 1).square().sum(), SGD([raw], 0.001))
    """,
    "spike-times": """
        class Earliness(torch.autograd.Function):
            forward = staticmethod(lambda ctx, spikes: spikes * torch.arange(20))
            backward = staticmethod(lambda ctx, g: g)
        fit(Net(lambda h: Earliness.apply((h > 0) + (h - h.detach())) / 20))
    """,
    "zero-start": """
        model = mlp()
        nn.init.zeros_(model[2].weight)
        fit(model)
    """,
    "warm-up": """
        model = mlp()
        opt = Adam(model.parameters(), 1e-3)
        schedule = lr_scheduler.LambdaLR(opt, lambda step: step / 1e5)
        fit(model, opt=opt, after=lambda _: schedule.step())
    """,
    "accumulation-and-checkpoint": """
        from glassgrad.utils.checkpoint import checkpoint
        model = mlp(3, nn.ReLU, nn.Dropout())
        opt = SGD(model.parameters(), 0.1)
        for step in range(24):
            out = checkpoint(model, X.clone().requires_grad_(), use_reentrant=bool(step % 2))
            F.cross_entropy(out, Y).backward()
            if step % 3 == 2:
                opt.step()
                opt.zero_grad(set_to_none=False)
    """,
    "lbfgs": """
        model = mlp(3, nn.Tanh)
        opt = torch.optim.LBFGS(model.parameters(), max_iter=3)
        def closure():
            opt.zero_grad()
            loss = F.cross_entropy(model(X), Y)
            loss.backward()
            return loss
        for _ in range(7):
            opt.step(closure)
    """,
    "scaler": """
        model, scaler = mlp(), torch.amp.GradScaler("cpu", init_scale=2.0**22)
        opt = SGD(model.parameters(), 0.1)
        for _ in range(14):
            opt.zero_grad()
            with torch.autocast("cpu", torch.float16):
                loss = F.cross_entropy(model(X), Y)
            scaler.scale(loss).backward()
            scaler.step(opt)
            scaler.update()
    """,
    "phases": """
        model = Net(torch.relu)
        fit(model, lambda s: F.cross_entropy(model(X) if s > 20 else model.body(X), Y), steps=23)
    """,
    "monte-carlo-dropout": """
        model = mlp(3, nn.ReLU, nn.Dropout())
        fit(model)
        model.eval()[2].train()
        with torch.no_grad():
            print(model(X).std())
    """,
    "reused-buffer": """
        model, buffer = mlp(), X.numpy().copy()
        def refill(step):
            buffer[:] = buffer[::-1]
        fit(model, lambda _: F.cross_entropy(model(torch.from_numpy(buffer)), Y), after=refill)
    """,
}


@pytest.mark.parametrize("name", SOUND)
def test_what_only_looks_like_a_mistake_passes(name, tmp_path):
    doctor = examined(tmp_path, SOUND[name])

    assert doctor.findings == []
    assert json.loads(doctor.to_json())["steps"] >= 5


@pytest.mark.parametrize("name", ["gan", "right-function", "scaler", "masked-attention", "lbfgs"])
def test_no_number_and_no_draw_changes(name, tmp_path, capsys):
    ending = """
        for net in [value for value in globals().values() if isinstance(value, nn.Module)]:
            print([tensor.tolist() for tensor in net.state_dict().values()])
        print(torch.rand(3).tolist())
    """
    examined(tmp_path, SOUND[name] + ending, output=tmp_path / "report.html")
    watched = capsys.readouterr().out

    runpy.run_path(str(tmp_path / "train.py"))

    assert capsys.readouterr().out == watched


def test_the_examples_and_the_benchmark_programs_pass():
    verdicts = json.loads(run(ROOT / "tests" / "support" / "sound_programs.py"))

    assert len(verdicts) > 25
    assert {name: verdict for name, verdict in verdicts.items() if verdict} == {}
