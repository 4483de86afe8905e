"""The jobs of transformers, accelerate and peft. Only `use_pretrained_*` need a network."""

import os
import tempfile
from pathlib import Path

os.environ["USE_HUB_KERNELS"] = "0"

import numpy as np
import support.oracle_torchvision  # noqa: F401
import torch
import transformers as hf
from support.comparisons import report

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT = {**SIZES, "vocab_size": 40, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
WIDE = {**TEXT, "intermediate_size": 24}
GROUPED = {**WIDE, "num_key_value_heads": 1}
SPEECH = {"num_mel_bins": 8, "max_source_positions": 6, "begin_suppress_tokens": None}
TWO_STACKS = {
    **TEXT,
    "decoder_start_token_id": 1,
    "decoder_layers": 1,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 24,
}
T5 = {"d_kv": 8, "d_ff": 24, "num_decoder_layers": 2, "decoder_start_token_id": 0}
MODELS = {
    "gpt2": ("CausalLM", {**TEXT, "n_positions": 32}),
    "llama": ("CausalLM", GROUPED),
    "bert": ("SequenceClassification", WIDE),
    "t5": (
        "Seq2SeqLM",
        TEXT | T5,
    ),
    "vit": ("ImageClassification", {**SIZES, "image_size": 8, "patch_size": 4}),
    "whisper": ("SpeechSeq2Seq", TWO_STACKS | SPEECH),
    "bart": ("Seq2SeqLM", TWO_STACKS),
    "roberta": ("MaskedLM", WIDE),
    "qwen3": ("CausalLM", {**GROUPED, "head_dim": 8}),
    "gemma2": ("CausalLM", {**GROUPED, "head_dim": 8, "sliding_window": 4}),
    "mixtral": ("CausalLM", {**GROUPED, "num_local_experts": 3}),
    "gpt_neox": ("CausalLM", WIDE),
    "mamba": ("CausalLM", {**TEXT, "state_size": 4}),
}
IDS = torch.tensor([[5, 9, 3, 7, 11, 4], [0, 0, 8, 6, 21, 30]])


def build(name, **options):
    task, sizes = MODELS[name]
    maker = getattr(hf, f"AutoModelFor{task}")
    model = maker.from_config(hf.AutoConfig.for_model(name, **sizes), **options)
    # Truncated normals are drawn differently, and wider weights make tokens depend on the input.
    random = np.random.default_rng(0)
    with torch.no_grad():
        for parameter in model.parameters():
            values = random.normal(parameter.ndim == 1, 0.3, tuple(parameter.shape))
            parameter.copy_(torch.from_numpy(values))
    return maker, model.eval()


def inputs_of(name):
    if name == "vit":
        return {"pixel_values": torch.rand(2, 3, 8, 8)}
    if name == "whisper":
        return {"input_features": torch.rand(2, 8, 12)}
    return {"input_ids": IDS, "attention_mask": (IDS != 0).long()}


def saved(folder):
    from safetensors.numpy import load_file

    return [load_file(file) for file in sorted(Path(folder).glob("*.safetensors"))]


def round_trip(name, **options):
    """Save, load, differentiate and generate."""
    maker, model = build(name)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        files = saved(folder)
        model = maker.from_pretrained(folder, **options)
    inputs = inputs_of(name)
    labels = torch.tensor([0, 1]) if "Classification" in MODELS[name][0] else IDS
    output = model(**inputs, labels=labels)
    output.loss.backward()
    gradients = {key: p.grad for key, p in model.named_parameters()}
    tokens = model.generate(**inputs, max_new_tokens=5) if model.can_generate() else None
    return files, output.loss, output.logits, gradients, tokens


globals().update({f"use_{name}": lambda name=name: round_trip(name) for name in MODELS})


def use_eager_attention():
    return round_trip("llama", attn_implementation="eager")


def use_device_map():
    return round_trip("gpt2", device_map="cpu")


def use_decoding():
    model, inputs = build("llama")[1], inputs_of("llama")
    ways = [
        {"num_beams": 3, "num_return_sequences": 2, "no_repeat_ngram_size": 2},
        {"do_sample": True, "top_k": 10, "top_p": 0.9, "temperature": 0.8},
        {"do_sample": True, "min_p": 0.05, "typical_p": 0.9, "repetition_penalty": 1.3},
        {"cache_implementation": "static"},
        {"use_cache": False, "bad_words_ids": [[3]], "min_new_tokens": 3},
    ]
    results = [model.generate(**inputs, max_new_tokens=6, **way) for way in ways]
    helped = [{"assistant_model": build("qwen3")[1]}, {"prompt_lookup_num_tokens": 2}]
    return results + [model.generate(IDS[:1], max_new_tokens=6, **way) for way in helped]


def use_new_head():
    with tempfile.TemporaryDirectory() as folder:
        build("bert")[1].bert.save_pretrained(folder)
        torch.manual_seed(0)
        model = hf.AutoModelForTokenClassification.from_pretrained(folder, num_labels=3)
    logits = model(IDS).logits
    model.resize_token_embeddings(44)
    return logits, model.get_input_embeddings().weight


def use_half_precision():
    with tempfile.TemporaryDirectory() as folder:
        build("llama")[1].bfloat16().save_pretrained(folder, max_shard_size="4KB")
        model = hf.AutoModelForCausalLM.from_pretrained(folder)
    return model.state_dict(), model.generate(IDS[:1], max_new_tokens=1)


def train(model, resume=False, **options):
    rows = [{"input_ids": ids, "labels": ids} for ids in torch.randint(3, 40, (12, 6))]
    with tempfile.TemporaryDirectory() as folder:
        usual = {"per_device_train_batch_size": 2, "max_steps": 4, "learning_rate": 1e-2}
        often = {"logging_steps": 1, "save_steps": 2, "eval_strategy": "steps", "eval_steps": 2}
        arguments = hf.TrainingArguments(
            folder, use_cpu=True, report_to=[], adam_epsilon=1e-4, **usual | often | options
        )
        trainer = hf.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows[:3])
        trainer.train()
        if resume:
            trainer = hf.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows[:3])
            trainer.train(resume_from_checkpoint=f"{folder}/checkpoint-2")
        logged = [
            [entry.get(key) for key in ("loss", "grad_norm", "eval_loss")]
            for entry in trainer.state.log_history
        ]
        return logged, trainer.predict(rows[:2]).predictions


def use_trainer():
    return train(build("gpt2")[1], resume=True, gradient_accumulation_steps=2)


def use_trainer_options():
    options = {"optim": "adafactor", "label_smoothing_factor": 0.1, "neftune_noise_alpha": 5}
    return train(build("llama")[1], gradient_checkpointing=True, **options)


def use_trainer_bf16():
    return [entry[0] for entry in train(build("llama")[1], bf16=True)[0]]


def adapt(name, config):
    import peft

    model = peft.get_peft_model(build(name)[1], config)
    logged = train(model)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        files = saved(folder)
        model = peft.PeftModel.from_pretrained(build(name)[1], folder)
    tokens = model.generate(input_ids=IDS[:1], max_new_tokens=4)
    merged = None if config.is_prompt_learning else model.merge_and_unload()(IDS).logits
    return logged, files, tokens, merged


def use_lora():
    from peft import LoraConfig

    return adapt("gpt2", LoraConfig(task_type="CAUSAL_LM", r=2, fan_in_fan_out=True))


def use_other_adapters():
    import peft

    task = {"task_type": "CAUSAL_LM"}
    configs = [
        peft.LoraConfig(**task, r=2, use_dora=True, target_modules="all-linear"),
        peft.LoraConfig(**task, r=2, lora_dropout=0.1, modules_to_save=["lm_head"]),
        peft.IA3Config(**task),
        peft.PromptTuningConfig(**task, num_virtual_tokens=2),
        peft.PrefixTuningConfig(**task, num_virtual_tokens=2),
        peft.LoHaConfig(**task, r=2, target_modules=["q_proj"]),
    ]
    return [adapt("llama", config) for config in configs]


def use_accelerate():
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)
    model = torch.nn.Linear(3, 1)
    loader = torch.utils.data.DataLoader(torch.randn(8, 3), batch_size=2, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters(), 0.1)
    model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
    with tempfile.TemporaryDirectory() as folder:
        for keep in (accelerator.save_state, accelerator.load_state):
            for batch in loader:
                with accelerator.accumulate(model):
                    accelerator.backward(model(batch).square().mean())
                    if accelerator.sync_gradients:
                        accelerator.clip_grad_norm_(model.parameters(), 1.0)
                    optimizer.step()
                    optimizer.zero_grad()
            keep(folder)
    return accelerator.gather_for_metrics(model(batch)), model.state_dict()


def use_offloading():
    from accelerate import init_empty_weights, load_checkpoint_and_dispatch

    maker, model = build("llama")
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        with init_empty_weights():
            empty = maker.from_config(model.config)
        assert empty.lm_head.weight.is_meta
        places = {"model": "cpu", "lm_head": "disk"}
        model = load_checkpoint_and_dispatch(empty, folder, places, offload_folder=f"{folder}/disk")
        return model(IDS).logits


def use_pretrained_text():
    write = hf.pipeline("text-generation", "distilbert/distilgpt2")
    judge = hf.pipeline(model="distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    embed = hf.pipeline("feature-extraction", "sentence-transformers/all-MiniLM-L6-v2")
    tokenizer = hf.AutoTokenizer.from_pretrained("google-t5/t5-small")
    t5 = hf.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")
    request = tokenizer("translate English to German: Good morning.", return_tensors="pt")
    return (
        write("The capital of France", max_new_tokens=8, do_sample=False),
        judge(["A fine film.", "Dull, and far too long."], batch_size=2),
        embed("A sentence.", return_tensors=True),
        tokenizer.batch_decode(t5.generate(**request, max_new_tokens=8)),
    )


def use_pretrained_image():
    from PIL import Image

    pixels = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)
    classify = hf.pipeline("image-classification", "google/vit-base-patch16-224")
    return classify(Image.fromarray(pixels))


def use_pretrained_speech():
    tone = np.sin(np.arange(16000, dtype=np.float32) / 9)
    listen = hf.pipeline("automatic-speech-recognition", "openai/whisper-tiny")
    return listen(tone, generate_kwargs={"max_new_tokens": 4, "num_beams": 1, "language": "en"})


if __name__ == "__main__":
    report(globals())
