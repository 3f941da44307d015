"""From values as read to the values, errors and genes that an analysis uses."""
