"""Each learner bound to its sample: its settings, tuning and held-out figures, and its saved form.

Results hold one of these. Without the sample it is the same object, with `saved` figures.
"""
