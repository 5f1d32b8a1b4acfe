"""DICOM: series of slices, enhanced multi-frame images, RTSTRUCT and SEG."""
