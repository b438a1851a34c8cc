"""The capture node: reads the sources and hands their frames to workers."""
