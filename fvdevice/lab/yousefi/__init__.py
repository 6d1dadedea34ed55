"""The methods of Yousefi's 2013 thesis; equation numbers in this package are the thesis's."""
