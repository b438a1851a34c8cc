"""The trainer's refusals."""


class TrainingError(Exception):
    """Something that the user can mend. The message is shown alone, without a traceback."""
