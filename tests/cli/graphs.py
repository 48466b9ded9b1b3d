"""Small ONNX graphs for every operator, each with what NumPy says it computes.

Run as `graphs.py FOLDER`, it writes them there as seeds for the fuzzer.
"""

import math
import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

RNG = np.random.default_rng(0)
FLOAT, DOUBLE, INT64 = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT64


class Node:
    """An operator applied to nodes, to inputs named by strings, to constants, or to None for one left out."""

    def __init__(self, operator, *inputs, outputs=1, **attributes):
        self.operator, self.inputs, self.outputs, self.attributes = operator, inputs, outputs, attributes

    def __getitem__(self, index):
        return self, index


def constant(value):
    """Python's floats become float32, and its integers int64."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == float and not isinstance(value, np.ndarray) else array


def model(result, shape=(1, 4), opset=13, element=FLOAT):
    """`result` may be a dictionary of outputs, and `shape` and `element` of inputs. Otherwise they are y and x."""
    nodes, stored, made = [], [], {}

    def name_of(item):
        if item is None or isinstance(item, str):
            return item or ""
        if not isinstance(item, Node | tuple):
            stored.append(numpy_helper.from_array(constant(item), f"c{len(stored)}"))
            return stored[-1].name
        node, index = item if isinstance(item, tuple) else (item, 0)
        if node not in made:
            inputs = [name_of(each) for each in node.inputs]
            made[node] = [f"t{len(nodes)}_{i}" for i in range(node.outputs)]
            nodes.append(helper.make_node(node.operator, inputs, made[node], **node.attributes))
        return made[node][index]

    results = result if isinstance(result, dict) else {"y": result}
    for name, item in results.items():
        source = name_of(item)
        nodes.append(helper.make_node("Identity", [source], [name]))
    shapes = shape if isinstance(shape, dict) else {"x": shape}
    types = element if isinstance(element, dict) else dict.fromkeys(shapes, element)
    inputs = [helper.make_tensor_value_info(name, types.get(name, FLOAT), dims) for name, dims in shapes.items()]
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    graph = helper.make_graph(nodes, "test", inputs, outputs, stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def convolve(x, kernels, pads=((0, 0), (0, 0)), strides=(1, 1), dilations=(1, 1), groups=1):
    extent = [(size - 1) * gap + 1 for size, gap in zip(kernels.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (0, 0), *pads)), extent, (2, 3))
    windows = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    pairs = zip(np.split(windows, groups, 1), np.split(kernels, groups), strict=True)
    return np.concatenate([np.einsum("nchwij,mcij->nmhw", part, weights) for part, weights in pairs], 1)


def gru_step(x, h):
    update, reset = np.split(1 / (1 + np.exp(-GATES[0, :8] @ np.r_[x, h])), 2)
    return (1 - update) * np.tanh(GATES[0, 8:] @ np.r_[x, reset * h]) + update * h


N = Node
W, V, B, C, COLUMN = normal(4, 3), normal(3, 4), normal(3), normal(4), normal(3, 1)
GATES = np.random.default_rng(1).normal(size=(1, 12, 8)).astype(np.float32)
STACK, KERNELS, POSITIVE = normal(2, 1, 4, 2), normal(4, 2, 2, 3), np.abs(normal(3)) + 0.5
ROW, CUBE, IMAGE = (1, 4), (2, 3, 4), (1, 2, 4, 5)
DENSE, TANH = N("MatMul", "x", W), N("Tanh", "x")
HALVES, THIRDS = N("Split", "x", [1, 3], axis=-1, outputs=2), N("Split", "x", axis=1, outputs=3)
SIZES = N("Shape", "x")
FILLED = N("ConstantOfShape", [2], value=numpy_helper.from_array(np.array([1])))

# The graph, its input's shape, NumPy's answer, and the opset if it is not 13.
CASES = {
    "gemm": (N("Gemm", "x", V, B, transB=1, alpha=0.3, beta=-2.0), ROW, lambda x: 0.3 * x @ V.T - 2 * B),
    "gemm_weights_first": (N("Gemm", W, "x", COLUMN, transA=1), (4, 2), lambda x: W.T @ x + COLUMN),
    "gemm_transposed_input": (N("Gemm", "x", W, transA=1), (4, 2), lambda x: x.T @ W),
    "gemm_residual": (N("Gemm", "x", W @ V, "x", beta=0.5), (2, 4), lambda x: x @ W @ V + 0.5 * x),
    "gemm_opset_29": (N("Gemm", "x", V, C, transA=1), CUBE, lambda x: x.swapaxes(1, 2) @ V + C, 29),
    "gemm_opset_6": (N("Gemm", "x", W, B, broadcast=1), ROW, lambda x: x @ W + B, 6),
    "matmul_batches": (N("MatMul", "x", STACK), CUBE, lambda x: x @ STACK),
    "matmul_vector": (N("MatMul", V, "x"), (4,), lambda x: V @ x),
    "matmul_by_vector": (N("MatMul", "x", C), CUBE, lambda x: x @ C),
    "shared_sum": (N("Add", N("Relu", N("Add", DENSE, B)), DENSE), ROW, lambda x: np.maximum(x @ W + B, 0) + x @ W),
    "add_stretches": (N("Add", COLUMN, DENSE), ROW, lambda x: COLUMN + x @ W),
    "add_to_itself": (N("Add", DENSE, DENSE), ROW, lambda x: 2 * x @ W),
    "sub": (N("Sub", B, N("Sub", DENSE, POSITIVE)), ROW, lambda x: B - (x @ W - POSITIVE)),
    "sub_variables": (N("Sub", "x", N("Transpose", TANH)), ROW, lambda x: x - np.tanh(x).T),
    "products": (N("Mul", "x", N("Transpose", TANH)), ROW, lambda x: x * np.tanh(x).T),
    "product_with_itself": (N("Add", N("Mul", "x", "x"), N("Pow", "x", 2.0)), ROW, lambda x: 2 * x * x),
    "quotients": (N("Div", N("Div", C, "x"), N("Exp", "x")), ROW, lambda x: C / x / np.exp(x)),
    "waves": (N("Mul", N("Sin", "x"), N("Cos", C)), ROW, lambda x: np.sin(x) * np.cos(C)),
    "reciprocal": (N("Reciprocal", N("Cos", TANH)), ROW, lambda x: 1 / np.cos(np.tanh(x))),
    "matmul_of_variables": (
        N("MatMul", "x", N("Transpose", TANH, perm=[0, 2, 1])),
        CUBE,
        lambda x: x @ np.tanh(x).swapaxes(1, 2),
    ),
    "matmul_of_constants": (N("MatMul", "x", N("MatMul", W, V)), ROW, lambda x: x @ W @ V),
    "constants_that_cancel": (N("Mul", "x", N("MatMul", [1.0, 1.0], [3.0, -3.0])), ROW, lambda x: 0 * x),
    "gru_with_the_reset_first": (
        N("GRU", "x", GATES[:, :, :4], GATES[:, :, 4:], None, None, TANH, hidden_size=4),
        (1, 1, 4),
        lambda x: gru_step(x.ravel(), np.tanh(x).ravel()),
    ),
    "mul_div": (N("Div", N("Mul", COLUMN, "x"), C), ROW, lambda x: COLUMN * x / C),
    "sum": (N("Sum", C, "x", V, TANH), ROW, lambda x: C + x + V + np.tanh(x)),
    "neg_abs": (N("Neg", N("Abs", "x")), ROW, lambda x: -abs(x)),
    "max": (N("Max", C, "x", TANH), ROW, lambda x: np.maximum(C, np.maximum(x, np.tanh(x)))),
    "min": (N("Min", "x", TANH, COLUMN), ROW, lambda x: np.minimum(COLUMN, np.minimum(x, np.tanh(x)))),
    "leaky_relu": (N("LeakyRelu", N("LeakyRelu", "x"), alpha=3.0), ROW, lambda x: np.where(x < 0, 0.03 * x, x)),
    "prelu": (N("PRelu", "x", COLUMN), CUBE, lambda x: np.where(x < 0, COLUMN * x, x)),
    "clip": (N("Clip", N("Clip", "x", None, 0.5), -0.25), ROW, lambda x: np.clip(x, -0.25, 0.5)),
    "clip_attributes": (N("Clip", "x", min=-0.5, max=0.25), ROW, lambda x: np.clip(x, -0.5, 0.25), 10),
    "clip_crossed": (N("Clip", "x", 1.0, -1.0), ROW, lambda x: 0 * x - 1),
    "clip_computed": (N("Clip", "x", -np.inf, N("Div", 1.0, 3.0)), ROW, lambda x: np.minimum(x, 1 / 3)),
    "sigmoid": (N("Sigmoid", "x"), ROW, lambda x: 1 / (1 + np.exp(-x))),
    "elu": (N("Elu", "x", alpha=0.5), ROW, lambda x: np.where(x < 0, 0.5 * np.expm1(x), x)),
    "learned_gate": (
        N("Mul", "x", N("Sigmoid", N("Relu", [1.0, -1.0, 0.0, 2.0]))),
        ROW,
        lambda x: x / (1 + np.exp([-1, 0, 0, -2])),
    ),
    "masked_softmax": (
        N("Softmax", N("Add", "x", [0.0, 0.0, -1e8, -1e30])),
        ROW,
        lambda x: softmax(x + np.array([0, 0, -1e8, -1e30]), -1),
    ),
    "softplus_exp": (N("Exp", N("Softplus", "x")), ROW, lambda x: 1 + np.exp(x)),
    "softmax": (N("Softmax", "x", axis=1), CUBE, lambda x: softmax(x, 1)),
    "softmax_opset_12": (N("Softmax", "x"), CUBE, lambda x: softmax(x, (1, 2)), 12),
    "log_softmax": (N("LogSoftmax", "x"), CUBE, lambda x: np.log(softmax(x, -1))),
    "log_sum_exp": (N("ReduceLogSumExp", "x", axes=[0, 2]), CUBE, lambda x: np.log(np.exp(x).sum((0, 2)))),
    "reduce_sum": (N("ReduceSum", "x", [-2], keepdims=0), CUBE, lambda x: x.sum(1)),
    "reduce_nothing": (N("ReduceSum", "x", noop_with_empty_axes=1), CUBE, lambda x: x),
    "reduce_all": (N("ReduceMean", "x"), CUBE, np.mean),
    "dueling": (N("Sub", "x", N("ReduceMean", "x", [1])), CUBE, lambda x: x - x.mean(1, keepdims=True), 18),
    "reduce_max": (N("ReduceMin", N("ReduceMax", "x", axes=[1]), axes=[2]), CUBE, lambda x: x.max(1).min(1)),
    "batch_normalization": (
        N("BatchNormalization", "x", B, W[0], W[1], POSITIVE, epsilon=0.25),
        CUBE,
        lambda x: ((x.swapaxes(1, 2) - W[1]) / np.sqrt(POSITIVE + 0.25) * B + W[0]).swapaxes(1, 2),
    ),
    "conv": (
        N("Conv", "x", KERNELS, C, pads=[1, 0, 0, 2], strides=[2, 1], dilations=[1, 2], kernel_shape=[2, 3]),
        IMAGE,
        lambda x: convolve(x, KERNELS, ((1, 0), (0, 2)), (2, 1), (1, 2)) + C[:, None, None],
    ),
    "conv_groups": (N("Conv", "x", KERNELS, group=2), (2, 4, 3, 3), lambda x: convolve(x, KERNELS, groups=2)),
    "conv_upper": (
        N("Conv", "x", KERNELS, auto_pad="SAME_UPPER"),
        IMAGE,
        lambda x: convolve(x, KERNELS, ((0, 1), (1, 1))),
    ),
    "conv_lower": (
        N("Conv", "x", KERNELS, auto_pad="SAME_LOWER"),
        IMAGE,
        lambda x: convolve(x, KERNELS, ((1, 0), (1, 1))),
    ),
    "dropout": (N("Dropout", "x", 0.5, False, outputs=2), ROW, lambda x: x),
    "cast": (N("Cast", N("Mul", N("Cast", "x", to=DOUBLE), C.astype(float)), to=FLOAT), ROW, lambda x: x * C),
    "cast_like": (N("Mul", "x", N("CastLike", 3, "x")), ROW, lambda x: 3 * x, 15),
    "flatten": (N("Transpose", N("Flatten", "x", axis=-1)), CUBE, lambda x: x.reshape(6, 4).T),
    "reshape": (N("Transpose", N("Reshape", "x", [0, -1, 2])), CUBE, lambda x: x.reshape(2, 6, 2).T),
    "squeeze": (N("Add", N("Squeeze", "x"), COLUMN), (1, 4, 1), lambda x: x.squeeze() + COLUMN),
    "unsqueeze": (N("Add", N("Squeeze", N("Unsqueeze", "x", [-1, 0]), [0]), B), (4,), lambda x: x[:, None] + B),
    "unsqueeze_opset_11": (N("Add", N("Unsqueeze", "x", axes=[1]), B), (4,), lambda x: x[:, None] + B, 11),
    "transpose": (N("Transpose", "x", perm=[1, 2, 0]), CUBE, lambda x: x.transpose(1, 2, 0)),
    "concat": (N("Concat", TANH, COLUMN, "x", axis=-1), (3, 2), lambda x: np.hstack([np.tanh(x), COLUMN, x])),
    "slice": (N("Slice", "x", [-1, 1], [-(2**63), 2**63 - 1], [2, -2], [-2, 1]), CUBE, lambda x: x[:, 1:, ::-2]),
    "slice_opset_9": (N("Slice", "x", starts=[1, 0], ends=[9, -1]), CUBE, lambda x: x[1:, :-1], 9),
    "split": (N("Sub", HALVES[1], HALVES[0]), CUBE, lambda x: x[..., 1:] - x[..., :1]),
    "split_evenly": (N("Sub", THIRDS[2], THIRDS[1]), CUBE, lambda x: x[:, 2] - x[:, 1]),
    "split_unevenly": (N("Split", "x", num_outputs=3, outputs=3)[2], (8,), lambda x: x[6:], 18),
    "gather": (N("Gather", "x", [[2, -3], [1, 1]], axis=1), CUBE, lambda x: x[:, [[2, -3], [1, 1]]]),
    "expand": (N("MatMul", N("Expand", "x", [2, 1, 4]), W), (3, 1), lambda x: np.broadcast_to(x, CUBE) @ W),
    "where": (N("Where", [True, False, False, True], "x", C), ROW, lambda x: np.where([1, 0, 0, 1], x, C)),
    "expand_as_pytorch_does": (
        N("Expand", "x", N("Where", N("Equal", [3, -1], N("Mul", FILLED, -1)), FILLED, [3, -1])),
        ROW,
        lambda x: np.tile(x, (3, 1)),
    ),
    "size_arithmetic": (
        N("Gather", N("Reshape", "x", N("ReduceProd", SIZES)), N("Range", N("Div", -7, 2), N("Size", "x"), 5)),
        CUBE,
        lambda x: x.ravel()[np.arange(-3, 24, 5)],
    ),
    "shape_of_a_dead_branch": (
        N("Add", DENSE, N("ConstantOfShape", N("Shape", N("Mul", N("Sin", DENSE), DENSE), start=-1))),
        ROW,
        lambda x: x @ W,
        15,
    ),
    "constant_arithmetic": (
        N("Div", DENSE, N("Sqrt", N("Add", N("Pow", N("Exp", B), 2.0), N("Abs", N("Log", N("Reciprocal", POSITIVE)))))),
        ROW,
        lambda x: x @ W / np.sqrt(np.exp(2 * B) + abs(np.log(POSITIVE))),
    ),
    "constant_nodes": (
        N("Mul", N("Gather", "x", N("Constant", value_ints=[3, 0]), axis=1), N("Constant", value_floats=[2.0, 0.5])),
        ROW,
        lambda x: x[:, [3, 0]] * [2, 0.5],
    ),
    "rounded_constants": (
        N("Add", N("Mul", "x", N("Floor", -1.5)), N("Ceil", N("Constant", value=numpy_helper.from_array(C)))),
        ROW,
        lambda x: -2 * x + np.ceil(C),
    ),
}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def gelu_tanh(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def add(a, b):
    return N("Add", a, b)


def mul(a, b):
    return N("Mul", a, b)


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def written_out(mean_axes, variance_axes):
    centred = N("Sub", "x", N("ReduceMean", "x", axes=mean_axes))
    return N("Div", centred, N("Sqrt", add(N("ReduceMean", N("Pow", centred, 2.0), axes=variance_axes), 1e-5)))


def elman(history):
    state = np.zeros(4)
    for x in history:
        state = np.tanh(GATES[0, :4] @ np.r_[x.ravel(), state])
    return state


ABOVE, DECAY, CUBED = N("Greater", "x", 0.0), add(1.0, N("Exp", N("Neg", "x"))), N("Pow", "x", 3.0)
SIZE = add(mul("x", "x"), 1.0)

# An activation as some exporter spells it, the type that it is read as, and its values.
SPELLINGS = {
    "silu": (mul(N("Sigmoid", "x"), "x"), "silu", lambda x: x * sigmoid(x)),
    "silu_as_a_quotient": (N("Div", "x", DECAY), "silu", lambda x: x * sigmoid(x)),
    "silu_by_a_reciprocal": (mul("x", N("Reciprocal", DECAY)), "silu", lambda x: x * sigmoid(x)),
    "quick_gelu": (mul("x", N("Sigmoid", mul(1.702, "x"))), "silu", lambda x: x * sigmoid(1.702 * x)),
    "sigmoid_as_a_quotient": (N("Div", 1.0, DECAY), "sigmoid", sigmoid),
    "gelu_of_pytorch": (mul(mul("x", add(N("Erf", N("Div", "x", math.sqrt(2))), 1.0)), 0.5), "gelu", gelu),
    "gelu_of_keras": (mul(mul(0.5, "x"), add(1.0, N("Erf", mul("x", math.sqrt(0.5))))), "gelu", gelu),
    "gelu_by_erfc": (mul(mul("x", 0.5), N("Sub", 1.0, N("Erf", mul(N("Neg", "x"), math.sqrt(0.5))))), "gelu", gelu),
    "gelu_tanh_by_a_power": (
        mul("x", mul(0.5, add(1.0, N("Tanh", mul(0.7978845608, add("x", mul(0.044715, CUBED))))))),
        "gelu_tanh",
        gelu_tanh,
    ),
    "gelu_tanh_by_products": (
        mul(mul("x", 0.5), add(N("Tanh", mul(mul("x", 0.7978845608), add(1.0, mul(mul(0.044715, "x"), "x")))), 1.0)),
        "gelu_tanh",
        gelu_tanh,
    ),
    "mish": (mul("x", N("Tanh", N("Softplus", "x"))), "mish", lambda x: x * np.tanh(np.log1p(np.exp(x)))),
    "mish_by_a_logarithm": (
        mul(N("Tanh", N("Log", add(N("Exp", "x"), 1.0))), "x"),
        "mish",
        lambda x: x * np.tanh(np.log1p(np.exp(x))),
    ),
    "hard_swish": (
        mul("x", N("HardSigmoid", "x", alpha=1 / 6)),
        "hard_swish",
        lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    ),
    "hard_swish_by_relu6": (
        N("Div", mul("x", N("Clip", add("x", 3.0), 0.0, 6.0)), 6.0),
        "hard_swish",
        lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    ),
    "selu_of_keras": (
        mul(1.0507, N("Where", ABOVE, "x", mul(1.6733, N("Elu", "x")))),
        "selu",
        lambda x: 1.0507 * np.where(x > 0, x, 1.6733 * np.expm1(x)),
    ),
    "elu_of_jax": (
        N("Where", ABOVE, "x", N("Sub", N("Exp", N("Where", ABOVE, 0.0, "x")), 1.0)),
        "selu",
        lambda x: np.where(x > 0, x, np.expm1(x)),
    ),
    "leaky_relu_of_jax": (
        N("Where", N("Less", "x", 0.0), mul(0.1, "x"), "x"),
        "leaky_relu",
        lambda x: np.maximum(x, x / 10),
    ),
    "softsign": (N("Div", "x", add(N("Abs", "x"), 1.0)), "softsign", lambda x: x / (1 + abs(x))),
}
CASES |= {f"spelt_{name}": (result, ROW, values) for name, (result, _, values) in SPELLINGS.items()}

BEST, INDEX = N("ArgMax", "x", axis=1), N("Cast", mul(TANH, 2.9), to=INT64)
CASES |= {
    # These look like spellings, but are other functions.
    "gate_of_another": (mul("x", N("Sigmoid", TANH)), ROW, lambda x: x * sigmoid(np.tanh(x))),
    "gate_the_wrong_way": (mul("x", N("Sigmoid", N("Neg", "x"))), ROW, lambda x: x * sigmoid(-x)),
    "gelu_the_wrong_way": (mul("x", N("Sub", 1.0, N("Erf", mul("x", math.sqrt(0.5))))), ROW, lambda x: -2 * gelu(-x)),
    "gelu_off_centre": (mul("x", add(2.0, N("Erf", mul("x", math.sqrt(0.5))))), ROW, lambda x: x + 2 * gelu(x)),
    "gelu_with_other_constants": (
        mul("x", add(1.0, N("Tanh", add("x", mul(0.5, CUBED))))),
        ROW,
        lambda x: x * (1 + np.tanh(x + x**3 / 2)),
    ),
    "elu_the_wrong_way": (
        N("Where", ABOVE, N("Sub", N("Exp", "x"), 1.0), "x"),
        ROW,
        lambda x: np.where(x > 0, np.expm1(x), x),
    ),
    "spelling_that_adds_axes": (
        N("Transpose", mul("x", N("Sigmoid", mul("x", [[[2.0]]]))), perm=[2, 0, 1]),
        ROW,
        lambda x: x * sigmoid(2 * x),
    ),
    "spelling_read_halfway": (N("Div", N("Div", "x", DECAY), DECAY), ROW, lambda x: x * sigmoid(x) ** 2),
    "roots": (
        add(N("Div", "x", N("Sqrt", SIZE)), N("Pow", SIZE, -1.5)),
        ROW,
        lambda x: x / np.sqrt(x * x + 1) + (x * x + 1) ** -1.5,
    ),
    "elu_of_any_alpha": (N("Elu", N("Elu", "x", alpha=2.0), alpha=-0.0), ROW, lambda x: np.maximum(x, 0)),
    "gemm_of_variables": (
        N("Gemm", "x", TANH, COLUMN, transB=1, alpha=0.3, beta=2.0),
        (3, 4),
        lambda x: 0.3 * x @ np.tanh(x).T + 2 * COLUMN,
    ),
    "layer_normalization": (
        N("LayerNormalization", "x", C, W[:, 0]),
        CUBE,
        lambda x: standardised(x, 2) * C + W[:, 0],
        17,
    ),
    "normalisation_written_out": (written_out([1], [1]), CUBE, lambda x: standardised(x, 1)),
    "normalisation_along_two_axes": (
        written_out([1], [2]),
        CUBE,
        lambda x: (d := x - x.mean(1, keepdims=True)) / np.sqrt((d * d).mean(2, keepdims=True) + 1e-5),
    ),
    "instance_normalization": (
        N("InstanceNormalization", "x", B, B),
        CUBE,
        lambda x: (standardised(x, 2) + 1) * B[:, None],
    ),
    "unit_length": (N("LpNormalization", "x", axis=1), CUBE, lambda x: x / np.linalg.norm(x, axis=1, keepdims=True)),
    "max_pool": (
        N("MaxPool", "x", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
        IMAGE,
        lambda x: np.pad(x, ((0, 0), (0, 0), (0, 0), (0, 1)), "edge").reshape(2, 2, 2, 3, 2).max((2, 4)),
    ),
    "average_pool": (
        N("AveragePool", "x", kernel_shape=[2], pads=[1, 0]),
        CUBE,
        lambda x: (x + x[..., [0, 0, 1, 2]]) / 2,
    ),
    "conv_transpose": (
        N("ConvTranspose", "x", KERNELS, group=2, strides=[2, 3]),
        (1, 4, 2, 2),
        lambda x: np.einsum("gchw,gcmij->gmhiwj", x.reshape(2, 2, 2, 2), KERNELS.reshape(2, 2, 2, 2, 3)),
    ),
    "resize_nearest": (N("Resize", "x", None, [1.0, 1.0, 3.0, 2.0]), IMAGE, lambda x: x.repeat(3, 2).repeat(2, 3)),
    "resize_linear": (
        N("Resize", "x", None, None, [1, 7], mode="linear", coordinate_transformation_mode="align_corners"),
        ROW,
        lambda x: np.interp(np.linspace(0, 3, 7), range(4), x[0]),
    ),
    "pad_and_tile": (
        N("Tile", N("Pad", N("Pad", "x", [0, 2, 0, 1], mode="reflect"), [1, 0, 0, -1], 0.5), [2, 1]),
        ROW,
        lambda x: np.tile(np.r_[np.full((1, 6), 0.5), x[:, [2, 1, 0, 1, 2, 3]]], (2, 1)),
    ),
    "einsum": (
        N("Einsum", "x", TANH, equation="...qd,...kd->k...q"),
        CUBE,
        lambda x: np.einsum("bqd,bkd->kbq", x, np.tanh(x)),
    ),
    "cumulative_sum": (N("CumSum", "x", 1), CUBE, lambda x: x.cumsum(1)),
    "comparisons": (
        N(
            "Where",
            N("Xor", N("Or", N("Less", "x", C), N("Less", 1.0, "x")), N("Not", N("Greater", "x", TANH))),
            "x",
            -7.0,
        ),
        ROW,
        lambda x: np.where(((x < C) | (x > 1)) ^ (x <= 0), x, -7),
    ),
    "causal_mask": (
        N("Softmax", add("x", N("Trilu", np.full((3, 4), -np.inf, np.float32), 1))),
        CUBE,
        lambda x: softmax(x + np.triu(np.full((3, 4), -np.inf), 1), -1),
        14,
    ),
    "embedding": (N("Gather", W, INDEX), ROW, lambda x: W[np.trunc(np.tanh(x) * 2.9).astype(int)]),
    "score_of_the_best": (N("GatherElements", TANH, BEST, axis=1), CUBE, lambda x: np.tanh(x).max(1)),
    "nan_to_num": (
        N("Where", N("Or", N("IsNaN", N("Sqrt", "x")), N("IsInf", "x")), 7.0, "x"),
        ROW,
        lambda x: np.where(x < 0, 7, x),
    ),
    "top_two": (N("TopK", "x", [2], axis=1, outputs=2), CUBE, lambda x: np.sort(x, 1)[:, :0:-1]),
    "scatter_at_the_best": (N("ScatterElements", "x", BEST, [[0.0]], axis=1), ROW, lambda x: x * (x < x.max())),
    "one_hot_of_the_best": (N("OneHot", BEST, 4, [-1.0, 2.0]), ROW, lambda x: np.where(x == x.max(), 2, -1)),
    "scatter": (
        N("ScatterND", "x", [[0, 2]], N("Gather", N("Neg", N("Squeeze", "x")), [1])),
        ROW,
        lambda x: x[0, [0, 1, 1, 3]] * [1, 1, -1, 1],
    ),
    "quantised": (
        N("DequantizeLinear", N("QuantizeLinear", "x", 0.01, np.int8(-27)), 0.01, np.int8(-27)),
        ROW,
        lambda x: np.clip(np.round(x / 0.01), -101, 154) * 0.01,
    ),
    "history_through_an_rnn": (
        N("RNN", "x", GATES[:, :4, :4], GATES[:, :4, 4:], hidden_size=4, activations=["Tanh", "Tanh"], outputs=2)[1],
        (3, 1, 4),
        elman,
    ),
}


def case_model(name):
    result, shape, _, *opset = CASES[name]
    return model(result, shape, *opset)


if __name__ == "__main__":
    for case in CASES:
        Path(sys.argv[1], f"{case}.onnx").write_bytes(case_model(case).SerializeToString())
