"""The rules about the feeds of predictions and labels, and the checks behind them."""
