import json

import pytest

from refold.errors import InputError
from refold.radiomics import RadiomicsSettings, read_parameters

TEXT = """\
# Réglages IRM
setting:
  binWidth: 5
  label: 2
  resampledPixelSpacing:
  interpolator: 'sitkBSpline'
imageType:
  Original: {}
  LoG:
    sigma: [1.0, 3]
  Wavelet:
featureClass:
  shape:
  glcm: ['Contrast']
"""
CONTENT = {
    "setting": {"binWidth": 5, "label": 2, "interpolator": "sitkBSpline"},
    "imageType": {"Original": {}, "LoG": {"sigma": [1.0, 3]}, "Wavelet": {}},
    "featureClass": {"shape": None, "glcm": ["Contrast"]},
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_is_read_as_plain_data(tmp_path, capfd, encoding):
    (path := tmp_path / "p.yml").write_text(TEXT, encoding=encoding, newline="\r\n")
    assert json.loads(json.dumps(read_parameters(path))) == CONTENT
    assert capfd.readouterr() == ("", "")


def test_json_is_read_too(tmp_path):
    (path := tmp_path / "p.json").write_text(json.dumps(CONTENT, indent="\t"))
    assert read_parameters(path) == CONTENT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("settings: {binWidth: 5}", "Did you mean 'setting'"),
        ("setting: {binwidth: 5}", "Did you mean 'binWidth'"),
        ("imageType: {LoG: {sigmas: [1]}}", "Did you mean 'sigma'"),
        ("imageType: {wavelet: {}}", "Did you mean 'Wavelet'"),
        ("featureClass: {GLCM: }", "Did you mean 'glcm'"),
        ("featureClass: {glcm: [Contrst]}", "Did you mean 'Contrast'"),
        ("featureClass: {glcm: Contrast}", "takes a list"),
        ("featureClass: {glcm: [Homogeneity1]}", "no longer computes"),
        ("voxelSetting: {kernelRadius: 2}", "feature maps"),
        ("setting: {binWidth: 5, binCount: 8}", "Keep one"),
        ("{setting: {binCount: 8}, imageType: {Original: {binWidth: 5}}}", "Keep one"),
        ("setting: {binCount: 100000}", "from 2 to 4096"),
        ("setting: {binWidth: '5'}", "plain numbers"),
        ("setting: {binWidth: .nan}", "plain numbers"),
        ("setting: {binWidth: -1}", "binWidth"),
        ("setting: {normalize: maybe}", "normalize"),
        ("setting: {interpolator: cubic}", "cubic"),
        ("setting: {distances: 1}", "list of numbers"),
        ("setting: {removeOutliers: 3}", "without normalize"),
        ("setting: {sigma: [1]}", "without the image type LoG"),
        ("setting: {resampledPixelSpacing: [1, 1, 1], interpolator: }", "needs an interpolator"),
        ("setting: {resegmentRange: [1, 2, 3]}", "lower limit"),
        ("imageType: {LoG: {}}", "needs sigma"),
        ("imageType: {Original: {normalize: true}}", "whole case"),
        ("imageType: {Original: {sigma: [1]}}", "Move it to LoG"),
        ("setting:\n  binWidth: 5\n  binWidth: 6", "line 3"),
        ("setting:\n\tbinWidth: 5", "line 2"),
        ("setting: 5", "indented"),
        ("setting: {label: 2020-01-01}", "only names, numbers and lists"),
        ("", "at least one of the sections"),
    ],
)
def test_what_pyradiomics_would_refuse_or_pass_over_is_an_error(tmp_path, capfd, text, message):
    (path := tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"p\.yaml: .*{message}"):
        read_parameters(path)
    assert capfd.readouterr() == ("", "")


def test_the_sets_own_bins_and_label_come_from_either_place():
    assert RadiomicsSettings().discretisation.name == "width25"
    assert RadiomicsSettings(bin_count=32).discretisation.name == "count32"
    for chosen in (RadiomicsSettings(params=CONTENT), RadiomicsSettings(5.0, None, 2, CONTENT)):
        assert (chosen.discretisation.name, chosen.mask_label) == ("width5", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bin_width": 25, "params": CONTENT}, "one place"),
        ({"bin_count": 5, "params": CONTENT}, "one place"),
        ({"label": 1, "params": CONTENT}, "one place"),
        ({"bin_width": 25, "bin_count": 8}, "Keep one"),
        ({"bin_width": 0}, "above 0"),
        ({"bin_count": 5000}, "4096"),
        ({"label": 0}, "above 0"),
        ({"engine": "pyradiomic"}, "Did you mean 'pyradiomics'"),
        ({"registration": "affine"}, "'rigid' or 'deformable'"),
        ({"min_plaque_burden": 50}, "0.5 for 50%"),
        ({"params": "p.yaml"}, "read_parameters"),
    ],
)
def test_bad_or_conflicting_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        RadiomicsSettings(**options)
