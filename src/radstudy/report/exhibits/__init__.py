"""The tables and figures of the report, one module for each topic."""
