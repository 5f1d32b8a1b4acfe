"""Draft tumour masks, by a pretrained network or from a box, for a person to correct."""
