"""The public C interface, name for name. include/voxlace/ documents it.

`vlx_conv_options` is `ConvOptions`, `VLX_LAYOUT_TORCH` is `Layout.TORCH`, and a field `in` is
`in_`. Arrays and opaque objects are addresses: an int, or None. A struct goes as it is, whether C
takes it by value or by pointer. Every call releases the GIL, and a failed one raises.
"""

from voxlace._abi.enums import *  # noqa: F403
from voxlace._abi.library import Handle as Handle
from voxlace._abi.library import lib as lib
from voxlace._abi.structs import *  # noqa: F403
