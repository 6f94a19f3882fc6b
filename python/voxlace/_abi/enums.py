"""The limits and enumerations of the C interface."""

from enum import IntEnum

MAX_DIMS = 8
MAX_ROWS = 1 << 30
MAX_CHANNELS = 65536
MAX_THREADS = 1024
MAX_MAPS = 4096
MAX_UNION = 256
MAX_ID_LENGTH = 47
KEY_TEXT_BYTES = 192
MAX_TAPS = 65536
MAX_FIELDS = 64
NO_LIMIT = -1
MAX_RANK = 12
MAX_HEADER_BYTES = 8 << 20
MAX_LAYERS = 16384
MAX_HEAD_CLASSES = 64
MAX_ANCHORS = 64
MAX_SCANS = 65536
OTHER_DTYPE = 15


class Status(IntEnum):
    OK = 0
    ERROR_ARGUMENT = 1
    ERROR_MEMORY = 2
    ERROR_CAPACITY = 3
    ERROR_RANGE = 4
    ERROR_NOT_FOUND = 5
    ERROR_IO = 6
    ERROR_FORMAT = 7
    ERROR_UNSUPPORTED = 8
    ERROR_DEVICE = 9


class Dtype(IntEnum):
    F32 = 0
    F64 = 1
    F16 = 2
    BF16 = 3
    I8 = 4
    U8 = 5
    I16 = 6
    U16 = 7
    I32 = 8
    U32 = 9
    I64 = 10
    U64 = 11


class Reduction(IntEnum):
    MEAN = 0
    SUM = 1
    MAX = 2
    FIRST = 3


class Isa(IntEnum):
    AUTO = 0
    PORTABLE = 1
    AVX2 = 2
    AVX512 = 3
    NEON = 4


class Device(IntEnum):
    CPU = 0
    CUDA = 1


class Precision(IntEnum):
    F32 = 0
    TF32 = 1
    F16 = 2
    BF16 = 3


class ConvAlgorithm(IntEnum):
    AUTO = 0
    FUSED = 1
    GEMM = 2


class Rule(IntEnum):
    MINKOWSKI = 0
    SPCONV = 1
    SUBMANIFOLD = 2


class RegionShape(IntEnum):
    CUBE = 0
    CROSS = 1
    CUSTOM = 2


class Direction(IntEnum):
    FORWARD = 0
    TRANSPOSED = 1
    INVERSE = 2


class Sampling(IntEnum):
    CELL = 0
    LINEAR = 1


class Activation(IntEnum):
    IDENTITY = 0
    RELU = 1
    LEAKY_RELU = 2
    ELU = 3
    GELU = 4
    SILU = 5
    SIGMOID = 6
    TANH = 7
    SOFTMAX = 8


class Arithmetic(IntEnum):
    ADD = 0
    SUBTRACT = 1
    MULTIPLY = 2


class Layout(IntEnum):
    MINKOWSKI = 0
    SPCONV2 = 1
    SPCONV1 = 2
    TORCHSPARSE = 3
    TORCH = 4
    TORCH_TRANSPOSED = 5


class NormKind(IntEnum):
    BATCH = 0
    INSTANCE = 1
    LAYER = 2
    L2 = 3


class LossKind(IntEnum):
    CROSS_ENTROPY = 0
    FOCAL = 1
    L1 = 2


class BoxKind(IntEnum):
    FOOTPRINT = 0
    VOLUME = 1
    IGNORING_YAW = 2
    BOX_2D = 3
    CENTER = 4


class NmsMethod(IntEnum):
    HARD = 0
    MATCH = 1
    SOFT_NAIVE = 2
    SOFT_LINEAR = 3
    SOFT_GAUSSIAN = 4
