"""The structs of the C interface. An enumeration is a c_int."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)

from voxlace._abi.enums import MAX_DIMS, MAX_FIELDS, MAX_ID_LENGTH, MAX_RANK

Allocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t)
Release = CFUNCTYPE(None, c_void_p, c_void_p)
DeviceAllocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_void_p)
DeviceRelease = CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)
Work = CFUNCTYPE(None, c_void_p, c_int32)
Run = CFUNCTYPE(None, c_void_p, c_int32, Work, c_void_p)
Log = CFUNCTYPE(None, c_void_p, c_char_p)


class Axes(Structure):
    _fields_ = (("count", c_int32), ("values", c_int32 * MAX_DIMS))


class Matrix(Structure):
    _fields_ = (("data", c_void_p), ("rows", c_int32), ("channels", c_int32), ("pitch", c_int64))


class Allocator(Structure):
    _fields_ = (("allocate", Allocate), ("release", Release), ("user", c_void_p))


class Executor(Structure):
    _fields_ = (("run", Run), ("user", c_void_p))


class ArenaOptions(Structure):
    _fields_ = (("reserve_bytes", c_size_t), ("fixed", c_bool))


class ArenaUsage(Structure):
    _fields_ = (("capacity_bytes", c_size_t), ("high_water_bytes", c_size_t))


class Workspace(Structure):
    _fields_ = (("memory", c_void_p), ("bytes", c_size_t))


class DeviceAllocator(Structure):
    _fields_ = (("allocate", DeviceAllocate), ("release", DeviceRelease), ("user", c_void_p))


class Logger(Structure):
    _fields_ = (("log", Log), ("user", c_void_p))


class ContextOptions(Structure):
    _fields_ = (
        ("threads", c_int32),
        ("isa", c_int),
        ("allocator", Allocator),
        ("executor", Executor),
        ("arena", ArenaOptions),
        ("logger", Logger),
        ("device", c_int),
        ("device_index", c_int32),
        ("stream", c_void_p),
        ("device_allocator", DeviceAllocator),
        ("precision", c_int),
        ("algorithm", c_int),
        ("backend", c_void_p),
        ("strict", c_bool),
    )


class Key(Structure):
    _fields_ = (
        ("dims", c_int32),
        ("tensor_stride", c_int32 * MAX_DIMS),
        ("id", c_char * (MAX_ID_LENGTH + 1)),
    )


class InsertOptions(Structure):
    _fields_ = (("spatial_shape", Axes), ("unique_map", c_void_p), ("inverse_map", c_void_p))


class MapInfo(Structure):
    _fields_ = (
        ("rows", c_int32),
        ("batch_count", c_int32),
        ("spatial_shape", Axes),
        ("has_parent", c_bool),
        ("parent", Key),
    )


class Region(Structure):
    _fields_ = (
        ("rule", c_int),
        ("direction", c_int),
        ("size", Axes),
        ("stride", Axes),
        ("dilation", Axes),
        ("padding", Axes),
        ("output_padding", Axes),
        ("expand", c_bool),
        ("shape", c_int),
        ("offset_count", c_int32),
        ("offsets", c_void_p),
    )


class KernelMapInfo(Structure):
    _fields_ = (("taps", c_int32), ("in_rows", c_int32), ("out_rows", c_int32), ("pairs", c_int64))


class RouteInfo(Structure):
    _fields_ = (("in_rows", c_int32), ("out_rows", c_int32))


class Operand(Structure):
    _fields_ = (("matrix", Matrix), ("route", c_void_p))


class BatchNorm(Structure):
    _fields_ = (
        ("mean", c_void_p),
        ("variance", c_void_p),
        ("weight", c_void_p),
        ("bias", c_void_p),
        ("eps", c_double),
    )


class ConvOptions(Structure):
    _fields_ = (
        ("dims", c_int32),
        ("region", Region),
        ("in_channels", c_int32),
        ("out_channels", c_int32),
        ("layout", c_int),
        ("kernel", c_void_p),
        ("bias", c_void_p),
        ("norm", BatchNorm),
        ("activation", c_int),
        ("groups", c_int32),
    )


class ConvGradients(Structure):
    _fields_ = (("in_", POINTER(Matrix)), ("kernel", c_void_p), ("bias", c_void_p))


class Norm(Structure):
    _fields_ = (
        ("kind", c_int),
        ("eps", c_float),
        ("weight", c_void_p),
        ("bias", c_void_p),
        ("mean", c_void_p),
        ("variance", c_void_p),
        ("training", c_bool),
    )


class NormGradients(Structure):
    _fields_ = (
        ("in_", POINTER(Matrix)),
        ("weight", c_void_p),
        ("bias", c_void_p),
        ("total_weight", c_void_p),
        ("total_bias", c_void_p),
        ("total_rows", c_int64),
    )


class Loss(Structure):
    _fields_ = (
        ("kind", c_int),
        ("labels", c_void_p),
        ("targets", Matrix),
        ("weights", Matrix),
        ("gamma", c_float),
        ("beta", c_float),
        ("scale", c_float),
    )


class Adamw(Structure):
    _fields_ = (
        ("learning_rate", c_float),
        ("beta1", c_float),
        ("beta2", c_float),
        ("eps", c_float),
        ("weight_decay", c_float),
    )


class AdamwTensor(Structure):
    _fields_ = (
        ("count", c_int64),
        ("values", c_void_p),
        ("gradient", c_void_p),
        ("first_moment", c_void_p),
        ("second_moment", c_void_p),
    )


class Field(Structure):
    _fields_ = (("offset", c_size_t), ("type", c_int))


class Points(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("count", c_int64),
        ("stride", c_size_t),
        ("field_count", c_int32),
        ("fields", POINTER(Field)),
        ("origin", c_double * MAX_DIMS),
    )


class Voxelizer(Structure):
    _fields_ = (
        ("dims", c_int32),
        ("voxel_size", c_float * MAX_DIMS),
        ("bounded", c_bool),
        ("reversed", c_bool),
        ("min", c_float * MAX_DIMS),
        ("max", c_float * MAX_DIMS),
        ("max_points", c_int32),
        ("max_voxels", c_int32),
        ("reduction", c_int),
    )


class Voxels(Structure):
    _fields_ = (
        ("capacity", c_int32),
        ("coords", c_void_p),
        ("features", c_void_p),
        ("points", c_void_p),
        ("point_counts", c_void_p),
        ("first_point", c_void_p),
        ("point_to_voxel", c_void_p),
        ("point_labels", c_void_p),
        ("ignore_label", c_int32),
        ("labels", c_void_p),
        ("count", c_int32),
        ("dropped", c_int32),
    )


class IouOptions(Structure):
    _fields_ = (("kind", c_int), ("aligned", c_bool), ("intersection", c_bool), ("offset", c_int32))


class NmsOptions(Structure):
    _fields_ = (
        ("kind", c_int),
        ("method", c_int),
        ("threshold", c_float),
        ("score_threshold", c_float),
        ("max_candidates", c_int32),
        ("max_kept", c_int32),
        ("pad", c_bool),
        ("labels", c_void_p),
        ("offset", c_int32),
        ("sigma", c_float),
        ("min_score", c_float),
    )


class KeptBoxes(Structure):
    _fields_ = (
        ("capacity", c_int32),
        ("indices", c_void_p),
        ("scores", c_void_p),
        ("group_sizes", c_void_p),
        ("members", c_void_p),
        ("count", c_int32),
    )


class Tensor(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_int32),
        ("shape", c_int64 * MAX_RANK),
        ("data", c_void_p),
    )


class Metadata(Structure):
    _fields_ = (("key", c_char_p), ("value", c_char_p))


class CloudRequest(Structure):
    _fields_ = (
        ("fields", POINTER(c_char_p)),
        ("field_count", c_int32),
        ("bin_fields", c_int32),
        ("map", c_char_p),
    )


class Column(Structure):
    _fields_ = (("name", c_char_p), ("type", c_int), ("data", c_void_p), ("stride", c_size_t))


class Value(Structure):
    _fields_ = (("id", c_int32),)


class Input(Structure):
    _fields_ = (
        ("fields", c_char_p * MAX_FIELDS),
        ("voxelizer", Voxelizer),
        ("features", c_char_p * MAX_FIELDS),
        ("spatial_shape", Axes),
    )


class ConvLayer(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("channels", c_int32),
        ("region", Region),
        ("bias", c_bool),
        ("groups", c_int32),
        ("onto", Value),
    )


class PoolLayer(Structure):
    _fields_ = (("reduction", c_int), ("region", Region), ("onto", Value))


class Anchor(Structure):
    _fields_ = (("size", c_float * 3), ("z", c_float), ("yaw", c_float))


class AnchorHead(Structure):
    _fields_ = (
        ("scores", Value),
        ("deltas", Value),
        ("directions", Value),
        ("anchors", POINTER(Anchor)),
        ("anchor_count", c_int32),
        ("direction_offset", c_float),
        ("legacy_boxes", c_bool),
        ("score_threshold", c_float),
        ("max_boxes", c_int32),
    )


class CenterHead(Structure):
    _fields_ = (
        ("heatmap", Value),
        ("center", Value),
        ("height", Value),
        ("size", Value),
        ("rotation", Value),
        ("velocity", Value),
        ("labels", c_void_p),
        ("score_threshold", c_float),
        ("max_boxes", c_int32),
        ("range", c_void_p),
    )


class Weights(Structure):
    _fields_ = (
        ("path", c_char_p),
        ("tensors", POINTER(Tensor)),
        ("tensor_count", c_int32),
        ("random", c_bool),
        ("seed", c_uint64),
        ("prefix", c_char_p),
    )


class ModelInfo(Structure):
    _fields_ = (
        ("input", POINTER(Input)),
        ("field_count", c_int32),
        ("class_count", c_int32),
        ("class_names", POINTER(c_char_p)),
        ("detects", c_bool),
        ("parameters", c_int64),
    )


class Output(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("rows", c_int32),
        ("dims", c_int32),
        ("channels", c_int32),
        ("tensor_stride", c_int32 * MAX_DIMS),
        ("coord_step", c_int32 * MAX_DIMS),
        ("coords", c_void_p),
        ("features", c_void_p),
        ("per_point", c_bool),
    )


class Detections(Structure):
    _fields_ = (
        ("count", c_int32),
        ("boxes", c_void_p),
        ("scores", c_void_p),
        ("labels", c_void_p),
        ("batch", c_void_p),
        ("velocities", c_void_p),
    )


class LayerProfile(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("op", c_char_p),
        ("rows", c_int32),
        ("in_channels", c_int32),
        ("out_channels", c_int32),
        ("pairs", c_int64),
        ("seconds", c_double),
        ("map_seconds", c_double),
    )


class Result(Structure):
    _fields_ = (
        ("output_count", c_int32),
        ("outputs", POINTER(Output)),
        ("detections", Detections),
        ("voxels", c_int32),
        ("dropped_points", c_int64),
        ("skipped_points", c_int64),
        ("layer_count", c_int32),
        ("layers", POINTER(LayerProfile)),
    )


class RunnerOptions(Structure):
    _fields_ = (
        ("arena", ArenaOptions),
        ("compute_background", c_bool),
        ("stream", c_void_p),
        ("profile", c_bool),
    )


class Reach(Structure):
    _fields_ = (
        ("alignment", c_int64 * MAX_DIMS),
        ("below", c_int64 * MAX_DIMS),
        ("above", c_int64 * MAX_DIMS),
    )


class TilingOptions(Structure):
    _fields_ = (
        ("memory_limit", c_size_t),
        ("memory_in_use", c_size_t),
        ("labels_only", c_bool),
        ("progress", c_void_p),
        ("user", c_void_p),
    )


class TiledResult(Structure):
    _fields_ = (
        ("result", Result),
        ("labels", POINTER(c_void_p)),
        ("tiles", c_int64),
        ("points_run", c_int64),
    )


class TrainerOptions(Structure):
    _fields_ = (("arena", ArenaOptions), ("momentum", c_float), ("freeze_norms", c_bool))
