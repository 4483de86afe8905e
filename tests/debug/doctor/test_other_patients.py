"""More mistakes, in deep, recurrent, adversarial and reinforcement learning."""

import pytest
from support.patients import examined

# By the kind of the first finding, a name, and some words that the finding must have.
PATIENTS = {
    ("vanishing-gradient", "sigmoids-by-hand", "vanishes"): """
        layers = nn.ModuleList(nn.Linear(6, 6) for _ in range(9))  # here
        def loss_of(step):
            h = X
            for layer in layers[:-1]:
                h = layer(h).sigmoid()
            return F.cross_entropy(layers[-1](h), Y)
        fit(layers, loss_of, SGD(layers.parameters(), 0.1), steps=40)
    """,
    ("vanishing-gradient", "under-adam", "vanishes"): """
        layers = [nn.Linear(32 if k else 6, 32) for k in range(12)]  # here
        blocks = [nn.Sequential(layer, nn.Sigmoid()) for layer in layers]
        model = nn.Sequential(*blocks, nn.Linear(32, 3))
        fit(model, opt=Adam(model.parameters()), steps=100)
    """,
    ("vanishing-gradient", "deep-relus", "vanishes"): """
        layers = [nn.Linear(32 if k else 6, 32) for k in range(24)]  # here
        blocks = [nn.Sequential(layer, nn.ReLU()) for layer in layers]
        model = nn.Sequential(*blocks, nn.Linear(32, 3))
        fit(model, opt=SGD(model.parameters(), 0.05), steps=20)
    """,
    ("vanishing-gradient", "tiny-weights", "vanishes"): """
        layers = [nn.Linear(32 if k else 6, 32) for k in range(8)]  # here
        blocks = [nn.Sequential(layer, nn.Tanh()) for layer in layers]
        model = nn.Sequential(*blocks, nn.Linear(32, 3))
        for block in blocks:
            nn.init.normal_(block[0].weight, std=0.01)
        fit(model, opt=SGD(model.parameters(), 0.1))
    """,
    ("vanishing-gradient", "tiny-weights-and-no-bias", "vanishes"): """
        layers = [nn.Linear(32 if k else 6, 32) for k in range(8)]  # here
        model = nn.Sequential(*[m for each in layers for m in (each, nn.Tanh())], nn.Linear(32, 3))
        for layer in model[::2]:
            nn.init.normal_(layer.weight, std=0.01), nn.init.zeros_(layer.bias)
        fit(model, opt=SGD(model.parameters(), 0.1))
    """,
    ("vanishing-gradient", "convolutions", "vanishes"): """
        layers = [nn.Conv1d(4 if k else 1, 4, 3, padding=1) for k in range(8)]  # here
        blocks = [nn.Sequential(layer, nn.Sigmoid()) for layer in layers]
        model = nn.Sequential(nn.Unflatten(1, (1, 6)), *blocks, nn.Flatten(), nn.Linear(24, 3))
        fit(model, opt=SGD(model.parameters(), 0.1))
    """,
    ("vanishing-gradient", "underflow", "vanishes"): """
        blocks = [nn.Sequential(nn.Linear(6, 6), nn.Sigmoid()) for k in range(60)]  # here
        model = nn.Sequential(*blocks, nn.Linear(6, 3))
        fit(model, opt=SGD(model.parameters(), 0.1))
    """,
    ("exploding-gradient", "large-weights", "explodes"): """
        layers = [nn.Linear(32 if k else 6, 32) for k in range(12)]
        pairs = [m for each in layers for m in (each, nn.ReLU())]
        model = nn.Sequential(*pairs, nn.Linear(32, 3))  # here
        for layer in layers:
            nn.init.normal_(layer.weight)
        fit(model, opt=Adam(model.parameters()))
    """,
    ("exploding-gradient", "through-time", "explodes"): """
        rnn, head = nn.RNN(6, 64), nn.Linear(64, 3)  # here
        nn.init.normal_(rnn.weight_hh_l0, std=0.5)
        model, x = nn.ModuleList([rnn, head]), torch.randn(100, 8, 6)
        fit(model, lambda _: F.cross_entropy(head(rnn(x)[0][-1]), Y[:8]), Adam(model.parameters()))
    """,
    ("exploding-gradient", "chaotic-tanh", "explodes"): """
        layers = [nn.Linear(64 if k else 6, 64) for k in range(40)]  # here
        model = nn.Sequential(*[m for each in layers for m in (each, nn.Tanh())], nn.Linear(64, 3))
        for layer in layers:
            nn.init.normal_(layer.weight, std=0.35)
        fit(model, opt=Adam(model.parameters()))
    """,
    ("constant-term", "term-of-rebuilt-losses", "tensor("): """
        model = mlp()
        def loss_of(step):
            penalty = torch.tensor([p.square().sum() for p in model.parameters()]).sum()  # here
            return F.cross_entropy(model(X), Y) + 0.01 * penalty
        fit(model, loss_of)
    """,
    ("constant-term", "rebuilt-beside-a-sound-term", "tensor("): """
        model = mlp()
        def loss_of(step):
            out = model(X)
            terms = torch.tensor([out.mean() ** 2, out.std()])  # here
            loss = F.cross_entropy(out, Y)
            loss += terms.mean() / 2
            return loss
        fit(model, loss_of)
    """,
    ("lost-write", "named-copy", "part"): """
        def middle(h):
            h = h.clone()
            part = h[Y == 0]
            part[:, 0] = 0  # here
            return h.relu()
        fit(Net(middle))
    """,
    ("lost-write", "pruning", "small"): """
        model = mlp()
        def prune(step):
            with torch.no_grad():
                small = model[0].weight[model[0].weight.abs() < 0.1]
                small.zero_()  # here
        fit(model, after=prune)
    """,
    ("lost-write", "top-level", "rows"): """
        rows = X[[0, 2]]
        rows *= 0  # here
        fit(mlp())
    """,
    ("scheduler", "restarted", "afresh"): """
        model = mlp()
        opt = Adam(model.parameters(), 0.01)
        schedule = lr_scheduler.LambdaLR(opt, lambda step: (step + 1) / 20)
        fit(model, opt=opt, after=lambda step: schedule.step())
        saved, opt = opt.state_dict(), Adam(model.parameters(), 0.01)
        schedule = lr_scheduler.LambdaLR(opt, lambda step: (step + 1) / 20)  # here
        opt.load_state_dict(saved)
        fit(model, opt=opt, after=lambda step: schedule.step())
    """,
    ("scheduler", "made-after-a-load", "afresh"): """
        model = mlp()
        opt = SGD(model.parameters(), 0.1, 0.9)
        schedule = lr_scheduler.CosineAnnealingLR(opt, 20)
        fit(model, opt=opt, after=lambda step: schedule.step())
        saved, opt = opt.state_dict(), SGD(model.parameters(), 0.1, 0.9)
        opt.load_state_dict(saved)
        schedule = lr_scheduler.CosineAnnealingLR(opt, 20)  # here
        fit(model, opt=opt, after=lambda step: schedule.step())
    """,
    ("broadcast", "dqn", "[48, 1]"): """
        q = mlp()
        def loss_of(step):
            wanted = T + 0.9 * q(X).max(1)[0].detach()
            return (q(X).gather(1, Y[:, None]) - wanted).pow(2).mean()  # here
        fit(q, loss_of)
    """,
    ("broadcast", "advantage", "[48, 1]"): """
        actor, critic = mlp(), mlp(1)
        def loss_of(step):
            advantage = T[:, None] - critic(X)
            chosen = torch.distributions.Categorical(logits=actor(X)).log_prob(Y)
            return advantage.square().mean() - (chosen * advantage.detach()).mean()  # here
        fit(nn.ModuleList([actor, critic]), loss_of)
    """,
    ("broadcast", "target-of-dqn", "[48, 1]"): """
        q = mlp()
        def loss_of(step):
            wanted = T.view(-1, 1) + 0.9 * q(X).max(1)[0].detach()  # here
            return (q(X).gather(1, Y[:, None]) - wanted).pow(2).mean()
        fit(q, loss_of)
    """,
    ("no-gradient", "sample", "model.0.0.weight"): """
        encoder, decoder = mlp(6), mlp(6)
        def loss_of(step):
            z = torch.distributions.Normal(encoder(X), 0.1).sample()  # here
            return F.mse_loss(decoder(z), X)
        fit(nn.ModuleList([encoder, decoder]), loss_of)
    """,
    ("no-gradient", "detached-fake", "G."): """
        G, D = mlp(6), mlp(1)
        for_g, for_d = Adam(G.parameters()), Adam(D.parameters())
        for step in range(8):
            fake = G(torch.randn(48, 6)).detach()  # here
            for_d.zero_grad()
            (F.softplus(-D(X)) + F.softplus(D(fake))).mean().backward()
            for_d.step()
            for_g.zero_grad()
            F.softplus(-D(fake)).mean().backward()
            for_g.step()
    """,
    ("unregistered", "made-in-forward", "anew"): """
        def middle(h):
            return nn.Linear(20, 20)(h).relu()  # here
        fit(Net(middle))
    """,
    ("mixed-samples", "two-directions", "[2, 12, 5]"): """
        class Reader(nn.Module):
            def __init__(self):
                super().__init__()
                self.rnn = nn.LSTM(6, 5, batch_first=True, bidirectional=True)
                self.head = nn.Linear(10, 3)
            def forward(self, x):
                _, (h, c) = self.rnn(x)
                return self.head(h.view(len(x), -1))  # here
        model = Reader()
        fit(model, lambda _: F.cross_entropy(model(X.view(12, 4, 6)), Y[:12]))
    """,
    ("mixed-samples", "attention", "MultiheadAttention"): """
        class Encoder(nn.Module):
            def __init__(self):
                super().__init__()
                self.attend, self.head = nn.MultiheadAttention(6, 2), nn.Linear(6, 3)
            def forward(self, x):
                x = x + self.attend(x, x, x)[0]  # here
                return self.head(x.mean(1))
        model = Encoder()
        fit(model, lambda _: F.cross_entropy(model(X.view(12, 4, 6)), Y[:12]))
    """,
}


@pytest.mark.parametrize("case", PATIENTS, ids=lambda case: f"{case[0]}-{case[1]}")
def test_the_mistake_is_found_first(case, tmp_path):
    kind, _, words = case

    finding = examined(tmp_path, PATIENTS[case]).findings[0]

    assert finding.kind == kind
    assert finding.source.endswith("# here"), finding.source
    assert words in f"{finding.title} {finding.evidence} {finding.repair}", finding
