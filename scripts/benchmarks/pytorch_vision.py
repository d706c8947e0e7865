"""The forms, as pytorch_forms.py describes them, of the operators that are torchvision's."""

from collections.abc import Sequence

import torch
from pytorch_forms import Form, Function, Params, per_axis
from torch import Tensor


def vision_operator(name: str) -> Function:
    try:
        import torchvision
    except ImportError as error:
        raise NotImplementedError(f"{name} is torchvision's") from error
    operator: Function = getattr(torchvision.ops, name)
    return operator


def roi_align(params: Params, _: Sequence[Tensor]) -> Function:
    align = vision_operator("roi_align")
    if params.get("mode", "avg") != "avg":
        raise NotImplementedError("torchvision's roi_align only averages")
    size = (params.get("output_height", 1), params.get("output_width", 1))
    scale, ratio = float(params.get("spatial_scale", 1)), params.get("sampling_ratio", 0)
    aligned = params.get("coordinate_transformation_mode", "half_pixel") == "half_pixel"
    return lambda x, rois, images: align(
        x, torch.cat([images[:, None].to(rois.dtype), rois], 1), size, scale, ratio, aligned
    )


def non_max_suppression(params: Params, inputs: Sequence[Tensor]) -> Function:
    nms = vision_operator("nms")
    if inputs[1].shape[:2] != (1, 1) or params.get("center_point_box") or "score_threshold" in params:
        raise NotImplementedError("torchvision's nms takes the corners and all scores of one image and class")
    most, threshold = params.get("max_output_boxes_per_class", 0), float(params.get("iou_threshold", 0))

    def suppress(boxes: Tensor, scores: Tensor) -> Tensor:
        # torchvision wants the lesser corner first.
        corners = torch.cat(boxes.view(-1, 2, 2).aminmax(dim=1), 1)
        kept = nms(corners, scores.view(-1), threshold)[:most]
        return torch.nn.functional.pad(kept[:, None], (2, 0))

    return suppress


def deform_conv(params: Params, inputs: Sequence[Tensor]) -> Function:
    convolve, pads = vision_operator("deform_conv2d"), per_axis(params, "pads", 4)
    if inputs[0].dim() != 4 or pads[:2] != pads[2:] or "auto_pad" in params:
        raise NotImplementedError("torchvision's deform_conv2d wants images, and explicit, even padding")
    window = (per_axis(params, "strides", 2, 1), pads[:2], per_axis(params, "dilations", 2, 1))
    return lambda x, w, offset, b=None, mask=None: convolve(x, offset, w, b, *window, mask).contiguous()


VISION_FORMS: dict[str, Form] = {
    form.__name__: form for form in (roi_align, non_max_suppression, deform_conv)
}
