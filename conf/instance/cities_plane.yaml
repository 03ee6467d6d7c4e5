# The cities by longitude and latitude.
name: cities
d: 2
