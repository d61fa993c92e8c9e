"""Lists of cases.

Each module has ``cases(options)``; ``WORST_FIRST``, the order of its table; and ``BUDGET``, the
seconds of rounds for each contender.
"""
