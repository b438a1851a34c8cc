"""What every output is to the process that runs them."""

from fexpr_stream.protocol.records import End, Event, Present, Record, Status


class Output:
    """Is told of each message. No method may block, since all outputs share one event loop."""

    @property
    def has_audience(self) -> bool:
        """Whether someone is waiting for each message, so that its delay matters."""
        return False

    async def open(self) -> None:
        """Called once, before any other method. Raises UserError if the output cannot work as it was set up."""

    def on_record(self, record: Record) -> None: ...

    def on_event(self, event: Event) -> None:
        """An event or a gesture. Within this process's life they balance, whatever the hub has missed."""

    def on_present(self, present: Present) -> None:
        """Comes before the events that it causes. For an output whose readers outlive this process."""

    def on_status(self, status: Status) -> None: ...

    def on_end(self, end: End) -> None: ...

    def tick(self, now_s: float) -> None:
        """Called ten times a second, with `time.monotonic()`, whether or not messages come."""

    async def close(self) -> None:
        """Say goodbye to whoever is listening. Is cancelled after a fraction of a second."""
