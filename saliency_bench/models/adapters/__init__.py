"""Users' functions, torch modules and model files, wrapped as `Model`s."""
