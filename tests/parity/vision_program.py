"""The jobs of torchvision, timm, kornia, captum and torchinfo.

Only `use_pretrained` needs a network.
"""

import copy
import importlib.util
import tempfile
from pathlib import Path

import numpy as np
import support.oracle_torchvision  # noqa: F401
import torch
import torch.nn.functional as F
import torchvision
from PIL import Image
from support.comparisons import report
from torch import nn
from torchvision import transforms, tv_tensors
from torchvision.transforms import v2


def picture(seed=0, size=(20, 24)):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(*size, 3), dtype="u1"))


def small_network():
    layers = nn.Conv2d(3, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 3)
    return nn.Sequential(*layers)


def stepped(model, size):
    """The scores of a model and the norm of each gradient, in float64 for little rounding."""
    x = torch.randn(2, 3, size, size).double()
    scores = model.double().eval()(x)
    scores = scores["out"] if isinstance(scores, dict) else scores
    scores.square().mean().backward()
    norms = [p.grad.norm() for p in model.parameters() if p.grad is not None]
    return scores.flatten()[:20], torch.stack(norms)


def use_torchvision():
    with tempfile.TemporaryDirectory() as folder:
        for index in range(4):
            Path(folder, "ab"[index % 2]).mkdir(exist_ok=True)
            picture(index).save(Path(folder, "ab"[index % 2], f"{index}.png"))
        steps = [transforms.RandomResizedCrop(8), transforms.RandomHorizontalFlip()]
        steps += [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.2] * 3)]
        data = torchvision.datasets.ImageFolder(folder, transforms.Compose(steps))
        x, y = next(iter(torch.utils.data.DataLoader(data, batch_size=4, shuffle=True)))
        torchvision.utils.save_image(x, Path(folder, "grid.png"), nrow=2, normalize=True)
        grid = np.array(Image.open(Path(folder, "grid.png")))
    boxes = tv_tensors.BoundingBoxes([[2, 3, 15, 12]], format="XYXY", canvas_size=(20, 24))
    steps = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.RandomIoUCrop(), v2.Resize(6)]
    image, boxes = v2.Compose(steps)(picture(), boxes)
    model = torchvision.models.resnet.BasicBlock(3, 3)
    F.cross_entropy(model(x).mean((2, 3)), y).backward()
    return grid, image, boxes, type(boxes).__name__, model.conv1.weight.grad


def use_timm():
    import timm

    sizes = {"img_size": 8, "patch_size": 4, "embed_dim": 12, "depth": 1, "num_classes": 3}
    return stepped(timm.create_model("vit_tiny_patch16_224", **sizes), 8)


def use_kornia():
    import kornia as K

    x = torch.rand(2, 3, 12, 12, requires_grad=True)
    augment = K.augmentation.AugmentationSequential(
        K.augmentation.RandomAffine((-45.0, 45.0), p=1.0),
        K.augmentation.RandomBrightness((0.0, 1.0), p=1.0),
    )
    edges = K.filters.sobel(K.color.rgb_to_grayscale(augment(x)))
    resized = K.geometry.resize(edges, (6, 6))
    return resized, torch.autograd.grad(resized.sum(), x)


def use_captum():
    from captum import attr

    model, x = small_network().eval(), torch.rand(2, 3, 8, 8)
    return [
        method(model).attribute(x, torch.zeros_like(x), target=0, return_convergence_delta=True)
        for method in (attr.IntegratedGradients, attr.DeepLift)
    ]


def use_torchinfo():
    from torchinfo import summary

    return str(summary(small_network(), input_size=(2, 3, 8, 8), verbose=0))


TRANSFORMS = {
    "Resize": (11,),
    "CenterCrop": (9,),
    "RandomCrop": (16, 2),
    "RandomResizedCrop": (10,),
    "Pad": (2, 0, "reflect"),
    "RandomRotation": (30,),
    "RandomAffine": (20, (0.1, 0.1), (0.8, 1.2), 5),
    "RandomPerspective": (0.5, 1.0),
    "ElasticTransform": (5.0, 2.0),
    "ColorJitter": (0.4, 0.4, 0.4, 0.1),
    "Grayscale": (),
    "GaussianBlur": (3,),
    "RandomErasing": (1.0,),
    "RandomAdjustSharpness": (2, 1.0),
    "RandomAutocontrast": (1.0,),
    "RandomEqualize": (1.0,),
    "RandomPosterize": (3, 1.0),
    "FiveCrop": (5,),
    "AutoAugment": (),
    "RandAugment": (),
    "TrivialAugmentWide": (),
    "AugMix": (),
}
CLASSIFIERS = (
    "resnet18 mobilenet_v3_small efficientnet_b0 shufflenet_v2_x0_5 squeezenet1_1 densenet121 "
    "regnet_y_400mf mnasnet0_5 convnext_tiny swin_v2_t lraspp_mobilenet_v3_large"
).split()
TIMM_MODELS = (
    "test_byobnet test_convnext test_efficientnet test_mambaout test_nfnet test_resnet test_vit3 "
    "mobilevit_xxs edgenext_xx_small efficientvit_b0 repvit_m0_9 xcit_nano_12_p16_224"
).split()


def transform_job(name):
    def job():
        pixels = transforms.PILToTensor()(picture())
        return [getattr(version, name)(*TRANSFORMS[name])(pixels) for version in (transforms, v2)]

    return job


def classifier_job(name):
    options = {"weights_backbone": None} if name.startswith("lraspp") else {}
    return lambda: stepped(torchvision.models.get_model(name, num_classes=3, **options), 32)


def timm_job(name):
    def job():
        import timm

        model = timm.create_model(name, num_classes=3)
        return stepped(model, 160 if "vit3" in name else 64)

    return job


globals().update({f"use_{name}": transform_job(name) for name in TRANSFORMS})
globals().update({f"use_{name}": classifier_job(name) for name in CLASSIFIERS})
globals().update({f"use_{name}": timm_job(name) for name in TIMM_MODELS})


def use_annotations():
    sample = {
        "image": v2.ToDtype(torch.float32, scale=True)(v2.ToImage()(picture())),
        "boxes": tv_tensors.BoundingBoxes([[2, 3, 15, 12]], format="XYXY", canvas_size=(20, 24)),
        "mask": tv_tensors.Mask(torch.randint(2, (1, 20, 24), dtype=torch.uint8)),
        "points": tv_tensors.KeyPoints([[4.0, 5.0]], canvas_size=(20, 24)),
        "labels": torch.tensor([1]),
    }
    steps = [v2.RandomPhotometricDistort(p=1), v2.RandomZoomOut(p=1), v2.RandomHorizontalFlip(1)]
    steps += [v2.RandomRotation(10), v2.Resize((9, 9)), v2.SanitizeBoundingBoxes()]
    result = copy.deepcopy(v2.Compose(steps)(sample))
    batch = torch.rand(4, 3, 6, 6), torch.arange(4)
    mixed = [kind(num_classes=4)(*batch) for kind in (v2.MixUp, v2.CutMix)]
    pixels = transforms.PILToTensor()(picture())
    drawn = torchvision.utils.draw_bounding_boxes(pixels, sample["boxes"], colors="red")
    masked = torchvision.utils.draw_segmentation_masks(pixels, sample["mask"].bool())
    kinds = [type(value).__name__ for value in result.values()]
    return result, kinds, repr(sample["boxes"]), mixed, drawn, masked


def use_roi_align():
    """PyTorch's side may lack the compiled operator, so it runs torchvision's version in Python."""
    align = torchvision.ops.roi_align
    if "glassgrad" not in torch.__version__:
        align = importlib.import_module("torchvision.ops.roi_align")._roi_align.__wrapped__
    x = torch.randn(2, 3, 9, 11, requires_grad=True)
    rois = torch.tensor([[0, 1.3, 2.1, 15.2, 12.7], [1, 4, 4, 4.5, 5], [1, 0, 0, 21, 17]])
    results = []
    for samples, aligned in [(-1, False), (2, True), (-1, True)]:
        if align is torchvision.ops.roi_align:
            pooled = align(x, rois, (2, 3), 0.5, samples, aligned)
        else:
            pooled = align(x, rois, 0.5, 2, 3, samples, aligned)
        results += [pooled, torch.autograd.grad(pooled.square().sum(), x)]
    return results


def use_timm_training():
    import timm.optim
    import timm.scheduler
    import timm.utils
    from timm.data import Mixup, create_transform
    from timm.loss import SoftTargetCrossEntropy

    results = [create_transform(8)(picture())]
    for name in "adamw sgdw lamb lars lion adopt adafactorbv madgrad adan lookahead_nadamw".split():
        model = small_network()
        optimizer = timm.optim.create_optimizer_v2(model, name, lr=0.01, weight_decay=0.1)
        schedule = timm.scheduler.CosineLRScheduler(optimizer, 5)
        average = timm.utils.ModelEmaV3(model, decay=0.5)
        np.random.seed(0)
        for step in range(3):
            x, y = Mixup(num_classes=3)(torch.rand(4, 3, 8, 8), torch.tensor([0, 1, 2, 1]))
            optimizer.zero_grad()
            SoftTargetCrossEntropy()(model(x), y).backward()
            timm.utils.dispatch_clip_grad(model.parameters(), 0.5, mode="agc")
            optimizer.step()
            schedule.step(step)
            average.update(model)
        results.append(average.module[0].bias)
    features = timm.create_model("test_resnet", features_only=True).eval()
    return results, [level.mean() for level in features(torch.rand(1, 3, 32, 32))]


def use_kornia_widely():
    import kornia as K

    x = torch.rand(2, 3, 16, 16, dtype=torch.float64, requires_grad=True)
    grey, other = K.color.rgb_to_grayscale(x), torch.rand_like(x)
    points = torch.rand(2, 4, 2).double() * 15
    warp = K.geometry.get_perspective_transform(points, points + torch.rand_like(points))
    results = [
        K.color.rgb_to_hsv(x),
        K.color.rgb_to_lab(x),
        K.filters.gaussian_blur2d(x, 3, (1.0, 1.0)),
        K.filters.median_blur(x, 3),
        K.filters.bilateral_blur(x, 3, 0.1, (1.0, 1.0)),
        K.filters.canny(x)[0],
        K.morphology.opening(x, torch.ones(3, 3).double()),
        K.geometry.warp_perspective(x, warp, (8, 8)),
        K.geometry.pyrdown(x),
        K.feature.harris_response(grey),
        K.feature.SIFTDescriptor(16, 4, 2).double()(grey),
        K.enhance.equalize_clahe(x, grid_size=(2, 2), slow_and_differentiable=True),
        K.losses.ssim_loss(x, other, 5),
        K.losses.focal_loss(x, other.argmax(1), 0.5),
        K.losses.dice_loss(x, other.argmax(1)),
        K.augmentation.ColorJiggle(0.1, 0.1, 0.1, 0.1)(x),
        K.augmentation.RandomResizedCrop((8, 8))(x),
        K.augmentation.RandomElasticTransform((5, 5), p=1.0)(x),
    ]
    gradients = [torch.autograd.grad(r.square().sum(), x, retain_graph=True) for r in results]
    return [r.flatten()[::7] for r in results], [g[0].flatten()[::7] for g in gradients]


def use_captum_widely():
    from captum import attr, metrics, robust

    model, x = small_network().eval(), torch.rand(2, 3, 8, 8, requires_grad=True)
    baselines, groups = torch.rand(3, 3, 8, 8), torch.arange(3).view(1, 3, 1, 1)
    np.random.seed(0)
    plain = attr.Saliency, attr.InputXGradient, attr.GuidedBackprop, attr.Deconvolution
    layered = attr.LayerGradCam, attr.LayerConductance, attr.LayerIntegratedGradients
    results = [method(model).attribute(x, target=1) for method in plain]
    results += [method(model, model[0]).attribute(x, target=1) for method in layered]
    for method in (attr.GradientShap, attr.DeepLiftShap):
        results.append(method(model).attribute(x, baselines, target=1))
    for method in (attr.FeatureAblation, attr.ShapleyValueSampling, attr.KernelShap):
        results.append(method(model).attribute(x[:1], target=1, feature_mask=groups))
    results.append(attr.Occlusion(model).attribute(x, (3, 4, 4), strides=4, target=1))
    results.append(attr.NoiseTunnel(attr.Saliency(model)).attribute(x, target=1))
    results.append(
        attr.LRP(nn.Sequential(nn.Linear(8, 4), nn.ReLU(), nn.Linear(4, 2))).attribute(
            x[0, 0], target=1
        )
    )
    results.append(metrics.sensitivity_max(attr.Saliency(model).attribute, x, target=1))
    results.append(robust.PGD(model).perturb(x, 0.1, 0.02, 2, 1))
    return results


def use_pretrained():
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    scores = model(prepare(picture())[None])
    tuned = torchvision.models.resnet18()
    tuned.load_state_dict(model.state_dict())
    tuned.fc = nn.Linear(512, 2)
    optimizer = torch.optim.SGD(tuned.parameters(), lr=0.001, momentum=0.9)
    x, losses = torch.rand(4, 3, 64, 64), []
    for _ in range(3):
        optimizer.zero_grad()
        losses.append(F.cross_entropy(tuned(x), torch.tensor([0, 1, 1, 0])))
        losses[-1].backward()
        optimizer.step()
    return scores, losses


if __name__ == "__main__":
    report(globals())
