import numpy as np
import pytest
import voxlace
from voxlace import errors


def test_reads_every_field_or_the_chosen_ones(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("R;Y;X;Z\n255;6210000,1;2;3\n")
    cloud = voxlace.read_cloud(path)
    assert cloud.fields == ("X", "Y", "Z", "R")
    assert cloud.points.tolist() == [[2, 6210000.1, 3, 255]]
    chosen = voxlace.read_cloud(path, ["x", "y", "z", "red", "time"], field_map={"time": 0.5})
    assert chosen.points.tolist() == [[2, 6210000.1, 3, 255, 0.5]]
    with pytest.raises(errors.NotFoundError, match='no field "intensity"'):
        voxlace.read_cloud(path, ["x", "y", "z", "intensity"])


def test_a_room_equals_its_bytes(shared):
    path = shared / "scans/3dmatch_cloud_bin_0.ply"
    points = voxlace.read_cloud(path).points
    assert points.dtype == np.float32
    assert points.tobytes() == path.read_bytes().split(b"end_header\n", 1)[1]


def test_a_model_gives_a_map_an_origin(tmp_path):
    model = voxlace.Model("minkunet_slim", random_weights=True)
    near = np.array([[0.125, 0.125, 1, 9, 8, 7], [0.125, 0.375, 1, 1, 2, 3]])
    origin = [500000, 6210000, 0]
    path = tmp_path / "map.txt"
    np.savetxt(path, near + np.pad(origin, (0, 3)), header="x y z red green blue")
    with pytest.warns(UserWarning, match="count from"):
        result = model.run(path)
    assert result.origins.tolist() == [origin]
    assert result.voxels == 2
    with pytest.warns(UserWarning, match="count from"):
        assert model.run(path, labels_only=True).origins.tolist() == [origin]
    (ours,), (theirs,) = result.outputs.values(), model.run(near).outputs.values()
    assert np.array_equal(ours.features, theirs.features)


def test_a_matrix_of_doubles_gets_an_origin_too():
    model = voxlace.Model("minkunet_slim", random_weights=True)
    points = np.array([[0, 6210000.1, 1, 9, 8, 7], [0, 6210000.2, 1, 1, 2, 3]])
    with pytest.warns(UserWarning, match="count from"):
        result = model.run(points)
    assert (result.voxels, result.origins.tolist()) == (2, [[0, 6210000, 0]])
    assert model.run(points, origin=[0, 6210001, 0]).origins.tolist() == [[0, 6210001, 0]]
    with pytest.raises(ValueError, match="give them an origin"):
        model.run(points, origin=[0, 0, 0])
    with pytest.raises(ValueError, match="give them an origin"):
        voxlace.voxelize(points, 0.05)


def test_boxes_get_their_scans_origins_back():
    boxes = np.ones((2, 7), np.float32)
    found = voxlace.Detections(boxes, np.ones(2), np.zeros(2), np.array([1, 0]), None)
    result = voxlace.Result({}, found, 0, 0, 0, np.array([[0, 0, 0], [6e8, 7e8, 0]]))
    assert result.absolute_boxes()[:, :4].tolist() == [[6e8 + 1, 7e8 + 1, 1, 1], [1, 1, 1, 1]]
