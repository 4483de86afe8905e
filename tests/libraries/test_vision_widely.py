"""torchvision, timm, kornia and captum give PyTorch's results, past their first examples."""

import pytest
from support.comparisons import Comparison
from support.programs import ROOT, run_quietly

PROGRAM = ROOT / "tests" / "parity" / "vision_program.py"
JOBS = """
    Resize CenterCrop RandomCrop RandomResizedCrop Pad RandomRotation RandomAffine RandomPerspective
    ElasticTransform ColorJitter Grayscale GaussianBlur RandomErasing RandomAdjustSharpness
    RandomAutocontrast RandomEqualize RandomPosterize FiveCrop AutoAugment RandAugment
    TrivialAugmentWide AugMix annotations
    resnet18 mobilenet_v3_small efficientnet_b0 shufflenet_v2_x0_5 squeezenet1_1 densenet121
    regnet_y_400mf mnasnet0_5 convnext_tiny swin_v2_t lraspp_mobilenet_v3_large
    test_byobnet test_convnext test_efficientnet test_mambaout test_nfnet test_resnet test_vit3
    mobilevit_xxs edgenext_xx_small efficientvit_b0 repvit_m0_9 xcit_nano_12_p16_224
    timm_training kornia_widely captum_widely pretrained
""".split()
COMPARISON = Comparison(PROGRAM, *JOBS)

DETECTION = """
import torch
from torchvision import models, ops

torch.manual_seed(0)
x, boxes = torch.randn(1, 4, 5, 5).double().requires_grad_(), [torch.tensor([[0.5, 1, 3.3, 4]])]
for pool in (ops.roi_align, ops.roi_pool, ops.ps_roi_align, ops.ps_roi_pool):
    assert torch.autograd.gradcheck(lambda x: pool(x, [boxes[0].double()], 2), x)
offset, weight = (torch.randn(s).double().requires_grad_() for s in [(1, 8, 4, 4), (2, 4, 2, 2)])
assert torch.autograd.gradcheck(ops.deform_conv2d, (x, offset, weight), fast_mode=True)

sizes = {"min_size": 64, "max_size": 64, "box_batch_size_per_image": 8, "box_detections_per_img": 3}
model = models.detection.maskrcnn_resnet50_fpn(weights_backbone=None, num_classes=3, **sizes)
mask = torch.ones(1, 64, 64, dtype=torch.uint8)
target = {"boxes": 10 * boxes[0], "labels": torch.tensor([1]), "masks": mask}
sum(model([torch.rand(3, 64, 64)], [target]).values()).backward()
assert all(p.grad.isfinite().all() for p in model.parameters())
with torch.no_grad():
    print(model.eval()([torch.rand(3, 64, 64)])[0]["masks"].shape)
"""


@pytest.mark.parametrize("job", JOBS)
def test_results_match(job):
    COMPARISON.check(job)


def test_detection_trains_and_predicts():
    assert run_quietly("-c", DETECTION) == "torch.Size([3, 1, 64, 64])\n"
