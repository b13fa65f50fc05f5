import csv

import pytest

from refold.radiomics import RadiomicsSettings, extract_radiomics

# For each class: the pattern of IBSI's tags, and the tag of each feature with the same definition.
# MCC and TotalEnergy have no IBSI value.
TAGS = {
    ("shape", "morph_{}"): """MeshVolume=volume VoxelVolume=vol_approx SurfaceArea=area_mesh
        SurfaceVolumeRatio=av Sphericity=sphericity Maximum3DDiameter=diam
        Elongation=pca_elongation Flatness=pca_flatness""",
    ("firstorder", "{}"): """Mean=stat_mean Variance=stat_var Skewness=stat_skew Median=stat_median
        Minimum=stat_min 10Percentile=stat_p10 90Percentile=stat_p90 Maximum=stat_max
        InterquartileRange=stat_iqr Range=stat_range MeanAbsoluteDeviation=stat_mad
        RobustMeanAbsoluteDeviation=stat_rmad Energy=stat_energy RootMeanSquared=stat_rms
        Entropy=ih_entropy Uniformity=ih_uniformity""",
    ("glcm", "cm_{}_3D_avg"): """MaximumProbability=joint_max JointAverage=joint_avg
        SumSquares=joint_var JointEntropy=joint_entr DifferenceAverage=diff_avg
        DifferenceVariance=diff_var DifferenceEntropy=diff_entr SumAverage=sum_avg
        SumEntropy=sum_entr JointEnergy=energy Contrast=contrast Id=inv_diff Idn=inv_diff_norm
        Idm=inv_diff_mom Idmn=inv_diff_mom_norm InverseVariance=inv_var Correlation=corr
        Autocorrelation=auto_corr ClusterTendency=clust_tend ClusterShade=clust_shade
        ClusterProminence=clust_prom Imc1=info_corr1 Imc2=info_corr2""",
    ("glrlm", "rlm_{}_3D_avg"): """ShortRunEmphasis=sre LongRunEmphasis=lre
        LowGrayLevelRunEmphasis=lgre HighGrayLevelRunEmphasis=hgre
        ShortRunLowGrayLevelEmphasis=srlge ShortRunHighGrayLevelEmphasis=srhge
        LongRunLowGrayLevelEmphasis=lrlge LongRunHighGrayLevelEmphasis=lrhge
        GrayLevelNonUniformity=glnu GrayLevelNonUniformityNormalized=glnu_norm
        RunLengthNonUniformity=rlnu RunLengthNonUniformityNormalized=rlnu_norm
        RunPercentage=r_perc GrayLevelVariance=gl_var RunVariance=rl_var RunEntropy=rl_entr""",
    ("glszm", "szm_{}_3D"): """SmallAreaEmphasis=sze LargeAreaEmphasis=lze
        LowGrayLevelZoneEmphasis=lgze HighGrayLevelZoneEmphasis=hgze
        SmallAreaLowGrayLevelEmphasis=szlge SmallAreaHighGrayLevelEmphasis=szhge
        LargeAreaLowGrayLevelEmphasis=lzlge LargeAreaHighGrayLevelEmphasis=lzhge
        GrayLevelNonUniformity=glnu GrayLevelNonUniformityNormalized=glnu_norm
        SizeZoneNonUniformity=zsnu SizeZoneNonUniformityNormalized=zsnu_norm
        ZonePercentage=z_perc GrayLevelVariance=gl_var ZoneVariance=zs_var ZoneEntropy=zs_entr""",
    ("ngtdm", "ngt_{}_3D"): """Coarseness=coarseness Contrast=contrast Busyness=busyness
        Complexity=complexity Strength=strength""",
    ("gldm", "ngl_{}_3D"): """SmallDependenceEmphasis=lde LargeDependenceEmphasis=hde
        LowGrayLevelEmphasis=lgce HighGrayLevelEmphasis=hgce
        SmallDependenceLowGrayLevelEmphasis=ldlge SmallDependenceHighGrayLevelEmphasis=ldhge
        LargeDependenceLowGrayLevelEmphasis=hdlge LargeDependenceHighGrayLevelEmphasis=hdhge
        GrayLevelNonUniformity=glnu DependenceNonUniformity=dcnu
        DependenceNonUniformityNormalized=dcnu_norm GrayLevelVariance=gl_var
        DependenceVariance=dc_var DependenceEntropy=dc_entr""",
}


def test_the_digital_phantom_has_ibsis_values(public_data):
    folder = public_data / "radiomics" / "ibsi"
    with (folder / "reference_values.csv").open(encoding="utf-8-sig") as file:
        published = {row["tag"]: row for row in csv.DictReader(file)}
    settings = RadiomicsSettings(bin_width=1)
    result = extract_radiomics(folder / "image.nii.gz", folder / "mask.nii.gz", settings)
    ours = dict(zip(result.names, result.values, strict=True))
    by_tag = {
        pattern.format(tag): ours[f"original_{name}_{feature}"]
        for (name, pattern), pairs in TAGS.items()
        for feature, tag in (pair.split("=") for pair in pairs.split())
    }
    # IBSI gives excess kurtosis, and axes from the sample covariance of the 74 voxels.
    by_tag["stat_kurt"] = ours["original_firstorder_Kurtosis"] - 3
    for axis, tag in {"Major": "maj", "Minor": "min", "Least": "least"}.items():
        length = ours[f"original_shape_{axis}AxisLength"]
        by_tag[f"morph_pca_{tag}_axis"] = length * (74 / 73) ** 0.5
    assert len(by_tag) == 102
    for tag, value in by_tag.items():
        expected, tolerance = (float(published[tag][k]) for k in ("reference value", "tolerance"))
        assert float(f"{value:.3g}") == pytest.approx(expected, abs=tolerance + 1e-12), tag
