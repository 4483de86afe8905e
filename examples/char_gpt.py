"""Train a character-level GPT on a text file, and sample from it.

    glassgrad run examples/char_gpt.py [FILE] --checkpoint gpt.pt
    glassgrad run examples/char_gpt.py [FILE] --checkpoint gpt.pt --resume --steps 2000

Without a file, the text is Python's own help topics. A resumed run continues exactly as the
unbroken one would have, and PyTorch can resume the same checkpoint.
"""

import argparse
import json
import sys
import unicodedata
from pathlib import Path
from pydoc_data.topics import topics

import torch
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.GELU(),
            nn.Linear(4 * width, width),
            nn.Dropout(0.05),
        )

    def forward(self, x):
        batch, length, width = x.shape
        q, k, v = (
            part.view(batch, length, self.heads, -1).transpose(1, 2)
            for part in self.qkv(self.attention_norm(x)).split(width, dim=2)
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.project(mixed.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self, vocabulary, layers, heads, width, context):
        super().__init__()
        self.context = context
        self.tokens = nn.Embedding(vocabulary, width)
        self.positions = nn.Embedding(context, width)
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocabulary, bias=False)
        self.head.weight = self.tokens.weight
        nn.init.normal_(self.tokens.weight, std=0.02)
        nn.init.normal_(self.positions.weight, std=0.02)

    def forward(self, ids):
        x = self.tokens(ids) + self.positions(torch.arange(ids.shape[1]))
        return self.head(self.norm(self.blocks(x)))

    def loss(self, windows):
        return F.cross_entropy(self(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten())

    @torch.no_grad()
    def sample(self, ids, count):
        for _ in range(count):
            logits = self(torch.tensor([ids[-self.context :]]))[0, -1]
            ids = [*ids, torch.multinomial(F.softmax(logits / 0.8, dim=-1), 1).item()]
        return ids


def read_text(path, encoding):
    """The file's text, the same whichever line ends, byte-order mark or accent form it has."""
    try:
        data = path.read_bytes()
        text = path.read_text(encoding or json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        sys.exit(
            f"{path}:{line}: byte {data[error.start]:#x} is not {error.encoding}. "
            "Name the file's encoding, as in --encoding cp1252."
        )
    except (OSError, LookupError) as error:
        sys.exit(f"cannot read {path}: {error}")
    if "\0" in text:
        sys.exit(f"{path} has zero bytes. If it is text, try --encoding utf-16-le or utf-16-be.")
    return unicodedata.normalize("NFC", text)


def read_checkpoint(path, alphabet):
    try:
        saved = torch.load(path)
    except Exception as error:
        sys.exit(f"cannot resume from {path}: {error}")
    if not isinstance(saved, dict) or saved.get("alphabet") != alphabet:
        sys.exit(f"{path} was not trained on this text: its characters differ.")
    return saved


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--encoding", help="by default UTF-8, or what a byte-order mark says")
    parser.add_argument("--steps", type=int, default=1000, help="train up to this step")
    parser.add_argument("--report", type=int, default=50, help="steps between reports and saves")
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--resume", action="store_true", help="take the sizes from it too")
    parser.add_argument("--prompt", help="what the sample starts with")
    parser.add_argument("--sample", type=int, default=300, help="characters to generate")
    sizes = {"batch": 12, "layers": 4, "heads": 4, "width": 128, "context": 64}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.resume and not options.checkpoint:
        parser.error("--resume needs --checkpoint")
    if min(getattr(options, name) for name in [*sizes, "report"]) < 1:
        parser.error("sizes and --report must be at least 1")
    if options.width % options.heads:
        parser.error("--width must be a multiple of --heads")
    return options


def main():
    options = parse_options()
    torch.manual_seed(0)
    text = read_text(options.file, options.encoding) if options.file else "".join(topics.values())
    alphabet = "".join(sorted(set(text)))
    codes = {letter: code for code, letter in enumerate(alphabet)}
    saved = read_checkpoint(options.checkpoint, alphabet) if options.resume else None
    names = ("layers", "heads", "width", "context")
    sizes = saved["sizes"] if saved else {name: getattr(options, name) for name in names}

    window = sizes["context"] + 1
    if len(text) < 2 * window:
        sys.exit(f"the text has {len(text)} characters; this --context needs {2 * window}.")
    prompt = options.prompt or text[0]
    if unknown := set(prompt) - set(alphabet):
        sys.exit(f"the prompt has characters that the text lacks: {sorted(unknown)}")
    print(f"{len(text):,} characters, {len(alphabet)} distinct")
    data = torch.tensor([codes[letter] for letter in text])
    held_out = max(window, len(data) // 10)
    train = data[:-held_out].unfold(0, window, 1)
    validation = data[-held_out:].unfold(0, window, window)[:64]

    model = GPT(len(alphabet), **sizes)
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3, betas=(0.9, 0.99))
    if saved:
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        torch.set_rng_state(saved["rng"])

    for step in range(saved["step"] + 1 if saved else 1, options.steps + 1):
        optimizer.zero_grad()
        loss = model.loss(train[torch.randint(len(train), (options.batch,))])
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        if step % options.report and step != options.steps:
            continue
        with torch.no_grad():
            held_out_loss = model.eval().loss(validation)
        model.train()
        print(f"step {step:4}  loss {loss.item():.4f}  held out {held_out_loss:.4f}", flush=True)
        if options.checkpoint:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            state.update(step=step, rng=torch.get_rng_state(), sizes=sizes, alphabet=alphabet)
            torch.save(state, options.checkpoint)

    ids = model.eval().sample([codes[letter] for letter in prompt], options.sample)
    letters = (alphabet[code] for code in ids)
    sys.stdout.reconfigure(errors="backslashreplace")
    print("".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in letters))


if __name__ == "__main__":
    main()
