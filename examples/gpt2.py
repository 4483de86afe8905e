"""Continue a prompt with a pretrained GPT-2.

    pip install huggingface_hub tokenizers safetensors
    glassgrad run examples/gpt2.py "The meaning of life is"

The first run downloads distilbert/distilgpt2 (about 350 MB) from the Hugging Face Hub.
"""

import argparse
import json
from pathlib import Path

import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer


class GPT2:
    def __init__(self, config, weights):
        self.config = config
        self.weights = {name.removeprefix("transformer."): w for name, w in weights.items()}

    def __call__(self, ids):
        """The logits of the token that follows each of `ids`."""
        x = self.weights["wte.weight"][ids] + self.weights["wpe.weight"][: len(ids)]
        for layer in (f"h.{index}" for index in range(self.config["n_layer"])):
            x = x + self.attend(self.norm(x, f"{layer}.ln_1"), f"{layer}.attn")
            hidden = self.linear(self.norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
            x = x + self.linear(F.gelu(hidden, approximate="tanh"), f"{layer}.mlp.c_proj")
        return F.linear(self.norm(x, "ln_f"), self.weights["wte.weight"])

    def attend(self, x, name):
        qkv = self.linear(x, f"{name}.c_attn").view(len(x), 3, self.config["n_head"], -1)
        mixed = F.scaled_dot_product_attention(*qkv.permute(1, 2, 0, 3), is_causal=True)
        return self.linear(mixed.transpose(0, 1).reshape(x.shape), f"{name}.c_proj")

    def linear(self, x, name):
        return torch.addmm(self.weights[f"{name}.bias"], x, self.weights[f"{name}.weight"])

    def norm(self, x, name):
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(x, scale.shape, scale, shift, self.config["layer_norm_epsilon"])


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="The meaning of life is")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a Hub name or a folder")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("--logits", type=Path, help="save the prompt's logits in this .pt file")
    options = parser.parse_args()

    def fetch(name):
        folder = Path(options.model)
        return str(folder / name) if folder.is_dir() else hf_hub_download(options.model, name)

    config = json.loads(Path(fetch("config.json")).read_bytes())
    tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
    if hasattr(tokenizer, "compile"):  # From version 1, which transformers does not accept yet.
        tokenizer = tokenizer.compile()
    ids = tokenizer.encode(options.prompt).ids
    if not 0 < len(ids) <= config["n_positions"] - options.tokens:
        parser.error(
            f"the prompt has {len(ids)} tokens. It needs at least one, and with --tokens at most "
            f"{config['n_positions']}"
        )
    model = GPT2(config, load_file(fetch("model.safetensors")))

    if options.logits:
        torch.save(model(torch.tensor(ids)), options.logits)
    for _ in range(options.tokens):
        ids.append(model(torch.tensor(ids))[-1].argmax().item())
    print(tokenizer.decode(ids))


if __name__ == "__main__":
    main()
