"""The study file: its schema, presets and drafts."""
