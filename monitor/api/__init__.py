"""The functions that `monitor` exports, for notebooks and scripts."""

from monitor.api.cohorts import from_config as from_config
from monitor.api.cohorts import from_frame as from_frame
from monitor.api.decisions import choose_threshold as choose_threshold
from monitor.api.decisions import compare as compare
from monitor.api.decisions import misses as misses
from monitor.api.decisions import recalibrate as recalibrate
from monitor.api.evaluation import evaluate as evaluate
from monitor.api.explanations import explain as explain
from monitor.api.monitoring import read_results as read_results
from monitor.api.monitoring import run as run
from monitor.api.reviews import review as review
