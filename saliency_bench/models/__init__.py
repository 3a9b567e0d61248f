"""The contract that every model meets. The subpackages hold the models themselves."""
