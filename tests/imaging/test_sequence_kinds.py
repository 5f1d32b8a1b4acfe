"""A sequence's kind is right, or there is none."""

import pytest

from radstudy.imaging.images.sequence_kinds import Stated, judge_sequence, names_an_agent

KINDS = {
    "t1": """Post-op T1; AX T1 posterior fossa; sub-01_ses-postop_T1w; ses-post_T1w; T1 PostOp;
        T1 post fossa; post-RT T1; T1 pre; T1 PRE-GAD; t1n; t1_mprage_sag_p2_iso; Ax T1 FLAIR;
        T1 w/o contrast; T1 non-contrast; T1 ohne KM; T1 -C; T1 C-; T1 unenhanced;
        T1 sans injection; T1 without IV contrast; sT1W_3D_TFE; T1 24cm; T1 non-contrast-enhanced;
        T1 postsurgical; sub-1_ce-none_T1w; T1W_3D_TFE; T1 no fat sat; T1 with FS; T1 wo; T1 nativ;
        3D FSPGR FA 12; T1 precontrast; T1 C-spine; T1 W SE; T1_bias; ses-gad_T1w; T1 pre-op""",
    "t1ce": """T1 +C pre-op; T1 +C wo FS; T1 post no fat sat; sub-01_ses-pre_ce-gad_T1w; t1c; T1GD;
        t1ce; T1_CE; CE-T1; T1 post; T1Post; T1 post FS; POST AX T1; t1_mprage_post; T1+Gd; T1 C+;
        T1 postcontrast; T1 w/ contrast; t1_se_tra_KM; Post-op T1 post; sub-1_acq-post_T1w; T1 GADO;
        ce-gadobutrol_T1w; pre-op T1 with gad; T1 +; T1 contrast enhanced; T1wCE; T1 con contraste;
        T1 MDC; 3D T1 Gadovist; T1 non-FS +C; T1c_bias; BRAVO+C; T1 +C-FS; ceT1;
        T1 + C - ax; 3DT1 CM; T1-C; t1_c; PostT1""",
    "t2": "Ax T2; t2w; T2 post; sub-1_acq-flairlike_T2w; t2_tse_tra; T2 +C",
    "flair": "AX FLAIR; t2f; T2 FLAIR +C; t2_tirm_tra_dark-fluid; t2_spc_da-fl_sag; ses-1_FLAIR",
    "adc": "ADC; ep2d_diff_ADC; Apparent Diffusion Coefficient (mm2/s); dADC; ADC map",
    "dwi": "DWI b1000; ep2d_diff_TRACEW",
    "swi": "T2*; ses-1_T2starw; SWI",
    None: """eADC; Exponential Apparent Diffusion Coefficient; ep2d_diff_EXP; T1 post SUB; T1 map;
        T1 +C MIP; ses-1_T1map; sub-1_part-phase_T1w; T2 STIR; PD+T2; T1_T2_ratio; notes""",
}


@pytest.mark.parametrize("kind", KINDS)
def test_names_give_their_kind(kind):
    names = [name.strip() for name in KINDS[kind].split(";")]
    wrong = {name: found for name in names if (found := judge_sequence(name)) != (kind, "")}
    assert not wrong


@pytest.mark.parametrize(
    ("name", "stated", "kind"),
    [
        ("AX T1", Stated(contrast_agent=True), "t1ce"),
        ("T1 post stealth", Stated(contrast_agent=True), "t1ce"),
        ("T1 pre-op", Stated(contrast_agent=True), "t1ce"),
        ("Series 5", Stated(weighting="T1", contrast_agent=False), "t1"),
        ("FLAIR", Stated(weighting="T2"), "flair"),
        ("T2 SPACE", Stated(echo_time=390, inversion_time=1800), "flair"),
        ("DWI", Stated(("DERIVED", "PRIMARY", "DIFFUSION", "ADC")), "adc"),
        ("ADC", Stated(("DERIVED", "PRIMARY", "DIFFUSION", "EADC")), None),
        ("T1 +C", Stated(("ORIGINAL", "PRIMARY", "P", "ND")), None),
        ("T1 +C", Stated(("DERIVED", "PRIMARY", "M", "SUB")), None),
    ],
)
def test_the_header_comes_before_the_name(name, stated, kind):
    assert judge_sequence(name, stated) == (kind, "")


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("T1 pre", Stated(contrast_agent=True)),
        ("T1 +C", Stated(contrast_agent=False)),
        ("T1 pre and post", Stated()),
        ("T1 W WO", Stated()),
        ("T1 with and without contrast", Stated()),
        ("CT1", Stated()),
        ("T1 post 3 months", Stated()),
        ("6wk post T1", Stated()),
        ("T1 post stealth", Stated()),
        ("T1", Stated(weighting="T2")),
        ("FLAIR", Stated(echo_time=20, inversion_time=860)),
        ("t2_tirm", Stated(echo_time=70, inversion_time=200)),
    ],
)
def test_a_doubt_leaves_the_kind_open(name, stated):
    verdict = judge_sequence(name, stated)
    assert verdict.kind is None and verdict.doubt


def test_a_field_that_denies_contrast_names_no_agent():
    assert not any(map(names_an_agent, ["", "NONE", "No", "N/A", "0", "-", "0 ml", "no contrast"]))
    assert all(map(names_an_agent, ["Gadovist", "15ML MULTIHANCE", "Y", "yes"]))
