"""A network's 8-bit ONNX form, which runs twice as fast, and the way back from it."""

from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from fexpr_core.toolkit import Pixels, kernels

from ..errors import TrainingError
from .chain import Chain

# Without VNNI, ONNX Runtime adds pairs of products in 16 bits. Weights of 7 bits cannot overflow that.
MAX_WEIGHT = 63


@torch.no_grad()
def to_onnx(net: Chain, examples: Pixels) -> bytes:
    """examples, standardised, set the range of each layer's output."""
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
        convolution = torch.nn.utils.fuse_conv_bn_eval(*_parts(block))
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
    head = constant("head", net.head.weight.numpy() * step), constant("head_bias", net.head.bias.numpy())
    flow = node("Gemm", flow, *head, transB=1)
    graph = helper.make_graph(
        nodes,
        "chain",
        [helper.make_tensor_value_info("patches", onnx.TensorProto.UINT8, ["n", net.side // 2, net.side // 2, 4])],
        [helper.make_tensor_value_info(flow, onnx.TensorProto.FLOAT, ["n", net.head.out_features])],
        constants,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9).SerializeToString()


def calibrated(data: bytes, gain: float, offsets: NDArray[np.floating]) -> bytes:
    """The network that to_onnx wrote, with (its answers + offsets) * gain for answers."""
    model = onnx.load_from_string(data)
    for entry in model.graph.initializer:
        if entry.name in ("head", "head_bias"):
            values = numpy_helper.to_array(entry) + (offsets if entry.name == "head_bias" else 0)
            entry.CopyFrom(numpy_helper.from_array((values * gain).astype(np.float32), entry.name))
    return model.SerializeToString()


@torch.no_grad()
def from_onnx(data: bytes, examples: Pixels, dropout: float = 0.0) -> Chain:
    """The network that to_onnx wrote, ready to learn more. examples give batch normalisation its statistics back."""
    graph = onnx.load_from_string(data).graph
    arrays = {entry.name: torch.tensor(numpy_helper.to_array(entry)) for entry in graph.initializer}
    strides = [helper.get_node_attr_value(node, "strides")[0] for node in graph.node if node.op_type == "QLinearConv"]
    if graph.name != "chain":
        raise TrainingError("the base bundle's expression net was not made by this trainer, so give `layers`")
    layers = [(len(arrays[f"bias{i}"]), stride) for i, stride in enumerate(strides)]
    net = Chain(2 * examples.shape[1], layers, len(arrays["head"]), dropout).eval()
    flow, step = net.entry(examples), arrays["step"]
    for i, block in enumerate(net.blocks):
        convolution, norm = _parts(block)
        weights = arrays[f"weights{i}"] * arrays[f"weight_steps{i}"][:, None, None, None]
        lengths = weights.flatten(1).norm(dim=1).clamp(1e-9)
        convolution.weight.copy_(weights / lengths[:, None, None, None])
        variance, mean = torch.var_mean(convolution(flow), (0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
        norm.weight.copy_(lengths * (variance + norm.eps).sqrt())
        norm.bias.copy_(arrays[f"bias{i}"] * arrays[f"weight_steps{i}"] * step + lengths * mean)
        flow, step = block(flow), arrays[f"step{i}"]
    net.head.weight.copy_(arrays["head"] / step)
    net.head.bias.copy_(arrays["head_bias"])
    return net


def _parts(block: torch.nn.Module) -> tuple[Any, Any]:
    convolution, norm, _ = block.children()
    return convolution, norm
