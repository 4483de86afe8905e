"""distilgpt2 and all-MiniLM-L6-v2 on their real weights, through transformers."""

import os
import sys

os.environ["USE_HUB_KERNELS"] = "0"  # Those are compiled against PyTorch.

import harness
import torch

# Text needs no torchvision, which cannot load beside a CPU PyTorch.
sys.modules["torchvision"] = None

from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer  # noqa: E402

TEXT = "The river had risen in the night, and by morning the lower fields were under water. " * 40


def generate(options, tokens):
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    prompt = tokenizer(TEXT[:50], return_tensors="pt")
    settings = {"min_new_tokens": tokens, "max_new_tokens": tokens, "do_sample": False}
    settings["pad_token_id"] = tokenizer.eos_token_id
    harness.measure(lambda: model.generate(**prompt, **settings).double(), options, checked=2)


def fine_tune(options):
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").train()
    ids = tokenizer(TEXT, return_tensors="pt").input_ids[0, : 8 * options.length].view(4, -1)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)

    def step():
        optimizer.zero_grad()
        loss = model(ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        return loss

    harness.measure(step, options, checked=3)


def embed(options):
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    sentences = [TEXT[: 40 + 4 * index] for index in range(options.length)]
    batch = tokenizer(sentences, padding=True, return_tensors="pt")
    mask = batch.attention_mask[..., None]

    @torch.no_grad()
    def step():
        return (model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)

    harness.measure(step, options, checked=2)


if __name__ == "__main__":
    # `length` counts new tokens, half the tokens of a training row, or sentences.
    options = harness.options(case="generate", length=32)
    cases = {
        "generate": lambda: generate(options, options.length),
        "launch": lambda: generate(options, 1),
        "fine-tune": lambda: fine_tune(options),
        "embed": lambda: embed(options),
    }
    cases[options.case]()
