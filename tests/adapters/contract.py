"""Running a test on every platform's fake."""

from pathlib import Path

import pytest

from tests.adapters.fake import fake_class

FAKES = {file.stem: fake_class(file.stem) for file in sorted(Path(__file__).with_name("fakes").glob("*.py"))}


def on_fakes(*features):
    """Run the test on each fake that has these features. The fast tier takes one platform."""
    names = [name for name, fake in FAKES.items() if fake.features.issuperset(features)]
    marked = [pytest.param(name, marks=[] if name == "onebot" else [pytest.mark.slow]) for name in names]
    return pytest.mark.parametrize("platform", marked, indirect=True)
