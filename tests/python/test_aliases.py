"""Each test has a process of its own, because aliases last."""

import subprocess
import sys


def run(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_way_to_import_gives_our_modules():
    run("""
import pickle, pkgutil, importlib, pytest, voxlace
voxlace.install_aliases()
voxlace.install_aliases()
from MinkowskiEngine.MinkowskiConvolution import MinkowskiConvolution
from MinkowskiEngine.modules.resnet_block import BasicBlock
from MinkowskiEngineBackend._C import CoordinateMapKey
from MinkowskiSparseTensor import SparseTensor
import MinkowskiEngine as ME, MinkowskiEngine.MinkowskiFunctional as MF
import spconv, spconv.pytorch as sp
from spconv.core import ConvAlgo
from spconv.pytorch.conv import SparseConvolution
from spconv.pytorch.utils import PointToVoxel
from spconv.utils import Point2VoxelCPU3d

assert ME is voxlace.minkowski and sp is voxlace.spconv and sp.__name__ == "voxlace.spconv"
assert ME.MinkowskiConvolution is MinkowskiConvolution and ME.SparseTensor is SparseTensor
assert ME.CoordinateMapKey is CoordinateMapKey and sp.ConvAlgo is ConvAlgo
assert issubclass(sp.SubMConv3d, SparseConvolution) and spconv.__version__ > "2.2"
assert pickle.loads(b"cspconv.pytorch.conv\\nSubMConv3d\\n.") is sp.SubMConv3d
for ours, theirs in ((ME, "MinkowskiEngine"), (sp, "spconv.pytorch")):
    for module in pkgutil.walk_packages(ours.__path__, ours.__name__ + "."):
        alias = module.name.replace(ours.__name__, theirs)
        assert importlib.import_module(alias) is importlib.import_module(module.name)
with pytest.raises(ImportError, match="voxlace does not provide spconv.pytorch.quantization"):
    import spconv.pytorch.quantization
with pytest.raises(ImportError, match="get_indice_pairs"):
    from spconv.pytorch.ops import get_indice_pairs
voxlace.install_aliases()
""")


def test_aliases_come_too_late_after_the_real_package():
    run("""
import sys, types, pytest, voxlace
sys.modules["spconv"] = types.ModuleType("spconv")
with pytest.raises(ImportError, match="spconv is imported already"):
    voxlace.install_aliases()
""")
