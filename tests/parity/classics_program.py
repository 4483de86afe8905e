"""Well-known kinds of PyTorch program, small and seeded, in the idioms of their day.

Prints, as JSON, the numbers that each one reports.
"""

import copy
import inspect
import io
import json
import math
import traceback
import warnings
from collections import OrderedDict, deque

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim
from torch.autograd import Variable
from torch.distributions import Categorical
from torch.utils.data import Dataset, TensorDataset
from torch.utils.data.dataloader import DataLoader


def regression():
    W_target, b_target = torch.randn(4, 1) * 5, torch.randn(1) * 5
    fc = torch.nn.Linear(W_target.size(0), 1)
    for _ in range(20):
        x = torch.randn(32).unsqueeze(1)
        x = torch.cat([x**i for i in range(1, 5)], 1)
        fc.zero_grad()
        output = F.smooth_l1_loss(fc(Variable(x)), Variable(x.mm(W_target) + b_target.item()))
        output.backward()
        for param in fc.parameters():
            param.data.add_(-0.1 * param.grad)
        yield output.item()
    yield from (float(f"{w:+.2f}") for w in fc.weight.view(-1))


class Sequence(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.linear = nn.LSTMCell(1, 6), nn.Linear(6, 1)

    def forward(self, input, future=0):
        outputs = []
        h_t = c_t = torch.zeros(input.size(0), 6, dtype=torch.double)
        for input_t in [*input.split(1, dim=1), *[None] * future]:
            h_t, c_t = self.lstm(outputs[-1] if input_t is None else input_t, (h_t, c_t))
            outputs += [self.linear(h_t)]
        return torch.cat(outputs, dim=1)


def time_sequence_prediction():
    data = np.sin((np.arange(12) + np.random.randint(-9, 9, (5, 1))) / 3.0)
    input, target = torch.from_numpy(data[:, :-1]), torch.from_numpy(data[:, 1:])
    seq, criterion = Sequence().double(), nn.MSELoss()
    optimizer = optim.LBFGS(seq.parameters(), lr=0.8, max_iter=5)

    def closure():
        optimizer.zero_grad()
        loss = criterion(seq(input), target)
        loss.backward()
        return loss

    for _ in range(2):
        yield optimizer.step(closure).item()
    with torch.no_grad():
        yield from seq(input, future=3).detach().numpy()[0].tolist()


class RNNModel(nn.Module):
    def __init__(self, kind, tokens, width):
        super().__init__()
        self.drop, self.encoder = nn.Dropout(0.2), nn.Embedding(tokens, width)
        self.rnn = getattr(nn, kind)(width, width, 2, dropout=0.2)
        self.decoder = nn.Linear(width, tokens)
        self.decoder.weight = self.encoder.weight
        nn.init.uniform_(self.encoder.weight, -0.1, 0.1)
        self.decoder.bias.data.zero_()

    def forward(self, input, hidden):
        output, hidden = self.rnn(self.drop(self.encoder(input)), hidden)
        return F.log_softmax(self.decoder(self.drop(output)).view(-1, 11), dim=1), hidden


class TransformerModel(nn.Transformer):
    def __init__(self, tokens, width):
        super().__init__(d_model=width, nhead=2, dim_feedforward=16, num_encoder_layers=2)
        pe = torch.zeros(20, width)
        position = torch.arange(0, 20, dtype=torch.float).unsqueeze(1)
        div_term = torch.exp(torch.arange(0, width, 2).float() * (-math.log(10000.0) / width))
        pe[:, 0::2], pe[:, 1::2] = torch.sin(position * div_term), torch.cos(position * div_term)
        self.register_buffer("pe", pe.unsqueeze(0).transpose(0, 1))
        self.input_emb, self.decoder = nn.Embedding(tokens, width), nn.Linear(width, tokens)

    def forward(self, src, hidden):
        mask = torch.log(torch.tril(torch.ones(len(src), len(src)))).to(src.device)
        output = self.encoder(self.input_emb(src) * 3 + self.pe[: src.size(0), :], mask=mask)
        return F.log_softmax(self.decoder(output), dim=-1).view(-1, 11), torch.zeros(())


def repackage(h):
    return h.detach() if isinstance(h, torch.Tensor) else tuple(repackage(v) for v in h)


def language_model(model):
    data = torch.randint(11, (50,)).narrow(0, 0, 48).view(3, -1).t().contiguous()
    hidden = None
    for i in range(0, 15, 5):
        model.zero_grad()
        output, hidden = model(data[i : i + 5], hidden)
        hidden = repackage(hidden)
        loss = nn.NLLLoss()(output, data[i + 1 : i + 6].view(-1))
        loss.backward()
        yield float(torch.nn.utils.clip_grad_norm_(model.parameters(), 0.25))
        for p in model.parameters():
            p.data.add_(p.grad, alpha=-2)
        yield loss.item()
    file = io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    with torch.serialization.safe_globals([*{type(m) for m in model.modules()}, F.relu]):
        model = torch.load(file, map_location=torch.device("cpu")).eval()
    if hasattr(model, "rnn"):
        model.rnn.flatten_parameters()
    input = torch.randint(11, (1, 1), dtype=torch.long)
    with torch.no_grad():
        for _ in range(4):
            weights = model(input, None)[0][-1].squeeze().div(0.8).exp().cpu()
            word = torch.multinomial(weights, 1)[0]
            input = torch.cat([input, torch.Tensor([[word]]).long()], 0)
            yield list(range(11))[word]


def recurrent_language_models():
    for kind in ("LSTM", "GRU", "RNN"):
        yield from language_model(RNNModel(kind, 11, 8))


def transformer_language_model():
    with warnings.catch_warnings(action="ignore"):  # PyTorch recommends batch_first
        model = TransformerModel(11, 8)
    yield from language_model(model)


def mnist():
    model = nn.Sequential(
        *(nn.Conv2d(1, 4, 3, 1), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Dropout2d(0.25), nn.Flatten(), nn.Linear(36, 10), nn.LogSoftmax(dim=1)),
    )
    dataset = TensorDataset(torch.rand(24, 1, 8, 8), torch.randint(0, 10, (24,)))
    optimizer = optim.Adadelta(model.parameters(), lr=1.0)
    scheduler = optim.lr_scheduler.StepLR(optimizer, step_size=1, gamma=0.7)
    for _ in range(2):
        for data, target in DataLoader(dataset, batch_size=8, shuffle=True):
            optimizer.zero_grad()
            output = model(data)
            loss = F.nll_loss(output, target)
            loss.backward()
            optimizer.step()
            pred = output.data.max(1, keepdim=True)[1]
            yield from (loss.item(), pred.eq(target.data.view_as(pred)).cpu().sum().item())
        scheduler.step()


def vae():
    encoder, decoder = nn.Linear(16, 6), nn.Linear(3, 16)
    optimizer = optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=1e-2)
    for (x,) in DataLoader(TensorDataset(torch.rand(20, 4, 4)), batch_size=6, shuffle=True):
        optimizer.zero_grad()
        mu, logvar = encoder(x.view(-1, 16)).chunk(2, dim=1)
        std = logvar.mul(0.5).exp_()
        z = Variable(std.data.new(std.size()).normal_()).mul(std).add_(mu)
        recon = torch.sigmoid(decoder(z + torch.randn_like(std) * std))
        loss = F.binary_cross_entropy(recon, x.view(-1, 16), reduction="sum")
        loss += torch.sum(mu.pow(2).add_(logvar.exp()).mul_(-1).add_(1).add_(logvar)).mul_(-0.5)
        loss.backward()
        optimizer.step()
        yield loss.item()


def reinforce():
    policy = nn.Sequential(nn.Linear(4, 8), nn.Dropout(p=0.6), nn.ReLU(), nn.Linear(8, 3))
    optimizer = optim.Adam(policy.parameters(), lr=1e-2)
    for _ in range(3):
        saved, returns = [], deque()
        for step in range(6):
            out = policy(torch.from_numpy(np.random.randn(4)).float().unsqueeze(0))
            m = Categorical(F.softmax(out[:, :2], dim=1))
            action = m.sample()
            saved.append((m.log_prob(action), out[0, 2:]))
            returns.appendleft(action.item() + 0.99 * step)
        returns = torch.tensor(returns)
        returns = (returns - returns.mean()) / (returns.std() + np.finfo(np.float32).eps.item())
        actor = [-log_prob * (R - v.item()) for (log_prob, v), R in zip(saved, returns)]
        critic = [F.smooth_l1_loss(v, torch.tensor([R])) for (_, v), R in zip(saved, returns)]
        optimizer.zero_grad()
        loss = torch.cat(actor).sum() + torch.stack(critic).sum()
        loss.backward()
        optimizer.step()
        yield loss.item()


def dcgan():
    netG = nn.Sequential(nn.ConvTranspose2d(3, 2, 4, bias=False), nn.BatchNorm2d(2), nn.Tanh())
    netD = nn.Sequential(
        *(nn.Conv2d(2, 3, 3, bias=False), nn.BatchNorm2d(3), nn.LeakyReLU(0.2, inplace=True)),
        *(nn.Conv2d(3, 1, 2), nn.Sigmoid(), nn.Flatten(0)),
    )
    optD, optG = (optim.Adam(net.parameters(), 2e-3, (0.5, 0.999)) for net in (netD, netG))
    criterion, label = nn.BCELoss(), torch.FloatTensor(1)
    for _ in range(3):
        netD.zero_grad()
        criterion(netD(torch.rand(5, 2, 4, 4)), label.resize_(5).fill_(1)).backward()
        fake = netG(torch.FloatTensor(5, 3, 1, 1).normal_(0, 1))
        criterion(netD(fake.detach()), label.fill_(0)).backward()
        optD.step()
        netG.zero_grad()
        errG = criterion(netD(fake), label.fill_(1))
        errG.backward()
        optG.step()
        yield errG.item()


class GPT(nn.Module):
    def __init__(self, flash):
        super().__init__()
        self.flash = flash and hasattr(torch.nn.functional, "scaled_dot_product_attention")
        parts = {"wte": nn.Embedding(13, 8), "wpe": nn.Embedding(6, 8), "drop": nn.Dropout(0.1)}
        self.transformer = nn.ModuleDict(parts)
        self.ln, self.c_attn = nn.Parameter(torch.ones(8)), nn.Linear(8, 24, bias=False)
        self.mlp = nn.Sequential(nn.Linear(8, 32), nn.GELU(), nn.Linear(32, 8))
        self.lm_head = nn.Linear(8, 13, bias=False)
        self.transformer.wte.weight = self.lm_head.weight
        self.register_buffer("bias", torch.tril(torch.ones(6, 6)).view(1, 1, 6, 6))
        self.apply(lambda m: hasattr(m, "weight") and nn.init.normal_(m.weight, mean=0.0, std=0.2))

    def forward(self, idx, targets=None):
        (B, T), parts = idx.size(), self.transformer
        pos = torch.arange(0, T, dtype=torch.long, device=idx.device)
        x = parts.drop(parts.wte(idx) + parts.wpe(pos))
        qkv = self.c_attn(F.layer_norm(x, self.ln.shape, self.ln, None, 1e-5)).split(8, dim=2)
        q, k, v = (t.view(B, T, 2, 4).transpose(1, 2) for t in qkv)
        if self.flash:
            p = 0.1 if self.training else 0
            y = F.scaled_dot_product_attention(q, k, v, attn_mask=None, dropout_p=p, is_causal=True)
        else:
            att = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(k.size(-1)))
            att = att.masked_fill(self.bias[:, :, :T, :T] == 0, float("-inf"))
            y = parts.drop(F.softmax(att, dim=-1)) @ v
        x = x + self.mlp(x + y.transpose(1, 2).contiguous().view(B, T, 8))
        if targets is None:
            return self.lm_head(x[:, [-1], :])
        return F.cross_entropy(self.lm_head(x).view(-1, 13), targets.view(-1), ignore_index=-1)


def nanogpt():
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    data = np.random.randint(13, size=99).astype(np.uint16)
    raw = GPT(flash=True).to("cpu")
    scaler = torch.cuda.amp.GradScaler(enabled=False)
    groups = [
        {"params": [p for p in raw.parameters() if p.dim() >= 2], "weight_decay": 0.1},
        {"params": [p for p in raw.parameters() if p.dim() < 2], "weight_decay": 0.0},
    ]
    yield int("fused" in inspect.signature(torch.optim.AdamW).parameters)
    optimizer = torch.optim.AdamW(groups, lr=1e-2, betas=(0.9, 0.95))
    model, losses = torch.compile(raw, backend="eager"), torch.zeros(3)
    for it in range(3):
        for group in optimizer.param_groups:
            group["lr"] = 1e-2 * (it + 1)
        for _ in range(2):
            ix = torch.randint(len(data) - 7, (4,))
            xy = torch.stack([torch.from_numpy(data[i : i + 7].astype(np.int64)) for i in ix])
            with torch.amp.autocast(device_type="cpu", dtype=torch.bfloat16, enabled=False):
                loss = model(xy[:, :-1].contiguous(), xy[:, 1:].contiguous()) / 2
            scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad(set_to_none=True)
        losses[it] = loss.item()
    yield from losses.tolist()
    raw.load_state_dict({k.removeprefix("_orig_mod."): v for k, v in model.state_dict().items()})
    optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    idx = torch.tensor([1, 2], dtype=torch.long)[None, ...]
    with torch.no_grad():
        for _ in range(8):
            logits = raw.eval()(idx[:, -6:])[:, -1, :] / 0.8
            v, _ = torch.topk(logits, min(5, logits.size(-1)))
            logits[logits < v[:, [-1]]] = -float("Inf")
            idx = torch.cat((idx, torch.multinomial(F.softmax(logits, dim=-1), num_samples=1)), 1)
    yield from idx[0].tolist()


class Words(Dataset):
    def __len__(self):
        return 9

    def __getitem__(self, index):
        ix = torch.tensor([1 + (index * k) % 12 for k in range(1 + index % 4)], dtype=torch.long)
        x, y = torch.zeros(6, dtype=torch.long), torch.zeros(6, dtype=torch.long)
        x[1 : 1 + len(ix)] = y[: len(ix)] = ix
        y[len(ix) + 1 :] = -1
        return x, y


def makemore():
    model = GPT(flash=False)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3, weight_decay=0.01, eps=1e-8)
    sampler = torch.utils.data.RandomSampler(Words(), replacement=True, num_samples=int(1e10))
    batches = iter(DataLoader(Words(), sampler=sampler, batch_size=4))
    for _ in range(3):
        loss = model(*next(batches))
        model.zero_grad(set_to_none=True)
        loss.backward()
        optimizer.step()
        with torch.inference_mode():
            yield model.eval()(*next(batches)).item()
        model.train()


def makemore_by_hand():
    g = torch.Generator().manual_seed(2147483647)
    X, Y = torch.randint(0, 7, (30, 3), generator=g), torch.randint(0, 7, (30,), generator=g)
    parameters = C, W = torch.randn((7, 2), generator=g), torch.randn((6, 7), generator=g) * 0.1
    for p in parameters:
        p.requires_grad = True
    for _ in range(4):
        ix = torch.randint(0, X.shape[0], (8,), generator=g)
        h = C[X[ix]].view(-1, 6) @ W
        h = torch.tanh((h - h.mean(0, keepdim=True)) / h.std(0, keepdim=True))
        h.retain_grad()
        probs = h.exp() / h.exp().sum(1, keepdims=True)
        loss = -probs[torch.arange(8), Y[ix]].log().mean() + 0.01 * (W**2).mean()
        for p in parameters:
            p.grad = None
        loss.backward()
        for p in parameters:
            p.data += -0.1 * p.grad
        yield from (loss.log10().item(), h.grad.std().item())
    yield from torch.histogram(h.detach(), bins=4, density=True)[0].tolist()
    yield torch.multinomial(probs[0], num_samples=1, replacement=True, generator=g).item()


def maml():
    net = nn.Sequential(OrderedDict(a=nn.Linear(1, 8), relu=nn.ReLU(), b=nn.Linear(8, 1)))
    optimizer, mean, var = optim.Adam(net.parameters(), 1e-2), torch.zeros(8), torch.ones(8)

    def loss_of(w, phase):
        x = torch.empty(6, 1).uniform_(-5, 5)
        h = F.batch_norm(F.linear(x, w[0]), mean, var, torch.ones(8), w[1], True)
        return F.mse_loss(F.linear(F.relu(h, inplace=True), *w[2:]), torch.sin(x + phase))

    for second_order in (True, True, False, False):
        total = 0
        for phase in np.random.rand(2):
            fast = list(net.parameters())
            for _ in range(2):
                grads = torch.autograd.grad(loss_of(fast, phase), fast, create_graph=second_order)
                fast = [p - 0.01 * g for p, g in zip(fast, grads)]
            total += loss_of(fast, phase)
        optimizer.zero_grad()
        total.backward()
        optimizer.step()
        yield total.item()


def burgers():
    net = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1)).double()
    nn.init.xavier_normal_(net[0].weight.data, gain=1.0)
    net.register_parameter("nu", nn.Parameter(torch.tensor([-6.0], requires_grad=True).double()))
    points = np.random.rand(20, 2)
    x = torch.tensor(points[:, 0:1], requires_grad=True).float().double()
    t = Variable(torch.from_numpy(points[:, 1:2]), requires_grad=True).to("cpu")

    def d(u, x):
        return torch.autograd.grad(u, x, torch.ones_like(u), retain_graph=True, create_graph=True)[
            0
        ]

    def closure():
        optimizer.zero_grad()
        u = net(torch.cat([x, t], axis=1))
        f = d(u, t) + u * d(u, x) - torch.exp(net.nu) / np.pi * d(d(u, x), x)
        loss = torch.mean(f**2) + torch.mean((u + torch.sin(np.pi * x.detach())) ** 2)
        loss.backward()
        return loss

    for optimizer in (
        optim.Adam(net.parameters()),
        optim.LBFGS(net.parameters(), max_iter=4, line_search_fn="strong_wolfe"),
    ):
        for _ in range(3):
            yield optimizer.step(closure).item()


PROGRAMS = (
    *(regression, time_sequence_prediction, recurrent_language_models, transformer_language_model),
    *(mnist, vae, reinforce, dcgan, nanogpt, makemore, makemore_by_hand, maml, burgers),
)

if __name__ == "__main__":
    results = {"torch": torch.nn.__name__.partition(".")[0]}
    for program in PROGRAMS:
        torch.manual_seed(1)
        np.random.seed(1)
        try:
            with warnings.catch_warnings():
                if results["torch"] == "glassgrad":
                    warnings.simplefilter("error", UserWarning)
                results[program.__name__] = list(program())
        except Exception:
            results[program.__name__] = traceback.format_exc()
    print(json.dumps(results))
