"""Events, gestures, signals and each source's state, to an MQTT broker. docs/integrations.md lists the topics."""
