"""A network's 8-bit ONNX form, which runs twice as fast."""

from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from fexpr_core.toolkit import Pixels, kernels

from .chain import Chain

# Without VNNI, ONNX Runtime adds pairs of products in 16 bits. Weights of 7 bits cannot overflow that.
MAX_WEIGHT = 63


@torch.no_grad()
def to_onnx(net: Chain, examples: Pixels, with_head: bool = True) -> bytes:
    """examples, standardised, set the range of each layer's output. Without its head, it gives the features."""
    nodes, constants = list[onnx.NodeProto](), list[onnx.TensorProto]()

    def constant(name: str, value: NDArray[Any] | np.generic) -> str:
        constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(kind: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"{kind}{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    net.eval()
    step = np.float32(kernels.patches.INPUT_SCALE)
    scale = constant("step", step), constant("mid_grey", np.uint8(kernels.patches.INPUT_ZERO))
    zero = constant("zero", np.uint8(0))  # with this as an output's zero point, saturation does the ReLU
    flow = node("Transpose", "patches", perm=[0, 3, 1, 2])
    for i, (block, outputs) in enumerate(zip(net.blocks, net.activations(examples))):
        convolution = torch.nn.utils.fuse_conv_bn_eval(*list[Any](block.children())[:2])
        weights, bias = convolution.weight.numpy(), convolution.bias.numpy()
        weight_steps = np.maximum(abs(weights).max((1, 2, 3)) / MAX_WEIGHT, np.float32(1e-6))
        filters = (
            constant(f"weights{i}", np.round(weights / weight_steps[:, None, None, None]).astype(np.int8)),
            constant(f"weight_steps{i}", weight_steps),
            constant(f"weight_zeros{i}", np.zeros(len(weights), np.int8)),
        )
        offsets = constant(f"bias{i}", np.round(bias / weight_steps / step).clip(-(2**30), 2**30).astype(np.int32))
        step = np.float32(max(np.quantile(outputs.numpy(), 0.99999), 1e-3) / 255)
        before, scale = scale, (constant(f"step{i}", step), zero)
        flow = node("QLinearConv", flow, *before, *filters, *scale, offsets, strides=convolution.stride, pads=[1] * 4)
    flow = node("Cast", node("Flatten", node("Transpose", flow, perm=[0, 2, 3, 1])), to=onnx.TensorProto.FLOAT)
    if with_head:
        head = constant("head", net.head.weight.numpy() * step), constant("head_bias", net.head.bias.numpy())
        flow, n_outputs = node("Gemm", flow, *head, transB=1), net.head.out_features
    else:
        flow, n_outputs = node("Mul", flow, scale[0]), net.head.in_features
    graph = helper.make_graph(
        nodes,
        "chain",
        [helper.make_tensor_value_info("patches", onnx.TensorProto.UINT8, ["n", net.side // 2, net.side // 2, 4])],
        [helper.make_tensor_value_info(flow, onnx.TensorProto.FLOAT, ["n", n_outputs])],
        constants,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9).SerializeToString()
