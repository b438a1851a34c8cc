"""Where live frames come from. Each kind of source is a generator of `Shot`s that loads only the library it needs."""
