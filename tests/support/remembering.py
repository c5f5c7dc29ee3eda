"""Many tests put a fault in one seeded hospital, whose other slices need measuring only once."""

import hashlib
import pickle


def remembering(measure_slice):
    """The result is reused only for the very same rows, in the same order, and the same request."""
    results = {}

    def measure(rows, metrics, *how):
        asked = vars(rows), [metric.name for metric in metrics], how
        key = hashlib.blake2b(pickle.dumps(asked)).digest()
        if key not in results:
            # As bytes, which no test can change and the garbage collector need not search.
            results[key] = pickle.dumps(measure_slice(rows, metrics, *how))
        return pickle.loads(results[key])

    return measure
