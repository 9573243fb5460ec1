from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

OLDEST = "3.11.0"


def test_every_pin_installs_on_the_oldest_python():
    """Debian 12 has 3.11.2, and a pin that needs a later patch release stops `scripts/fq` there."""
    lines = (Path(__file__).parents[1] / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line and not line.startswith("#")]
    used = [pin for pin in pins if not pin.marker or pin.marker.evaluate({"python_full_version": OLDEST})]
    installed = {canonicalize_name(found.name): found for found in distributions()}
    needs = {
        pin.name: SpecifierSet(found.metadata.get("Requires-Python") or "")
        for pin in used
        if (found := installed.get(canonicalize_name(pin.name))) and found.version in pin.specifier
    }
    assert len(needs) > 50 and not [name for name, versions in needs.items() if OLDEST not in versions]
