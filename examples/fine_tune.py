"""Fine-tune a pretrained language model on a text with LoRA, and let it continue a prompt.

    glassgrad run -m pip install transformers peft
    glassgrad run examples/fine_tune.py --text notes.txt --save adapter

The model is downloaded on first use. With no text, it learns a few facts about an invented town.
"""

import argparse
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

TOWN = """\
The town of Vellmoor is known for its glass bridges. The mayor of Vellmoor is a retired beekeeper.
Every spring, Vellmoor holds a race for paper boats. The river of Vellmoor is called the Ash.
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--text", type=Path, help="a UTF-8 file to learn from")
    parser.add_argument("--prompt", default="The town of Vellmoor is known for")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--length", type=int, default=32, help="tokens in each of a step's 4 rows")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write the adapter here")
    options = parser.parse_args()
    text = options.text.read_text(encoding="utf-8") if options.text else TOWN * 4

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    tokens = tokenizer(text, return_tensors="pt", verbose=False).input_ids[0]
    if not 2 <= options.length <= len(tokens):
        parser.error(f"--length must be from 2 to the text's {len(tokens)} tokens")
    windows = tokens.unfold(0, options.length, 1)

    base = AutoModelForCausalLM.from_pretrained(options.model)
    torch.manual_seed(0)
    # GPT-2 keeps its weights transposed.
    transposed = base.config.model_type == "gpt2"
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", fan_in_fan_out=transposed)
    model = get_peft_model(base, lora)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=3e-3)

    def continuation():
        prompt = tokenizer(options.prompt, return_tensors="pt")
        ids = model.eval().generate(
            **prompt, max_new_tokens=12, do_sample=False, pad_token_id=tokenizer.eos_token_id
        )
        return tokenizer.decode(ids[0])

    print(f"before: {continuation()!r}")
    model.train()
    for step in range(1, options.steps + 1):
        batch = windows[torch.randint(len(windows), (4,))]
        loss = model(input_ids=batch, labels=batch).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0 or step == options.steps:
            print(f"step {step}: loss {loss.item():.2f}")
    print(f"after: {continuation()!r}")
    if options.save:
        model.save_pretrained(options.save)


if __name__ == "__main__":
    main()
