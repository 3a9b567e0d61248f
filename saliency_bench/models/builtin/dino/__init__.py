"""Small heads on frozen DINOv2 features, which predict a fixation density."""
