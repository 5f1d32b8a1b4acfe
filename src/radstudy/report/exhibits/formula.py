"""The formula of a small linear model."""

from radstudy.report.exhibit import show_table

show_table(
    "formula",
    "model",
    "The model by hand",
    "Add the points of each term to the starting figure. Values are as measured, before any "
    "transform. Between two listed values, take the points in proportion, which is right to "
    "about 0.01.",
)
