"""Sheets, outcomes and the feature table, where imaging and statistics meet."""
