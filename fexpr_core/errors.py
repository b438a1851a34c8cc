"""The core's refusals. Each message is one line that names the cause."""


class BundleError(ValueError):
    """A model bundle is missing, damaged or from a later release."""


class PictureError(ValueError):
    """An array is not a picture that the analyzer can take."""


class TimeUnitWarning(UserWarning):
    """A video's frames are so far apart that their times are probably not in seconds."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise BundleError(fault)
