"""Why a figure changed: which inputs account for it, and whether other patients came."""
