"""The release, for every layer and for the build."""

__version__ = "0.2.0.dev0"
