"""More of transformers' models, each trained for some steps, and compiled."""

import functools

import torch
import transformers as hf
from libraries.tutorials.common import fit, named, seeded

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
WIDE = SIZES | {"intermediate_size": 24}
WORDS = {"vocab_size": 40, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
TEXT, IMAGE = WIDE | WORDS, WIDE | {"image_size": 16, "patch_size": 4}
GROUPED = TEXT | {"num_key_value_heads": 1}
EXPERTS = GROUPED | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8}
SOUND = TEXT | {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3), "layerdrop": 0.0}
SOUND |= {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2, "mask_time_length": 2}
STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
RELATIVE = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"], "pooler_hidden_size": 16}
T5 = SIZES | WORDS | {"d_kv": 8, "d_ff": 24, "num_decoder_layers": 2, "decoder_start_token_id": 0}
MODELS = {
    "distilbert": ("TokenClassification", TEXT | {"hidden_dim": 24}),
    "deberta": ("SequenceClassification", TEXT | RELATIVE),
    "deberta-v2": ("SequenceClassification", TEXT | RELATIVE | {"position_buckets": 4}),
    "albert": ("MaskedLM", TEXT | {"embedding_size": 8}),
    "mpnet": ("MaskedLM", TEXT),
    "modernbert": ("MaskedLM", TEXT | {"cls_token_id": 1, "sep_token_id": 2}),
    "longformer": ("MaskedLM", TEXT | {"attention_window": 4}),
    "fnet": ("MaskedLM", TEXT),
    "xlnet": ("SequenceClassification", SIZES | WORDS | {"d_inner": 24, "d_head": 8}),
    "bloom": ("CausalLM", SIZES | WORDS),
    "opt": ("CausalLM", TEXT | {"ffn_dim": 24, "word_embed_proj_dim": 16}),
    "falcon": ("CausalLM", SIZES | WORDS),
    "gptj": ("CausalLM", SIZES | WORDS | {"rotary_dim": 4}),
    "phi3": ("CausalLM", GROUPED),
    "qwen3_moe": ("CausalLM", EXPERTS),
    "gpt_oss": ("CausalLM", GROUPED | {"num_local_experts": 4, "head_dim": 8, "sliding_window": 4}),
    "rwkv": ("CausalLM", TEXT),
    "longt5": ("Seq2SeqLM", T5 | {"local_radius": 2, "encoder_attention_type": "transient-global"}),
    "switch_transformers": ("Seq2SeqLM", T5 | {"num_experts": 2}),
    "wav2vec2": ("CTC", SOUND),
    "sew-d": ("CTC", SOUND | {"position_buckets": 4}),
    "swin": (
        "ImageClassification",
        {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 2], "window_size": 2, "image_size": 16},
    ),
    "dinov2": ("ImageClassification", IMAGE | {"image_size": 8}),
    "beit": ("ImageClassification", IMAGE | {"use_relative_position_bias": True}),
    "convnext": ("ImageClassification", STAGES | {"num_stages": 2}),
    "vit_mae": (
        "PreTraining",
        IMAGE
        | {
            "decoder_hidden_size": 16,
            "decoder_num_hidden_layers": 1,
            "decoder_intermediate_size": 8,
        },
    ),
    "segformer": (
        "SemanticSegmentation",
        STAGES | {"num_encoder_blocks": 2, "sr_ratios": [2, 1], "decoder_hidden_size": 8},
    ),
    "yolos": ("ObjectDetection", IMAGE | {"image_size": [16, 16], "num_detection_tokens": 4}),
    "clip": ("", {"text_config": TEXT, "vision_config": IMAGE, "projection_dim": 8}),
    "siglip": ("", {"text_config": TEXT, "vision_config": IMAGE}),
}


def build(name):
    task, options = MODELS[name]
    kind = getattr(hf, f"AutoModelFor{task}" if task else "AutoModel")
    return seeded(kind.from_config(hf.AutoConfig.for_model(name, **options)))


def inputs_of(name):
    ids, pixels, classes = torch.randint(3, 40, (2, 8)), torch.randn(2, 3, 16, 16), torch.arange(2)
    text = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    boxes = {"class_labels": classes, "boxes": torch.rand(2, 4) / 2}
    return {
        "TokenClassification": text | {"labels": ids % 2},
        "SequenceClassification": text | {"labels": classes},
        "CTC": {"input_values": torch.randn(2, 200), "labels": ids[:, :4]},
        "ImageClassification": {"pixel_values": pixels, "labels": classes},
        "PreTraining": {"pixel_values": pixels},
        "SemanticSegmentation": {"pixel_values": pixels, "labels": (pixels[:, 0] > 0).long()},
        "ObjectDetection": {"pixel_values": pixels, "labels": [boxes] * 2},
        "": text | {"pixel_values": pixels, "return_loss": True},
    }.get(MODELS[name][0], text | {"labels": ids})


def family(name):
    model, inputs = build(name), inputs_of(name)
    losses = fit(model, lambda: model(**inputs).loss, rate=0.003)
    if MODELS[name][0] not in ("CausalLM", "Seq2SeqLM"):
        return losses
    beams = 1 if name == "rwkv" else 2
    return losses, model.eval().generate(inputs["input_ids"], max_new_tokens=4, num_beams=beams)


def compiled():
    results = []
    for name in ("distilbert", "phi3", "qwen3_moe", "dinov2"):
        model, batches = build(name), iter([inputs_of(name) for _ in range(6)])
        # PyTorch's compiler draws other dropout masks than its eager mode does.
        run = torch.compile(model) if "glassgrad" in torch.__version__ else model
        results.append(fit(model, lambda: run(**next(batches)).loss, steps=6))  # noqa: B023
    return results


def compiled_generation():
    model, results = build("phi3").eval(), []
    if "glassgrad" in torch.__version__:
        model.forward = torch.compile(model.forward, mode="reduce-overhead")
    for cache in ("static", "static", None):
        prompt = torch.randint(3, 40, (1, 5))
        results.append(model.generate(prompt, max_new_tokens=7, cache_implementation=cache))
    return results


def adapters():
    import peft

    results = []
    for config in (
        peft.LoraConfig(r=2, target_modules="all-linear", init_lora_weights="olora"),
        peft.LoraConfig(r=2, target_modules="all-linear", use_rslora=True, lora_dropout=0.1),
        peft.AdaLoraConfig(init_r=4, target_r=2, total_step=9, target_modules=["o_proj"]),
        peft.LoKrConfig(r=2, target_modules=["o_proj"]),
        peft.VeraConfig(r=4, target_modules=["o_proj"]),
        peft.OFTConfig(r=0, oft_block_size=4, target_modules=["o_proj"]),
        peft.FourierFTConfig(n_frequency=8, target_modules=["o_proj"]),
        peft.PromptEncoderConfig(num_virtual_tokens=2, encoder_hidden_size=8),
    ):
        config.task_type = "CAUSAL_LM"
        model, inputs = peft.get_peft_model(build("phi3"), config), inputs_of("phi3")
        results.append(fit(model, lambda: model(**inputs).loss))  # noqa: B023
    return results


JOBS = {name: functools.partial(family, name) for name in MODELS}
JOBS |= named(compiled, compiled_generation, adapters)
