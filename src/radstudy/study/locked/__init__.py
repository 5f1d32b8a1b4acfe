"""The locked model, and what guards its use on new cases."""
