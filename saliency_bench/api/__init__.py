"""The functions behind the commands, and the options that they share."""
