"""Where live frames come from. Each kind of source is a generator that loads only the library it needs."""
