"""Time-lagged modules that survive noise. docs/modules-method.md describes the steps."""
