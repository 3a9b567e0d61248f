"""Reading, writing and filtering of images. Filters act on an array's last two axes."""
