"""What the user asks for, checked: the flags and the settings file both end up here."""
