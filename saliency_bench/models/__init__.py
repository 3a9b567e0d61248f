"""The built-in models. A module that defines a `Model` stays light; its predictor need not."""
