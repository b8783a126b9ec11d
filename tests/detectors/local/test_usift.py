import cv2
import numpy as np
import pytest

from cbcd.core.geometry import project
from cbcd.detectors import sift
from cbcd.detectors.local import usift
from cbcd.edits.picture import edit_picture
from cbcd.media.read import read_stills
from eval.footage import clips
from tests.detectors.pictures import grey, oriented, squared_distances

POINTS = 150


def ours(frame):
    found = usift.extract(frame[None], [0], most=POINTS)
    return found.points[:, :2], found.descriptors


def opencv_upright(frame):
    """OpenCV lists a point once for each of its angles; each is taken once, upright."""
    detector = cv2.SIFT_create()
    distinct = {point.pt: point for point in detector.detect(frame)}.values()
    strongest = sorted(distinct, key=lambda point: -point.response)[:POINTS]
    for point in strongest:
        point.angle = 0
    points, descriptors = detector.compute(frame, strongest)
    return (cv2.KeyPoint_convert(points) + 0.5) / frame.shape[::-1], descriptors


def right_matches(extract, frames, edits):
    """How many keypoints of edited frames have their nearest descriptor at the true place of the original."""
    rng, count = np.random.default_rng(0), 0
    for frame in frames:
        points, descriptors = extract(frame)
        for names in edits:
            edited = edit_picture(frame[None], *names, rng=rng, fps=10)
            places, seen = extract(edited.frames[0])
            nearest = squared_distances(seen, descriptors).argmin(1)
            count += (np.abs(project(edited.geometry, points[nearest]) - places).max(1) < 0.02).sum()
    return count


@pytest.fixture(params=["generated", "real"])
def frames(request):
    if request.param == "generated":
        return grey(0, 16, fps=0.25)
    paths = clips(request.getfixturevalue("shared") / "footage", "reference", "tuning")[::14]
    return [cv2.cvtColor(read_stills(path, [2], side=320)[0], cv2.COLOR_RGB2GRAY) for path in paths]


def test_edited_frames_match_as_well_as_with_opencvs_sift(frames):
    edits = [("crop", "gamma"), ("rotation",), ("noise", "ratio"), ("camcording",)]
    found, baseline = (right_matches(extract, frames, edits) for extract in (ours, opencv_upright))
    assert baseline > 20 * len(frames) * len(edits)
    assert found >= baseline


@pytest.mark.parametrize("sigma", [2.5, 4, 9])
def test_a_blob_is_found_at_its_place_and_scale(sigma):
    y, x = np.mgrid[:128, :256] + 0.5
    frame = (40 + 180 * np.exp(-((x - 100.3) ** 2 + (y - 70.8) ** 2) / (2 * sigma**2))).astype(np.uint8)
    ((found_x, found_y, scale),) = usift.extract(frame[None], [0], most=1).points
    assert (found_x * 256, found_y * 128) == pytest.approx((100.3, 70.8), abs=0.3)
    # A difference of Gaussians is named for the finer of the two, a sixth of an octave under the blob's.
    assert scale * np.sqrt(frame.size) == pytest.approx(sigma / 2 ** (1 / 6), rel=0.1)


@pytest.mark.parametrize("orientation", [1, 2, 6])
def test_a_mirrored_or_turned_frame_has_the_same_keypoints(orientation):
    frame = grey(0, 0.1)[0]
    (points, descriptors), (places, seen) = ours(frame), ours(oriented(frame, orientation))
    distances = squared_distances(seen[:, sift.UNDO[orientation]], descriptors)
    moved = np.abs(project(sift.ORIENTATIONS[orientation], points[distances.argmin(1)]) - places).max(1)
    assert np.mean((moved < 0.002) & (distances.min(1) < (0.02 * sift.SCALE) ** 2)) > 0.97


@pytest.mark.parametrize("shape", [(180, 320), (1, 320), (320, 9)])
def test_a_flat_frame_or_a_sliver_has_no_keypoints(shape):
    found = usift.extract(np.full((2, *shape), 77, np.uint8), [0, 1], most=9, first_octave=1)
    assert (found.frames.shape, found.points.shape, found.descriptors.shape) == ((0,), (0, 3), (0, 128))
