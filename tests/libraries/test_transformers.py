"""transformers, accelerate and peft give PyTorch's results, on tiny models and on real weights."""

import pytest
from support.comparisons import Comparison
from support.programs import EXAMPLES, ROOT, python, run_quietly

PROGRAM = ROOT / "tests" / "parity" / "transformers_program.py"
JOBS = """
    llama bert t5 vit whisper bart roberta qwen3 gemma2 mixtral gpt_neox mamba eager_attention
    device_map decoding half_precision trainer trainer_options other_adapters offloading
""".split()
PRETRAINED_JOBS = ["pretrained_text", "pretrained_image", "pretrained_speech"]
# Its compiled part does not load beside a CPU PyTorch.
WITHOUT_TORCHVISION = "import runpy, sys; sys.modules['torchvision'] = None\n"
RUN_SCRIPT = "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
TINY = Comparison(PROGRAM, *JOBS, "trainer_bf16")
PRETRAINED = Comparison(PROGRAM, *PRETRAINED_JOBS)


@pytest.mark.parametrize("job", JOBS)
def test_tiny_models_match(job):
    TINY.check(job, rtol=1e-3, atol=1e-4)


def test_losses_under_bfloat16_match_to_one_rounding():
    TINY.check("trainer_bf16", rtol=2**-8)


@pytest.mark.parametrize("job", PRETRAINED_JOBS)
def test_pipelines_match(job):
    PRETRAINED.check(job, rtol=1e-3, atol=1e-4)


def test_the_example_matches_and_pytorch_loads_its_adapter(tmp_path, monkeypatch):
    monkeypatch.setenv("USE_HUB_KERNELS", "0")
    script = [EXAMPLES / "fine_tune.py", "--steps", 3, "--length", 12]
    ours = run_quietly(*script, "--save", tmp_path)
    assert ours == python("-c", WITHOUT_TORCHVISION + RUN_SCRIPT, *script, check=True).stdout

    load = """
import sys, peft
model = peft.AutoPeftModelForCausalLM.from_pretrained(sys.argv[1])
assert all(p.any() for name, p in model.named_parameters() if "lora_B" in name)
"""
    python("-c", WITHOUT_TORCHVISION + load, tmp_path, check=True)
