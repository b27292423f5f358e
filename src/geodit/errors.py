"""Expected failures. Each message names its cause and, where there is one, the remedy."""


class GeoditError(Exception):
    """Base class of every failure that geodit expects."""


class ImageError(GeoditError):
    """An image can't be read, or can't be shown to a model as it is."""


class DataError(GeoditError):
    """A data set, annotation or prediction file is missing or malformed."""


class CheckpointError(GeoditError):
    """A model can't be found, downloaded or loaded."""


class RecipeError(GeoditError):
    """A training recipe is malformed, or doesn't fit the run that it should continue."""


class NotLearnedError(GeoditError):
    """A model was asked about something that it never learned."""
