"""Times the NumPy interface on work that the C benchmarks have under the same names."""

import voxlace

from .worker import Timed, load_grid, load_points, point_cells, proposals, serve


def backbone() -> Timed:
    model, points = voxlace.Model("second_backbone", random_weights=True), load_points("kitti")
    return Timed(lambda: model.run(points))


def hard_voxelize() -> Timed:
    points, (size, bounds, max_points, max_voxels) = load_points("kitti"), load_grid("kitti")
    return Timed(
        lambda: voxlace.voxelize(points, size, bounds, max_points=max_points, max_voxels=max_voxels)
    )


def insert_and_map() -> Timed:
    manager, cells = voxlace.CoordinateManager(), point_cells("kitti")
    return Timed(lambda: manager.insert_and_map(cells), manager.reset)


def rotated_nms() -> Timed:
    boxes, scores = proposals()
    return Timed(lambda: voxlace.nms(boxes, scores, 0.7))


if __name__ == "__main__":
    serve(
        {
            "numpy/second_backbone/kitti": backbone,
            "numpy/hard_voxelize/kitti": hard_voxelize,
            "numpy/insert_and_map/kitti": insert_and_map,
            "numpy/nms/rotated_at_70/4096": rotated_nms,
        }
    )
