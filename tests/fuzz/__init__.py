"""A seeded differential fuzzer: cvxreg in awkward units against a well-scaled twin in CVXPY.

    python -m tests.fuzz --count 5000 --jobs 2    # the long run
    python -m tests.fuzz --seed 17                # one problem, with every check shown

To debug a seed:

    from tests.fuzz.drawing import draw
    from tests.fuzz.subject import Subject

    subject = Subject(draw(17))  # has `model`, or `problem` under method="cvxreg"

A new line in any table changes what each seed draws, so keep a fault as a test of its own.
"""
