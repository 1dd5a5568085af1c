"""The models of tests/onnx, and a small one for each builder of ops."""

import math
import re
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "onnx"))

import odd_models
import test_onnx_bad_files
import test_onnx_ops
from onnx_support import parse

LONGEST = 4096
TYPES = {"f": "float", "w": "float", "i": "int64", "u": "uint8", "b": "bool"}

# An operand is an input with its type and shape, as f[2,3]; or a constant, as i{1,2}, or i<1> for a
# scalar; or a weight of ones, as w[2,3]. Each is named by a letter from "a" on; x, y and z are outputs.
IMAGE = "f[1,2,4,4]"
SLIDING = "strides=[1,2], dilations=[1,1], pads=[0,1,1,0]"
POOL = f"<kernel_shape=[2,2], {SLIDING}, ceil_mode=1>"
HEADS = "q_num_heads=2, kv_num_heads=1"
RECURRENT = '<direction="forward", layout=0, clip=1.0, activations=["Elu","Tanh","Affine"]>'
SCALE = "f<0.5>, u<1>"
NODES = f"""
x = Add (i[2,3], i{{1,2,3}})
x = Pow (i[2], f{{2,0.5}})
x = Mod <fmod=1> (i{{7,8}}, i{{2,3}})
x = Div (i[2], i[2])
x = Mean (f[2], w[2], f[1])
x = Where (b[2], f[2], f<1>)
x = IsInf <detect_negative=0> (f[2])
x = BitShift <direction="LEFT"> (u[2], u{{1,2}})
x = BitwiseNot (i{{1,2}})
x = Clip (f[2], f<0>, f<6>)
x = PRelu (f[2], w[2])
x = Swish <alpha=2.0> (f[2])
x = Softsign (f[2])
x = Celu <alpha=2.0> (w[2,2])
x = Gelu <approximate="tanh"> (f[4])
x = Shrink <bias=1.0, lambd=1.0> (i[2])
x = Cast <to=17, saturate=0> (f{{1,2}})
x = CastLike (f[2], i<1>)
x = BitCast <to=6> (f<1>)
x = Gather <axis=1> (f[2,3], i{{0,-1}})
x = GatherElements <axis=0> (f[2,3], i[1,3])
x = GatherND <batch_dims=1> (f[2,3,2], i[2,1])
x = ScatterElements <axis=1, reduction="add"> (i[2,3], i[2,1], i[2,1])
x = ScatterND <reduction="max"> (f[3,2], i[2,1], f[2,2])
x = TensorScatter <axis=1, mode="circular"> (f[1,4,2], f[1,2,2], i[1])
x = OneHot <axis=0> (i[2], i<3>, f{{0,1}})
x, y = TopK <axis=1, largest=0> (f[2,4], i{{2}})
x = ReverseSequence <time_axis=1> (f[2,3], i[2])
x, y, z = BatchNormalization <training_mode=1> ({IMAGE}, w[2], w[2], w[2], w[2])
x = InstanceNormalization ({IMAGE}, w[2], w[2])
x = GroupNormalization <num_groups=2> ({IMAGE}, w[2], w[2])
x, y, z = LayerNormalization <axis=1, stash_type=1> (f[2,4], w[4], w[4])
x = MeanVarianceNormalization <axes=[0,2]> ({IMAGE})
x = LpNormalization <axis=0, p=1> (f[2,3])
x = LRN <size=3> ({IMAGE})
x = MatMul (f[2,8,4], w[4,8])
x = Gemm <transA=1, transB=0, beta=2.0> (i[3,2], i[3,2], i[2])
x = Einsum <equation="...ii,ij->...j"> (f[2,3,3], f[3,2])
x = Det (f[2,3,3])
x = QuantizeLinear <axis=1, block_size=2, output_dtype=22> (f[2,4], w[2,2])
x = DequantizeLinear <axis=0> (u[2,4], f{{1,2}}, u{{0,1}})
x, y, z = DynamicQuantizeLinear (f[4])
x = MatMulInteger (u[2,3], u[3,2], u<1>, u{{1,2}})
x = QLinearMatMul (u[2,3], {SCALE}, u[3,2], {SCALE}, {SCALE})
x = QLinearConv <{SLIDING}> (u[1,2,4,4], {SCALE}, u[2,2,1,1], {SCALE}, {SCALE}, i[2])
x = RNN {RECURRENT} (f[2,1,2], w[1,2,2], w[1,2,2])
x, y = GRU {RECURRENT} (f[2,1,2], w[1,3,2], w[1,3,1], w[1,6], i[1], f[1,1,1])
x, y, z = LSTM {RECURRENT} (f[2,1,2], w[1,4,2], w[1,4,1], "", "", "", f[1,1,1], w[1,3])
x = ReduceSum <keepdims=0, noop_with_empty_axes=1> (i[2,3], i{{1}})
x = ReduceMax <axes=[0]> (i[0,3])
x = ReduceMean (i{{1,2,3}})
x = ReduceLogSumExp <axes=[1]> (f[2,3])
x = ArgMax <axis=1, select_last_index=1> (f[2,3])
x = CumSum <exclusive=1, reverse=1> (i[2,3], i<1>)
x = Hardmax <axis=0> (f[2,3])
x, y = SoftmaxCrossEntropyLoss <ignore_index=1> (f[2,3], i[2], w[3])
x = Resize <mode="cubic", antialias=1, axes=[2,3]> ({IMAGE}, "", f{{0.5,2}})
x = Resize <keep_aspect_ratio_policy="not_larger"> (u[4,4], "", "", i{{2,3}})
x = Resize <coordinate_transformation_mode="tf_crop_and_resize"> (f[4], f{{0,2}}, "", i{{3}})
x = GridSample <mode="cubic", padding_mode="reflection", align_corners=1> ({IMAGE}, f[1,2,2,2])
x = AffineGrid <align_corners=0> (f[1,2,3], i{{1,2,3,3}})
x = RoiAlign <mode="max", output_height=2, sampling_ratio=2> ({IMAGE}, f[2,4], i[2])
x = DeformConv <group=1, offset_group=1> ({IMAGE}, w[1,2,2,2], f[1,8,3,3], w[1], f[1,4,3,3])
x = NonZero (i[2,2])
x = Compress <axis=0> (f[3,2], b[3])
x, y, z = Unique <axis=0, sorted=0> (i[3,2])
x = NonMaxSuppression <center_point_box=1> (f[1,3,4], f[1,2,3], i<2>, f<0.5>, f<0>)
x = Shape <start=1, end=-1> ({IMAGE})
x = Reshape <allowzero=0> (f[2,3], i{{0,-1,1}})
x = Flatten <axis=2> ({IMAGE})
x = Squeeze ({IMAGE}, i{{0}})
x = Unsqueeze (f[2,3], i{{0,-1}})
x = Transpose <perm=[1,0]> (w[2,3])
x = Expand (w[2,1], i{{2,2,3}})
x = Tile (w[2,3], i{{2,1}})
x = Concat <axis=0> (i{{1,2}}, i[2], i{{3}})
x, y = Split <axis=1> (f[2,3], i{{1,2}})
x = Slice (f[4,4], i{{3}}, i{{0}}, i{{1}}, i{{-2}})
x = Pad <mode="reflect"> (f[3,3], i{{1,2}}, "", i{{1}})
x = Pad (f[3], i{{1,-1}}, f[1])
x = CenterCropPad <axes=[0,1]> (f[3,3], i{{2,4}})
x = DepthToSpace <blocksize=2, mode="CRD"> (f[1,4,2,2])
x = SpaceToDepth <blocksize=2> ({IMAGE})
x = Trilu <upper=0> (f[3,3], i<1>)
x = DFT <inverse=0, onesided=1> (f[1,6,1], i<7>, i<1>)
x = DFT <inverse=1, onesided=1, axis=1> (f[1,5,2], i<8>)
x = STFT <onesided=1> (f[1,16,1], i<4>, w[8], i<8>)
x = HannWindow <periodic=0, output_datatype=1> (i<8>)
x = MelWeightMatrix (i<4>, i<16>, i<8000>, f<0>, f<4000>)
x = Constant <value_floats=[1.0,2.0]> ()
x = ConstantOfShape <value=int64[1] {{3}}> (i{{2,3}})
x = Range (i<1>, i<9>, i<2>)
x = EyeLike <k=1, dtype=6> (f[2,3])
x = RandomNormal <shape=[2,3], dtype=10> ()
x = Bernoulli <dtype=9> (f[4])
x = Multinomial <sample_size=2> (f[2,3])
x, y = Dropout (f[4], f<0.5>, b<1>)
x = Conv <{SLIDING}, group=2> ({IMAGE}, w[2,1,3,3], w[2])
x = Conv (f[1,4,3], w[4,4,1])
x = ConvTranspose <{SLIDING}, output_padding=[0,1], output_shape=[5,8]> ({IMAGE}, w[2,2,2,2], w[2])
x, y = MaxPool {POOL} ({IMAGE})
x = AveragePool {POOL} ({IMAGE})
x = LpPool {POOL} ({IMAGE})
x = GlobalAveragePool ({IMAGE})
x = MaxUnpool <kernel_shape=[2], strides=[2], pads=[0,0]> (f[1,1,2], i[1,1,2], i{{1,1,5}})
x = Col2Im <strides=[1], pads=[0,0], dilations=[1]> (f[1,2,3], i{{4}}, i{{2}})
x = Attention <{HEADS}, is_causal=1> (f[1,2,8], f[1,2,4], f[1,2,4], b[2,2], "", "", i[1])
x, y, z = Attention <softcap=1.0> (f[1,1,2,4], f[1,1,2,4], f[1,1,2,4], f[3], f[1,1,1,4], f[1,1,1,4])
x = RotaryEmbedding <interleaved=1, rotary_embedding_dim=2> ({IMAGE}, w[4,1], w[4,1], i[1,4])
x, y = CausalConvWithState <activation="silu"> (f[1,2,4], w[2,1,2], w[2])
x, y = LinearAttention <{HEADS}> (f[1,2,4], f[1,2,2], f[1,2,2], "", f[1,2,2], f[1,2,1])
"""


def model_of(node, is_constant):
    """With no inputs, much is worked out on the host."""
    inputs, constants = [], []

    def declare(match):
        name = chr(ord("a") + len(inputs) + len(constants))
        kind, opening, numbers = match.groups()
        if kind == "w" or (opening == "[" and is_constant and "0" not in numbers):
            count = math.prod(int(size) for size in numbers.split(","))
            constants.append(f"{TYPES[kind]}[{numbers}] {name} = {{{','.join('1' * count)}}}")
        elif opening == "[":
            inputs.append(f"{TYPES[kind]}[{numbers}] {name}")
        else:
            shape = f"[{numbers.count(',') + 1}]" if opening == "{" else ""
            constants.append(f"{TYPES[kind]}{shape} {name} = {{{numbers}}}")
        return name

    node = re.sub(r"\b([fiubw])([\[{<])([-\d.,]+)[\]}>]", declare, node)
    weights = f"<{', '.join(constants)}>" if constants else ""
    return parse(f"g ({', '.join(inputs)}) => ({node.split('=')[0]}) {weights} {{ {node} }}", 24)


def main():
    models = [model_of(node, way) for node in NODES.strip().splitlines() for way in (False, True)]
    models += [model for model, _ in test_onnx_ops.CASES.values()]
    models += [model for model, _ in test_onnx_bad_files.BAD.values()]
    models.append(odd_models.external(location="parts/data", offset=4, length=8))
    for index, model in enumerate(models):
        data = model if isinstance(model, bytes) else model.SerializeToString()
        if len(data) <= LONGEST:
            Path(f"{index}.onnx").write_bytes(data)


if __name__ == "__main__":
    main()
