"""Lists units of measure, their spellings, and the exact conversions between them."""

import re
from fractions import Fraction
from typing import NamedTuple

# For each kind of measure, each unit's size and its spellings. The first spelling names it.
_MEASURES = {
    "time": "1/1000 millisecond ms; 1 second sec s; 60 minute min; 3600 hour hr h; 86400 day; "
    "604800 week wk",
    "calendar": "1 month; 12 year yr; 120 decade; 1200 century centuries",
    "metric length": "1/1000000 nanometer nm; 1 millimeter mm; 10 centimeter cm; 100 decimeter dm; "
    "1000 meter m; 1000000 kilometer km",
    "imperial length": "1 inch inches in; 12 foot feet ft; 36 yard yd; 63360 mile mi",
    "metric mass": "1 milligram mg; 1000 gram g; 1000000 kilogram kg kilo; 1000000000 tonne",
    "imperial mass": "1 ounce oz; 16 pound lb; 32000 ton",
    "metric volume": "1 milliliter ml; 1000 liter L l",
    "imperial volume": "1 teaspoon tsp; 3 tablespoon tbsp; 48 cup; 96 pint; 192 quart qt; "
    "768 gallon gal",
    "dollars": "1 cent ¢; 100 dollar $ usd buck",
    "bytes": "1 byte; 1000 kilobyte kb; 1000000 megabyte mb; 1000000000 gigabyte gb",
}
_ALONE = (
    "% percent pct; euro € eur; £ gbp; yen ¥; rupee ₹; degree ° deg; radian rad; celsius °c; "
    "fahrenheit °f; kelvin K; newton N; joule J; kilojoule kj; watt W; kilowatt kw; volt V; "
    "ampere amp; ohm Ω; hertz hz; pascal pa; mole mol; calorie cal; acre; hectare"
)
_SHORT_FORMS = {"mph": "mile/hour", "kph": "kilometer/hour", "kmh": "kilometer/hour"}


class _Size(NamedTuple):
    measure: str
    size: Fraction


_SIZES: dict[str, _Size] = {}
_NAMES = dict(_SHORT_FORMS)
for _measure, _units in _MEASURES.items():
    for _size, *_spellings in map(str.split, _units.split("; ")):
        _SIZES[_spellings[0]] = _Size(_measure, Fraction(_size))
        _NAMES |= dict.fromkeys(_spellings, _spellings[0])
for _spellings in map(str.split, _ALONE.split("; ")):
    _NAMES |= dict.fromkeys(_spellings, _spellings[0])


def unit_named(word: str) -> str | None:
    """Return the standard name of the unit that a word spells, or None if it is not a unit.

    Case matters only for a single letter: `5 m` is metres, and `5 M` is not.
    """
    if len(word) > 1:
        word = re.sub(r"tre(?=s?$)", "ter", word.lower())
    return _NAMES.get(word) or (_NAMES.get(word.removesuffix("s")) if len(word) > 2 else None)


def ratio(unit: str, other: str) -> Fraction | None:
    """Return how many of `other` make one `unit`, or None if they cannot be converted."""
    if unit == other or {unit, other} == {"£", "pound"}:
        return Fraction(1)
    if "degree" in (unit, other) and {unit, other} & {"celsius", "fahrenheit"}:
        return Fraction(1)
    if unit in _SIZES and other in _SIZES and _SIZES[unit].measure == _SIZES[other].measure:
        return _SIZES[unit].size / _SIZES[other].size
    return None


def measure_of(unit: str) -> str:
    """Return what a unit measures, such as "length", whether it is metric or imperial.

    A unit with no conversions stands for its own measure.
    """
    measure = _SIZES[unit].measure if unit in _SIZES else unit
    return "time" if measure == "calendar" else measure.rpartition(" ")[2]
