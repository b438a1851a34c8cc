"""The reader's refusal."""


class MediaError(Exception):
    """A file or stream cannot be read. The message is the cause alone: a URL may hold a password."""
