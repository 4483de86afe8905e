"""Sound scripts of other kinds than a classifier get no finding."""

import pytest
from support.patients import examined

SOUND = {
    "sequence-first-last-step": """
        class Tagger(nn.Module):
            def __init__(self):
                super().__init__()
                self.rnn, self.head = nn.LSTM(6, 12), nn.Linear(12, 3)
            def forward(self, x):
                return self.head(self.rnn(x)[0][-1])
        model = Tagger()
        fit(model, lambda _: F.cross_entropy(model(X.view(4, 12, 6)), Y[:12]))
    """,
    "sequence-first-words": """
        class Words(nn.Module):
            def __init__(self):
                super().__init__()
                self.embed, self.rnn, self.head = nn.Embedding(9, 8), nn.GRU(8, 8), nn.Linear(8, 9)
            def forward(self, ids, state):
                out, state = self.rnn(self.embed(ids), state)
                return self.head(out).view(-1, 9).log_softmax(1), state
        model, ids, state = Words(), torch.randint(9, (8, 5)), torch.zeros(1, 5, 8)
        for _ in range(8):
            model.zero_grad()
            out, state = model(ids[:-1], state.detach())
            F.nll_loss(out, ids[1:].flatten()).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.25)
            for p in model.parameters():
                p.data.add_(p.grad, alpha=-2)
    """,
    "sequence-first-attention": """
        class Attend(nn.Module):
            def __init__(self):
                super().__init__()
                self.rnn, self.score, self.head = nn.GRU(6, 8), nn.Linear(8, 1), nn.Linear(8, 3)
            def forward(self, x):
                h = self.rnn(x)[0]
                return self.head((self.score(h).softmax(0) * h).sum(0))
        model = Attend()
        fit(model, lambda _: F.cross_entropy(model(X.view(4, 12, 6)), Y[:12]))
    """,
    "one-sequence": """
        class Tagger(nn.Module):
            def __init__(self):
                super().__init__()
                self.embed, self.rnn, self.head = nn.Embedding(9, 6), nn.LSTM(6, 6), nn.Linear(6, 3)
            def forward(self, ids):
                out = self.rnn(self.embed(ids).view(len(ids), 1, -1))[0]
                return F.log_softmax(self.head(out.view(len(ids), -1)), dim=1)
        model, ids = Tagger(), torch.randint(9, (7,))
        fit(model, lambda _: F.nll_loss(model(ids), ids % 3))
    """,
    "sequence-first-transformer": """
        layer = nn.TransformerEncoderLayer(6, 2, 16)
        model = nn.Sequential(nn.TransformerEncoder(layer, 2), nn.Linear(6, 3))
        fit(model, lambda _: F.cross_entropy(model(X.view(4, 12, 6)).flatten(0, 1), Y))
    """,
    "two-directions": """
        class Reader(nn.Module):
            def __init__(self):
                super().__init__()
                self.rnn = nn.LSTM(6, 5, 2, batch_first=True, bidirectional=True)
                self.head = nn.Linear(45, 3)
            def forward(self, x):
                _, (h, c) = self.rnn(x)
                last = h.view(2, 2, len(x), 5)[-1]
                parts = h.transpose(0, 1).reshape(len(x), -1), *last, c[-1], c.mean(0), c[0]
                return self.head(torch.cat(parts, 1))
        model = Reader()
        fit(model, lambda _: F.cross_entropy(model(X.view(12, 4, 6)), Y[:12]))
    """,
    "thawed-at-the-end": """
        model = Net(torch.relu)
        model.body.requires_grad_(False)
        fit(model)
        model.requires_grad_(True)
    """,
    "deep-set": """
        class Equivariant(nn.Module):
            def __init__(self):
                super().__init__()
                self.each, self.all, self.head = nn.Linear(6, 9), nn.Linear(6, 9), nn.Linear(9, 3)
            def forward(self, points):
                return self.head((self.each(points) + self.all(points.mean(0, True))).relu())
        fit(Equivariant())
    """,
    "bag-of-instances": """
        class Bag(nn.Module):
            def __init__(self):
                super().__init__()
                self.body, self.attend, self.head = mlp(8), nn.Linear(8, 1), nn.Linear(8, 1)
            def forward(self, x):
                h = self.body(x)
                weights = F.softmax(self.attend(h).t(), dim=1)
                return self.head(weights @ h).sigmoid(), weights
        model = Bag()
        fit(model, lambda s: F.mse_loss(model(X + s)[0], torch.ones(1, 1) * s / 8))
    """,
    "graph-with-a-global-node": """
        class Graph(nn.Module):
            def __init__(self):
                super().__init__()
                self.first, self.head = nn.Linear(6, 12), nn.Linear(12, 3)
            def forward(self, x, edges):
                h = self.first(x).relu()
                h = h.index_add(0, edges[1], h[edges[0]])
                return self.head(h - h.mean(0))
        model, edges = Graph(), torch.randint(48, (2, 90))
        fit(model, lambda _: F.cross_entropy(model(X, edges)[:30], Y[:30]))
    """,
    "graph-attention": """
        class Attention(nn.Module):
            def __init__(self):
                super().__init__()
                self.w, self.a = nn.Linear(6, 3), nn.Parameter(torch.randn(6, 1))
            def forward(self, x, adjacent):
                h = self.w(x)
                e = F.leaky_relu(h @ self.a[:3] + (h @ self.a[3:]).T)
                return torch.where(adjacent, e, -9e15).softmax(0).T @ h
        model, adjacent = Attention(), (torch.rand(48, 48) < 0.1) | torch.eye(48).bool()
        fit(model, lambda _: F.cross_entropy(model(X, adjacent), Y))
    """,
    "clip": """
        class Towers(nn.Module):
            def __init__(self):
                super().__init__()
                self.a, self.b, self.scale = mlp(8), mlp(8), nn.Parameter(torch.tensor(2.6))
            def forward(self, x, y):
                scores = F.normalize(self.a(x)) @ F.normalize(self.b(y)).T * self.scale.exp()
                return -(scores.log_softmax(0).diag() + scores.log_softmax(1).diag()).mean()
        model = Towers()
        fit(model, lambda _: model(X, X.flip(1)))
    """,
    "clip-by-cross-entropy": """
        class Towers(nn.Module):
            def __init__(self):
                super().__init__()
                self.a, self.b = mlp(8), mlp(8)
            def forward(self, x, y):
                scores, own = self.a(x) @ self.b(y).T, torch.arange(len(x))
                return F.cross_entropy(scores, own) + F.cross_entropy(scores.T, own)
        model = Towers()
        fit(model, lambda _: model(X, X.flip(1)))
    """,
    "barlow-twins": """
        class Twins(nn.Module):
            def __init__(self):
                super().__init__()
                self.net = mlp(8)
            def forward(self, a, b):
                a, b = ((z - z.mean(0)) / z.std(0) for z in (self.net(a), self.net(b)))
                return (a.T @ b / len(a) - torch.eye(8)).square().sum()
        model = Twins()
        fit(model, lambda _: model(X, X + torch.randn_like(X) / 9))
    """,
    "supervised-contrast": """
        model = mlp(8)
        def loss_of(step):
            z = F.normalize(model(X))
            scores = z @ z.T / 0.1
            scores = scores - scores.max(1, keepdim=True)[0].detach()
            same = (Y.view(-1, 1) == Y).float()
            return -(same * (scores - scores.exp().sum(1, keepdim=True).log())).sum(1).mean()
        fit(model, loss_of)
    """,
    "squared-distances": """
        model = mlp(8)
        def loss_of(step):
            z = model(X)
            far = z.square().sum(1, keepdim=True) + z.square().sum(1) - 2 * z @ z.T
            return (far - torch.cdist(X, X) ** 2).square().mean()
        fit(model, loss_of)
    """,
    "pairwise-ranking": """
        model = mlp(1)
        def loss_of(step):
            s = model(X)
            return F.softplus(s[Y == 0] - s[Y == 1].squeeze(1)).mean()
        fit(model, loss_of)
    """,
    "byol": """
        online, predictor = mlp(6, nn.ReLU, nn.BatchNorm1d(20)), mlp(6)
        target = copy.deepcopy(online)
        def loss_of(step):
            with torch.no_grad():
                z = target(X + torch.randn_like(X) / 9)
            return -F.cosine_similarity(predictor(online(X)), z).mean()
        def follow(step):
            for t, o in zip(target.parameters(), online.parameters()):
                t.data = 0.99 * t.data + 0.01 * o.data
        fit(nn.ModuleList([online, predictor]), loss_of, after=follow)
    """,
    "reinforce-with-dropout": """
        policy = nn.Sequential(mlp(2, nn.ReLU, nn.Dropout(0.6)), nn.Softmax(1))
        def loss_of(step):
            chances = [torch.distributions.Categorical(policy(x[None])) for x in X[:9]]
            actions = [each.sample() for each in chances]
            returns = torch.tensor([float(a.item()) for a in actions]) - 0.5
            return sum(-c.log_prob(a) * r for c, a, r in zip(chances, actions, returns))
        fit(policy, loss_of)
    """,
    "returns-from-values": """
        actor, critic = mlp(2), mlp(1)
        def loss_of(step):
            values = [critic(x)[0] for x in X[:9]]
            returns = torch.tensor([1 + 0.9 * v for v in values[1:]])
            advantage = returns - torch.stack(values[:-1])
            chosen = actor(X[:8]).log_softmax(1)[:, 0]
            return advantage.square().mean() - (chosen * advantage.detach()).mean()
        fit(nn.ModuleList([actor, critic]), loss_of)
    """,
    "acting-with-dropout": """
        q = mlp(3, nn.ReLU, nn.Dropout(0.1))
        target = copy.deepcopy(q).eval()
        def loss_of(step):
            q.eval()
            with torch.no_grad():
                action = q(X[:1]).argmax().item()
            q.train()
            wanted = target(X).detach()
            wanted[:, action] = T
            return F.smooth_l1_loss(q(X), wanted)
        fit(q, loss_of)
    """,
    "ppo-with-rollouts": """
        actor, critic, spread = mlp(2, nn.Tanh), mlp(1, nn.Tanh), nn.Parameter(torch.zeros(1, 2))
        opt = Adam([*actor.parameters(), *critic.parameters(), spread], 3e-4, eps=1e-5)
        policy = lambda x: torch.distributions.Normal(actor(x), spread.exp())
        for round in range(4):
            opt.param_groups[0]["lr"] = 3e-4 * (1 - round / 4)
            with torch.no_grad():
                actions = policy(X).sample()
                old, gain = policy(X).log_prob(actions).sum(1), T - critic(X).flatten()
            for rows in torch.randperm(48).split(16):
                ratio = (policy(X[rows]).log_prob(actions[rows]).sum(1) - old[rows]).exp()
                a = gain[rows]
                loss = torch.max(-a * ratio, -a * ratio.clamp(0.8, 1.2)).mean()
                opt.zero_grad()
                (loss + F.mse_loss(critic(X[rows]).view(-1), T[rows])).backward()
                opt.step()
    """,
    "td3": """
        actor, q = nn.Sequential(mlp(6), nn.Tanh()), mlp(1)
        slow = mlp(1)
        for s, p in zip(slow.parameters(), q.parameters()):
            s.data.copy_(p.data)
        for_actor, for_q = Adam(actor.parameters()), Adam(q.parameters())
        for step in range(12):
            for_q.zero_grad()
            F.mse_loss(q(X), T[:, None] + 0.9 * slow(actor(X)).detach()).backward()
            for_q.step()
            if step % 2:
                for_actor.zero_grad()
                (-q(actor(X)).mean()).backward()
                for_actor.step()
    """,
    "reptile": """
        model = mlp()
        for task in range(5):
            inner = copy.deepcopy(model)
            fit(inner, opt=SGD(inner.parameters(), 0.05), steps=3)
            with torch.no_grad():
                for p, q in zip(model.parameters(), inner.parameters()):
                    p += 0.1 * (q - p)
    """,
    "first-order-maml": """
        model = mlp()
        outer = Adam(model.parameters(), 0.01)
        for step in range(8):
            outer.zero_grad()
            for task in range(6):
                inner = copy.deepcopy(model)
                fit(inner, opt=SGD(inner.parameters(), 0.05), steps=1)
                grads = torch.autograd.grad(F.cross_entropy(inner(X), Y), inner.parameters())
                for p, g in zip(model.parameters(), grads):
                    p.grad = g if p.grad is None else p.grad + g
            outer.step()
    """,
    "sharpness-aware": """
        model = mlp(3, nn.ReLU, nn.BatchNorm1d(20))
        opt = SGD(model.parameters(), 0.1)
        for step in range(8):
            F.cross_entropy(model(X), Y).backward()
            moves = [0.05 * p.grad for p in model.parameters()]
            torch._foreach_add_([p.data for p in model.parameters()], moves)
            opt.zero_grad()
            F.cross_entropy(model(X), Y).backward()
            torch._foreach_sub_([p.data for p in model.parameters()], moves)
            opt.step()
            opt.zero_grad()
    """,
    "adversarial-training": """
        model = mlp(3, nn.ReLU, nn.Dropout(0.1))
        def loss_of(step):
            model.eval()
            x = X.clone()
            for _ in range(3):
                x.requires_grad_()
                F.cross_entropy(model(x), Y).backward()
                x = (x + 0.01 * x.grad.sign()).detach()
            model.train()
            return F.cross_entropy(model(x), Y)
        fit(model, loss_of)
    """,
    "long-accumulation": """
        model = mlp()
        opt, total = Adam(model.parameters(), 0.01), 0
        schedule = lr_scheduler.LambdaLR(opt, lambda s: min(s / 4000, 1))
        for step in range(300):
            loss = F.cross_entropy(model(X[:4]), Y[:4]) / 75
            loss.backward()
            total += loss.detach()
            if step % 75 == 74:
                opt.step(), schedule.step(), opt.zero_grad()
    """,
    "averaged-weights": """
        from glassgrad.optim import swa_utils
        model = mlp(3, nn.ReLU, nn.BatchNorm1d(20), nn.Dropout())
        mean = swa_utils.AveragedModel(model, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(0.9))
        opt = SGD(model.parameters(), 0.1)
        first, later = lr_scheduler.CosineAnnealingLR(opt, 10), swa_utils.SWALR(opt, 0.05)
        fit(model, opt=opt, after=lambda s: (first.step(), mean.update_parameters(model)))
        swa_utils.update_bn([X], mean)
        with torch.no_grad():
            print(mean.eval()(X).sum())
    """,
    "warm-up-by-hand": """
        model = mlp()
        opt = Adam(model.parameters(), 0)
        def rate(step):
            opt.param_groups[0]["lr"] = 1e-7 * step
        fit(model, opt=opt, after=rate)
    """,
    "linear-decay-to-zero": """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        parts = [lr_scheduler.LinearLR(opt, 1e-8, 1, 15), lr_scheduler.PolynomialLR(opt, 15, 2)]
        schedule = lr_scheduler.SequentialLR(opt, parts, [15])
        fit(model, opt=opt, steps=30, after=lambda step: schedule.step())
    """,
    "range-test": """
        model = mlp()
        opt = SGD(model.parameters(), 1e-8)
        schedule = lr_scheduler.ExponentialLR(opt, 1.8)
        fit(model, opt=opt, steps=30, after=lambda step: schedule.step())
    """,
    "warm-restarts-by-cosine": """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        schedule = lr_scheduler.CosineAnnealingWarmRestarts(opt, 1)
        fit(model, opt=opt, steps=40, after=lambda step: schedule.step(step / 8))
    """,
    "style-transfer": """
        features = mlp(8, nn.ReLU, nn.Dropout()).eval()
        image, style = X.clone().requires_grad_(), features(X.flip(1)).detach()
        opt = torch.optim.LBFGS([image], max_iter=4)
        def closure():
            opt.zero_grad()
            f = features(image)
            loss = 1e6 * F.mse_loss(f.T @ f, style.T @ style)
            loss.backward()
            return loss
        features.requires_grad_(False)
        for _ in range(6):
            opt.step(closure)
    """,
    "vq-vae": """
        encoder, decoder, book = mlp(6), mlp(6), nn.Embedding(16, 6)
        def loss_of(step):
            z = encoder(X)
            far = z.square().sum(1, keepdim=True) + book.weight.square().sum(1)
            q = book((far - 2 * z @ book.weight.T).argmin(1))
            kept = F.mse_loss(q, z.detach()) + F.mse_loss(z, q.detach()) / 4
            return kept + F.mse_loss(decoder(z + (q - z).detach()), X)
        fit(nn.ModuleList([encoder, decoder, book]), loss_of)
    """,
    "mixture-of-experts": """
        class Experts(nn.Module):
            def __init__(self):
                super().__init__()
                self.gate, self.experts = nn.Linear(6, 4), nn.ModuleList(mlp() for _ in range(4))
            def forward(self, x):
                chances, out = self.gate(x).softmax(-1), torch.zeros(len(x), 3)
                weight, choice = chances.max(-1)
                for index, expert in enumerate(self.experts):
                    rows = choice == index
                    out[rows] += weight[rows, None] * expert(x[rows])
                return out, chances.mean(0).square().sum()
        model = Experts()
        fit(model, lambda _: F.cross_entropy((r := model(X))[0], Y) + r[1].mean())
    """,
    "minibatch-deviation": """
        def deviation(h):
            return torch.cat([h[:, 1:], h.std(0).mean().expand(len(h), 1)], 1)
        fit(Net(deviation))
    """,
    "euler-ode": """
        field, path = mlp(6, nn.Tanh), X.cumsum(0) / 20
        def loss_of(step):
            y, ys = path[:8], []
            for _ in range(10):
                ys.append(y := y + 0.1 * field(y))
            return F.l1_loss(torch.stack(ys), torch.stack([path[k : k + 8] for k in range(10)]))
        fit(field, loss_of, torch.optim.RMSprop(field.parameters(), 1e-3))
    """,
    "polynomial-by-hand": """
        x = torch.linspace(-3.14, 3.14, 2000)
        weights = [torch.randn((), requires_grad=True) for _ in range(4)]
        for step in range(60):
            (sum(w * x**k for k, w in enumerate(weights)) - x.sin()).pow(2).sum().backward()
            with torch.no_grad():
                for w in weights:
                    w -= 1e-6 * w.grad
                    w.grad = None
    """,
    "dropout-in-a-sampler": """
        model = mlp(6, nn.ReLU, nn.Dropout())
        def loss_of(step):
            with torch.no_grad():
                sure, labels = model(X).softmax(1).max(1)
            print((sure > 0.2).float().mean().item())
            return (F.cross_entropy(model(X), labels, reduction="none") * (sure > 0.2)).mean()
        fit(model, loss_of)
    """,
    "logged-losses": """
        model = mlp()
        def loss_of(step):
            parts = [F.cross_entropy(model(X), Y), model[0].weight.square().mean()]
            print(torch.tensor(parts).mean())
            return sum(parts)
        fit(model, loss_of)
    """,
    "weights-from-losses": """
        model = mlp()
        def loss_of(step):
            parts = [F.cross_entropy(model(X), Y), model[0].weight.square().mean()]
            return (torch.tensor(parts).softmax(0) * torch.stack(parts)).sum()
        fit(model, loss_of)
    """,
    "edited-batch": """
        model = mlp()
        def loss_of(step):
            rows = torch.randperm(48)[:16]
            batch, spare = X[rows], X[rows]
            batch[:, 5] = 0
            spare.mul_(2)
            print(spare.tolist())
            return F.cross_entropy(model(batch), Y[rows])
        fit(model, loss_of)
    """,
    "copy-of-a-copy": """
        def middle(h):
            h = h[torch.arange(48)]
            row = h[0]
            row *= 0
            return h.relu()
        fit(Net(middle))
    """,
    "written-back": """
        def middle(h):
            h, rows = h.clone(), Y == 0
            part = h[rows]
            part[:, 0] = 0
            h[rows] = part
            return h.relu()
        fit(Net(middle))
    """,
}
RESUMED = """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        schedule = lr_scheduler.CosineAnnealingLR(opt, 20)
        fit(model, opt=opt, after=lambda step: schedule.step())
        saved, state = opt.state_dict(), schedule.state_dict()
        opt = Adam(model.parameters(), 0.01)
        {}
        fit(model, opt=opt, after=lambda step: schedule.step())
"""
NEW = "schedule = lr_scheduler.CosineAnnealingLR(opt, 20{})"
LOAD, LOAD_SCHEDULE = "opt.load_state_dict(saved)", "schedule.load_state_dict(state)"
for name, lines in {
    "resumed": [NEW.format(""), LOAD, LOAD_SCHEDULE],
    "resumed-in-the-other-order": [LOAD, NEW.format(""), LOAD_SCHEDULE],
    "resumed-by-last-epoch": [LOAD, NEW.format(", last_epoch=7")],
    "resumed-by-stepping": [NEW.format(""), LOAD, "[schedule.step() for _ in range(8)]"],
    "resumed-exponentially": [LOAD, "schedule = lr_scheduler.ExponentialLR(opt, 0.9)"],
    "resumed-by-an-offset": [
        LOAD,
        "schedule = lr_scheduler.LambdaLR(opt, lambda s: 0.7 - s / 20)",
    ],
    "second-phase": [
        LOAD,
        "opt.param_groups[0].update(lr=2e-3, initial_lr=2e-3)",
        NEW.format(""),
    ],
}.items():
    SOUND[name] = RESUMED.format("; ".join(lines))


@pytest.mark.parametrize("name", SOUND)
def test_it_gets_no_finding(name, tmp_path):
    assert [f"{f.title}: {f.evidence}" for f in examined(tmp_path, SOUND[name]).findings] == []
