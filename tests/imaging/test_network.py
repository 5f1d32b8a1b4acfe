"""The tumour network: its layers against plain torch, its weights, and real scans' slabs."""

import json
import shutil
import socket
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import nibabel
import numpy as np
import pytest

import radstudy
from radstudy import NoTumourFound, RadstudyError
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.read import as_image, read_image
from radstudy.imaging.images.resample import resample
from radstudy.imaging.segmentation import weights
from radstudy.imaging.segmentation.contrasts import doubts_about, require_right_names
from radstudy.imaging.segmentation.network_input import (
    NetworkInput,
    network_input,
    registered_to_t1ce,
)
from radstudy.imaging.segmentation.pieces import lesion_in, lesions_among

torch = pytest.importorskip("torch")
pooch = pytest.importorskip("pooch")

CASE = "data/brats/Brats18_CBICA_ABM_1/Brats18_CBICA_ABM_1_{}.nii.gz"
REGIONS = ((1, 2, 4), (1, 4), (4,))


def dices(first, second):
    pairs = [(np.isin(first, labels), np.isin(second, labels)) for labels in REGIONS]
    return [2 * np.count_nonzero(a & b) / (a.sum() + b.sum()) for a, b in pairs]


@pytest.fixture(scope="module")
def slab(shared):
    """24 slices through a glioblastoma, as nibabel images."""
    images = {
        n: nibabel.load(shared / CASE.format(n)) for n in ("t1ce", "flair", "t1", "t2", "seg")
    }
    middle = int(np.median(np.nonzero(images["seg"].get_fdata() == 4)[2]))
    return {name: image.slicer[:, :, middle - 12 : middle + 12] for name, image in images.items()}


def drafted(scans, **settings):
    with pytest.warns(UserWarning, match="unlike an adult's whole brain"):
        return radstudy.segment(scans["t1ce"], flair=scans["flair"], views=1, jobs=1, **settings)


@pytest.fixture(scope="module")
def draft(slab, tmp_path_factory):
    path = tmp_path_factory.mktemp("draft") / "mask.nii.gz"
    drafted(slab, output=path)
    return path


def plain_network(stored, scans):
    """The published description, a layer at a time on the whole volume."""
    from torch.nn import functional

    tensors = {name: torch.tensor(array).double() for name, array in stored.items()}
    close = "pred1/w" in tensors

    def conv(x, name, layer=functional.conv3d, **options):
        return layer(x, tensors[name].permute(4, 3, 0, 1, 2), **options)

    def norm(x, name, n=""):
        gamma, beta = tensors[f"{name}/bn_{n}/gamma"], tensors[f"{name}/bn_{n}/beta"]
        x = functional.batch_norm(x, None, None, gamma, beta, training=True, eps=1e-5)
        return functional.prelu(x, tensors[f"{name}/prelu_acti_{n}/alpha"])

    def stage(x, number, dilations):
        for block, d in enumerate(dilations, 1):
            name, y = f"block{number}_{block}", x
            for n in (0, 1):
                spread = {"padding": (0, d, d), "dilation": (1, d, d)}
                y = conv(norm(y, name, n), f"{name}/conv_{n}/w", **spread)
            x = y + (functional.pad(x, (0,) * 6 + (14, 14)) if x.shape[1] == 4 else x)
        return norm(conv(x, f"fuse{number}_bn_prelu/conv_/w"), f"fuse{number}_bn_prelu")

    def down(x, number):
        name = f"downsample{number}_bn_prelu"
        x = functional.pad(x, (0, 1, 0, 1))
        return norm(conv(x, f"{name}/conv_/w", stride=(1, 2, 2)), name)

    def up(x, *names):
        for name in (f"pred_up{name}_bn_prelu" for name in names[: 1 if close else 2]):
            x = conv(x, f"{name}/deconv_/w", functional.conv_transpose3d, stride=(1, 2, 2))
            x = norm(x[..., :-1, :-1], name)
        return x

    first = stage(torch.tensor(scans).permute(3, 0, 1, 2)[None], 1, (1, 1))
    first = stage(first if close else down(first, 1), 2, (1, 1))
    second = stage(down(first, 2), 3, (1, 2, 3))
    third, first = stage(second, 4, (3, 2, 1)), first[:, :, 2:-2]
    head = conv(first, "pred1/w", padding=(0, 1, 1)) if close else up(first, "1")
    heads = torch.cat([head, up(second[:, :, 1:-1], "2_1", "2_2"), up(third, "3_1", "3_2")], 1)
    return conv(heads, "final_pred/w", padding=(0, 1, 1)).softmax(1)[0, 1].numpy()


@pytest.mark.parametrize(("region", "view"), [("whole", "coronal"), ("enhancing", "sagittal")])
def test_slice_by_slice_is_the_plain_network_on_any_threads(shared, monkeypatch, region, view):
    from radstudy.imaging.segmentation import network

    stored = weights.weights_of(shared / "models/brats17", region, view)
    scans = np.random.default_rng(0).normal(size=(12, 24, 28, 4))
    scans[:, 6:15, 8:20] += (3, -1, 2, 2)
    found = network.probabilities(stored, scans)
    assert np.ptp(found) > 0.5
    np.testing.assert_allclose(found, plain_network(stored, scans), atol=1e-4)
    monkeypatch.setattr(network, "_MOST_HELD", 0)
    np.testing.assert_array_equal(network.probabilities(stored, scans, threads=3), found)


def test_two_sequences_give_the_experts_three_regions(slab, draft):
    mask, truth = nibabel.load(draft), slab["seg"].get_fdata()
    assert np.allclose(mask.affine, slab["t1ce"].affine)
    assert min(dices(mask.get_fdata(), truth)) > 0.8
    record = json.loads(draft.with_name("mask.draft.json").read_text())
    assert (record["approved"], record["views"], record["weights"][:8]) == (False, 1, "0083a232")
    assert draft.with_name("mask.png").read_bytes().startswith(b"\x89PNG")


def test_four_sequences_and_a_box_choose_the_lesion(slab):
    truth = as_image(slab["seg"]).voxels
    core = np.argwhere(np.isin(truth, (1, 4)))[:, ::-1]
    box = [*core.min(axis=0), *core.max(axis=0)]
    found = drafted(slab, t1=slab["t1"], t2=slab["t2"], box=box, method="network")
    assert min(dices(found.voxels, truth)) > 0.85


def test_the_order_of_storage_and_the_scanners_scale_change_no_voxel(slab, draft):
    stored = {
        "t1ce": slab["t1ce"].as_reoriented([[2, -1], [0, 1], [1, -1]]),
        "flair": slab["flair"].as_reoriented([[1, 1], [0, -1], [2, -1]]),
    }
    stored["flair"] = nibabel.Nifti1Image(stored["flair"].get_fdata() * 4, stored["flair"].affine)
    found, expected = drafted(stored), read_image(draft)
    assert found.grid.shape != expected.grid.shape
    np.testing.assert_array_equal(resample(found, expected.grid, "nearest"), expected.voxels)


def test_an_oblique_head_is_registered_alike_however_it_is_stored(shared, tmp_path):
    placed = []
    for order in ([[0, 1], [1, 1], [2, 1]], [[2, -1], [0, 1], [1, -1]]):
        for name in ("t1ce", "flair"):
            scan = nibabel.load(shared / f"data/raw_head/TCGA-FG-6692_{name}.nii.gz")
            nibabel.save(scan.as_reoriented(np.array(order)), tmp_path / f"{name}.nii")
        scans = {name: read_image(tmp_path / f"{name}.nii") for name in ("t1ce", "flair")}
        placed.append(registered_to_t1ce(scans)[0]["flair"].grid.affine)
    np.testing.assert_array_equal(*placed)


def test_thick_slices_get_a_mask_on_their_own_grid(slab, draft):
    thick = {}
    for name, image in slab.items():
        affine = image.affine @ np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 4, 1.5], [0, 0, 0, 1]])
        thick[name] = nibabel.Nifti1Image(image.get_fdata().reshape(240, 240, 6, 4).mean(3), affine)
    found, expected = drafted(thick), read_image(draft)
    assert found.grid.shape == (6, 240, 240)
    assert min(dices(resample(found, expected.grid, "nearest"), expected.voxels)[:2]) > 0.87


def test_a_brain_without_a_tumour_gets_no_mask(shared, tmp_path):
    atlas = read_image(shared / "data/atlas/sri24_spgr_t1.nii.gz").crop(np.s_[70:90, 0:240, 0:240])
    with pytest.raises(NoTumourFound, match="no tumour found"):
        radstudy.segment(atlas, flair=atlas, output=tmp_path / "mask.nii.gz", views=1, jobs=1)
    assert not list(tmp_path.iterdir())


def test_one_scan_given_twice_is_refused(slab):
    with pytest.raises(RadstudyError, match="t1ce and flair are the same scan"):
        radstudy.segment(slab["flair"], flair=slab["flair"], views=1, jobs=1)


def test_sequences_that_changed_places_are_named(shared):
    names = ("t1ce", "flair", "t1", "t2")
    scans = network_input({name: read_image(shared / CASE.format(name)) for name in names}).scans
    require_right_names(scans)
    assert doubts_about(scans) == []
    for first, second in (("t1ce", "flair"), ("t1ce", "t1"), ("t2", "flair")):
        with pytest.raises(RadstudyError, match=f"{first} and {second} seem to be swapped"):
            require_right_names({**scans, first: scans[second], second: scans[first]})
    assert "no contrast agent" in doubts_about({"t1ce": scans["t1"], "flair": scans["flair"]})[0]
    assert "a T2" in doubts_about({"t1ce": scans["t1ce"], "flair": scans["t2"]})[0]


@pytest.mark.parametrize(
    ("spacing", "message"), [(0.001, "not in mm"), (10, "more than any brain")]
)
def test_a_wrong_voxel_size_is_refused_before_any_memory_is_taken(slab, spacing, message):
    voxels = as_image(slab["t1ce"]).voxels
    with pytest.raises(RadstudyError, match=message):
        network_input({"t1ce": Image(voxels, Grid.upright(voxels.shape, spacing))})


def test_a_small_sure_lesion_is_kept_beside_a_large_one_and_a_faint_one_is_not():
    scan = np.random.default_rng(0).normal(size=(60, 60, 60))
    probability = np.zeros(scan.shape)
    large, small, unsure, unseen = (
        np.s_[5:25, 5:25, 5:25],
        *(np.s_[40:45, 40:45, x : x + 5] for x in (5, 20, 35)),
    )
    for place, chance, signal in ((large, 1, 4), (small, 1, 4), (unsure, 0.7, 4), (unseen, 1, 0)):
        probability[place] = chance
        scan[place] += signal
    brain = Image(np.ones(scan.shape, bool), Grid.upright(scan.shape, 1))
    kept = lesions_among(probability, NetworkInput(brain, {"t1ce": scan, "flair": scan}))
    assert kept[large].all() and kept[small].all() and kept.sum() == 20**3 + 5**3


def test_a_box_keeps_its_own_core_and_the_oedema_joined_to_it():
    labels = np.array([[[2, 4, 1, 4, 2, 2, 4, 4, 0, 2, 2, 0]]], np.uint8)
    assert lesion_in(np.s_[:, :, 1:3], labels).ravel().tolist() == [2, 4, 1, 4, 2, 2] + [0] * 6
    assert lesion_in(np.s_[:, :, 8:12], labels).ravel().tolist() == [0] * 9 + [2, 2, 0]
    assert not lesion_in(np.s_[:, :, 8:9], labels).any()


@pytest.fixture
def own_weights(shared, tmp_path):
    folder = tmp_path / "weights"
    folder.mkdir()
    for name in weights.published_hashes():
        shutil.copyfile(shared / "models/brats17" / name, folder / name)
    return folder


def test_damaged_or_missing_weights_are_named(own_weights, monkeypatch, slab):
    monkeypatch.setenv("RADSTUDY_WEIGHTS", str(own_weights))
    file = own_weights / "msnet_tc32sg_20000.ckpt.data-00000-of-00001"
    content = bytearray(file.read_bytes())
    content[5000] ^= 1
    for harm, word in ((partial(file.write_bytes, content), "damaged"), (file.unlink, "lacks")):
        harm()
        with pytest.raises(RadstudyError, match=word) as refusal:
            radstudy.segment(slab["t1ce"], flair=slab["flair"])
        assert file.name in str(refusal.value) and str(own_weights) in str(refusal.value)


@pytest.fixture
def download_from(monkeypatch, tmp_path):
    """Points the download at a port of this machine, and at an empty cache."""

    def point(port):
        monkeypatch.setattr(weights, "SOURCE", f"http://127.0.0.1:{port}/")
        monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("RADSTUDY_WEIGHTS")
        return tmp_path / "cache/brats17"

    return point


def test_weights_are_downloaded_once_and_checked(own_weights, download_from):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path[1:])

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=own_weights))
    Thread(target=server.serve_forever, daemon=True).start()
    try:
        cache, names = download_from(server.server_port), list(weights.published_hashes())
        assert weights.require_weights() == weights.require_weights() == cache
        assert asked == names
        (cache / names[3]).write_bytes(b"cut short")
        weights.require_weights()
        assert asked == [*names, names[3]]
        (cache / names[3]).unlink()
        (own_weights / names[3]).write_bytes(b"a login page")
        with pytest.raises(RadstudyError, match="arrived damaged"):
            weights.require_weights()
        assert not (cache / names[3]).exists()
    finally:
        server.shutdown()
        server.server_close()


def test_offline_the_message_names_the_files_and_the_folder(download_from):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        cache = download_from(deaf.getsockname()[1])
        with pytest.raises(RadstudyError, match="cannot be downloaded") as refusal:
            weights.require_weights()
    for part in (str(cache), "RADSTUDY_WEIGHTS", *weights.published_hashes()):
        assert part in str(refusal.value)
