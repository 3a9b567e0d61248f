"""The built-in models. A module that defines a `Model` imports no heavy library."""
