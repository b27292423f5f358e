"""The instruction mix: questions, phrases and descriptions made by rule, in model-written wordings."""

from geodit.training.instructions.expressions import Expressions
from geodit.training.instructions.questions import Questions
from geodit.training.instructions.regions import describe_region
from geodit.training.instructions.wording import Part, Wording

__all__ = ["Expressions", "Part", "Questions", "Wording", "describe_region"]
