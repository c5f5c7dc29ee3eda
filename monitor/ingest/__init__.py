"""Predictions, outcomes and the flagging policy, made into labelled rows with findings."""

import warnings

# Columns are kept apart on purpose, since joining them would copy every row. With over 100 inputs,
# pandas would complain of that on each read.
warnings.filterwarnings("ignore", "DataFrame is highly fragmented", module=r"monitor\.")
