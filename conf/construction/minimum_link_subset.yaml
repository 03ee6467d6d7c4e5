# The minimum-link summary moved onto input points.
name: minimum_link
subset: true
