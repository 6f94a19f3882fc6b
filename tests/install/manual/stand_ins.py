"""The files that the manual asks a reader to bring."""

import struct

import numpy as np
import onnx
import torch
from safetensors.torch import load_file
from voxlace import _abi
from voxlace._abi import lib

COLOURS = ("red", "green", "blue")


def write_room(path, points):
    rows = np.zeros(len(points), [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    rows["xyz"], rows["rgb"] = points[:, :3], 255 * points[:, 3:]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += [f"property uchar {colour}" for colour in COLOURS]
    path.write_bytes("\n".join([*header, "end_header\n"]).encode() + rows.tobytes())


def write_tile(path, points):
    """LAS 1.2 with point format 2, in millimetres from a place in UTM."""
    rows = np.zeros(len(points), [("xyz", "<i4", 3), ("others", "V8"), ("rgb", "<u2", 3)])
    rows["xyz"], rows["rgb"] = 1000 * points[:, :3], 65535 * points[:, 3:]
    header = bytearray(b"LASF".ljust(227, b"\0"))
    struct.pack_into("<BB", header, 24, 1, 2)
    struct.pack_into("<HIIBHI", header, 94, 227, 227, 0, 2, rows.itemsize, len(rows))
    struct.pack_into("<6d", header, 131, 0.001, 0.001, 0.001, 512_000, 6_210_000, 40)
    path.write_bytes(header + rows.tobytes())


def write_checkpoint(path, description):
    """Seeded weights, nested as OpenPCDet nests them."""
    context = _abi.Handle(lib.vlx_context_create, lib.vlx_context_destroy, None)
    arguments = context, bytes(description), 0
    builder = _abi.Handle(lib.vlx_builder_load, lib.vlx_builder_destroy, *arguments, owner=context)
    arguments = builder, _abi.Weights(random=True), None
    trainer = _abi.Handle(
        lib.vlx_trainer_create, lib.vlx_trainer_destroy, *arguments, owner=context
    )
    flat = path.with_suffix(".flat")
    lib.vlx_trainer_save_weights(trainer, bytes(flat))
    torch.save({"epoch": 80, "model_state": load_file(flat)}, path)
    flat.unlink()


def write_onnx(path):
    """One layer on CenterPoint's grid, in NVIDIA's dialect."""
    helper, shape = onnx.helper, [41, 1440, 1440]
    weight = onnx.numpy_helper.from_array(np.ones((2, 3, 3, 3, 5), np.float16), "weight")
    bias = onnx.numpy_helper.from_array(np.ones(2, np.float16), "bias")
    region = {"kernel_size": [3] * 3, "stride": [1] * 3, "padding": [1] * 3, "dilation": [1] * 3}
    region |= {"subm": 1, "input_spatial_shape": shape}
    nodes = [
        helper.make_node("SparseConvolution", ["0", "weight", "bias"], ["1"], **region),
        helper.make_node("ScatterDense", ["1"], ["2"], format="zyx", output_shape=[1, 2, *shape]),
        helper.make_node("Reshape", ["2"], ["3"], dims=[1, 82, 1440, 1440]),
    ]
    first, last = ([helper.make_empty_tensor_value_info(name)] for name in "03")
    onnx.save(helper.make_model(helper.make_graph(nodes, "scn", first, last, [weight, bias])), path)


def bring(folder):
    points = np.fromfile(folder / "street.bin", np.float32).reshape(-1, 4)[::10]
    write_room(folder / "room.ply", points)
    write_tile(folder / "tile.las", points)
    write_checkpoint(folder / "checkpoint_epoch_80.pth", folder / "models/second_kitti.json")
    write_onnx(folder / "centerpoint.scn.onnx")
