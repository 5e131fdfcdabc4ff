"""The two PyTorch networks of the examples, and the photos they look at. Needs timm and scikit-image."""

import skimage.data
import timm
import torch
import torchvision

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")


def photo(name):
    """One of scikit-image's photos, as 3 × H × W from 0 to 1."""
    return torch.from_numpy(getattr(skimage.data, name)()).permute(2, 0, 1) / 255


def resnet18():
    """A trained ImageNet classifier, and a batch of the photos as it expects them."""
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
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
