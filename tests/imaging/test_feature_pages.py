"""If one of these fails, run `python tests/feature_pages.py`."""

import feature_pages
import pandas as pd

from radstudy.imaging.features.catalogue import families


def _written(name):
    return (feature_pages.FOLDER / name).read_text("utf-8")


def test_the_feature_and_filter_references_are_current():
    assert _written("features.md") == feature_pages.features_page()
    assert _written("filters.md") == feature_pages.filters_page()


def test_the_compliance_page_is_current(shared):
    assert _written("compliance.md") == feature_pages.compliance_page(shared)


def test_the_identifiers_are_ibsis(shared):
    reference = pd.read_csv(shared / "reference/ibsi1/features.csv", keep_default_na=False)
    ours = {f.names.get("ibsi"): f.code for family in families() for f in family.features}
    assert [ours[tag] for tag in reference.tag] == list(reference.ibsi_id)
