"""Products of a sparse matrix, given as rows and columns, with a dense one."""

import torch

from voxlace import _torch as core


def spmm(
    rows: torch.Tensor,
    cols: torch.Tensor,
    vals: torch.Tensor,
    size: torch.Size,
    mat: torch.Tensor,
    is_sorted: bool = False,
    cuda_spmm_alg: int = 1,
) -> torch.Tensor:
    return core.scatter(vals[:, None] * mat[cols], rows, size[0], core.Reduction.SUM)


class MinkowskiSPMMFunction:
    apply = staticmethod(spmm)


class MinkowskiSPMMAverageFunction:
    @staticmethod
    def apply(
        rows: torch.Tensor,
        cols: torch.Tensor,
        size: torch.Size,
        mat: torch.Tensor,
        cuda_spmm_alg: int = 1,
    ) -> torch.Tensor:
        return core.scatter(mat[cols], rows, size[0], core.Reduction.MEAN)
