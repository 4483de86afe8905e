"""Each mistake, written in several ways, is the doctor's first finding, at the line marked."""

import pytest
from support.patients import examined

# By the kind of finding, a name, and some words that the finding must have.
PATIENTS = {
    ("no-gradient", "detach", "body.weight"): """
        fit(Net(lambda h: h.relu().detach()))  # here
    """,
    ("no-gradient", "numpy", "NumPy"): """
        def through(h):
            print(h.mean().item())
            return torch.from_numpy(np.tanh(h.detach().numpy()))  # here
        fit(Net(through))
    """,
    ("no-gradient", "item", "scale"): """
        model, scale = mlp(), nn.Parameter(torch.ones(()))
        def loss_of(step):
            out = model(X) * scale.item()  # here
            return F.cross_entropy(out, Y)
        fit(model, loss_of, Adam([*model.parameters(), scale], 0.01))
    """,
    ("no-gradient", "no_grad", "no_grad"): """
        model = Net(torch.relu)
        def loss_of(step):
            with torch.no_grad():
                h = model.body(X)  # here
                h = h.relu()
            return F.cross_entropy(model.head(h), Y)
        fit(model, loss_of)
    """,
    ("no-gradient", "argmax", "argmax"): """
        def pick(h):
            index = h.argmax(1)  # here
            return F.one_hot(index, 20).float()
        fit(Net(pick))
    """,
    ("no-gradient", "threshold", "body.bias"): """
        fit(Net(lambda h: (h > 0).float()))  # here
    """,
    ("no-gradient", "unused", "spare.weight"): """
        model = Net(torch.relu)
        model.spare = nn.Linear(3, 3)  # here
        fit(model)
    """,
    ("zero-gradient", "sign", "sign"): """
        fit(Net(lambda h: torch.sign(h)))  # here
    """,
    ("zero-gradient", "round", "round"): """
        fit(Net(lambda h: (h.tanh() * 4).round() / 4))  # here
    """,
    ("unregistered", "list", "layers[1].weight"): """
        class Deep(nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = [nn.Linear(6, 6) for _ in range(2)]  # here
                self.head = nn.Linear(6, 3)
            def forward(self, x):
                for layer in self.layers:
                    x = layer(x).tanh()
                return self.head(x)
        fit(Deep())
    """,
    ("unregistered", "dict", "heads['a']"): """
        class Heads(nn.Module):
            def __init__(self):
                super().__init__()
                self.body = nn.Linear(6, 6)
                self.heads = {"a": nn.Linear(6, 3)}  # here
            def forward(self, x):
                return self.heads["a"](self.body(x))
        fit(Heads())
    """,
    ("unregistered", "tensor", "gain"): """
        class Gain(nn.Module):
            def __init__(self):
                super().__init__()
                self.gain = torch.ones(20, requires_grad=True)  # here
            def forward(self, x):
                return x * self.gain
        fit(Net(Gain()))
    """,
    ("not-optimized", "second-model", "head.weight"): """
        body = mlp(5)
        head = nn.Linear(5, 3)  # here
        fit(body, lambda _: F.cross_entropy(head(body(X)), Y))
    """,
    ("not-optimized", "added-later", "3.weight"): """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        model.append(nn.Linear(3, 3))  # here
        fit(model, opt=opt)
    """,
    ("not-optimized", "no-step", "never takes a step"): """
        model = mlp()
        opt = SGD(model.parameters(), 0.1)  # here
        for _ in range(5):
            opt.zero_grad()
            F.cross_entropy(model(X), Y).backward()
    """,
    ("broadcast", "by-hand", "[48, 1] against [48]"): """
        model = mlp(1)
        fit(model, lambda _: ((model(X) - T) ** 2).mean())  # here
    """,
    ("broadcast", "mse", "[48, 48]"): """
        model, criterion = mlp(1), nn.MSELoss()
        fit(model, lambda _: criterion(model(X), T))  # here
    """,
    ("broadcast", "l1", "[48] against [48, 1]"): """
        model = mlp(1)
        fit(model, lambda _: F.l1_loss(model(X).squeeze(), T[:, None]))  # here
    """,
    ("broadcast", "weights", "[48, 48]"): """
        model, weight = mlp(), torch.rand(48, 1)
        def loss_of(step):
            each = F.cross_entropy(model(X), Y, reduction="none") * weight  # here
            return each.sum() / 48
        fit(model, loss_of)
    """,
    ("double-activation", "module", "softmax"): """
        model = nn.Sequential(mlp(), nn.Softmax(1))
        fit(model, lambda _: nn.CrossEntropyLoss()(model(X), Y))  # here
    """,
    ("double-activation", "reshaped", "softmax"): """
        model = mlp()
        def loss_of(step):
            p = model(X.view(4, 12, 6)).softmax(-1)  # here
            return F.cross_entropy(p.reshape(-1, 3), Y, label_smoothing=0.1)
        fit(model, loss_of)
    """,
    ("double-activation", "sigmoid", "sigmoid"): """
        model = mlp(1)
        def loss_of(step):
            p = torch.sigmoid(model(X))  # here
            return F.binary_cross_entropy_with_logits(p.squeeze(1), (T > 0).float())
        fit(model, loss_of)
    """,
    ("mixed-samples", "softmax", "dim 0"): """
        fit(Net(lambda h: h * h.softmax(0)))  # here
    """,
    ("mixed-samples", "mean", "mean"): """
        fit(Net(lambda h: (h - h.mean(0, keepdim=True)).relu()))  # here
    """,
    ("mixed-samples", "view", "view"): """
        fit(Net(lambda h: h.view(20, -1).t()))  # here
    """,
    ("mixed-samples", "outside", "log_softmax"): """
        model = mlp()
        fit(model, lambda _: F.nll_loss(F.log_softmax(model(X), dim=0), Y))  # here
    """,
    ("mixed-samples", "lstm", "batch_first"): """
        class Reader(nn.Module):
            def __init__(self):
                super().__init__()
                self.lstm, self.head = nn.LSTM(2, 5), nn.Linear(5, 3)
            def forward(self, x):
                out, _ = self.lstm(x.view(-1, 3, 2))  # here
                return self.head(out[:, -1])
        fit(Reader())
    """,
    ("wrong-backward", "factor", "33.3%"): """
        class Cube(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x**3
            @staticmethod
            def backward(ctx, g):
                return 2 * g * ctx.saved_tensors[0] ** 2
        fit(Net(lambda h: Cube.apply(h)))  # here
    """,
    ("wrong-backward", "float32-numpy", "Sine"): """
        class Sine(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, k):
                ctx.x, ctx.k = x.detach().numpy(), k
                return torch.from_numpy(np.sin(k * ctx.x)).float()
            @staticmethod
            def backward(ctx, g):
                return g * torch.from_numpy(np.cos(ctx.k * ctx.x)), None
        fit(Net(lambda h: Sine.apply(h, 2)))  # here
    """,
    ("wrong-backward", "second-argument", "argument 1"): """
        class Times(torch.autograd.Function):
            @staticmethod
            def forward(a, b):
                return a * b
            @staticmethod
            def setup_context(ctx, inputs, output):
                ctx.save_for_backward(*inputs)
            @staticmethod
            def backward(ctx, g):
                a, b = ctx.saved_tensors
                return g * b, -g * a
        fit(Net(lambda h: Times.apply(h, h.tanh())))  # here
    """,
    ("dead-units", "bias", "100%"): """
        model = Net(lambda h: F.relu(h))  # here
        nn.init.constant_(model.body.bias, -9)
        fit(model)
    """,
    ("dead-units", "late-convolution", "model.0"): """
        model = nn.Sequential(nn.Conv1d(1, 8, 3), nn.ReLU(True), nn.Flatten())
        def kill(step):
            if step == 20:
                model[0].bias.data -= 50
        fit(model, lambda _: F.cross_entropy(model(X[:, None]), Y), steps=60, after=kill)  # here
    """,
    ("saturated-units", "inputs", "tanh"): """
        model = Net(lambda h: torch.tanh(h))  # here
        fit(model, lambda _: F.cross_entropy(model(X * 255), Y))
    """,
    ("saturated-units", "by-hand", "sigmoid"): """
        w, v = (torch.randn(6, 20) * 20).requires_grad_(), torch.randn(20, 3, requires_grad=True)
        for _ in range(8):
            h = torch.sigmoid(X @ w + 1)  # here
            F.cross_entropy(h @ v, Y).backward()
            with torch.no_grad():
                for p in (w, v):
                    p -= 0.1 * p.grad
                    p.grad = None
    """,
    ("vanishing-gradient", "sigmoids", "model.0"): """
        pairs = [m for _ in range(9) for m in (nn.Linear(6, 6), nn.Sigmoid())]  # here
        model = nn.Sequential(*pairs, mlp())
        fit(model, opt=SGD(model.parameters(), 0.1))
    """,
    ("exploding-gradient", "large-weights", "explodes"): """
        model = nn.Sequential(*[nn.Linear(6, 6) for _ in range(12)])  # here
        for layer in model:
            nn.init.normal_(layer.weight, std=2)
        fit(model, opt=Adam(model.parameters()))
    """,
    ("large-steps", "adam", "rate is 3"): """
        model = mlp(3, nn.GELU, nn.Linear(20, 20), nn.GELU())
        fit(model, opt=Adam(model.parameters(), 3.0))  # here
    """,
    ("large-steps", "sgd", "rate is 2"): """
        model = nn.Linear(6, 1)
        fit(model, lambda _: F.mse_loss(model(X)[:, 0], T), SGD(model.parameters(), 2.0))  # here
    """,
    ("small-steps", "sgd", "1e-07"): """
        model = mlp()
        fit(model, opt=SGD(model.parameters(), 1e-7))  # here
    """,
    ("small-steps", "adam", "1e-08"): """
        model = mlp()
        fit(model, opt=Adam(model.parameters(), 1e-8))  # here
    """,
    ("non-finite", "data", "[7, 2]"): """
        X[7, 2] = float("nan")
        model = mlp()
        fit(model, lambda _: F.cross_entropy(model(X), Y))  # here
    """,
    ("non-finite", "late-data", "[7, 2]"): """
        model, bad = mlp(), X.clone()
        bad[7, 2] = float("nan")
        fit(model, lambda s: F.cross_entropy(model(bad if s == 19 else X), Y), steps=22)  # here
    """,
    ("non-finite", "log", "made by log"): """
        fit(Net(lambda h: h.log()))  # here
    """,
    ("non-finite", "overflow", "infinity is made by exp"): """
        fit(Net(lambda h: (h * 200).exp()))  # here
    """,
    ("non-finite", "late-log", "LogBackward0"): """
        model = mlp(1)
        def loss_of(step):
            out = (model(X).sigmoid() - int(step > 17)).log()  # here
            return -out.mean()
        fit(model, loss_of, steps=20)
    """,
    ("non-finite", "backward", "backward by SqrtBackward0"): """
        fit(Net(lambda h: (h * (h > 0)).sqrt()))  # here
    """,
    ("scheduler", "never", "first rate was 0.01"): """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        schedule = lr_scheduler.StepLR(opt, 2)  # here
        fit(model, opt=opt)
    """,
    ("scheduler", "dropped", "never stepped"): """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        lr_scheduler.ReduceLROnPlateau(opt)  # here
        fit(model, opt=opt)
    """,
    ("scheduler", "each-batch", "the last 1e-11"): """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        schedule = lr_scheduler.StepLR(opt, 3)  # here
        fit(model, opt=opt, steps=30, after=lambda _: schedule.step())
    """,
    ("scheduler", "cosine", "T_max"): """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        schedule = lr_scheduler.CosineAnnealingLR(opt, 4)  # here
        fit(model, opt=opt, steps=30, after=lambda _: schedule.step())
    """,
    ("kept-history", "list", "history"): """
        model, history = mlp(), []
        def loss_of(step):
            loss = F.cross_entropy(model(X), Y)
            history.append(loss)  # here
            return loss
        fit(model, loss_of)
    """,
    ("kept-history", "total", "total"): """
        def main():
            model, total = mlp(), 0
            opt = SGD(model.parameters(), 0.1)
            for _ in range(8):
                loss = F.cross_entropy(model(X), Y)
                opt.zero_grad()
                (loss / 2).backward()
                opt.step()
                total += loss  # here
        main()
    """,
    ("wrong-mode", "no-eval", "evaluated in training mode"): """
        model = mlp(3, nn.ReLU, nn.Dropout())
        fit(model, steps=20)
        with torch.no_grad():
            out = model(X)  # here
        print((out.argmax(1) == Y).float().mean().item())
    """,
    ("wrong-mode", "no-eval-each-step", "model.2"): """
        model = mlp(3, nn.ReLU, nn.BatchNorm1d(20))
        @torch.inference_mode()
        def score(step):
            return float(F.cross_entropy(model(X), Y))  # here
        fit(model, after=score)
    """,
    ("wrong-mode", "no-train", "model.eval()"): """
        model = mlp(3, nn.ReLU, nn.Dropout())
        def score(step):
            if step == 25:
                model.eval()
        fit(model, lambda _: F.cross_entropy(model(X), Y), steps=30, after=score)  # here
    """,
    ("wrong-mode", "functional", "training=self.training"): """
        model = Net(lambda h: F.dropout(h))  # here
        fit(model)
        with torch.no_grad():
            print(model.eval()(X).sum())
    """,
    ("numpy-write", "buffer", "288 of 288"): """
        model, buffer = mlp(), X.numpy().copy()
        def loss_of(step):
            loss = F.cross_entropy(model(torch.from_numpy(buffer)), Y)
            buffer[:] = np.random.default_rng(step).normal(size=(48, 6))  # here
            return loss
        fit(model, loss_of)
    """,
    ("numpy-write", "activation", "TanhBackward0"): """
        def shown(h):
            h = h.tanh()
            h.detach().numpy()[0] *= 255  # here
            return h
        fit(Net(shown))
    """,
    ("uncleared-gradient", "clipped", "zero_grad"): """
        model = mlp()
        opt = SGD(model.parameters(), 0.1)
        for _ in range(8):
            F.cross_entropy(model(X), Y).backward()  # here
            opt.step()
    """,
    ("warning", "lost-write", "This write is lost"): """
        X[[0, 1]].zero_()  # here
        fit(mlp())
    """,
}


@pytest.mark.parametrize("case", PATIENTS, ids=lambda case: f"{case[0]}-{case[1]}")
def test_the_mistake_is_found(case, tmp_path):
    kind, _, words = case

    findings = examined(tmp_path, PATIENTS[case]).findings

    assert [finding.kind for finding in findings] == [kind]
    (finding,) = findings
    assert finding.source.endswith("# here"), finding.source
    assert words in f"{finding.title} {finding.evidence} {finding.repair}", finding
