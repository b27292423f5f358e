"""What a model writes when it reads a question or a phrase, before it looks at the image."""

LOOK = "<look>"
"""The core can answer from the picture."""

UNKNOWN = "<unknown>"
"""Outside what the model learned."""

COUNT = "<count>"
"""Answered by counting detections of the class that follows: "<count> airplane"."""

ANY = "<any>"
"""Answered by whether the class that follows is detected: "<any> storage tank"."""

WHERE = "<where>"
"""Answered by where the class that follows is detected: "<where> bridge"."""

DETECTED = (COUNT, ANY, WHERE)

_SMALL = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


def number_word(n: int) -> str:
    """A count as RSIVQA spells it: "zero", "twenty-two"; digits from 100."""
    if not 0 <= n < 100:
        return str(n)
    small = _SMALL.split()
    if n < 20:
        return small[n]
    return _TENS.split()[n // 10 - 2] + (f"-{small[n % 10]}" if n % 10 else "")
