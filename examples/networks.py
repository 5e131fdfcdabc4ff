"""The PyTorch networks of the examples, and the photos they look at. Needs timm and scikit-image."""

import skimage.data
import timm
import torch
import torchvision
from torch import nn
from torch.nn import functional

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")
RESNET18 = "hf_hub:timm/resnet18.a1_in1k"


def photo(name):
    """One of scikit-image's photos, as 3 × H × W from 0 to 1."""
    return torch.from_numpy(getattr(skimage.data, name)()).permute(2, 0, 1) / 255


def resnet18():
    """A trained ImageNet classifier, and a batch of the photos as it expects them."""
    model = timm.create_model(RESNET18, pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return model, torch.stack([prepare(photo(name)) for name in PHOTOS])


def mask_rcnn():
    """torchvision's Mask R-CNN with seeded random weights, and a 512 × 512 photo.

    Its boxes mean nothing, but they pass through the same layers as a trained model's. Taking few proposals from
    each level spreads them over the pyramid, and keeps a simulation short.
    """
    torch.manual_seed(0)
    model = torchvision.models.detection.maskrcnn_resnet50_fpn(
        weights_backbone=None,
        num_classes=2,
        min_size=512,
        rpn_pre_nms_top_n_test=16,
        rpn_post_nms_top_n_test=64,
        box_detections_per_img=16,
    )
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):  # an export merges equal biases, which onnxruntime's quantiser then cannot find
            torch.nn.init.normal_(parameter, std=0.01)
    image = photo("astronaut")
    # Untrained batch norms would let the activations grow from layer to layer; take their statistics from the photo.
    torch.optim.swa_utils.update_bn([model.transform([image])[0].tensors], model.backbone.body)
    return model.eval(), image


def _block(inputs, outputs, kernel=1, stride=1):
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU())


class Segmenter(nn.Module):
    """PSPNet's pyramid of adaptive pools, with random weights, on the first stages of a trained ResNet-18."""

    def __init__(self):
        super().__init__()
        self.backbone = timm.create_model(RESNET18, pretrained=True, features_only=True, out_indices=[2])
        self.pyramid = nn.ModuleList(nn.Sequential(nn.AdaptiveAvgPool2d(n), _block(128, 32)) for n in (1, 2, 3, 6))
        self.classify = nn.Sequential(_block(256, 64, 3), nn.Conv2d(64, 21, 1))

    def forward(self, image):
        [x] = self.backbone(image)
        context = [functional.interpolate(stage(x), x.shape[2:], mode="bilinear") for stage in self.pyramid]
        return functional.interpolate(self.classify(torch.cat([x, *context], 1)), image.shape[2:], mode="bilinear")


class Neck(nn.Module):
    """The neck of a YOLO, with random weights: three 5 × 5 max pools in a row, and then two steps back up."""

    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList([_block(3, 32, 9, 8), _block(32, 64, 3, 2), _block(64, 128, 3, 2)])
        self.pool, self.up = nn.MaxPool2d(5, 1, 2), nn.Upsample(scale_factor=2)
        self.mix = nn.ModuleList([_block(512, 128), _block(192, 64), _block(96, 32)])

    def forward(self, image):
        maps = [image]
        for stage in self.down:
            maps.append(stage(maps[-1]))
        for _ in range(3):
            maps.append(self.pool(maps[-1]))
        x = self.mix[0](torch.cat(maps[3:], 1))
        x = self.mix[1](torch.cat([self.up(x), maps[2]], 1))
        return self.mix[2](torch.cat([self.up(x), maps[1]], 1))


def on_a_photo(network):
    """A `Segmenter` or a `Neck` with seeded weights, and a batch of one 160 × 160 photo."""
    torch.manual_seed(0)
    return network().eval(), functional.interpolate(photo("astronaut")[None], 160, mode="area")
