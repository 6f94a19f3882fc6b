import ctypes
import gc
import json
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import golden
import numpy as np
import pytest
import voxlace
from safetensors.numpy import load_file, save_file
from voxlace import errors

SMALL = {
    "format": "voxlace-model",
    "version": 1,
    "layout": "minkowski",
    "input": {"fields": [["x", "y", "z"], ["x", "y", "z", "i"]], "voxel_size": 0.5},
    "layers": [{"op": "conv", "name": "a", "channels": 8, "size": 3}, {"op": "relu"}],
}


@pytest.fixture
def description(tmp_path):
    path = tmp_path / "small model.json"
    path.write_text(json.dumps(SMALL))
    return path


@pytest.fixture
def model(description):
    return voxlace.Model(description, random_weights=True, fields=4, threads=2)


def cloud(seed, count=3000):
    return np.random.default_rng(seed).integers(-40, 40, (count, 4)).astype(np.float32) / 8


def features(model, points, **options):
    return model.run(points, **options).outputs["features"].features


def test_a_backbone_gives_the_golden_answer(shared):
    model = voxlace.Model("second_backbone", shared / "models/second_backbone.safetensors")
    out = model.run(shared / "scans/kitti_000001.bin").outputs["features"]
    golden.check_network(shared, "second_backbone.kitti_000001", out.coords, out.features)
    assert (out.tensor_stride, out.coord_step) == ((16, 8, 8), (1, 1, 1))
    assert model.fields == ("x", "y", "z", "intensity")


def test_a_detector_gives_the_golden_boxes_in_a_batch(shared):
    model = voxlace.Model("second_lite", load_file(shared / "models/second_lite.safetensors"))
    points = golden.scan(shared, "kitti_000008_fov", 4)
    found = model.run_batch([points[:0], points]).detections
    expected, _ = golden.load(shared, "networks/second_lite.kitti_000008_fov")
    np.testing.assert_allclose(found.boxes, expected["boxes"], atol=1e-3)
    np.testing.assert_allclose(found.scores, expected["scores"], atol=1e-4)
    np.testing.assert_array_equal(found.labels, expected["labels"])
    assert (set(found.batch), found.velocities, len(model.classes)) == ({1}, None, 4)
    assert model.run(points[:0]).detections.boxes.shape == (0, 7)


def test_per_point_rows_are_those_of_the_points_cells(description, model):
    points = cloud(0)
    points[5, 0] = np.nan
    result = voxlace.Model(description, random_weights=True, fields=4, per_point=True).run(points)
    (out,) = result.outputs.values()
    voxels = voxlace.voxelize(points, 0.5)
    expected = features(model, points)[voxels.point_to_voxel]
    expected[5] = 0
    np.testing.assert_array_equal(out.features, expected)
    np.testing.assert_array_equal(out.coords[:, 1], np.arange(len(points)))
    assert out.per_point and result.dropped_points == 1


def test_voxels_give_what_their_points_give(model):
    voxels = voxlace.voxelize(cloud(0), 0.5)
    coords = np.pad(voxels.coords.astype(np.int64), ((0, 0), (1, 0)))
    out = model.run_voxels(coords, voxels.features).outputs["features"]
    np.testing.assert_array_equal(out.features, features(model, cloud(0)))
    np.testing.assert_array_equal(out.coords, coords)


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda points: points.astype(np.float16),
        lambda points: points.astype(">f8"),
        lambda points: np.c_[points, points],
        lambda points: points.repeat(2, 1)[:, ::2],
        lambda points: points.repeat(2, 0)[::2],
        lambda points: points[::-1, ::-1].copy()[::-1, ::-1],
        lambda points: np.frombuffer(b"-" + points.tobytes(), "f4", offset=1).reshape(-1, 4),
    ],
)
def test_the_memory_of_the_points_does_not_matter(model, disguise):
    np.testing.assert_array_equal(features(model, disguise(cloud(0))), features(model, cloud(0)))


def test_an_origin_is_subtracted_in_double_precision(model):
    far = cloud(0) + np.array([6e8, -7e8, 0, 0])
    moved = features(model, far, origin=(6e8, -7e8, 0))
    np.testing.assert_array_equal(moved, features(model, cloud(0)))


def test_weights_choose_the_fields_and_are_found_beside_the_description(description):
    kernel = np.random.default_rng(0).normal(size=(27, 4, 8)).astype(np.float32)
    save_file({"net.a.kernel": kernel}, description.with_suffix(".safetensors"))
    beside = voxlace.Model(description, prefix="net.")
    given = voxlace.Model(description, {"a.kernel": np.asfortranarray(kernel, np.float64)})
    assert beside.fields == given.fields == ("x", "y", "z", "i")
    for other in (given, *pickle.loads(pickle.dumps([given, beside]))):
        np.testing.assert_array_equal(features(other, cloud(0)), features(beside, cloud(0)))


def test_bfloat16_is_near_float32(description, model):
    rounded = voxlace.Model(description, random_weights=True, fields=4, precision="bf16")
    error = golden.error(features(rounded, cloud(0)), features(model, cloud(0)))
    assert error < 1e-2 and rounded.precision == ("bf16" if error else "f32")


def test_results_outlive_the_next_run_and_the_model(description):
    model = voxlace.Model(description, random_weights=True)
    first = features(model, cloud(0))
    copy = first.copy()
    features(model, cloud(1))
    model.cycle = model
    del model
    gc.collect()
    np.testing.assert_array_equal(first, copy)


def test_threads_share_a_model(model):
    def work(seed):
        return features(model, cloud(seed)), voxlace.voxelize(cloud(seed), 0.5).features

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(work, range(24))), list(map(work, range(24))))


def test_other_threads_run_during_a_call():
    """With no forced switches, the other thread can run only if a call releases the GIL."""
    go, ran, peak = threading.Event(), threading.Event(), ctypes.c_double()
    context = voxlace._context.create(1)
    thread = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        voxlace._abi.lib.vlx_context_measure_peak(context, ctypes.byref(peak))
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_a_forked_child_can_use_its_parents_model(model):
    def work():
        return features(model, cloud(0, 20000)), voxlace.voxelize(cloud(0, 20000), 0.5).coords

    expected = work()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_equal(work(), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_mistakes_are_named_and_leave_the_model_usable(description, model, tmp_path):
    (tmp_path / "odd.bin").write_bytes(bytes(20))
    cells, load = np.zeros((1, 4), int), voxlace.Model
    for error, message, call in [
        (errors.FileError, "second_lite", lambda: load("second_light")),
        (errors.FileError, "absent.json", lambda: load("absent.json")),
        (errors.FileError, "give `weights`", lambda: load(description)),
        (ValueError, "not both", lambda: load(description, {}, random_weights=True)),
        (ValueError, "null", lambda: load(description, "a\0b")),
        (voxlace.Error, "a.kernel", lambda: load(description, {"a.kernel": np.zeros(3)})),
        (ValueError, "cuda:N", lambda: load(description, random_weights=True, device="gpu")),
        (ValueError, "int32", lambda: load(description, random_weights=True, threads=2**32)),
        (ValueError, r"shape \[12\]", lambda: model.run(np.zeros(12))),
        (ValueError, r"\[points, fields\]", lambda: model.run(cloud(0).T)),
        (ValueError, "3 fields", lambda: model.run(cloud(0)[:, :3])),
        (ValueError, "odd.bin", lambda: model.run(tmp_path / "odd.bin")),
        (ValueError, "origin", lambda: model.run(cloud(0), origin=(1, 2))),
        (ValueError, "int32", lambda: model.run_voxels(cells + 2**32, cells)),
        (ValueError, "integers", lambda: model.run_voxels(cells + 0.5, cells)),
        (ValueError, "features", lambda: model.run_voxels(cells, np.zeros((2, 4)))),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert features(model, cloud(0)).any()
    assert features(model, np.zeros((0, 4))).shape == (0, 8)


def test_importing_needs_no_pytorch():
    code = "import sys, voxlace; voxlace.install_aliases(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_dask_example_runs_each_scan_and_reports_a_bad_one(root, description, tmp_path):
    weights, scans, out = tmp_path / "w.safetensors", tmp_path / "scans", tmp_path / "out"
    save_file({"a.kernel": np.ones((27, 4, 8), np.float32)}, weights)
    scans.mkdir()
    for seed in range(3):
        cloud(seed).tofile(scans / f"{seed}.bin")
    (scans / "cut.bin").write_bytes(bytes(20))
    command = [sys.executable, root / "examples/dask_scans.py", description, weights, scans, out]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 1 and "cut.bin: " in done.stderr
    assert sorted(path.name for path in out.iterdir()) == ["0.npz", "1.npz", "2.npz"]
    for seed in range(3):
        expected = features(voxlace.Model(description, weights), cloud(seed))
        np.testing.assert_array_equal(np.load(out / f"{seed}.npz")["features.features"], expected)


def test_a_memory_limit_gives_the_bits_of_one_pass(description):
    points = np.random.default_rng(0).uniform(-1, 1, (50_000, 3)) * (60, 60, 1) + 5e6
    points[7] = np.nan
    model = voxlace.Model(description, random_weights=True, per_point=True)
    whole = features(model, points, origin=[5e6] * 3)
    assert features(model, points, origin=[5e6] * 3, memory_limit=4e6).tobytes() == whole.tobytes()
    result = model.run(points, origin=[5e6] * 3, memory_limit=2 << 20, labels_only=True)
    expected = whole.argmax(1)
    expected[7] = -1
    assert np.array_equal(result.outputs["features"].labels, expected)
    with pytest.raises(errors.CapacityError, match="the results need more than"):
        model.run(points, origin=[5e6] * 3, memory_limit=2 << 20)
    with pytest.raises(errors.ArgumentError, match="memory_limit"):
        model.run(points, memory_limit=-1)
