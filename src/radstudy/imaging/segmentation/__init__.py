"""Draft tumour masks from a box, for a person to correct."""
