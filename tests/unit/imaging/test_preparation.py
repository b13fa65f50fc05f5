import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from refold.errors import InputError
from refold.imaging import correct_bias, denoise, register

SHAPE = (10, 56, 56)
INNER = np.s_[2:-2, 8:-8, 8:-8]


def image(voxels):
    result = sitk.GetImageFromArray(voxels.astype(np.float32))
    result.SetSpacing((1.0, 1.0, 2.0)[: voxels.ndim])
    return result


def voxels_of(result):
    return sitk.GetArrayFromImage(result)


def anatomy(shape=SHAPE):
    noise = np.random.default_rng(1).normal(size=shape)
    field = ndimage.gaussian_filter(noise, (1.5, 3, 3)[-len(shape) :])
    return 300 + 100 * np.tanh(field / field.std())


def rms(difference):
    return np.sqrt(np.mean(difference**2))


@pytest.mark.parametrize("shape", [(6, 48, 48), (1, 48, 48), (48, 48)])
def test_n4_removes_a_planted_bias_and_keeps_the_scale(shape):
    y, x = np.mgrid[-1:1:48j, -1:1:48j]
    body = np.broadcast_to(np.hypot(y, x) < 0.9, shape)
    truth = body * np.where(np.sin(12 * x) * np.sin(12 * y) > 0, 500, 400)
    biased = truth * np.exp(0.15 * x + 0.1 * y)
    corrected = voxels_of(correct_bias(image(biased)))
    assert rms(np.log(corrected[body] / truth[body])) < 0.25 * rms(
        np.log(biased[body] / truth[body])
    )


def test_denoising_lowers_planted_noise_and_keeps_edges_and_slices():
    truth = np.full((3, 48, 48), 100.0)
    truth[1, :, 24:] = 300
    noisy = truth + np.random.default_rng(0).normal(0, 10, truth.shape)
    result = voxels_of(denoise(image(noisy)))
    assert rms(result - truth) < 0.7 * rms(noisy - truth)
    assert (result[1, :, 24] - result[1, :, 23]).mean() == pytest.approx(200, rel=0.03)


@pytest.mark.parametrize("shape", [SHAPE, SHAPE[1:]])
def test_rigid_registration_undoes_a_shift_between_contrasts(shape):
    fixed = anatomy(shape)
    other = 800 - 1.5 * fixed
    moving = ndimage.shift(other, (0.4, 2.5, -1.5)[-len(shape) :], mode="nearest")
    result, inner = voxels_of(register(image(moving), image(fixed))), INNER[-len(shape) :]
    assert rms((result - other)[inner]) < 0.1 * rms((moving - other)[inner])
    assert np.isnan(result[..., -1, :]).all()


def test_deformable_registration_undoes_a_warp_that_rigid_cannot():
    fixed = anatomy()
    z, y, x = np.indices(SHAPE).astype(float)
    warp = [z, y + 2 * np.sin(x / 12), x + 2 * np.cos(y / 12)]
    moving = image(ndimage.map_coordinates(fixed, warp, mode="nearest"))
    rigid, deformable = (
        rms((voxels_of(register(moving, image(fixed), method)) - fixed)[INNER])
        for method in ("rigid", "deformable")
    )
    assert deformable < 0.3 * rigid


def test_preparation_gives_the_same_bytes_with_any_thread_count(capfd):
    fixed = anatomy((40, 40))
    moving = image(np.roll(fixed, 1, axis=1))

    def prepared(threads):
        before = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
        result = register(denoise(correct_bias(moving)), image(fixed), "deformable")
        assert sitk.ProcessObject.GetGlobalDefaultNumberOfThreads() == threads
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(before)
        return voxels_of(result).tobytes()

    assert prepared(1) == prepared(4)
    assert capfd.readouterr() == ("", "")


def test_images_that_cannot_be_prepared_get_a_message():
    far = image(anatomy())
    far.SetOrigin((900, 0, 0))
    with pytest.raises(InputError, match="overlap"):
        register(far, image(anatomy()))
    with pytest.raises(InputError, match="at least 4 voxels"):
        register(image(anatomy()[:3]), image(anatomy()))
    with pytest.raises(InputError, match="positive"):
        correct_bias(image(-anatomy()))
